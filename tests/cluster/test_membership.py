"""Workers and voters join, leave and expire, at all kinds of address."""

import socket
import unittest

from harness import ClusterTest, wait_until


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


class Workers(ClusterTest):
    def setUp(self):
        self.voter, = self.cluster.start_voters(1)

    def test_a_worker_is_listed_and_logged_until_it_leaves(self):
        worker = self.cluster.start_worker(
            "w1", "--label", "zone=a", "--label", "q=x=y", "--member-ttl", "1h")
        listed = self.voter.members()["w1"]
        self.assertIsInstance(listed.pop("incarnation"), int)
        self.assertEqual(listed, {
            "name": "w1", "role": "worker", "status": "up",
            "address": worker.address, "http": worker.http_address,
            "labels": {"zone": "a", "q": "x=y"}, "job_types": ["echo"]})
        self.assertEqual(worker.stop(), 0)
        self.assertEqual(list(self.voter.members()), ["n1"])
        self.voter.process.wait_for_log("w1 joined.*\n(.*\n)*.*w1 left")

    def test_a_worker_joins_through_a_worker_and_outlives_it(self):
        first = self.cluster.start_worker("w1")
        second = self.cluster.start_worker("w2", via=first)
        self.assert_prints(second.cli("put", "/a", "1"), ".*\n")
        first.kill()
        self.assertEqual(second.get("/a"), b"1")

    def test_a_worker_waits_for_a_voter_that_starts_later(self):
        self.voter.stop()
        worker = self.cluster.node("w1", "--join", self.voter.address)
        worker.launch().wait_for_log("serving")
        self.assert_error(worker.request("GET", "/readyz", timeout_ms=100),
                          "no_leader")
        self.voter.start()
        wait_until("it has joined", lambda: "w1" in self.voter.members())

    def test_pick_chooses_among_the_live_members_that_match(self):
        def pick(**query):
            return self.voter.call("GET", "/v1/pick", **query)["name"]

        self.cluster.start_worker("w1", "--label", "zone=a")
        second = self.cluster.start_worker("w2", "--label", "zone=a",
                                           "--label", "gpu=yes")
        self.assertEqual({pick(role="worker") for _ in range(60)}, {"w1", "w2"})
        self.assertEqual({pick(label=["zone=a", "gpu=yes"]) for _ in range(20)},
                         {"w2"})
        second.stop()
        self.assert_error(
            self.voter.request("GET", "/v1/pick", label="gpu=yes"),
            "no_server_available", name="member gpu=yes")

    def test_a_frozen_worker_expires_and_returns_as_a_new_incarnation(self):
        worker = self.cluster.start_worker("w1", "--member-ttl", "1s")
        before = self.voter.members()["w1"]["incarnation"]
        worker.freeze()
        wait_until("it expires", lambda: "w1" not in self.voter.members())
        worker.thaw()
        again = wait_until("it is back", lambda: self.voter.members().get("w1"))
        self.assertNotEqual(again["incarnation"], before)

    def test_a_restarted_worker_joins_only_after_its_old_self_has_left(self):
        worker = self.cluster.start_worker("w1", "--member-ttl", "2s")
        watch = self.voter.watch("/_althing/members/w1")
        worker.kill()
        worker.launch()
        gone, back = watch.take(2)
        self.assertEqual((gone["event"], back["event"]), ("remove", "add"))
        self.assertNotEqual(gone["owner"], back["owner"])

    def test_a_worker_is_not_ready_while_another_has_its_name(self):
        first = self.cluster.start_worker("w1", "--member-ttl", "1h")
        twin = self.cluster.node("w1", "--join", self.voter.address)
        twin.launch().wait_for_log("waiting for the earlier member")
        self.assertEqual(self.voter.members()["w1"]["address"], first.address)
        self.assertFalse(twin.is_ready())

    def test_a_worker_cannot_take_a_voters_name(self):
        twin = self.cluster.node("n1", "--join", self.voter.address).launch()
        self.assertEqual(twin.wait(), 1)
        self.assertRegex(twin.log, r"althing: .*name.*voter\n\Z")
        self.assertEqual(self.voter.members()["n1"]["role"], "voter")

    def test_a_worker_does_not_take_a_new_cluster_for_its_own(self):
        worker = self.cluster.start_worker("w1")
        self.voter.kill()
        self.voter.data_dir = self.cluster.directory / "fresh"
        self.voter.start()
        worker.process.wait_for_log("different clusters")
        self.assert_error(worker.request("PUT", "/v1/keys/a", timeout_ms=200),
                          "no_leader")
        self.assertEqual(list(self.voter.members()), ["n1"])


class Voters(ClusterTest):
    def test_a_killed_voter_is_listed_as_down_and_never_picked(self):
        live, _, dead = self.cluster.start_voters(3, "--member-ttl", "2s")
        dead.kill()
        wait_until("it is down",
                   lambda: live.members()["n3"]["status"] == "down")
        self.assertNotIn("n3", {live.call("GET", "/v1/pick")["name"]
                                for _ in range(40)})
        dead.start()
        self.assertEqual(live.members()["n3"]["status"], "up")

    def test_a_restarted_voter_replaces_its_member_at_once(self):
        live, _, node = self.cluster.start_voters(3, "--member-ttl", "1h")
        before = live.members()["n3"]["incarnation"]
        node.kill()
        node.start()
        wait_until("it has a new incarnation",
                   lambda: live.members()["n3"]["incarnation"] != before)

    def test_a_worker_outlives_the_voter_that_it_joined_through(self):
        seed, other, _ = self.cluster.start_voters(3)
        worker = self.cluster.start_worker("w1", "--member-ttl", "1h", via=seed)
        before = other.members()["w1"]
        seed.freeze()
        worker.put("/a", "1", timeout_ms=20_000)
        self.assertEqual(other.members()["w1"], before)

    def test_writes_leave_no_line_in_the_log(self):
        node, = self.cluster.start_voters(1, "--member-ttl", "1h")
        for _ in range(20):
            node.put("/a")
        node.process.wait_for_log("n1 joined")
        self.assertRegex(
            node.process.log,
            r"\A(.* info \[n1\] (serving|n1 (leads|joined)).*\n)+\Z")


class Addresses(ClusterTest):
    def check_cluster_at(self, host):
        self.cluster.start_voters(3, host=host)
        worker = self.cluster.start_worker("w1", host=host)
        self.assertEqual(worker.members()["n2"]["address"],
                         self.cluster.voters[1].address)
        self.cluster.leader().kill()
        self.assert_prints(worker.cli("put", "/a", "1"), ".*\n")
        self.assertEqual(self.cluster.leader().get("/a"), b"1")

    def test_a_cluster_works_with_host_names(self):
        self.check_cluster_at("localhost")

    @unittest.skipUnless(has_ipv6(), "this machine has no IPv6 loopback")
    def test_a_cluster_works_over_ipv6(self):
        self.check_cluster_at("::1")

    def test_a_member_is_listed_at_the_addresses_that_it_advertises(self):
        node = self.cluster.node("n1")
        native, http = f"localhost:{node.port}", f"localhost:{node.http_port}"
        node.flags += ["--advertise", native, "--advertise-http", http]
        listed = node.start().members()["n1"]
        self.assertEqual((listed["address"], listed["http"]), (native, http))

    def test_a_port_in_use_gives_one_line(self):
        node = self.cluster.node("n1")
        for port in node.port, node.http_port:
            with socket.create_server(("127.0.0.1", port)):
                self.assert_fails(node.launch(), 1, f":{port}.*in use")
