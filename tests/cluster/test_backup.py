"""Taking a backup from a live cluster."""

import json
import os
import pty
import resource
import stat
import sys
import time
from contextlib import suppress
from http.client import IncompleteRead

from harness import KIB, MIB, ClusterTest, Writers


def puts(pairs):
    return {"then": [{"op": "put", "key": key, "value": value}
                     for key, value in pairs]}


class BackupTest(ClusterTest):
    def setUp(self):
        self.folder = self.cluster.directory / "backups"
        self.folder.mkdir()
        self.file = self.folder / "backup"

    def back_up(self, node, *flags):
        taken = node.cli("backup", str(self.file), *flags)
        self.assert_prints(
            taken, rf"{self.file}: cluster \w+ at revision \d+, in \d+ bytes\n")

    def restore(self, source, node):
        return self.cluster.cli("restore", str(source), "--data-dir",
                                str(node.data_dir))

    def restored(self, source=None):
        """Not started yet. It replaces the test's voters."""
        node = self.cluster.node("r1")
        self.assert_prints(self.restore(source or self.file, node),
                           r"restored \d+ keys .*\n.*cluster of one\n")
        self.cluster.voters = [node]
        return node


class Taking(BackupTest):
    def test_100_000_keys_restore_to_the_same_listing(self):
        def send(first):
            return node.send("POST", "/v1/txn",
                             puts((f"/k/{x % 100}/{x}", f"value {x} " * 8)
                                  for x in range(first, first + 125)),
                             timeout_ms=30_000)

        node, = self.cluster.start_voters(1)
        # Several share a sync, and the waits for a turn on a busy machine.
        for first in range(0, 100_000, 2500):
            for each in [send(x) for x in range(first, first + 2500, 125)]:
                each.response().ok()
        expected = node.entries(limit=10_000)
        self.assertEqual(len(expected), 100_000)
        began = time.monotonic()
        self.back_up(node)
        taken = time.monotonic()
        new = self.restored()
        print(f"{self.file.stat().st_size} bytes, backup {taken - began:.2f} s,"
              f" restore {time.monotonic() - taken:.2f} s", file=sys.stderr)
        self.assertTrue(new.start().entries(limit=10_000) == expected)

    def test_a_backup_under_writes_is_the_state_at_one_revision(self):
        self.cluster.start_voters(3)
        leader, follower, _ = self.cluster.roles()
        for number in range(24):
            leader.put(f"/middle/{number}", b"v" * MIB)
        with Writers([leader], "/a") as early, Writers([leader], "/z") as late:
            early.wait_for_more()
            sent_at = time.monotonic()
            taken = follower.cli("backup", str(self.file), "--json")
            late.wait_for_more()
        revision = json.loads(taken.output)["revision"]
        written = early.acknowledged + late.acknowledged
        self.assertGreaterEqual(revision, max(x.revision for x in written
                                              if x.answered_at < sent_at))
        new = self.restored().start()
        self.assertEqual({*new.entries("/a"), *new.entries("/z")},
                         {x.key for x in written if x.revision <= revision})

    def test_every_way_of_taking_one_gives_the_same_data(self):
        voter, = self.cluster.start_voters(1)
        worker = self.cluster.start_worker("w1")
        for number in range(6):
            voter.put(f"/big/{number}", bytes([250 + number]) * MIB)
        for node in voter, worker:
            for backup in (node.request("GET", "/v1/backup").ok().body,
                           node.cli("backup", "-").output_bytes):
                self.file.write_bytes(backup)
                new = self.restored().start()
                self.assertTrue(new.entries() == voter.entries())
                new.kill()

    def test_without_a_majority_only_a_stale_one_can_be_taken(self):
        survivor, other = self.cluster.start_voters(2)
        survivor.put("/a", "1")
        other.kill()
        self.assert_fails(
            survivor.cli("backup", str(self.file), "--timeout", "500ms"), 3,
            "no_leader|timeout")
        self.assertEqual(list(self.folder.iterdir()), [])
        self.back_up(survivor, "--stale")
        self.assertEqual(stat.S_IMODE(self.file.stat().st_mode), 0o600)
        self.assertEqual(self.restored().start().get("/a"), b"1")

    def test_one_that_cannot_be_written_leaves_the_earlier_file(self):
        node, = self.cluster.start_voters(1)
        node.put("/big", b"v" * MIB)
        self.file.write_text("earlier")
        node.freeze()
        command = self.cluster.spawn("backup", str(self.file),
                                     "--timeout", "30s")
        resource.prlimit(command.pid, resource.RLIMIT_FSIZE, (32 * KIB,) * 2)
        node.thaw()
        self.assert_fails(command, 1, f"cannot write {self.file}")
        self.assertEqual(list(self.folder.iterdir()), [self.file])
        self.assertEqual(self.file.read_text(), "earlier")

    def test_a_terminal_is_shown_a_progress_bar(self):
        node, = self.cluster.start_voters(1)
        for number in range(8):
            node.put(f"/big/{number}", b"v" * MIB)
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = self.cluster.spawn("backup", str(self.file),
                                     terminal=terminal)
        os.close(terminal)
        self.assertEqual(command.wait(), 0)
        shown = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
        self.assertRegex(shown, rb"\r\[#+ +\] +\d\d% .*"
                                rb"\r\[#+\] 100%  8\.0 MiB\r\n\Z")

    def test_a_download_that_loses_its_voter_does_not_end_as_if_whole(self):
        voter, = self.cluster.start_voters(1)
        worker = self.cluster.start_worker("w1")
        for number in range(40):
            voter.put(f"/big/{number}", b"v" * MIB)
        connection = worker.connect()
        connection.request("GET", "/v1/backup")
        with connection.getresponse() as response:
            voter.kill()
            voter.start()
            self.assertRaises(IncompleteRead, response.read)

    def test_downloads_that_are_abandoned_do_not_block_later_ones(self):
        voter, = self.cluster.start_voters(1)
        worker = self.cluster.start_worker("w1")
        for number in range(24):
            voter.put(f"/big/{number}", b"v" * MIB)
        for node in [voter, worker] * 10:
            connection = node.connect()
            connection.request("GET", "/v1/backup")
            with connection.getresponse() as response:
                self.assertEqual(response.read(8), b"ALTH-BAK")
        self.back_up(voter)
