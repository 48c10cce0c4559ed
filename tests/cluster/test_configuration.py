"""Settings from flags, ALTHING_* variables and a TOML file."""

import re
import socket
import subprocess
from pathlib import Path

from harness import CALM, MIB, ClusterTest, wait_until
from harness.process import binary

DEPLOY = Path(__file__).parents[2] / "deploy"


class SettingsTest(ClusterTest):
    def setUp(self):
        self.node = self.cluster.node("n1")
        self.file = self.cluster.directory / "althing.toml"
        self.basics = (f'name = "n1"\nlisten = "{self.node.address}"\n'
                       f'http = "{self.node.http_address}"\n'
                       f'data_dir = "{self.node.data_dir}"\n')

    def launch(self, text, *flags, **variables):
        self.file.write_bytes(text.encode())
        return self.cluster.spawn("node", "--config", str(self.file), *flags,
                                  env=variables)

    def start(self, text, *flags, **variables):
        process = self.launch(text, *flags, **variables)
        wait_until("the node is ready or has ended",
                   lambda: process.status is not None or self.node.is_ready())
        self.assertIsNone(process.status, process.log)
        return process

    def quota(self):
        return self.node.samples()["althing_quota_bytes"]


class Sources(SettingsTest):
    def test_a_flag_wins_over_a_variable_and_that_over_the_file(self):
        self.start(
            self.basics + 'quota = "1MiB"\nlabels = { from = "file" }\n',
            "--name", "flag", ALTHING_NAME="variable", ALTHING_QUOTA="2MiB")
        self.assertEqual(self.node.members()["flag"]["labels"],
                         {"from": "file"})
        self.assertEqual(self.quota(), 2 * MIB)

    def test_variables_alone_are_enough(self):
        self.cluster.spawn("node", env={
            "ALTHING_NAME": "n1", "ALTHING_LISTEN": self.node.address,
            "ALTHING_HTTP": self.node.http_address, "ALTHING_LABEL": "a=1,b=2",
            "ALTHING_DATA_DIR": str(self.node.data_dir)})
        wait_until("the node is ready", self.node.is_ready)
        self.assertEqual(self.node.members()["n1"]["labels"],
                         {"a": "1", "b": "2"})

    def test_a_variable_can_turn_off_what_the_file_turns_on(self):
        self.cluster.use_tls()
        node = self.cluster.node("n1")
        self.node.credentials = node.credentials
        self.start(self.basics + "insecure = true\n",
                   *node.own_credentials.flags, ALTHING_INSECURE="false")
        self.assertEqual(self.node.status()["name"], "n1")

    def test_client_commands_read_the_same_file(self):
        self.start(self.basics + f'endpoints = ["{self.node.address}"]\n')
        env = {"ALTHING_CONFIG": str(self.file), "ALTHING_ENDPOINTS": ""}
        self.assert_prints(self.cluster.spawn("put", "/a", "1", env=env),
                           r"revision \d+\n")
        self.assert_prints(self.cluster.spawn("leader", "transfer", "n1",
                                              env=env), "n1 .* leads\n")

    def test_sizes_take_units(self):
        for written, size in (('"1.5MiB"', 1.5 * MIB), ('"2048KiB"', 2 * MIB),
                              ("3_145_728", 3 * MIB), ('"1GiB"', 1024 * MIB)):
            process = self.start(f"{self.basics}quota = {written}\n")
            self.assertEqual(self.quota(), size)
            process.kill()

    def test_a_byte_order_mark_and_crlf_make_no_difference(self):
        text = f'\ufeff{self.basics}# Where\n[labels]\nzone = "å"\n'
        self.start(text.replace("\n", "\r\n"))
        self.assertEqual(self.node.members()["n1"]["labels"], {"zone": "å"})


class Declarations(SettingsTest):
    def node_flags(self):
        usage = self.cluster.cli("node", "--help").output
        flags = re.findall(r"(?m)^  --([a-z-]+)", usage)
        flags.remove("config")
        self.assertGreaterEqual(len(flags), 30)
        return flags

    def test_every_flag_of_a_node_has_a_key(self):
        for flag in self.node_flags():
            key = flag.replace("-", "_")
            with self.subTest(flag):
                self.assert_fails(self.launch(f"{key} = [[]]"), 2,
                                  f"{self.file}: {key} must be")

    def test_every_flag_of_a_node_has_a_variable(self):
        # A node that accepts its settings then ends with 1, as its port is
        # taken. One that refuses them ends with 2.
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        text = (f'name = "n1"\nhttp = "127.0.0.1:{taken.getsockname()[1]}"\n'
                f'journal = "etcd"\netcd = ["{self.cluster.unused_address}"]\n')
        self.assertEqual(self.launch(text).wait(), 1)
        for flag in self.node_flags():
            variable = "ALTHING_" + flag.upper().replace("-", "_")
            with self.subTest(flag):
                self.assertEqual(self.launch(text, **{variable: "@@"}).wait(),
                                 self.launch(text, f"--{flag}=@@").wait())

    def test_the_sample_has_every_key(self):
        sample = (DEPLOY / "althing.toml").read_text()
        for flag in self.node_flags():
            self.assertRegex(sample, rf"(?m)^#?{flag.replace('-', '_')}s? = ")

    def test_other_flags_have_no_key(self):
        for key in ("json", "config", "help", "version", "port", "http_port",
                    "stale", "ttl", "names"):
            with self.subTest(key):
                self.assert_fails(self.launch(f'{key} = "1"'), 2,
                                  f"{key} is not a known setting")

    def test_other_flags_have_no_variable(self):
        self.start(self.basics, ALTHING_HELP="true")
        self.assert_prints(
            self.cluster.spawn("put", "/a", "1", env={
                "ALTHING_ENDPOINTS": self.node.address, "ALTHING_JSON": "true",
                "ALTHING_IF_REVISION": "much"}),
            r"revision \d+\n")


class Mistakes(SettingsTest):
    def test_a_mistake_in_the_file_is_refused_by_name(self):
        for line, hint in (
                ('colour = "red"', "colour is not a known setting"),
                ('[tls]\nca = "x"', "tls is not a known setting"),
                ("member_ttl = 5", "member_ttl must be .*unit"),
                ('member_ttl = "5"', "member_ttl must be .*unit"),
                ('quota = "2GB"', "quota must be .*GiB"),
                ("quota = -1", "quota must be"),
                ('insecure = "yes"', "insecure must be true or false"),
                ("join = [1]", "join must be an array of strings"),
                ("labels = { a = 1 }", "labels must be a table of strings"),
                ('log_format = "xml"', "log_format.*xml"),
                ('data-dir = "x"', "data.dir must be given only once"),
                ("role = voter", "line 5")):
            with self.subTest(line):
                self.assert_fails(self.launch(self.basics + line), 2,
                                  f"{self.file}.*{hint}")
                self.assertFalse(self.node.data_dir.exists())

    def test_a_mistake_in_a_variable_is_refused_by_name(self):
        for name in ("ALTHING_MEMBER_TTL", "ALTHING_QUOTA", "ALTHING_ROLE",
                     "ALTHING_INSECURE"):
            with self.subTest(name):
                self.assert_fails(self.launch(self.basics, **{name: "much"}), 2,
                                  name)

    def test_a_missing_file_is_named(self):
        self.assert_fails(self.cluster.cli("node", "--config", str(self.file)),
                          2, str(self.file))


class Shipped(SettingsTest):
    def localized(self, text):
        """With the test's own addresses and files in place of the examples."""
        for example, own in (
                (r"(127|10)\.0\.0\.1:7400", self.node.address),
                (r"(127|10)\.0\.0\.1:7500", self.node.http_address),
                (r"10\.0\.0\.\d+:\d+", self.cluster.unused_address),
                ("/var/lib/althing", self.node.data_dir),
                ("/etc/althing", self.cluster.directory / "certs")):
            text = re.sub(example, str(own), text)
        return text

    def sample_without(self, *keys):
        """Every other line that is commented out is enabled."""
        return re.sub(rf"(?m)^#(?!{'|'.join(keys)})(?=\w+ = )", "",
                      (DEPLOY / "althing.toml").read_text())

    def test_the_sample_runs_as_it_is(self):
        self.start(self.localized((DEPLOY / "althing.toml").read_text()))
        self.assertEqual(list(self.node.members()), ["n1"])

    def test_the_samples_lines_found_a_cluster_with_tls(self):
        self.cluster.use_tls()
        self.node = self.cluster.node("n1")
        others = [self.cluster.node(x) for x in ("n2", "n3")]
        text = self.sample_without("join", "role", "journal", "etcd")
        listed = ",".join(f"{x}={x.address}" for x in (self.node, *others))
        for number, other in enumerate(others, 2):
            text = text.replace(f"10.0.0.{number}:7400", other.address)
            other.flags += ["--voters", listed, *CALM]
            other.launch()
        self.start(self.localized(text), *CALM)
        self.assertEqual(self.node.members()["n1"]["labels"], {"zone": "a"})
        status = self.cluster.spawn("status", "--config", str(self.file),
                                    env={"ALTHING_ENDPOINTS": ""})
        self.assert_prints(status, "(?s:name +n1\n.*)")

    def test_the_samples_lines_join_a_cluster(self):
        seed = self.cluster.node("seed").start()
        text = self.sample_without("voters", "tls", "journal", "etcd")
        self.start(self.localized(text.replace("10.0.0.2:7400", seed.address)))
        self.assertEqual(seed.members()["n1"]["role"], "worker")

    def test_systemd_finds_no_fault_in_the_unit(self):
        unit = self.cluster.directory / "althing.service"
        unit.write_text((DEPLOY / unit.name).read_text()
                        .replace("/usr/bin/althing", binary("althing")))
        checked = subprocess.run(["systemd-analyze", "verify", unit],
                                 capture_output=True, text=True)
        self.assertEqual((checked.returncode, checked.stderr), (0, ""))
