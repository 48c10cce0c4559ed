"""The manual page, and completion in bash."""

import re
import subprocess

from harness import ClusterTest


class Reference(ClusterTest):
    def test_the_manual_page_has_every_command_and_flag(self):
        shown = subprocess.run(
            ["groff", "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=200n"],
            input=self.cluster.cli("manual").output, text=True,
            capture_output=True, check=True)
        self.assertEqual(shown.stderr, "")
        commands = re.findall(r"(?m)^  ([a-z]+)  ", self.cluster.cli(
            "--help").output.partition("Subcommands:")[2])
        self.assertGreater(len(commands), 20)
        for command in commands:
            self.assertRegex(shown.stdout, rf"(?m)^   althing {command}\b")
        for command in ["node"], ["job", "call"]:
            usage = self.cluster.cli(*command, "--help").output
            for flag in re.findall(r"(?m)^  (--[a-z-]+)", usage):
                self.assertRegex(shown.stdout, rf"(?m)^ +{flag}( |$)")

    def test_bash_completes_commands_flags_and_choices(self):
        script = self.cluster.cli("completion").output + """
            COMP_WORDS=(althing "$@") COMP_CWORD=$#
            _althing
            echo "${COMPREPLY[@]}"
        """
        for typed, offered in {
                "mem": "members",
                "--json --timeout 1s stat": "status",
                "job st": "start stop",
                "job call hello --in": "--instance",
                "node --data": "--data-dir",
                "node --journal ": "raft etcd",
                "node --data-dir ": "",
                "get job ": "",
                "lock a -- --w": ""}.items():
            with self.subTest(typed):
                self.assertEqual(subprocess.check_output(
                    ["bash", "-c", script, "bash", *typed.split(" ")],
                    text=True), offered + "\n")
