"""Levels with real processes. tests/releases runs them beside 0.1.0 itself."""

import ctypes
import json
import struct

from harness import CALM, ClusterTest, native, wait_until
from test_releases import ReleaseTest


def version_of(path):
    return struct.unpack_from("<I", path.read_bytes(), 8)[0]


class DataOfTheFirstRelease(ReleaseTest):
    def setUp(self):
        super().setUp()
        self.stored, self.known = next(self.each_release("raft"))
        self.node = self.cluster.node("n1")
        self.node.data_dir = self.stored / "data"
        self.node.start()

    def test_it_stays_at_level_0_and_status_says_that_an_upgrade_is_due(self):
        self.assertRegex(
            self.node.cli("status").output,
            r"(?s)\nlevel +0\n.*\nn1 +[\d.]+ +1\n.*`althing upgrade`")
        self.back_up(self.node)
        self.assertEqual(version_of(self.file), 1)
        self.assertEqual({version_of(x) for x in self.node.files()}, {1})
        self.assertEqual(self.restored().start().status()["level"], 0)

    def test_it_is_whole_and_marked_after_an_upgrade(self):
        for _ in range(2):
            self.assert_prints(self.node.cli("upgrade"),
                               "the cluster is at level 1\n")
        self.assertNotIn("upgrade", self.node.cli("status").output)
        wait_until("the directory has the level", lambda: version_of(
            self.node.data_dir / "identity") == 101)
        self.node.kill()
        found = self.cluster.cli("inspect", str(self.node.data_dir), "--json")
        self.assertEqual(json.loads(found.output)["level"], 1)
        self.assertEqual(self.node.start().samples()["althing_level"], 1)
        self.assert_whole(self.node, self.known)

    def test_a_backup_and_a_survivor_keep_level_1(self):
        self.node.call("POST", "/v1/upgrade")
        self.back_up(self.node)
        self.assertEqual(version_of(self.file), 101)
        self.node.kill()
        for source in self.file, self.node.data_dir:
            node = self.restored(source)
            self.assertEqual(version_of(node.data_dir / "identity"), 101)
            self.assertEqual(node.start().status()["level"], 1)
            node.put("/after")


class NewCluster(ClusterTest):
    def test_it_is_at_level_1_at_every_node(self):
        voters = self.cluster.start_voters(3)
        for node in *voters, self.cluster.start_worker("w1"):
            self.assertEqual(node.status()["level"], 1)
            self.assertEqual(node.call("POST", "/v1/upgrade"), {"level": 1})

    def test_a_request_from_a_later_release_changes_nothing(self):
        node, = self.cluster.start_voters(1, "--member-ttl", "1h")
        later_field = native.field(199, 1)
        later_put = native.field(7, native.field(1, b"/a") + later_field)
        for operation in later_field, later_put:
            with self.assert_unchanged(node):
                connection = self.dial(node.port)
                connection.sendall(native.hello() + native.requests(operation))
                native.read_until(connection, b"`althing upgrade`")
        self.assertEqual(node.samples()[
            'althing_rejections_total{error="upgrade_needed"}'], 2)


def forge(node, before, after):
    """Changes bytes in a stopped voter's log, and mends the checksums."""
    hashed = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    hashed.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    hashed.restype = ctypes.c_uint64
    identity = (node.data_dir / "identity").read_bytes()
    size, = struct.unpack_from("<I", identity, 36)
    _, fields = native.fields_in(identity[64:][:size])
    directory, = struct.unpack("<Q", fields[2])
    log, = node.files("log-*")
    data = bytearray(log.read_bytes().replace(before, after))
    start = data.rindex(b"ALRC", 0, data.index(after))
    size, = struct.unpack_from("<I", data, start + 4)
    body = bytes(data[start + 32:][:size + 1])
    struct.pack_into("<Q", data, start + 16, hashed(body, len(body), 0))
    salt = directory ^ int(log.name[4:]) << 32
    struct.pack_into("<Q", data, start + 24,
                     hashed(bytes(data[start:start + 24]), 24, salt ^ start))
    log.write_bytes(data)


class Divergence(ClusterTest):
    def test_a_voter_with_another_value_is_a_problem_and_a_metric(self):
        self.cluster.start_voters(3, *CALM)
        leader, odd, third = self.cluster.roles()
        odd.put("/a", "the true value")
        # It may apply an entry before its own disk has it.
        wait_until("the value is on its disk", lambda: any(
            b"the true value" in x.read_bytes() for x in odd.files("log-*")))
        self.assertEqual(odd.stop(), 0)
        forge(odd, b"the true value", b"a forged value")
        self.assertEqual(odd.start().get("/a"), b"a forged value")
        wait_until("both have noticed", lambda: [
            x.samples()["althing_state_mismatches"]
            for x in (leader, odd, third)] == [1, 1, 0])
        self.assertIn(f"problem: the states of {odd} and {leader} differ",
                      third.cli("status").output)
