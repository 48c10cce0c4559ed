"""Mutual TLS on both ports: who gets in, and what each of them may do."""

import json
import ssl
from contextlib import closing, suppress
from dataclasses import replace
from http.client import HTTPSConnection

from harness import (MIB, PATIENCE_S, STEADY, Authority, ClusterTest, native,
                     wait_until)
from harness.waiting import CONNECTION_ERRORS

EXPIRY = "althing_certificate_expiry_timestamp_seconds"


class TlsTest(ClusterTest):
    def setUp(self):
        self.authority = self.cluster.use_tls()

    def other_authority(self):
        return Authority(self.cluster.directory / "other", self.cluster.cli)

    def dial_tls(self, port, context):
        connection = context.wrap_socket(self.dial(port),
                                         server_hostname="127.0.0.1")
        self.addCleanup(connection.close)
        return connection

    def cli(self, node, credentials, *args):
        return self.cluster.cli(*credentials.flags, "--endpoints", node.address,
                                *args)

    def shown_by(self, node):
        """The serial numbers of the certificates on its two ports."""
        serials = set()
        for port in node.port, node.http_port:
            with self.dial_tls(port, self.cluster.admin.context) as connection:
                serials.add(connection.getpeercert()["serialNumber"])
        return serials

    def is_shut_out(self, client):
        try:
            return client.request("GET", "/healthz").status != 200
        except CONNECTION_ERRORS:
            return True


class Service(TlsTest):
    def test_a_cluster_serves_through_a_failover_and_a_voter_change(self):
        self.cluster.start_voters(3)
        worker = self.cluster.start_worker("w1")
        value = bytes(range(256)) * (MIB // 256)
        worker.put("/big", value)
        old = self.cluster.leader()
        old.kill()
        self.assertEqual(worker.cli("voter", "remove", old.name).status, 0)
        new = self.cluster.add_voter("n4")
        self.assertTrue(new.get("/big", stale=True) == value)
        self.assertTrue(worker.cli("get", "/big").output_bytes == value)

    def test_a_client_watches_locks_and_runs_jobs(self):
        voter, = self.cluster.start_voters(1)
        worker = self.cluster.start_worker("w1", "--label", "zone=w")
        app = self.authority.issue("client", "app")
        client = worker.showing(app)
        watch = client.watch("/a")
        watcher = self.cluster.spawn("watch", "/a", "--json", *app.flags)
        watcher.wait_for_output("progress")
        self.assert_prints(self.cli(voter, app, "put", "/a", "seen"),
                           r"revision \d+\n")
        self.assertEqual(watch.event()["value"], "seen")
        watcher.wait_for_output("seen")

        first, second = client.open_session(), client.open_session()
        token = client.acquire("l", first)
        waiting = client.queue("l", second, "next")
        client.release("l", first)
        self.assertGreater(waiting.response().ok().json["token"], token)

        job = client.put_job("t/n/echo", instances=1, labels={"zone": "w"})
        client.wait_for_instances("t/n/echo")
        self.assertEqual(voter.showing(app).call_job("t/n/echo", "hi").body,
                         b"hi")
        self.assertEqual(client.totals(job)["echo.calls"], 1)
        self.assertEqual(client.samples()["althing_has_leader"], 1)

    def test_an_admin_takes_a_backup_on_either_port(self):
        voter, = self.cluster.start_voters(1)
        worker = self.cluster.start_worker("w1")
        for number in range(5):
            voter.put(f"/big/{number}", b"v" * MIB)
        for number, backup in enumerate((
                worker.cli("backup", "-").output_bytes,
                worker.request("GET", "/v1/backup").ok().body)):
            restored = self.cluster.cli(
                "restore", "-", "--data-dir",
                str(self.cluster.directory / f"new-{number}"), stdin=backup)
            self.assert_prints(restored, "restored 5 keys .*\n.*\n")

    def test_a_waiter_that_hangs_up_leaves_the_queue(self):
        node, = self.cluster.start_voters(1)
        node.acquire("l", node.open_session(), holder="first")
        node.queue("l", node.open_session(), "gone").close()
        wait_until("it has left", lambda: node.claims("l") == (["first"], []))

    def test_no_secret_reaches_a_log(self):
        voter, = self.cluster.start_voters(1, "--log-level", "debug")
        worker = self.cluster.start_worker("w1", "--log-level", "debug")
        session, other = worker.open_session(500), worker.open_session()
        for node in voter, worker:
            node.request("PUT", "/v1/keys/e", "hunter2", other, ephemeral=True)
            node.request("POST", f"/v1/sessions/{other.id}/renew", None,
                         session)
            node.request("GET", "/nowhere", None, session)
        wait_until("the session has expired", lambda: session.id not in [
            x["id"] for x in voter.call("GET", "/v1/sessions")["sessions"]])
        own = voter.own_credentials
        key = own.key.read_text()
        own.cert.write_text(key)
        wait_until("the node has looked at its files",
                   lambda: voter.is_ready() and "keeping" in voter.process.log)
        for node in worker, voter:
            node.stop()
            for secret in (session.secret, other.secret, "hunter2",
                           *key.splitlines()[1:-1]):
                self.assertNotIn(secret, node.process.log)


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
        web = HTTPSConnection(client.host, client.http_port, timeout=PATIENCE_S,
                              context=brief.context)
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
                    ("POST", "/v1/leader/transfer"),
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


class Reload(TlsTest):
    def setUp(self):
        super().setUp()
        self.node, = self.cluster.start_voters(1)

    def test_a_renewed_certificate_is_shown_and_open_connections_go_on(self):
        old, expiry = self.shown_by(self.node), self.node.samples()[EXPIRY]
        watch = self.node.watch("/a")
        self.authority.issue("node", "n1", "--valid", "1d")
        wait_until("both ports show the new one",
                   lambda: not self.shown_by(self.node) & old)
        self.assertLess(self.node.samples()[EXPIRY], expiry)
        self.node.put("/a", "1")
        self.assertEqual(watch.event()["value"], "1")

    def test_files_that_cannot_be_used_leave_the_old_ones_in_force(self):
        own, old = self.node.own_credentials, self.shown_by(self.node)
        n2 = self.authority.issue("node", "n2")
        for reason, spoil in (
                ("not of the node n1", lambda: own.overwrite_with(n2)),
                ("no private key", lambda: own.key.write_text("half a key")),
                ("No such file", own.cert.unlink)):
            spoil()

            def has_complained():
                self.assertEqual(self.shown_by(self.node), old)
                return reason in self.node.process.log

            wait_until(f"the log says {reason}", has_complained)
        self.authority.issue("node", "n1")
        wait_until("good files are taken",
                   lambda: not self.shown_by(self.node) & old)

    def test_the_authority_is_replaced_without_a_restart(self):
        own, other = self.node.own_credentials, self.other_authority()
        successor = other.issue("node", "n1")
        own.ca.write_text(own.ca.read_text() + other.ca.read_text())
        old, new = (self.node.showing(replace(x, ca=own.ca)) for x in
                    (self.cluster.admin, other.issue("admin", "root")))
        wait_until("the new authority is trusted", new.is_ready)
        self.assertTrue(old.is_ready())
        own.overwrite_with(successor)
        own.ca.write_text(other.ca.read_text())
        wait_until("the old one is not", lambda: self.is_shut_out(old))
        self.assertTrue(new.is_ready())
