"""The client commands: what they print, and how they end."""

import json

from harness import MIB, ClusterTest, wait_until


class Commands(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(
            1, "--label", "zone=a", "--member-ttl", "1h")
        self.cli = self.node.cli

    def test_a_key_is_put_read_and_deleted(self):
        self.assert_prints(self.cli("put", "/a", "one"), r"revision \d+\n")
        self.assert_prints(self.cli("get", "/a"), "one")
        self.assert_prints(self.cli("delete", "/a"), "deleted 1\n")
        self.assert_prints(self.cli("delete", "/a"), "deleted 0\n")
        self.assert_fails(self.cli("get", "/a"), 1, "not_found: /a")

    def test_a_value_goes_from_standard_input_to_standard_output(self):
        value = bytes(range(256)) * (MIB // 256)
        self.assert_prints(self.cli("put", "/a", stdin=value), ".*\n")
        self.assertEqual(self.cli("get", "/a").output_bytes, value)
        self.assert_fails(self.cli("put", "/a", stdin=value + b"!"), 1,
                          "too_large")

    def test_an_argument_is_stored_as_it_is(self):
        for value in "", "-1", "a b", "[a,b]", "[]", "{}", '"a"', "get", "ls":
            with self.subTest(value):
                self.assert_prints(self.cli("put", "/a", value, stdin=b"no"),
                                   ".*\n")
                self.assertEqual(self.node.get("/a"), value.encode())

    def test_a_refusal_has_status_1_and_changes_nothing(self):
        self.node.put("/a")
        self.node.put("/e", session=self.node.open_session(), ephemeral=True)
        with self.assert_unchanged(self.node):
            for error, *command in (
                    ("conflict", "put", "/a", "x", "--if-revision", "0"),
                    ("conflict", "delete", "/a", "--if-revision", "999"),
                    ("invalid_argument", "put", "a", "x"),
                    ("forbidden", "put", "/_althing/a", "x"),
                    ("type_mismatch", "put", "/e", "x"),
                    ("not_owner", "delete", "/e"),
                    ("not_found", "leader", "transfer", "nobody")):
                self.assert_fails(self.cli(*command), 1, f"althing: {error}: ")
        self.assert_prints(self.cli("delete", "/e", "--force"), "deleted 1\n")

    def test_ls_shows_children_or_escaped_values(self):
        self.node.put("/a/b", "\x1b[2J")
        self.node.put("/c", b"\xff")
        self.assert_prints(self.cli("ls"), "a\nc\n")
        self.assert_prints(self.cli("ls", "-r"),
                           r'/a/b  "\\u001b\[2J"\n/c    base64:/w==\n')

    def test_ls_joins_the_pages_of_a_long_listing(self):
        names = [f"{number:04}" for number in range(1001)]
        for name in names:
            self.node.put(f"/a/{name}")
        page = self.node.call("GET", "/v1/children/a")
        self.assertEqual((page["children"], page["more"]), (names[:-1], True))
        self.assertEqual(self.cli("ls", "/a").output.split(), names)
        self.assertEqual(self.cli("ls", "-r").output.count("\n"), len(names))

    def test_status_and_members_are_tables(self):
        self.assertRegex(self.cli("status").output,
                         rf"leader +n1 at {self.node.address}\n")
        self.assert_prints(
            self.cli("members"),
            rf"NAME .*\nn1 +voter +up +{self.node.address} .* zone=a\n")

    def test_json_output_is_what_http_gives(self):
        self.node.put("/a/b", "1")
        for path, *command in (("members", "members"),
                               ("children/a", "ls", "/a"),
                               ("list/a", "ls", "-r", "/a")):
            self.assertEqual(json.loads(self.cli(*command, "--json").output),
                             self.node.call("GET", f"/v1/{path}"))
        # A voter's lag changes with each entry that is on its way to the disk.
        wait_until("the two agree on the status",
                   lambda: json.loads(self.cli("status", "--json").output)
                   == self.node.status() | self.node.call("GET", "/v1/voters"))
        missing = self.cli("--json", "get", "/b")
        self.assertEqual((missing.status, missing.output), (1, ""))
        self.assertEqual(json.loads(missing.log),
                         self.node.request("GET", "/v1/keys/b").json)

    def test_watch_prints_a_line_for_each_change(self):
        at = self.node.put("/a", "1")
        self.node.put("/a/b", "2")
        for flags in ["--from", str(at)], ["--initial"]:
            command = self.cluster.spawn("watch", "/a", "--scope",
                                         "descendants", *flags)
            self.assertEqual(command.wait_for_output(".*\n")[0],
                             f'{at + 1} add /a/b "2"\n')

    def test_the_endpoints_flag_wins_over_the_environment(self):
        unused = self.cluster.unused_address
        for command in ["status"], ["put", "/a", "1"], ["watch"]:
            self.assert_fails(
                self.cli(*command, "--endpoints", unused, "--timeout", "200ms"),
                3, f"no_leader.*tried {unused}")


class BadUsage(ClusterTest):
    def test_a_bad_client_command_has_status_2_and_one_line(self):
        for hint, *command in (
                ("command",), ("frobnicate", "frobnicate"), ("key", "get"),
                ("--colour", "status", "--colour"), ("command", "leader"),
                ("extra", "get", "/a", "extra"),
                ("--timeout", "status", "--timeout", "5"),
                ("--timeout", "status", "--timeout", "0s"),
                ("--timeout", "status", "--timeout", "2h"),
                ("--endpoints", "status", "--endpoints", "127.0.0.1"),
                ("--endpoints", "status", "--endpoints", ""),
                ("--if-revision", "put", "/a", "1", "--if-revision", "-1"),
                ("--if-revision", "put", "/a", "1", "--if-revision", "1\n2"),
                ("--scope", "watch", "--scope", "all")):
            with self.subTest(command):
                self.assert_fails(self.cluster.cli(*command), 2, hint)

    def test_a_bad_node_flag_has_status_2_and_creates_nothing(self):
        node = self.cluster.node("n1")
        other = self.cluster.unused_address
        good = {"--name": "n1", "--listen": node.address,
                "--http": node.http_address, "--data-dir": str(node.data_dir)}
        for flag, value in (
                ("--name", None), ("--name", "a b"), ("--name", "n" * 65),
                ("--data-dir", None), ("--listen", "127.0.0.1"),
                ("--listen", "127.0.0.1:65536"), ("--listen", "::1:20000"),
                ("--http", "http://a"), ("--http", "a\nb"), ("--voters", "n1"),
                ("--voters", f"n2={other}"),
                ("--voters", f"n1={other},n2={other}"),
                ("--voters", f"n1={node.address},n1={other}"),
                ("--join", "127.0.0.1"), ("--role", "worker"),
                ("--role", "king"), ("--label", "zone"), ("--label", "=a"),
                ("--advertise", "0.0.0.0:1"), ("--advertise-http", "a"),
                ("--member-ttl", "499ms"), ("--member-ttl", "5"),
                ("--election-timeout", "1ms"), ("--quota", "2GB"),
                ("--colour", "red")):
            with self.subTest(flag=flag, value=value):
                flags = [word for pair in {**good, flag: value}.items()
                         if pair[1] is not None for word in pair]
                self.assert_fails(self.cluster.cli("node", *flags), 2, flag)
                self.assertFalse(node.data_dir.exists())

    def test_a_clients_tls_flags_are_refused_before_the_node_command(self):
        node = self.cluster.node("n1")
        self.assert_fails(
            self.cluster.cli("--tls-ca", "ca.pem", "node", "--name", "n1",
                             "--listen", node.address,
                             "--http", node.http_address,
                             "--data-dir", str(node.data_dir)),
            2, "--tls-ca must come after")

    def test_help_and_version_go_to_standard_output(self):
        self.assert_prints(
            self.cluster.cli("--version"),
            r"althing [\d.]+\nCAF \d+\.\d+\.\d+\n"
            r"formats: wire 1, disk 1, backup 1, etcd 1\n")
        self.assert_prints(self.cluster.cli("put", "--help"),
                           r"(?s:.*Usage: althing put.*)")
