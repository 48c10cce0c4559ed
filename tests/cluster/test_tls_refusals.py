"""Who gets in with which certificate, and what each of them may do."""

import json
import ssl
from contextlib import closing, suppress
from dataclasses import replace

from harness import STEADY, native, wait_until
from harness.waiting import CONNECTION_ERRORS
from test_tls import TlsTest


class Strangers(TlsTest):
    def setUp(self):
        super().setUp()
        self.node, = self.cluster.start_voters(1, *STEADY)
        self.node.put("/a", "the value")

    def assert_gets_nothing(self, context):
        for port, request in (
                (self.node.port,
                 native.hello() + native.puts("/a", b"", range(1, 2))),
                (self.node.http_port, b"PUT /v1/keys/a HTTP/1.1\r\n\r\n")):
            with self.assert_unchanged(self.node):
                connection = self.dial_tls(port, context)
                # In TLS 1.3, a client has finished before it is judged.
                with suppress(ssl.SSLError, ConnectionError):
                    connection.sendall(request)
                    self.assertEqual(connection.recv(100), b"")

    def assert_command_fails(self, flags, reason):
        command = self.cluster.cli("get", "/a", "--timeout", "2s", *flags)
        self.assertEqual((command.status, command.output), (3, ""))
        self.assertRegex(command.log, reason)

    def test_a_caller_without_a_certificate_is_refused(self):
        self.assert_gets_nothing(
            ssl.create_default_context(cafile=self.authority.ca))

    def test_a_caller_without_tls_is_told_that_it_needs_it(self):
        self.assert_error(self.node.showing(None).request("GET", "/v1/keys/a"),
                          "invalid_argument", field="request")
        self.assert_command_fails([], "requires TLS")

    def test_a_certificate_of_another_authority_is_refused(self):
        foreign = replace(self.other_authority().issue("admin", "root"),
                          ca=self.authority.ca)
        self.assert_gets_nothing(foreign.context)
        self.assert_command_fails(foreign.flags, "unknown CA")

    def test_a_client_refuses_a_node_of_another_authority(self):
        other = self.other_authority().issue("admin", "root")
        self.assert_command_fails(
            replace(self.cluster.admin, ca=other.ca).flags,
            "its certificate is refused")

    def test_an_expired_certificate_is_refused(self):
        brief = self.authority.issue("admin", "brief", "--valid", "1s")
        wait_until("it has expired",
                   lambda: self.is_shut_out(self.node.showing(brief)))
        self.assert_gets_nothing(brief.context)
        self.assert_command_fails(brief.flags, "expired")

    def test_open_connections_end_when_their_certificate_expires(self):
        brief = self.authority.issue("client", "brief", "--valid", "4s")
        client = self.node.showing(brief)
        watch = client.watch("/a")
        web = client.connect()
        self.addCleanup(web.close)
        line = self.dial_tls(self.node.port, brief.context)
        line.sendall(native.hello())

        def web_is_refused():
            web.request("GET", "/v1/keys/a")
            with closing(web.getresponse()) as response:
                return b"has expired" in response.read()

        def line_has_ended():
            try:
                line.sendall(native.gets("/a", range(1, 2)))
                return not line.recv(65_536)
            except (ssl.SSLError, ConnectionError):
                return True

        def watch_has_ended():
            try:
                self.node.put("/a")
                return "event" not in (watch.line() or {})
            except CONNECTION_ERRORS:
                return True

        self.assertFalse(web_is_refused() or line_has_ended())
        wait_until("the native connection has ended", line_has_ended)
        wait_until("HTTP refuses", web_is_refused)
        wait_until("the watch has ended", watch_has_ended)

    def test_a_node_of_another_authority_cannot_join(self):
        worker = self.cluster.node("w1", "--join", self.node.address)
        worker.own_credentials = self.other_authority().issue("node", "w1")
        worker.launch().wait_for_log("its certificate is refused")
        self.assertEqual(list(self.node.members()), ["n1"])

    def test_a_node_without_tls_cannot_join_and_is_told_why(self):
        worker = self.cluster.node("w1", "--join", self.node.address)
        worker.own_credentials = None
        worker.launch().wait_for_log("requires TLS")
        self.assertEqual(list(self.node.members()), ["n1"])

    def test_only_a_nodes_own_certificate_may_speak_as_that_node(self):
        def introduce(credentials, role):
            connection = self.dial_tls(self.node.port, credentials.context)
            connection.sendall(native.node_hello("n2", role)
                               + native.gets("/a", range(1, 2)))
            return connection

        for kind, name in ("node", "n3"), ("client", "n2"), ("admin", "n2"):
            for role in native.WORKER, native.VOTER:
                answer = native.read_to_end(
                    introduce(self.authority.issue(kind, name), role))
                self.assertIn(f"the certificate of the {kind} {name} cannot "
                              "speak as the node n2".encode(), answer)
                self.assertNotIn(b"the value", answer)
        native.read_until(
            introduce(self.authority.issue("node", "n2"), native.WORKER),
            b"the value")


class StartUp(TlsTest):
    def test_a_node_does_not_start_with_files_that_are_not_its_own(self):
        node = self.cluster.node("n1")
        own, n2 = node.own_credentials, self.authority.issue("node", "n2")
        foreign = self.other_authority().issue("node", "n1")
        for reason, credentials in (
                ("of the node n2, and not of the node n1", n2),
                ("of the admin root, and not", self.cluster.admin),
                ("is not the key of", replace(own, key=n2.key)),
                ("no private key", replace(own, key=own.cert)),
                ("no certificate", replace(own, ca=own.key)),
                ("checked against", replace(foreign, ca=own.ca)),
                ("No such file", replace(own, cert=own.cert.with_name("x")))):
            with self.subTest(reason):
                node.own_credentials = credentials
                self.assert_fails(node.launch(), 1, reason)
                self.assertFalse(node.data_dir.exists())

    def test_a_node_does_not_start_with_an_expired_certificate(self):
        voter, = self.cluster.start_voters(1)
        node = self.cluster.node("n2")
        node.own_credentials = self.authority.issue("node", "n2",
                                                    "--valid", "1s")
        wait_until("it has expired", lambda: self.is_shut_out(
            voter.showing(node.own_credentials)))
        self.assert_fails(node.launch(), 1, "n2.pem.*expired")

    def test_half_a_tls_setting_is_bad_usage(self):
        node = self.cluster.node("n1")
        flags, node.own_credentials = node.own_credentials.flags, None
        node.flags = flags[:4]
        self.assert_fails(node.launch(), 2, "--tls-key is required")
        node.flags = [*flags, "--insecure"]
        self.assert_fails(node.launch(), 2, "--insecure")


class Rights(TlsTest):
    def setUp(self):
        super().setUp()
        self.voter, = self.cluster.start_voters(1, *STEADY)
        self.worker = self.cluster.start_worker("w1", *STEADY)
        self.app = self.authority.issue("client", "app")
        session = self.voter.open_session()
        self.voter.put("/e", session=session, ephemeral=True)
        self.voter.acquire("l", session)

    def test_a_client_may_not_act_as_an_admin_over_http(self):
        for node in self.voter, self.worker:
            for method, target in (
                    ("DELETE", "/v1/voters/n1"), ("GET", "/v1/backup"),
                    ("POST", "/v1/members/w1/drain"),
                    ("DELETE", "/v1/members/w1/drain"),
                    ("POST", "/v1/leader/transfer"), ("POST", "/v1/upgrade"),
                    ("DELETE", "/v1/keys/e?force=true"),
                    ("DELETE", "/v1/keys/?force=true&recursive=true"),
                    ("DELETE", "/v1/locks/l?force=true")):
                with (self.subTest(node=node, method=method, target=target),
                      self.assert_unchanged(self.voter)):
                    self.assert_error(
                        node.showing(self.app).request(method, target),
                        "forbidden")

    def test_a_client_may_not_act_as_an_admin_on_the_native_port(self):
        for node in self.voter, self.worker:
            for command in (["voter", "remove", "n1"], ["backup", "-"],
                            ["drain", "w1"], ["drain", "w1", "--undo"],
                            ["leader", "transfer"],
                            ["delete", "/e", "--force"]):
                with (self.subTest(node=node, command=command),
                      self.assert_unchanged(self.voter)):
                    self.assert_fails(self.cli(node, self.app, *command), 1,
                                      "forbidden: only an admin")

    def test_a_client_may_not_ask_for_what_no_command_offers_it(self):
        field = native.field
        forced_delete = field(3, field(1, b"/e") + field(3, 1))
        for node in self.voter, self.worker:
            for name, operation, reason in (
                    ("then", field(11, field(2, forced_delete)), b"an admin"),
                    ("else", field(11, field(3, forced_delete)), b"an admin"),
                    ("release", field(13, field(1, b"l") + field(3, 1)),
                     b"an admin"),
                    ("enlist", field(50, field(1, b"n2")), b"an admin"),
                    ("join", field(23, b""), b"cannot join"),
                    ("schedule", field(44, b""), b"only a member")):
                with (self.subTest(name, node=node),
                      self.assert_unchanged(self.voter)):
                    connection = self.dial_tls(node.port, self.app.context)
                    connection.sendall(native.hello()
                                       + native.requests(operation))
                    native.read_until(connection, reason)

    def test_an_admin_may_do_it_all_also_through_a_worker(self):
        self.cluster.add_voter("n2")
        for command in (["drain", "w1"], ["drain", "w1", "--undo"],
                        ["leader", "transfer", "n2"],
                        ["voter", "remove", "n1"]):
            done = self.worker.cli(*command)
            self.assertEqual(done.status, 0, done.log)
        deleted = self.worker.cli("delete", "/e", "--force", "--json")
        self.assertEqual(json.loads(deleted.output)["deleted"], 1)
        self.worker.release("l", force=True)
        self.assertEqual(self.worker.claims("l"), ([], []))
