"""Founding a cluster from a backup or a survivor, and checking a directory."""

import json
import os
import threading

from harness import KIB, MIB, STEADY, ClusterTest, wait_until
from harness.storage import (flip_byte, wait_for_compaction,
                             write_past_a_snapshot)
from test_backup import BackupTest


def contents(node):
    return {x.name: x.read_bytes() for x in node.files()}


class Refusals(BackupTest):
    def setUp(self):
        super().setUp()
        self.node, = self.cluster.start_voters(1)
        for number in range(4):
            self.node.put(f"/big/{number}", b"v" * MIB)
        self.back_up(self.node)
        self.whole = self.file.read_bytes()
        self.new = self.cluster.node("r1")
        self.new.data_dir = self.folder / "new" / "r1"

    def assert_refused(self, reason):
        self.assert_fails(self.restore(self.file, self.new), 1, reason)
        self.assertEqual(list(self.folder.iterdir()), [self.file])

    def test_a_truncated_backup_is_refused_and_leaves_nothing(self):
        size = len(self.whole)
        for kept in 0, 5, 32, 100, size // 2, size - 26, size - 1:
            with self.subTest(kept):
                self.file.write_bytes(self.whole[:kept])
                self.assert_refused(f"cut short: it ends at offset {kept}\n")

    def test_an_altered_backup_is_refused_and_leaves_nothing(self):
        size = len(self.whole)
        for offset in 0, 8, 36, 60, 200, size // 2, size - 30, size - 1:
            with self.subTest(offset):
                flip_byte(self.file, offset)
                self.assert_refused("is damaged at offset|is no Althing backup")
                flip_byte(self.file, offset)
        self.file.write_bytes(self.whole + b"\n")
        self.assert_refused("bytes follow its end")

    def test_a_directory_that_holds_anything_is_left_alone(self):
        self.assert_fails(self.restore(self.file, self.node), 1, "locked")
        self.node.stop()
        before = contents(self.node)
        self.assert_fails(self.restore(self.file, self.node), 1, "not empty")
        self.assertTrue(contents(self.node) == before)

    def test_no_node_starts_on_a_restore_that_was_killed(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        with open(os.open(pipe, os.O_RDWR), "wb", buffering=0) as source:
            command = self.cluster.spawn("restore", str(pipe), "--data-dir",
                                         str(self.new.data_dir))
            feeder = threading.Thread(target=source.write, daemon=True,
                                      args=(self.whole[:-1],))
            feeder.start()
            wait_until("it has read all but the end",
                       lambda: not feeder.is_alive() and self.new.files())
            command.kill()
        self.assert_fails(self.new.launch(), 1, "restore")


class NewCluster(BackupTest):
    def setUp(self):
        super().setUp()
        self.old, = self.cluster.start_voters(1)

    def test_it_has_a_new_id_and_the_name_and_address_of_its_first_start(self):
        self.cluster.start_worker("w1")
        self.back_up(self.old)
        new = self.restored().start()
        self.assertNotEqual(new.status()["cluster"],
                            self.old.status()["cluster"])
        for listed in new.members(), new.voters():
            self.assertEqual({name: x["address"] for name, x in listed.items()},
                             {"r1": new.address})

    def test_an_old_worker_does_not_take_it_for_the_old_cluster(self):
        worker = self.cluster.start_worker("w1")
        self.back_up(self.old)
        self.old.kill()
        new = self.restored()
        new.move_to(self.old.port)
        new.start()
        worker.process.wait_for_log("different clusters")
        self.assertEqual(list(new.members()), ["r1"])
        worker.kill()
        self.assertEqual(sorted(worker.start().members()), ["r1", "w1"])

    def test_it_starts_only_alone_and_can_then_grow(self):
        self.old.put("/a", "1")
        self.back_up(self.old)
        new = self.restored()
        new.flags = ["--join", self.old.address, "--role", "voter"]
        self.assert_fails(new.launch(), 1, "restored as a cluster of one")
        new.flags = []
        new.start()
        for name in "r2", "r3":
            self.cluster.add_voter(name)
        new.kill()
        self.assertEqual(self.cluster.leader().get("/a"), b"1")
        self.assertEqual(new.start().get("/a"), b"1")

    def test_its_counters_are_far_above_what_the_old_cluster_went_on_to(self):
        def counters(node):
            session = node.open_session()
            numbered = node.call("PUT", "/v1/keys/q/", sequence=True)["key"]
            return (node.put("/a"), node.status()["epoch"], int(session.id),
                    node.acquire("l", session), int(numbered.split("/")[-1]))

        self.back_up(self.old)
        for old, new in zip(counters(self.old),
                            counters(self.restored().start())):
            self.assertGreater(new, old + 10**12)
            self.assertLess(new, 2**53)

    def test_an_old_watch_is_compacted_and_an_old_retry_runs_anew(self):
        first = self.old.put("/a", "1", idempotency_key="once")
        self.back_up(self.old)
        later = self.old.put("/a", "2")
        new = self.restored().start()
        for revision in first, first + 1, later + 1:
            response = new.request("GET", "/v1/watch/a", **{"from": revision})
            self.assertEqual(response.json["error"], "compacted")
        self.assertGreater(new.put("/a", "1", idempotency_key="once"), later)

    def test_an_old_session_cannot_be_renewed_and_runs_out(self):
        lasting = self.old.open_session()
        self.old.acquire("kept", lasting, holder="old")
        brief = self.old.open_session(4000)
        self.old.put("/e", session=brief, ephemeral=True)
        self.back_up(self.old)
        new = self.restored().start()
        self.assertEqual(new.claims("kept"), (["old"], []))
        self.assert_error(
            new.request("POST", f"/v1/sessions/{lasting.id}/renew", None,
                        lasting), "session_expired", session=lasting.id)
        self.assertEqual(new.get("/e"), b"")
        wait_until("the key has gone", lambda: new.get("/e") is None)

    def test_jobs_run_again(self):
        job = self.old.put_job("t/n/echo", instances=2)
        old = self.old.wait_for_instances("t/n/echo", 2)
        self.back_up(self.old)
        new = self.restored().start()
        wait_until("the instances have moved", lambda: [
            x["member"] for x in new.job("t/n/echo")["assignments"]
        ] == ["r1"] * 2)
        for instance in new.wait_for_instances("t/n/echo", 2):
            self.assertGreater(instance["token"], old[0]["token"] + 10**12)
        self.assertEqual(new.call_job("t/n/echo", "hi").body, b"hi")
        self.assertGreater(new.put_job("t/n/other", instances=1), job)


class Survivor(BackupTest):
    def test_a_survivors_directory_founds_a_cluster_with_all_it_had(self):
        old = self.cluster.start_voters(3)
        leader, survivor, _ = self.cluster.roles()
        write_past_a_snapshot(leader)
        wait_for_compaction(survivor)
        leader.put("/after/the/snapshot", "1")
        expected = survivor.entries()
        self.assert_fails(
            self.restore(survivor.data_dir, self.cluster.node("r1")), 1,
            "a node is using it")
        for node in old:
            node.kill()
        before = contents(survivor)
        new = self.restored(survivor.data_dir).start()
        self.assertTrue(new.entries() == expected)
        self.assertTrue(contents(survivor) == before)
        self.assertGreater(new.put("/a"), 10**12)


class Inspect(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1, *STEADY)
        self.node.put("/a", "a value to find")
        for _ in range(5):
            self.revision = self.node.put("/b", b"v" * 4 * KIB)

    def inspect(self, *flags):
        return self.cluster.cli("inspect", str(self.node.data_dir), *flags)

    def test_a_good_directory_is_described_and_left_as_it_is(self):
        cluster = self.node.status()["cluster"]
        self.node.kill()
        before = contents(self.node)
        self.assert_prints(self.inspect(),
                           rf"(?s:name +n1\n.*voter +n1 at {self.node.address}"
                           r"\n.*nothing is wrong\n)")
        report = json.loads(self.inspect("--json").output)
        self.assertEqual(
            [report[x] for x in ("cluster", "revision", "in_use", "problems")],
            [cluster, self.revision, False, []])
        self.assertTrue(contents(self.node) == before)

    def test_a_running_node_is_noted_and_not_disturbed(self):
        self.assertIn("a node is running here", self.inspect().output)
        self.assertEqual(self.node.put("/a"), self.revision + 1)

    def test_damage_is_named_with_its_file_and_offset(self):
        self.node.kill()
        log, = self.node.files("log-*")
        flip_byte(log, log.read_bytes().index(b"a value to find"))
        command = self.inspect()
        self.assertEqual(command.status, 1)
        self.assertRegex(command.output,
                         rf"problem +{log} is damaged at offset \d+")

    def test_a_missing_directory_is_named_and_not_created(self):
        self.node.data_dir = self.cluster.directory / "missing"
        command = self.inspect()
        self.assertEqual(command.status, 1)
        self.assertRegex(command.output, f"problem .*{self.node.data_dir}")
        self.assertFalse(self.node.data_dir.exists())
