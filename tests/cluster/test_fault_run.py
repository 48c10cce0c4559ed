"""Clients record a history while real nodes die, hang and lose their links.

The program in fault_clients/ makes the requests, and checks its history as the
simulator does. ALTHING_SEED and ALTHING_FAULT_SECONDS choose another run.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise, product
from statistics import median
from subprocess import TimeoutExpired

from harness import IS_ON_ETCD, PATIENCE_S, ClusterTest, wait_until
from harness.faults import ETCD_KINDS, KINDS, Faults
from harness.waiting import CONNECTION_ERRORS

SEED = int(os.environ.get("ALTHING_SEED", 1))
SECONDS = float(os.environ.get("ALTHING_FAULT_SECONDS", 12))

# A silent connection is given up after 5 s, and a restarted worker waits 5 s
# for its old session to end. The rest is for a busy machine.
RECOVERY_BOUND_S = 15

# How much longer a run may go on to get all that is required.
MAX_OVERTIME_S = 90

CLIENTS = [f"client-{number}" for number in range(1, 5)]

# A run that lacks one of these has not shown what it is meant to.
REQUIRED = [
    *(f"{kind}: done" for kind in (
        "get", "listing", "put", "conditional put", "delete", "transaction",
        "ephemeral put", "acquire", "fenced put")),
    "put with a former token: refused", "all writes: condition failed",
    "all writes: unknown", "watched events", "leader changes",
    *(f"fault: {kind}" for kind in KINDS + (ETCD_KINDS if IS_ON_ETCD else ()))]


def missing_from(counts):
    return [what for what in REQUIRED if not counts[what]]


class RunTest(ClusterTest):
    def setUp(self):
        if IS_ON_ETCD:
            self.cluster.use_etcd(3)
        self.relay = self.cluster.use_relay()
        self.voters = self.cluster.start_voters(3)
        self.worker = self.cluster.start_worker("w1")
        self.nodes = [*self.voters, self.worker]

    def start_clients(self, *flags):
        self.clients = self.cluster.spawn(
            str(SEED), *flags, program="fault_clients", stdin=None,
            endpoints=",".join(x.public_address for x in self.nodes))
        self.counts()

    def counts(self):
        def answer():
            self.assertIsNone(self.clients.status, self.clients.log)
            return self.clients.lines[seen:]

        seen = len(self.clients.lines)
        self.clients.tell("counts")
        return Counter(json.loads(wait_until("the clients answer", answer)[0]))

    def wait_for_more(self, what, count):
        wanted = self.counts()[what] + count
        wait_until(f"there are {count} more of '{what}'",
                   lambda: self.counts()[what] >= wanted)

    def finish(self):
        """Returns the verdict on the history, and the final counts."""
        self.clients.end_input()
        status = self.clients.wait(2 * PATIENCE_S)
        return status, Counter(json.loads(self.clients.lines[-1]))


class FaultRun(RunTest):
    def note(self, line):
        with open(self.cluster.directory / "faults.txt", "a") as file:
            print(f"{time.monotonic() - self.began:.3f} {line}", file=file)

    def see_leader(self):
        """The latest that a running voter knows of, even if it has gone."""
        for node in self.voters:
            try:
                status = node.status() if node.is_running else {}
            except CONNECTION_ERRORS:
                continue
            if status.get("leader"):
                name = status["leader"]["name"]
                self.assertEqual(self.leaders.setdefault(status["epoch"], name),
                                 name, "an epoch has two leaders")
        name = self.leaders.get(max(self.leaders, default=0))
        return next((x for x in self.voters if x.name == name), None)

    def each_node_takes_a_write(self):
        for node in self.nodes:
            def probe():
                self.assertIsNone(node.process.status, f"{node} has ended")
                return node.request("PUT", "/v1/keys/probe").status == 200

            wait_until(f"{node} takes a write", probe)

    def voters_agree(self):
        def probe():
            first, *others = (
                [x.call("GET", f"/v1/list{tree}", stale=True)
                 for tree in ("/", "/_althing")] for x in self.voters)
            return others == [first, first] and first

        for page in wait_until("the voters' own copies are equal", probe):
            self.assertEqual((bool(page["entries"]), page["more"]),
                             (True, False))

    def keep_evidence(self):
        if self.clients.status is None:
            self.faults.heal()
            self.clients.end_input()
            with suppress(TimeoutExpired):
                self.clients.wait(2 * PATIENCE_S)
        for node in self.nodes:
            node.kill()
        kept = tempfile.mkdtemp(prefix="althing-fault-run-")
        shutil.copytree(self.cluster.directory, kept, dirs_exist_ok=True)
        print(f"\nSeed {SEED} failed. The faults, the history, the logs and the"
              f" nodes' data are in {kept}", file=sys.stderr)

    def with_faults(self, counts):
        self.see_leader()
        names = [name for _, name in sorted(self.leaders.items())]
        counts["leader changes"] = sum(a != b for a, b in pairwise(names))
        counts.update({f"fault: {kind}": count
                       for kind, count in self.faults.counts.items()})
        return counts

    def goes_on(self):
        overtime = time.monotonic() - self.began - SECONDS
        return overtime < 0 or (overtime < MAX_OVERTIME_S and missing_from(
            self.with_faults(self.counts())))

    def run_and_check(self):
        recoveries = []
        while self.goes_on():
            self.wait_for_more("all writes: done", 30)
            for kind, seconds in self.faults.plan():
                self.note(self.faults.inflict(kind, self.see_leader()))
                time.sleep(seconds)  # The fault itself.
            self.assertEqual(self.relay.bypasses(), [])
            self.faults.heal()
            self.note("heal")
            healed_at = time.monotonic()
            self.each_node_takes_a_write()
            recoveries.append(time.monotonic() - healed_at)
            self.assertLess(recoveries[-1], RECOVERY_BOUND_S)
        status, counts = self.finish()
        counts = self.with_faults(counts)
        print(f"\nseed {SEED}, {time.monotonic() - self.began:.0f} s,"
              f" {len(recoveries)} recoveries, median {median(recoveries):.2f}"
              f" s, longest {max(recoveries):.2f} s",
              *(f"{count:8} {what}" for what, count in sorted(counts.items())),
              sep="\n", file=sys.stderr)
        self.assertEqual(status, 0, self.clients.log)
        self.assertEqual(missing_from(counts), [])
        for node in self.nodes:
            node.wait_until_ready()
        self.voters_agree()

    def test_the_history_is_sound_and_the_cluster_recovers(self):
        self.faults = Faults(SEED, self.relay, self.voters, [self.worker],
                             CLIENTS, self.cluster.etcd)
        self.leaders = {}
        wait_until("a voter knows the leader", self.see_leader)
        self.start_clients()
        self.began = time.monotonic()
        try:
            self.run_and_check()
        except Exception:
            self.keep_evidence()
            raise


class Sensitivity(RunTest):
    def test_stale_reads_are_caught_and_so_is_a_run_without_faults(self):
        behind = self.cluster.roles()[1]
        self.start_clients("--stale-reads")
        others = [x.name for x in self.nodes if x is not behind]
        for name in others:
            self.relay.cut(behind.name, name)
        self.wait_for_more("all writes: done", 10)
        for client, name in product(CLIENTS, others):
            self.relay.reset(client, name)
        # Of these, each client's reader may have begun one before the resets.
        self.wait_for_more("listing: done", 2 * len(CLIENTS))
        self.relay.heal()
        status, counts = self.finish()
        self.assertEqual(status, 1)
        self.assertRegex(self.clients.log,
                         r"\Aviolation: linearizable: .* fits nowhere .*\n\Z")
        self.assertIn("fault: kill", missing_from(counts))
        self.assertIn(" -> done at revision ",
                      (self.clients.directory / "history.txt").read_text())
