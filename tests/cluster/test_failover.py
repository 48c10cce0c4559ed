"""Nodes die, hang and leave while clients write."""

from harness import CALM, STEADY, ClusterTest, Writers, wait_until


class Failover(ClusterTest):
    def setUp(self):
        self.voters = self.cluster.start_voters(3)

    def test_a_write_through_any_node_is_read_through_any_node(self):
        for writer in self.voters:
            writer.put("/http", writer.name)
            self.assert_prints(writer.cli("put", "/cli", writer.name),
                               r"revision \d+\n")
            for reader in self.voters:
                self.assertEqual(reader.get("/cli"), writer.name.encode())
                self.assert_prints(reader.cli("get", "/http"), writer.name)

    def test_killing_leaders_loses_and_repeats_no_write(self):
        with Writers(self.voters * 2) as writers:
            for _ in range(3):
                writers.wait_for_more()
                leader = self.cluster.leader()
                leader.kill()
                writers.wait_for_more()
                leader.start()
        self.assertEqual(writers.refused, {})
        for node in self.voters:
            self.assert_exactly_once(writers, node)

    def test_freezing_leaders_loses_and_repeats_no_write(self):
        with Writers(self.voters * 2) as writers:
            for _ in range(3):
                writers.wait_for_more()
                leader = self.cluster.leader()
                leader.freeze()
                writers.wait_for_more()
                leader.thaw()
        self.assertEqual(writers.disconnected, {})
        for node in self.voters:
            self.assert_exactly_once(writers, node)

    def test_a_thawed_leader_does_not_answer_with_its_old_value(self):
        leader = self.cluster.leader()
        leader.put("/a", "old")
        leader.freeze()
        self.cluster.leader().put("/a", "new")
        waiting = leader.connect()
        self.addCleanup(waiting.close)
        waiting.request("GET", "/v1/keys/a")
        leader.thaw()
        self.assertEqual(waiting.getresponse().read(), b"new")

    def test_all_three_are_killed_and_keep_every_acknowledged_write(self):
        cluster_id = self.voters[0].status()["cluster"]
        with Writers(self.voters * 2) as writers:
            writers.wait_for_more(200)
            for node in self.voters:
                node.kill()
        self.cluster.start(*self.voters)
        for node in self.voters:
            self.assertEqual(node.status()["cluster"], cluster_id)
            self.assert_exactly_once(writers, node)

    def test_a_transfer_to_a_dead_voter_fails_and_writes_go_on(self):
        leader, dead, _ = self.cluster.roles()
        dead.kill()
        response = leader.request("POST", "/v1/leader/transfer", to=dead.name,
                                  timeout_ms=1500)
        self.assertIn(response.status, (503, 504), response)
        leader.put("/a", "1")

    def test_a_client_skips_dead_and_frozen_endpoints(self):
        for fail in self.voters[0].freeze, self.voters[0].kill:
            fail()
            self.assert_prints(
                self.cluster.cli("put", "/a", "1", "--timeout", "20s"),
                r"revision \d+\n")


class Handover(ClusterTest):
    def setUp(self):
        # Neither a timeout nor an expiry may do what the test expects.
        self.voters = self.cluster.start_voters(3, *CALM, *STEADY)

    def test_sigterm_hands_over_and_leaves(self):
        leader, *others = self.cluster.roles()
        with Writers(others * 2) as writers:
            writers.wait_for_more()
            self.assertEqual(leader.stop(), 0)
            writers.wait_for_more()
        self.assertEqual((writers.refused, writers.disconnected), ({}, {}))
        self.assert_exactly_once(writers, others[0])
        self.assertEqual(others[0].members()[leader.name]["status"], "down")
        self.assertRegex(leader.process.log,
                         rf"(?s){self.cluster.leader()} leads.*stopped\n\Z")

    def test_leadership_moves_under_load_with_no_client_error(self):
        with Writers(self.voters * 2) as writers:
            for turn in range(6):
                writers.wait_for_more()
                target = self.cluster.roles()[1]
                epoch = target.status()["epoch"]
                moved = self.voters[turn % 3].call(
                    "POST", "/v1/leader/transfer", {"to": target.name})
                self.assertEqual(moved["leader"], {
                    "name": target.name, "address": target.address,
                    "http": target.http_address})
                self.assertGreater(moved["epoch"], epoch)
        self.assertEqual((writers.refused, writers.disconnected), ({}, {}))
        self.assert_exactly_once(writers, self.voters[0])

    def test_a_transfer_with_no_target_ends_the_epoch(self):
        epoch = self.cluster.leader().status()["epoch"]
        self.assert_prints(self.cluster.cli("leader", "transfer"),
                           r"n\d at \S+ leads\n")
        self.assertGreater(self.cluster.leader().status()["epoch"], epoch)

    def test_only_the_leader_serves_a_request_that_must_not_be_forwarded(self):
        leader, follower, _ = self.cluster.roles()
        for node in follower, self.cluster.start_worker("w1"):
            with self.assert_unchanged(leader):
                self.assert_error(
                    node.request("PUT", "/v1/keys/a", forward=False),
                    "not_leader", epoch=leader.status()["epoch"],
                    leader={"name": leader.name, "address": leader.address,
                            "http": leader.http_address})
            self.assertFalse(node.status()["is_leader"])
        leader.put("/a", forward=False)
        self.assertTrue(leader.status()["is_leader"])


class WithoutAMajority(ClusterTest):
    def setUp(self):
        self.cluster.start_voters(3)
        self.survivor = self.cluster.leader()
        self.survivor.put("/a", "1")
        self.cluster.halt_journal(self.survivor)

    def test_commands_fail_with_status_3_while_stale_reads_work(self):
        for command in ("put", "/a", "2"), ("get", "/a"), ("members",):
            self.assert_fails(
                self.survivor.cli(*command, "--timeout", "300ms"), 3,
                "no_leader|outcome_unknown|timeout")
        self.assert_prints(self.survivor.cli("get", "/a", "--stale"), "1")
        self.assert_prints(self.survivor.cli("ls", "--stale"), "a\n")
        wait_until("status shows no leader",
                   lambda: "none" in self.survivor.cli("status").output)

    def test_requests_get_no_leader_and_change_nothing(self):
        node = self.survivor
        wait_until("it steps down", lambda: node.status()["leader"] is None)
        for method, path in (("PUT", "/v1/keys/a"), ("DELETE", "/v1/keys/a"),
                             ("GET", "/v1/keys/a"), ("GET", "/v1/list"),
                             ("GET", "/v1/watch"), ("GET", "/readyz"),
                             ("POST", "/v1/sessions")):
            self.assert_error(node.request(method, path, timeout_ms=100),
                              "no_leader")
        self.assert_error(node.request("PUT", "/v1/keys/a", forward=False),
                          "not_leader", leader=None,
                          epoch=node.status()["epoch"])
        self.assertEqual(node.get("/a", stale=True), b"1")
        self.assertEqual(node.call("GET", "/healthz"), {"alive": True})
        self.cluster.resume_journal()
        self.assertEqual(node.get("/a"), b"1")

    def test_a_node_still_stops_cleanly(self):
        self.assertEqual(self.survivor.stop(), 0)


class InDoubt(ClusterTest):
    def test_a_write_that_reached_a_cut_off_leader_is_outcome_unknown(self):
        self.cluster.start_voters(2, *CALM)
        leader = self.cluster.leader()
        leader.put("/a", "1")
        self.cluster.halt_journal(leader)
        self.assert_error(
            leader.request("PUT", "/v1/keys/a", "2", timeout_ms=1000),
            "outcome_unknown")
        self.assertEqual(leader.get("/a", stale=True), b"1")
