"""Mutual TLS on both ports: what works over it, and new certificates."""

import signal
from dataclasses import replace

from harness import CALM, MIB, Authority, ClusterTest, wait_until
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
        self.cluster.start_voters(3, *CALM)
        worker = self.cluster.start_worker("w1")
        value = bytes(range(256)) * (MIB // 256)
        worker.put("/big", value, timeout_ms=25_000)
        old = self.cluster.leader()
        old.kill()
        self.assertEqual(worker.cli("voter", "remove", old.name).status, 0)
        new = self.cluster.add_voter("n4", *CALM)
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


class Reload(TlsTest):
    def setUp(self):
        super().setUp()
        self.node, = self.cluster.start_voters(1)

    def test_a_renewed_certificate_is_shown_and_open_connections_go_on(self):
        old, expiry = self.shown_by(self.node), self.node.samples()[EXPIRY]
        watch = self.node.watch("/a")
        self.authority.issue("node", "n1", "--valid", "1d")
        # It needs none, but operators send one out of habit.
        self.node.process.send(signal.SIGHUP)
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
