"""etcd is away, full, wiped, rolled back or guarded."""

import json
import os
import shutil
import signal
import time

from harness import CALM, MIB, STEADY, Authority, ClusterTest, wait_until


def wait_for_problem(node, words):
    def probe():
        status = json.loads(node.cli("status", "--json").output or "{}")
        return any(words in x for x in status.get("problems", []))

    wait_until(f"the status says '{words}'", probe)


class Outages(ClusterTest):
    def test_requests_fail_in_time_the_status_says_why_and_all_recovers(self):
        etcd = self.cluster.use_etcd()
        member, = etcd.members
        voters = self.cluster.start_voters(2)
        session = voters[0].open_session(ttl_ms=3000)
        for fail, mend in ((member.kill, member.launch),
                           (member.freeze, member.thaw)):
            voters[0].call("POST", f"/v1/sessions/{session.id}/renew", None,
                           session, timeout_ms=20_000)
            fail()
            for node in voters:
                wait_for_problem(node, f"cannot use etcd at {member.address}")
                wait_until("it gives up", lambda: not node.status()["leader"])
                for method in "PUT", "GET":
                    self.assert_error(
                        node.request(method, "/v1/keys/a", timeout_ms=500),
                        "no_leader")
            mend()
        voters[1].put("/a", session=session, ephemeral=True, timeout_ms=20_000)
        voters[0].process.wait_for_log("etcd serves again")

    def test_a_node_stops_cleanly_while_it_looks_for_a_mistake_with_tls(self):
        # The system's certificates take OpenSSL a while to load.
        nowhere = "https://" + self.cluster.unused_address
        for _ in range(5):
            nodes = [self.cluster.spawn(
                "node", "--name", "n1", "--listen", "127.0.0.1:0",
                "--http", "127.0.0.1:0", "--journal", "etcd",
                "--etcd", nowhere) for _ in range(8)]
            for node in nodes:
                node.wait_for_log("serving at")
            for node in nodes:
                # Spreads the stops over the first attempts to connect.
                time.sleep(0.05)
                node.send(signal.SIGTERM)
            self.assertEqual([x.wait() for x in nodes], [0] * 8)

    def test_a_node_waits_for_etcd_and_can_be_stopped_meanwhile(self):
        etcd = self.cluster.use_etcd()
        etcd.kill()
        impatient, patient = (self.cluster.node(x) for x in ("n1", "n2"))
        for node in impatient, patient:
            node.launch()
            wait_for_problem(node, "cannot use etcd at")
        self.assertEqual(impatient.stop(), 0)
        etcd.launch()
        patient.wait_until_ready().put("/a")

    def test_a_full_etcd_refuses_writes_serves_reads_and_can_be_freed(self):
        etcd = self.cluster.use_etcd(1, "--quota-backend-bytes", str(8 * MIB))
        self.cluster.start_voters(2, *CALM, *STEADY)
        _, node = self.cluster.roles()
        node.put("/a", "1")
        self.assertTrue(any(
            b"space exceeded" in etcd.put("theirs", b"x" * 100_000).body
            for _ in range(1_000)))
        wait_for_problem(node, "used up its quota")
        self.assert_error(node.request("PUT", "/v1/keys/a", "2"), "no_space")
        self.assert_fails(node.cli("put", "/a", "3"), 1, "no_space: .* etcd")
        self.assert_fails(node.cli("leader", "transfer"), 1, "no_server")
        self.assert_error(node.request("PUT", "/v1/keys/a", "4"), "no_space")
        self.assertEqual(node.get("/a"), b"1")
        wait_until("etcd is compacted", etcd.compact)
        etcd.ctl("defrag")
        etcd.ctl("alarm", "disarm")
        wait_until("writes work",
                   lambda: node.request("PUT", "/v1/keys/b").status == 200)
        self.assertEqual(node.get("/a"), b"1")


class Losses(ClusterTest):
    def setUp(self):
        self.etcd = self.cluster.use_etcd()
        self.member, = self.etcd.members
        self.voters = self.cluster.start_voters(2)

    def assert_stop(self, nodes, reason):
        for node in nodes:
            self.assertEqual(node.process.wait(), 1)
            self.assertRegex(node.process.log, rf"althing: .*{reason}.*\n\Z")

    def write_and_roll_back(self):
        """Leaves etcd stopped, without the last of the writes."""
        copy = self.cluster.directory / "copy"
        self.member.kill()
        shutil.copytree(self.member.data_dir, copy)
        self.member.launch()
        for node in self.voters * 5:
            node.put("/lost", timeout_ms=20_000)
        self.etcd.wipe()
        copy.rename(self.member.data_dir)

    def test_the_nodes_stop_when_etcd_comes_back_empty(self):
        self.etcd.wipe()
        self.etcd.launch()
        self.assert_stop(self.voters, "it was wiped")
        self.assertEqual(self.etcd.keys(), [])

    def test_the_nodes_stop_when_their_keys_are_deleted(self):
        self.etcd.ctl("del", "--prefix", "/althing")
        self.assert_stop(self.voters, "it was wiped")
        self.assertEqual(self.etcd.keys(), [])

    def test_the_nodes_stop_when_etcd_is_rolled_back(self):
        self.write_and_roll_back()
        self.etcd.launch()
        self.assert_stop(self.voters, "etcd was rolled back")

    def test_a_rollback_is_noticed_even_after_others_have_written_more(self):
        self.write_and_roll_back()
        epoch = max(x.status()["epoch"] for x in self.voters)
        for node in self.voters:
            node.freeze()
        self.etcd.launch()
        # It cannot know, and takes every counter past what the others saw.
        unaware = self.cluster.node("n3").start()
        while unaware.status()["epoch"] <= epoch:
            unaware.kill()
            unaware.start()
        for _ in range(1000):
            unaware.put("/other")
        for node in self.voters:
            node.thaw()
        self.assert_stop(self.voters, "etcd was rolled back")

    def test_a_missing_page_stops_the_node_that_needs_it(self):
        page = f"/althing/@journal/pages/{2:020}"
        self.etcd.ctl("del", page)
        self.assert_gives_up(self.cluster.node("n3"), f"{page} is missing")

    def test_a_journal_of_another_format_is_refused_by_name(self):
        self.etcd.ctl("put", "/new/@journal/state/charter", "\x08\x07")
        self.assert_gives_up(self.cluster.node("n3", "--etcd-prefix", "/new"),
                             "has format version 7")


class Guards(ClusterTest):
    def test_tls_with_a_client_certificate(self):
        authority = Authority(self.cluster.directory / "ca", self.cluster.cli)
        server = authority.issue("node", "etcd")
        own = authority.issue("client", "althing")
        etcd = self.cluster.use_etcd(
            1, "--cert-file", str(server.cert), "--key-file", str(server.key),
            "--client-cert-auth", "--trusted-ca-file", str(server.ca))
        stranger = Authority(self.cluster.directory / "other",
                             self.cluster.cli).issue("client", "althing")

        def flags(ca, shown):
            return ["--etcd-ca", str(ca), "--etcd-cert", str(shown.cert),
                    "--etcd-key", str(shown.key)]

        self.cluster.node("n1", *flags(own.ca, own)).start().put("/a")
        refused = [self.cluster.node("n2", *x) for x in (
            [], ["--etcd-ca", str(own.ca)], flags(stranger.ca, own),
            flags(own.ca, stranger))]
        for node in refused:
            node.launch()
        for node in refused:
            wait_for_problem(node, f"cannot use etcd at {etcd.endpoints}")
        # The files are read again for each connection.
        stranger.overwrite_with(own)
        self.assertEqual(refused[-1].wait_until_ready().get("/a"), b"")
        self.assert_gives_up(self.cluster.node("n3", "--etcd-ca", "missing"),
                             "missing")

    def test_a_user_needs_rights_only_under_the_prefix(self):
        etcd = self.cluster.use_etcd(1, "--bcrypt-cost", "4")
        login = "--etcd-user", "app", "--etcd-password", "secret"
        node, = self.cluster.start_voters(1, *login)
        for command in ("user add root:top", "user grant-role root root",
                        "user add app:secret", "role add app",
                        "role grant-permission app --prefix readwrite "
                        "/althing/@",
                        "user grant-role app app", "auth enable"):
            etcd.ctl(*command.split())
        node.put("/big", os.urandom(MIB), timeout_ms=20_000)
        # A restart ends all tokens.
        etcd.kill()
        etcd.launch()
        node.put("/a", timeout_ms=20_000)
        for flags, reason in (
                ((), "user name is empty|permission denied"),
                ((*login[:3], "wrong"), "authentication failed"),
                ((*login, "--etcd-prefix", "/other"), "permission denied")):
            self.assert_gives_up(self.cluster.node("n2", *flags),
                                 f"refuses: .*({reason})")
        self.assertNotIn("secret", node.process.log)
