"""What any journal must do, beside what test_failover.py asks of it."""

import json
import os

from harness import CALM, KIB, MIB, STEADY, ClusterTest, Writers, wait_until
from harness.storage import write_past_a_snapshot


def big_values(node):
    """As `write_past_a_snapshot` leaves them."""
    return [node.get(f"/big/{x}", timeout_ms=30_000) for x in range(4)]


class Entries(ClusterTest):
    def test_the_largest_requests_arrive_whole_even_side_by_side(self):
        first, *others = self.cluster.start_voters(3, *CALM)
        values = {f"/big/{x}": os.urandom(MIB - x) for x in range(6)}
        halves = [{"op": "put", "key": f"/half/{x}", "value": x * 600 * KIB}
                  for x in "ab"]
        sent = [first.send("PUT", f"/v1/keys{key}", value, timeout_ms=30_000)
                for key, value in values.items()]
        sent.append(first.send("POST", "/v1/txn", {"then": halves},
                               timeout_ms=30_000))
        for pending in sent:
            pending.response().ok()
        values.update((x["key"], x["value"].encode()) for x in halves)
        for node in others:
            self.assertTrue({x: node.get(x) for x in values} == values)

    def test_all_voters_apply_the_same_writes_in_the_same_order(self):
        voters = self.cluster.start_voters(3, *STEADY)
        watches = [x.watch("/load") for x in voters]
        with Writers(voters * 2) as writers:
            writers.wait_for_more(300)
        voters[0].put("/load/end")
        first, *others = (x.until(lambda event: event["key"] == "/load/end")
                          for x in watches)
        self.assertGreater(len(first), 300)
        self.assertEqual(others, [first, first])


class Snapshots(ClusterTest):
    def test_voters_that_were_away_new_or_restarted_get_all_the_data(self):
        self.cluster.start_voters(3, *CALM, *STEADY)
        leader, frozen, _ = self.cluster.roles()
        session = leader.open_session()
        token = leader.acquire("a", session)
        frozen.freeze()
        write_past_a_snapshot(leader)
        values = big_values(leader)
        self.assertTrue(all(values))
        frozen.thaw()
        self.assertTrue(big_values(frozen) == values)
        added = self.cluster.add_voter("n4", *CALM)
        self.assertTrue(big_values(added) == values)
        for node in self.cluster.voters:
            node.kill()
        self.cluster.start(*self.cluster.voters)
        self.assertTrue(big_values(leader) == values)
        leader.put("/fenced", fence_lock="a", fence_token=token)


class Leadership(ClusterTest):
    def test_each_leader_has_a_higher_epoch_even_if_it_is_the_same_node(self):
        node, = self.cluster.start_voters(1)
        epochs = [node.status()["epoch"]]
        for end in node.kill, node.stop, node.kill:
            end()
            epochs.append(node.start().status()["epoch"])
        self.assertEqual(epochs, sorted(set(epochs)))

    def test_a_write_that_waited_at_a_paused_leader_comes_after_the_rest(self):
        self.cluster.start_voters(3, *STEADY)
        old = self.cluster.leader()
        at = old.put("/a", "first")
        old.freeze()
        waiting = old.send("PUT", "/v1/keys/a", "deposed", if_revision=at,
                           timeout_ms=20_000)
        newer = self.cluster.leader().put("/a", "successor")
        old.thaw()
        self.assert_error(waiting.response(), "conflict", key="/a",
                          revision=newer)

    def test_a_leader_that_no_voter_reaches_is_replaced_for_good(self):
        relay = self.cluster.use_relay()
        self.cluster.start_voters(3)
        old, *others = self.cluster.roles()
        relay.cut(old.name)
        others[0].put("/a", "1", timeout_ms=20_000)
        wait_until("it knows of no leader", lambda: not old.status()["leader"])
        self.assert_error(old.request("GET", "/v1/keys/a", timeout_ms=2500),
                          "no_leader")
        self.assertFalse(old.status()["is_leader"])
        relay.heal()
        self.assertEqual(old.get("/a", timeout_ms=20_000), b"1")

    def test_the_status_shows_each_voter_and_names_one_that_is_gone(self):
        self.cluster.start_voters(3, *CALM)
        leader, follower, gone = self.cluster.roles()

        def status():
            return json.loads(follower.cli("status", "--json").output)

        wait_until("all is well", lambda: not status()["problems"])
        gone.kill()
        wait_until("it is missed", lambda: any(
            x.startswith(f"{gone} does not answer")
            for x in status()["problems"]))
        self.assertEqual({x["name"]: x["state"] for x in status()["voters"]}, {
            leader.name: "leading", follower.name: "following",
            gone.name: "unreachable"})
