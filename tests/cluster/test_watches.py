"""Watches over HTTP and from the command line."""

import json
import resource

from harness import MIB, ClusterTest, Writers, wait_until


def changes(events):
    return [(event["event"], event.get("key")) for event in events]


class OnOneNode(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1, "--member-ttl", "1h")

    def test_a_scope_covers_the_key_its_descendants_or_both(self):
        expected = {"key": ["/a", "/a"], "descendants": ["/a/b/c", "/a/d"],
                    "tree": ["/a", "/a/b/c", "/a", "/a/d"]}
        watches = {x: self.node.watch("/a", scope=x) for x in expected}
        for key in "/ab", "/a", "/a/b/c", "/a", "/a/d":
            self.node.put(key)
        for scope, keys in expected.items():
            events = watches[scope].take(len(keys))
            self.assertEqual([event["key"] for event in events], keys)

    def test_from_names_the_first_revision_in_the_past_or_the_future(self):
        first = self.node.put("/a")
        self.node.put("/b")
        past = self.node.watch("/", first=first + 1)
        future = self.node.watch("/", first=first + 3)
        self.node.put("/c")
        self.node.put("/d")
        self.assertEqual([x["key"] for x in past.take(3)], ["/b", "/c", "/d"])
        self.assertEqual(future.event()["key"], "/d")

    def test_initial_lists_then_syncs_then_follows(self):
        self.node.put("/a/1")
        at = self.node.put("/a/2", b"\xff")
        watch = self.node.watch("/a", initial=True)
        self.node.delete("/a/1")
        events = watch.take(4)
        self.assertEqual(changes(events), [
            ("add", "/a/1"), ("add", "/a/2"), ("synced", None),
            ("remove", "/a/1")])
        self.assertEqual(events[1]["value_base64"], "/w==")
        self.assertEqual(events[2]["revision"], at)

    def test_a_first_listing_under_load_misses_and_repeats_nothing(self):
        with Writers([self.node] * 3) as writers:
            writers.wait_for_more()
            watch = self.node.watch("/load", initial=True)
            writers.wait_for_more()
        self.node.put("/load/end")
        events = watch.until(lambda event: event.get("key") == "/load/end")
        self.assertCountEqual([x["key"] for x in events if "key" in x],
                              self.node.entries())

    def test_an_idle_watch_reports_progress(self):
        watch = self.node.watch("/quiet")
        progress = {"event": "progress", "revision": self.node.put("/other")}
        wait_until("progress comes", lambda: watch.line() == progress)

    def test_a_slow_watcher_delays_nobody_and_is_told_what_it_lost(self):
        slow, quick = self.node.watch("/a"), self.node.watch("/done")
        first = self.node.put("/a")
        for _ in range(100):
            self.node.put("/a", b"v" * MIB)
        self.node.put("/done")
        self.assertEqual(quick.event()["key"], "/done")
        *events, end = slow.until(lambda event: "error" in event)
        self.assertEqual([x["revision"] for x in events],
                         list(range(first, first + len(events))))
        self.assertEqual(end["error"], "compacted")
        self.assertIsNone(slow.line())
        self.assert_error(self.node.request("GET", f"/v1/watch?from={first}"),
                          "compacted", oldest=end["oldest"])
        resumed = self.node.watch("/a", first=end["oldest"])
        self.assertEqual(resumed.event()["revision"], end["oldest"])

    def test_a_thousand_watches_cost_no_threads_and_leave_nothing_open(self):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        process = self.node.process
        threads, descriptors = process.threads(), process.descriptors()
        watches = [self.node.watch("/a") for _ in range(1000)]
        self.assertLessEqual(process.threads(), threads)
        at = self.node.put("/a")
        self.assertEqual({x.event()["revision"] for x in watches}, {at})
        self.node.hang_up()
        wait_until("the node has closed its ends",
                   lambda: process.descriptors() <= descriptors)

    def test_a_stopping_node_ends_its_watches_with_an_error(self):
        watch = self.node.watch("/a")
        self.assertEqual(self.node.stop(), 0)
        self.assertEqual(watch.event()["error"], "no_leader")


class ThroughFailures(ClusterTest):
    def setUp(self):
        self.cluster.start_voters(3)
        self.leader, *self.others = self.cluster.roles()

    def revisions_stored(self):
        node = self.others[0]
        node.put("/load/end")
        return sorted(x["revision"] for x in node.entries("/load").values())

    def test_a_node_without_a_leader_ends_its_watches(self):
        watch = self.leader.watch("/a")
        self.cluster.halt_journal(self.leader)
        self.assertEqual(watch.event()["error"], "no_leader")
        self.assertIsNone(watch.line())

    def test_watches_at_a_follower_and_a_worker_outlast_the_leader(self):
        worker = self.cluster.start_worker("w1", via=self.leader)
        watches = [x.watch("/load") for x in (self.others[0], worker)]
        with Writers(self.others) as writers:
            writers.wait_for_more()
            self.leader.kill()
            writers.wait_for_more()
        stored = self.revisions_stored()
        for watch in watches:
            self.assertEqual([x["revision"] for x in watch.take(len(stored))],
                             stored)

    def test_the_watch_command_goes_on_when_its_node_is_killed(self):
        command = self.cluster.spawn("watch", "/load", "--json",
                                     endpoints=self.leader.address)
        command.wait_for_output("progress")
        with Writers(self.others) as writers:
            writers.wait_for_more()
            self.leader.kill()
            writers.wait_for_more()
        stored = self.revisions_stored()
        command.wait_for_output("/load/end.*\n")
        command.kill()
        events = map(json.loads, command.output.splitlines())
        self.assertEqual([x["revision"] for x in events if "key" in x], stored)
