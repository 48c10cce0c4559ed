"""Data directories: snapshots, wrong directories, damage and full disks."""

import resource
import shutil

from harness import KIB, MIB, ClusterTest, Writers, wait_until
from harness.storage import (flip_byte, wait_for_compaction,
                             write_past_a_snapshot)

MARK = b"a value that the test can find in a file"


def fill_disk(node):
    """From now on, no file of the node takes bytes past this offset."""
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (32 * KIB,) * 2)


class Snapshots(ClusterTest):
    def test_a_follower_that_was_away_catches_up_through_a_snapshot(self):
        self.cluster.start_voters(3)
        leader, other, away = self.cluster.roles()
        session = leader.open_session()
        leader.put("/e", session=session, ephemeral=True)
        away.kill()
        write_past_a_snapshot(leader)
        wait_for_compaction(leader)
        wait_for_compaction(other)
        expected = leader.entries()
        away.start()
        self.assertTrue(away.entries(stale=True) == expected)
        wait_until("it has a snapshot", lambda: away.files("snapshot*"))
        for node in self.cluster.voters:
            node.kill()
        self.cluster.start(away, other)
        self.assertTrue(away.entries() == expected)
        away.put("/e", session=session, ephemeral=True)

    def test_disk_use_falls_well_below_what_was_written(self):
        node, = self.cluster.start_voters(1)
        for _ in range(3):
            write_past_a_snapshot(node)
        # A snapshot holds up to 64 MiB of watch history besides the keys, and
        # up to 64 MiB of log follow it.
        wait_until("216 MiB of writes take less than 160 MiB",
                   lambda: node.disk_bytes() < 160 * MIB)

    def test_a_damaged_or_missing_snapshot_is_reported(self):
        node, = self.cluster.start_voters(1)
        write_past_a_snapshot(node)
        wait_for_compaction(node)
        node.stop()
        snapshot, = node.files("snapshot*")
        flip_byte(snapshot, 2 * MIB)
        self.assert_fails(node.launch(), 1, f"{snapshot} is damaged at offset")
        snapshot.unlink()
        self.assert_fails(node.launch(), 1, "snapshot.*missing")


class WrongDirectory(ClusterTest):
    def test_a_directory_in_use_is_refused(self):
        first, = self.cluster.start_voters(1)
        second = self.cluster.node("n1")
        second.data_dir = first.data_dir
        self.assert_fails(second.launch(), 1, f"{first.data_dir} is locked")
        first.put("/a")

    def test_a_foreign_directory_is_refused_and_left_alone(self):
        node = self.cluster.node("n1")
        node.data_dir.mkdir()
        (node.data_dir / "thesis.txt").write_text("mine")
        self.assert_fails(node.launch(), 1, "thesis.txt")
        self.assertEqual([x.name for x in node.files()], ["thesis.txt"])

    def test_a_file_is_refused_as_a_directory(self):
        node = self.cluster.node("n1")
        node.data_dir.write_text("mine")
        self.assert_fails(node.launch(), 1, str(node.data_dir))
        self.assertEqual(node.data_dir.read_text(), "mine")

    def test_another_nodes_directory_is_refused(self):
        first, = self.cluster.start_voters(1)
        first.stop()
        second = self.cluster.node("n2")
        second.data_dir = first.data_dir
        self.assert_fails(second.launch(), 1, "belongs to node n1, not to n2")

    def test_the_directory_of_a_cluster_with_other_voters_is_refused(self):
        node, = self.cluster.start_voters(1)
        node.stop()
        node.flags += ["--voters",
                       f"n1={node.address},n2={self.cluster.unused_address}"]
        self.assert_fails(node.launch(), 1, "belongs to another cluster")

    def test_the_directory_of_a_cluster_with_the_same_names_is_refused(self):
        old = self.cluster.start_voters(3)
        for node in old:
            node.kill()
        live, _, node = self.cluster.start_voters(3)
        node.kill()
        node.data_dir = old[2].data_dir
        self.assert_gives_up(node, "belongs to another cluster")
        live.put("/a")

    def test_a_wiped_voter_does_not_vote_and_says_how_to_rejoin(self):
        live, other, wiped = self.cluster.start_voters(3)
        wiped.kill()
        other.kill()
        shutil.rmtree(wiped.data_dir)
        for _ in range(2):
            self.assert_gives_up(wiped, "must not vote.*--join")
        response = live.request("PUT", "/v1/keys/a", timeout_ms=300)
        self.assertIn(response.json["error"], ("no_leader", "outcome_unknown"))


class Damage(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1)
        self.node.put("/a", MARK)
        for _ in range(5):
            self.node.put("/b", b"v" * 4 * KIB)
        self.node.kill()
        self.log, = self.node.files("log-*")

    def test_a_damaged_record_is_named_and_not_cut_off(self):
        offset = self.log.read_bytes().index(MARK)
        flip_byte(self.log, offset)
        self.assert_fails(self.node.launch(), 1,
                          rf"{self.log} is damaged at offset \d+")
        flip_byte(self.log, offset)
        self.assertEqual(self.node.start().get("/a"), MARK)

    def test_a_damaged_identity_is_named(self):
        identity, = self.node.files("identity")
        flip_byte(identity, identity.read_bytes().index(b"n1"))
        self.assert_fails(self.node.launch(), 1, f"{identity} is damaged")

    def test_a_shortened_log_is_named(self):
        self.log.write_bytes(self.log.read_bytes()[:8 * KIB])
        self.assert_fails(self.node.launch(), 1, f"{self.log} is damaged")

    def test_a_missing_log_is_not_taken_for_an_empty_one(self):
        self.log.unlink()
        self.assert_fails(self.node.launch(), 1, "log files .* are missing")


class FullDisk(ClusterTest):
    def test_a_sole_voter_stops_and_keeps_what_it_acknowledged(self):
        node, = self.cluster.start_voters(1)
        with Writers([node] * 3) as writers:
            writers.wait_for_more()
            fill_disk(node)
            self.assertEqual(node.process.wait(), 1)
        self.assertRegex(node.process.log,
                         rf"althing: cannot write {node.data_dir}/.*\n\Z")
        self.assert_exactly_once(writers, node.start())

    def test_the_others_go_on_when_the_leaders_disk_fills(self):
        self.cluster.start_voters(3)
        leader, *others = self.cluster.roles()
        with Writers(others * 2) as writers:
            writers.wait_for_more()
            fill_disk(leader)
            self.assertEqual(leader.process.wait(), 1)
            writers.wait_for_more()
        self.assertEqual(writers.refused, {})
        self.assert_exactly_once(writers, leader.start())
