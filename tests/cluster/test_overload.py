"""More writes than the cluster can take."""

import socket
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from harness import CALM, KIB, MIB, PATIENCE_S, native, wait_until
from harness.machine import SANITIZER, cores_to_be_had
from harness.storage import write_past_a_snapshot
from test_limits import OVERLOADED, LimitTest


@unittest.skipIf(SANITIZER, "its deadlines suit nodes at full speed")
class Overload(LimitTest):
    def flood(self, connection, frames, is_over):
        with suppress(OSError):
            for data in frames:
                if is_over.is_set():
                    return
                connection.sendall(data)

    def drain(self, connection):
        with suppress(OSError):
            while connection.recv(MIB):
                pass

    def assert_survives(self, value, per_frame):
        # The times below suit three flooded nodes on a core and a half. With
        # less, each step of theirs takes longer, so all times stretch alike.
        second_ms = round(1000 * min(max(1.5 / cores_to_be_had(), 1), 8))
        self.cluster.start_voters(3, "--election-timeout", f"{second_ms}ms",
                                  "--member-ttl", f"{5 * second_ms}ms")
        leader, follower, _ = self.cluster.roles()
        epoch, members = leader.status()["epoch"], leader.members()
        sessions = {x: x.open_session(5 * second_ms)
                    for x in (leader, follower)}
        frames = [native.puts("/flood", value, range(x, x + per_frame))
                  for x in range(1, 40 * per_frame, per_frame)]
        lines = [self.greeted(x) for x in (leader, follower) * 2]
        is_over = threading.Event()
        with ThreadPoolExecutor(2 * len(lines)) as pool:
            try:
                for line in lines:
                    pool.submit(self.flood, line, frames * 250, is_over)
                    pool.submit(self.drain, line)
                # Longer than any of the sessions would live unrenewed.
                outlived_at = time.monotonic() + 7 * second_ms / 1000

                def renew():
                    for node, session in sessions.items():
                        node.call("POST", f"/v1/sessions/{session.id}/renew",
                                  None, session, timeout_ms=5 * second_ms)
                    return (time.monotonic() > outlived_at
                            and leader.samples()[OVERLOADED] > 0)

                wait_until("writes are refused as overloaded", renew,
                           PATIENCE_S * second_ms / 1000)
            finally:
                is_over.set()
                for line in lines:
                    with suppress(OSError):
                        line.shutdown(socket.SHUT_RDWR)
        wait_until("writes are taken again",
                   lambda: leader.request("PUT", "/v1/keys/a").status == 200,
                   PATIENCE_S * second_ms / 1000)
        self.assertEqual((leader.status()["epoch"], leader.members()),
                         (epoch, members))
        peak = max(x.process.peak_memory_bytes() for x in self.cluster.voters)
        print(f"peak {peak // MIB} MiB, with {second_ms} ms for a second",
              file=sys.stderr)
        self.assert_memory_below(peak, 1024 * MIB)

    def test_a_flood_of_small_writes_costs_no_leader_and_no_session(self):
        self.assert_survives(b"v" * 100, 5000)

    def test_a_flood_of_large_writes_costs_no_leader_and_no_session(self):
        self.assert_survives(b"v" * 256 * KIB, 4)


class Disk(LimitTest):
    def test_a_dead_follower_does_not_make_the_log_grow(self):
        self.cluster.start_voters(3, *CALM)
        leader, _, dead = self.cluster.roles()
        dead.kill()
        for _ in range(3):
            write_past_a_snapshot(leader)
        wait_until("216 MiB of writes take less than 160 MiB",
                   lambda: leader.disk_bytes() < 160 * MIB)
