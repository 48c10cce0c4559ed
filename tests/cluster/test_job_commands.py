"""`althing job`: what it prints, and how it reads a spec."""

import json
import re

from harness import MIB, STEADY, ClusterTest

JOB = "acme/web/echo"

SPEC = {"tenant": "acme", "namespace": "web", "name": "echo", "type": "echo",
        "instances": 2, "labels": {"zone": "a"},
        "config": {"greeting": "grüß\ndich", "limit": 3}}

TEXTS = {
    "json": json.dumps(SPEC, indent=2, ensure_ascii=False) + "\n",
    "toml": f'''# A comment.
name = "{JOB}"
type = "echo"
instances = 2
[labels]
zone = "a"
[config]
limit = 3
greeting = "grüß\\ndich"
''',
}


class JobCommandTest(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1, "--label", "zone=a", *STEADY)

    def job(self, *args, **options):
        return self.node.cli("job", *args, **options)

    def apply(self, name, content):
        file = self.cluster.directory / name
        file.write_bytes(content.encode() if isinstance(content, str)
                         else content)
        return self.job("apply", str(file))


class Commands(JobCommandTest):
    def test_a_job_is_applied_shown_stopped_started_and_deleted(self):
        changed = rf"{JOB} has id \d+ and version "
        self.assert_prints(self.apply("a.toml", TEXTS["toml"]), changed + "1\n")
        self.node.wait_for_instances(JOB, 2)
        self.assert_prints(
            self.job("list"), r"JOB +ID +VERSION +TYPE +STATUS +RUNNING\n"
            rf"{JOB} +\d+ +1 +echo +running +2/2\n")
        self.assert_prints(
            self.job("show", JOB),
            rf"job +{JOB}\nid +\d+\nversion +1\ntype +echo\nlabels +zone=a\n"
            r"config +\{.*\}\nstatus +running\nrunning +2/2\n\nINDEX .*\n"
            r"0 +n1 +running +\d+ +0 +-\n1 +n1 +running +\d+ +0 +-\n")
        self.assert_prints(self.job("stop", JOB), changed + "2\n")
        self.assertIs(self.node.job(JOB)["stopped"], True)
        self.assert_prints(self.job("start", JOB, "--version", "9"),
                           changed + "9\n")
        self.assertIs(self.node.job(JOB)["stopped"], False)
        self.assert_fails(self.job("delete", JOB, "--version", "9"), 1,
                          "outdated: .*9")
        for _ in range(2):
            self.assert_prints(self.job("delete", JOB), f"{JOB} is deleted\n")
        for command in ["show"], ["start"], ["stop"], ["call"]:
            self.assert_fails(self.job(*command, JOB), 1, f"not_found: .*{JOB}")
        self.assert_prints(self.apply("a.toml", TEXTS["toml"]),
                           changed + "11\n")

    def test_json_output_is_what_http_gives(self):
        id_ = self.node.put_job(JOB)
        self.node.put_job("other/web/echo", stopped=True)
        self.node.wait_for_instances(JOB)
        for args, expected in (
                (["show", JOB], self.node.job(JOB)),
                (["list"], self.node.call("GET", "/v1/jobs")),
                (["list", "acme"], self.node.call("GET", "/v1/jobs/acme")),
                (["call", JOB, "hi"], {"reply": "hi"}),
                (["stop", JOB], {"id": id_, "version": 2})):
            self.assertEqual(json.loads(self.job(*args, "--json").output),
                             expected)

    def test_a_call_prints_the_reply_of_the_chosen_instance(self):
        self.node.put_job("default/default/echo", instances=2)
        for route in [], ["--instance", "1"], ["--key", "alice"]:
            self.assert_prints(self.job("call", "echo", "hi", *route), "hi")
        body = bytes(range(256))
        self.assertEqual(self.job("call", "echo", stdin=body).output_bytes,
                         body)
        self.assert_fails(self.job("call", "echo", "x", "--instance", "2"), 1,
                          "no_server_available: .*no instance 2")
        self.assert_fails(self.job("call", "echo", stdin=bytes(MIB + 1)), 1,
                          "too_large")

    def test_bad_usage_has_status_2(self):
        for args in ([], ["show"], ["apply"], ["apply", "missing.toml"],
                     ["apply", "."], ["stop", JOB, "--version", "-1"],
                     ["call", JOB, "x", "--key", "k", "--instance", "0"]):
            with self.subTest(args):
                command = self.job(*args)
                self.assertEqual((command.status, command.output), (2, ""))
        self.assert_fails(self.job("show", "a/b"), 1, "TENANT/NAMESPACE/NAME")


class SpecFiles(JobCommandTest):
    def test_every_way_to_save_a_spec_gives_the_same_job(self):
        self.apply("first.json", TEXTS["json"])
        instances, version = self.node.wait_for_instances(JOB, 2), 1
        for kind, text in TEXTS.items():
            windows = text.replace("\n", "\r\n")
            for name, content in (
                    (f"plain.{kind}", text), (f"crlf.{kind}", windows),
                    (f"bom.{kind}", windows.encode("utf-8-sig")),
                    (f"utf16.{kind}", windows.encode("utf-16")),
                    (f"blank.{kind}", "\n \n" + text.replace("\n", "\n\t\n")),
                    (f"unended.{kind}", text.rstrip()),
                    ("spec.txt", ("\r\n" + windows).encode("utf-8-sig"))):
                with self.subTest(f"{kind}: {name}"):
                    version += 1
                    self.assert_prints(self.apply(name, content),
                                       f".* version {version}\n")
                    job = self.node.job(JOB)
                    self.assertEqual({x: job[x] for x in SPEC}, SPEC)
        self.assertEqual(self.node.wait_for_instances(JOB, 2), instances)

    def test_utf16_of_either_byte_order_keeps_every_character(self):
        config = "å€\U0001f600"
        text = f'\ufeffname = "{JOB}"\ntype = "echo"\nconfig = "{config}"\n'
        for version, encoding in enumerate(("utf-16-le", "utf-16-be"), 1):
            with self.subTest(encoding):
                self.assert_prints(self.apply("a.toml", text.encode(encoding)),
                                   f".* version {version}\n")
                self.assertEqual(self.node.job(JOB)["config"], config)

    def test_broken_utf16_is_refused(self):
        for encoding in "utf-16-le", "utf-16-be":
            def ending_in(text):
                return f"\ufeff{TEXTS['toml']}# {text}".encode(
                    encoding, "surrogatepass")

            for fault, content in (
                    ("half a unit", ending_in("a")[:-1]),
                    ("half a pair", ending_in("\ud83d")),
                    ("a lone high surrogate", ending_in("\ud83da")),
                    ("a lone low surrogate", ending_in("\ude00a"))):
                with self.subTest(f"{encoding}: {fault}"):
                    self.assert_fails(self.apply("a.toml", content), 1,
                                      "/a.toml: .*line 1 must be UTF-8")

    def test_line_ends_inside_a_long_string_make_no_difference(self):
        self.apply("a.toml", f'name = "{JOB}"\r\ntype = "echo"\r\n'
                             'config = """\r\na\r\nb"""\r\n')
        self.assertEqual(self.node.job(JOB)["config"], "a\nb")

    def test_a_version_in_the_file_is_the_one_that_is_written(self):
        text = "version = 4\n" + TEXTS["toml"]
        self.assert_prints(self.apply("a.toml", text), ".* version 4\n")
        self.assert_fails(self.apply("a.toml", text), 1, "outdated")

    def test_a_refusal_names_the_file_the_field_and_the_rule(self):
        def as_toml(fields):
            return "".join(f"{key} = {json.dumps(value)}\n"
                           for key, value in fields.items())

        with self.assert_unchanged(self.node):
            for change, rule in (
                    ({"instanses": 2}, "instanses is not a known"),
                    ({"type": None, "typ": "echo"}, "typ is not a known"),
                    ({"instances": "2"}, "instances must be a whole number"),
                    ({"instances": -2}, "instances must be a whole number"),
                    ({"instances": 10_001}, "instances .*10,?000"),
                    ({"stopped": "no"}, "stopped must be true or false"),
                    ({"labels": ["a"]}, "labels must be an object of strings"),
                    ({"type": "echo "}, "type must not .* a space"),
                    ({"name": 7}, "name must be a string"),
                    ({"name": "a b"}, "name must be .*letters"),
                    ({"name": "a/b"}, "name must be TENANT/NAMESPACE/NAME"),
                    ({"tenant": "a/b"}, "tenant must be .*letters"),
                    ({"namespace": ""}, "namespace must be .*letters"),
                    ({"name": JOB, "tenant": "a"}, "name must have no '/'"),
                    ({"name": None}, "name is required"),
                    ({"type": None}, "type is required")):
                fields = {"name": "a", "type": "echo", **change}
                fields = {k: v for k, v in fields.items() if v is not None}
                for name, write in ("a.json", json.dumps), ("a.toml", as_toml):
                    with self.subTest(f"{name}: {change}"):
                        self.assert_fails(self.apply(name, write(fields)), 1,
                                          f"/{re.escape(name)}: .*{rule}")

    def test_a_file_that_cannot_be_parsed_is_refused_with_the_place(self):
        for name, content, reason in (
                ("a.json", '{\r\n\r\n"name": a}', "valid JSON.* line 3"),
                ("a.toml", "\r\n\r\nname = a", "line 3 must be valid TOML"),
                ("a.json", '{"name": "a", "name": "b"}', "name .*only once"),
                ("a.toml", 'name = "a"\nname = "b"', "line 2 .*name"),
                ("a.json", "[]", "must be a JSON object"),
                ("a.toml", "", "name is required"),
                ("a.json", TEXTS["json"].encode("cp1252"), "line 11 .*UTF-8"),
                ("a.toml", TEXTS["toml"].encode("cp1252"), "line 9 .*UTF-8"),
                ("a.toml", 'name = "a"\ntype = "echo"\n[config]\nx = inf',
                 "line 4 .*finite")):
            with self.subTest(reason):
                self.assert_fails(self.apply(name, content), 1,
                                  f"/{name}: .*{reason}")
        self.assert_fails(self.job("apply", "-", stdin=b"{"), 1,
                          "standard input: .*JSON")
