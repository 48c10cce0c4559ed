"""Whole applications on the client library, while nodes and clients fail."""

import json
import signal
import sys
from collections import Counter

from harness import BULK_PATIENCE_S, ClusterTest, wait_until


class Workloads(ClusterTest):
    def setUp(self):
        self.cluster.start_voters(3)

    def workload(self, *args):
        return self.cluster.spawn(*map(str, args), program="workload")

    def test_no_increment_is_lost_to_dead_leaders_or_paused_clients(self):
        clients = [self.workload("count", 300) for _ in range(8)]

        def tally():
            return Counter(line for x in clients for line in x.lines)

        def wait_for_increments(count):
            wanted = tally()["acknowledged"] + count
            wait_until(f"{count} more increments are acknowledged",
                       lambda: tally()["acknowledged"] >= wanted,
                       BULK_PATIENCE_S)

        def pause_a_holder():
            holder = wait_until("a client is between its read and its write",
                                lambda: next((x for x in clients if
                                              x.output.endswith("holding\n")),
                                             None))
            holder.send(signal.SIGSTOP)
            # The queue is fair, so no more than a round fits before its turn.
            wait_for_increments(3 * len(clients))
            holder.send(signal.SIGCONT)
            wait_for_increments(len(clients))

        for _ in range(3):
            wait_for_increments(20)
            leader = self.cluster.leader()
            leader.kill()
            pause_a_holder()
            leader.start()
        for _ in range(40):
            if tally()["fenced"]:
                break
            pause_a_holder()
        for client in clients:
            client.send(signal.SIGTERM)
        self.assertEqual([x.wait() for x in clients], [0] * len(clients))

        seen, count = tally(), int(self.cluster.leader().get("/counter"))
        print(f"counter {count}, {dict(seen)}", file=sys.stderr)
        self.assertGreater(seen["fenced"], 0)
        self.assertGreaterEqual(count, seen["acknowledged"])
        self.assertLessEqual(count, seen["acknowledged"] + seen["unknown"])
        for client in clients:
            self.assertIn("acknowledged", client.lines)

    def test_a_watcher_sees_each_change_once_through_three_failovers(self):
        total, share = 100_000, 25_000
        watcher = self.cluster.spawn("watch", "/stream", "--json")
        watcher.wait_for_output("progress")

        def write(first, is_disturbed):
            leader = self.cluster.leader()
            start = leader.status()["revision"]
            writer = self.workload("write", first, share)
            if is_disturbed:
                wait_until("writes are in flight",
                           lambda: leader.status()["revision"] > start + 1000)
                leader.kill()
                self.assertEqual(writer.output, "", "the kill came too late")
                leader.start()
            writer.wait(BULK_PATIENCE_S)
            self.assert_prints(writer, f"acknowledged {share}\n")

        for first in range(0, total, share):
            write(first, is_disturbed=first > 0)
        end = self.cluster.leader().put("/stream/end")
        wait_until("the watcher has caught up or ended",
                   lambda: b"/stream/end" in watcher.output_bytes
                   or watcher.status is not None, BULK_PATIENCE_S)

        self.assertEqual((watcher.status, watcher.log), (None, ""))
        events = [x for x in map(json.loads, watcher.lines)
                  if x["event"] != "progress" and x["revision"] < end]
        seen = Counter(int(x["value"]) for x in events)
        self.assertEqual([x for x in range(total) if seen[x] != 1][:10], [])
        self.assertEqual(len(events), total)
        self.assertEqual([(a, b) for a, b in zip(events, events[1:])
                          if a["revision"] >= b["revision"]][:3], [])
