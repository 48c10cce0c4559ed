"""From 0.1.0 to the present code, and back. scripts/try-upgrade runs these."""

import json
import re
import shutil
from unittest import skipIf

from harness import BULK_PATIENCE_S, IS_ON_ETCD, wait_until
from harness.storage import wait_for_compaction, write_past_a_snapshot
from mixed_cluster import NEW, OLD, Load, MixedTest, release_of

NEWER_FORMAT = "has format version 101, and this release reads version 1"
NEWER_WRITE = "the journal holds a write from a newer release"

only_on_raft = skipIf(IS_ON_ETCD, "etcd's voters have no directory or learners")


class RollingUpgrade(MixedTest):
    def run_job_on(self, worker):
        """Returns its instances, with their tokens."""
        self.cluster.leader().put_job(f"t/n/{worker}", instances=2,
                                      labels={"worker": worker.name})
        return self.instances_on(worker)

    def instances_on(self, worker):
        """Each voter must be able to call them."""
        path = f"t/n/{worker}"
        instances = self.cluster.leader().wait_for_instances(path, 2)
        for node in self.cluster.voters:
            self.assertEqual(node.call_job(path, "hi").ok().body, b"hi")
        return instances

    def test_voters_go_forward_back_and_to_level_1_and_no_client_notices(self):
        def check(level, is_due=False):
            load.wait_for_more()
            self.assertEqual(self.instances_on(worker), instances)
            if self.new_voters():
                self.wait_for_level(level)
                self.wait_for_releases(is_due)

        voters = self.found(OLD, OLD, OLD)
        worker = self.start_worker(OLD, "w1")
        instances = self.run_job_on(worker)
        load = Load(self.cluster)
        for release in NEW, OLD, NEW:
            for node in voters:
                # One stops while it leads, and each leads after its restart.
                if node is voters[1]:
                    self.hand_over_to(node)
                self.restart_as(release, node)
                self.hand_over_to(node)
                check(0, is_due=self.new_voters() == voters)

        load.outlast_a_comparison()
        self.upgrade()
        check(1)
        for node in voters:
            self.hand_over_to(node)
            self.restart_as(NEW, node)
            check(1)

        late = self.start_worker(OLD, "w2")
        self.assertEqual({x["member"] for x in self.run_job_on(late)}, {"w2"})
        late.put("/through", "an old worker")
        self.assertEqual(worker.get("/through"), b"an old worker")
        check(1)
        load.outlast_a_comparison()
        self.assert_each_write_applied_once(load)
        self.assert_voters_agree()

    def take_snapshot(self):
        """Returns once no running voter has the log before it."""
        etcd, pages = self.cluster.etcd, "/althing/@journal/pages/"
        last_page = etcd and etcd.keys(pages)[-1]
        write_past_a_snapshot(self.cluster.leader())
        if etcd:
            wait_until("etcd has a snapshot in place of the earlier pages",
                       lambda: last_page not in etcd.keys(pages),
                       BULK_PATIENCE_S)
        else:
            for node in self.cluster.roles():
                wait_for_compaction(node)

    def test_a_voter_goes_back_after_it_has_led_and_taken_a_snapshot(self):
        voters = first, second, away = self.found(OLD, OLD, OLD)
        load = Load(self.cluster)
        self.restart_as(NEW, first)
        self.restart_as(NEW, second)
        self.hand_over_to(first)
        self.assertEqual(away.stop(), 0)
        self.take_snapshot()
        # It is sent the new code's snapshot, and the others have stored theirs.
        away.start()
        for node in first, second:
            load.wait_for_more()
            self.wait_for_level(0)
            self.restart_as(OLD, node)
        for node in voters:
            self.hand_over_to(node)
            load.wait_for_more()
        self.assert_each_write_applied_once(load)
        self.assertEqual(len(away.entries("/big")), 4)
        self.assert_voters_agree()

    def test_new_voters_agree_after_loading_snapshots_of_the_old_release(self):
        voters = first, second, away = self.found(OLD, OLD, OLD)
        load = Load(self.cluster)
        self.hand_over_to(first)
        self.assertEqual(away.stop(), 0)
        self.take_snapshot()
        # It is sent an old voter's snapshot, and the others have stored theirs.
        away.program = NEW.program
        away.start()
        for node in second, first:
            load.wait_for_more()
            self.restart_as(NEW, node)
        for level in 0, 1:
            if level == 1:
                self.upgrade()
            for node in voters:
                self.hand_over_to(node)
                load.wait_for_more()
            self.wait_for_level(level)
            load.outlast_a_comparison()
            self.assert_no_mismatch()
        self.assert_each_write_applied_once(load)
        self.assertEqual(len(away.entries("/big")), 4)
        self.assert_voters_agree()


class Founding(MixedTest):
    def test_new_founders_begin_at_level_1(self):
        self.found(NEW, NEW, NEW)
        self.wait_for_level(1)
        self.wait_for_releases(is_due=False)

    def test_an_old_first_founder_makes_it_level_0(self):
        self.found(OLD, NEW, NEW)[0].put("/a")
        self.wait_for_level(0)
        self.wait_for_releases(is_due=False)

    @skipIf(IS_ON_ETCD, "the first node founds alone")
    def test_an_old_last_founder_makes_it_level_0(self):
        self.found(NEW, NEW, OLD)[-1].put("/a")
        self.wait_for_level(0)
        self.wait_for_releases(is_due=False)


class Status(MixedTest):
    def test_it_shows_the_level_the_releases_and_when_to_upgrade(self):
        def assert_shows(level, is_due):
            self.wait_for_level(level)
            self.wait_for_releases(is_due)
            shown = self.command(NEW, new, "status").output
            self.assertRegex(shown, rf"(?m)^level +{level}$")
            for node in old, new, worker:
                self.assertRegex(
                    shown, rf"(?m)^{node} .*{re.escape(release_of(node).name)}")
            self.assertEqual("althing upgrade" in shown, is_due, shown)

        old, new = self.found(OLD, NEW)
        worker = self.start_worker(OLD, "w1")
        assert_shows(0, is_due=False)
        self.restart_as(NEW, old)
        assert_shows(0, is_due=True)
        self.upgrade()
        assert_shows(1, is_due=False)
        self.assert_prints(self.command(OLD, new, "status"),
                           "(?s:.*)\nall is well\n")

    def test_json_is_the_same_whichever_release_is_asked_or_leads(self):
        def printed(node):
            command = self.command(NEW, node, "status", "--json")
            self.assertEqual((command.status, command.log), (0, ""))
            return json.loads(command.output)

        voters = old, new = self.found(OLD, NEW)
        for leader in voters:
            self.hand_over_to(leader)
            self.wait_for_releases(is_due=False)
            # A voter's lag changes with each entry that is on its way.
            wait_until("the command joins the two routes", lambda: printed(new)
                       == new.status() | new.call("GET", "/v1/voters"))
            at_old, at_new = printed(old), printed(new)
            self.assertEqual(at_old.keys(), at_new.keys())
            for field in "level", "releases", "upgrade_due":
                self.assertEqual(at_old[field], at_new[field])


class Upgrading(MixedTest):
    def assert_refused(self, *culprits):
        """At each voter, by the command and by HTTP, and naming just these."""
        def assert_names(message):
            self.assertEqual(set(re.findall(r"\bn\d\b", message)),
                             {x.name for x in culprits}, message)

        for node in self.cluster.roles():
            command = self.command(NEW, node, "upgrade")
            self.assert_fails(command, 1, "unsafe_change")
            assert_names(command.log)
        for node in self.new_voters():
            response = node.request("POST", "/v1/upgrade")
            self.assert_error(response, "unsafe_change")
            assert_names(response.json["message"])
        self.wait_for_level(0)

    def test_it_names_the_old_voters_whoever_leads_and_they_keep_running(self):
        voters = first, second, _ = self.found(OLD, OLD, NEW)
        for leader in voters:
            self.hand_over_to(leader)
            self.assert_refused(first, second)
        for node in voters:
            node.put(f"/{node}")
        self.assert_voters_agree()

    def test_it_names_a_voter_that_is_down_until_that_is_back(self):
        *_, down = self.found_at_level_0()
        down.kill()
        wait_until("it is missed", lambda: self.cluster.leader().voters()[
            down.name]["state"] == "unreachable")
        self.assert_refused(down)
        down.start()
        self.wait_for_voters()
        self.upgrade()
        self.wait_for_level(1)

    def test_it_names_a_voter_that_has_gone_back(self):
        *_, last = self.found_at_level_0()
        self.wait_for_releases(is_due=True)
        self.restart_as(OLD, last)
        self.assert_refused(last)
        last.put("/a")

    @only_on_raft
    def test_it_names_an_old_learner_until_that_is_removed(self):
        first, *_ = self.found_at_level_0()
        # The leader cannot reach it, so it never catches up.
        learner = self.node(OLD, "n4", "--join", first.address, "--role",
                            "voter", "--advertise", self.cluster.unused_address)
        learner.launch()
        wait_until("it is a learner",
                   lambda: first.voters().get("n4", {}).get("learner"))
        self.assert_refused(learner)
        learner.kill()
        self.assert_prints(self.command(NEW, first, "voter", "remove", "n4"),
                           "n4 is no longer a voter\n")
        self.upgrade()
        self.wait_for_level(1)

    def test_it_is_harmless_to_repeat(self):
        voters = self.found_at_level_0()
        self.assertEqual(voters[-1].call("POST", "/v1/upgrade"), {"level": 1})
        with self.assert_unchanged(voters[0]):
            for node in voters:
                self.upgrade(node)
                self.assertEqual(node.call("POST", "/v1/upgrade"), {"level": 1})
        self.wait_for_level(1)
        self.assert_voters_agree()

    def test_an_old_worker_cannot_pass_it_on_and_a_new_one_can(self):
        self.found_at_level_0(1)
        old = self.start_worker(OLD, "w1")
        self.assert_fails(self.command(NEW, old, "upgrade"), 1,
                          "(?i)ask a voter")
        self.wait_for_level(0)
        self.upgrade(self.start_worker(NEW, "w2"))
        self.wait_for_level(1)
        old.put("/a")


class ShuttingOut(MixedTest):
    def stored_by(self, node):
        if self.cluster.etcd:
            return self.cluster.etcd.ctl("get", "", "--prefix")
        return {x.name: x.read_bytes() for x in node.files()}

    def assert_only_the_new_release_starts(self, node, reason):
        before = self.stored_by(node)
        node.program = OLD.program
        self.assert_gives_up(node, reason)
        if NEWER_FORMAT in node.process.log:
            self.assertTrue(self.stored_by(node) == before)
        node.program = NEW.program
        self.assertEqual(node.start().get("/a"), b"1")
        self.wait_for_level(1)

    def test_the_old_release_does_not_open_what_was_upgraded(self):
        node, = self.found_at_level_0(1)
        node.put("/a", "1")
        self.upgrade()
        self.assertEqual(node.stop(), 0)
        self.assert_only_the_new_release_starts(node, NEWER_FORMAT)

    def test_nor_what_was_killed_right_at_the_upgrade(self):
        node, = self.found_at_level_0(1)
        node.put("/a", "1")
        node.call("POST", "/v1/upgrade")
        node.kill()
        self.assert_only_the_new_release_starts(
            node, f"({NEWER_FORMAT}|{NEWER_WRITE})")

    def test_nor_what_was_founded_at_level_1(self):
        node, = self.found(NEW)
        node.put("/a", "1")
        self.assertEqual(node.stop(), 0)
        self.assert_only_the_new_release_starts(node, NEWER_FORMAT)

    def test_no_voter_of_three_can_go_back_while_the_others_serve(self):
        voters = self.found_at_level_0()
        self.upgrade()
        self.wait_for_level(1)
        load = Load(self.cluster)
        for node in voters:
            self.assertEqual(node.stop(), 0)
            node.program = OLD.program
            self.assert_gives_up(node, NEWER_FORMAT)
            load.wait_for_more()
            node.program = NEW.program
            node.start()
        self.assert_each_write_applied_once(load)
        self.assert_voters_agree()

    @only_on_raft
    def test_an_old_node_cannot_join_as_a_voter(self):
        voter, = self.found_at_level_0(1)
        self.upgrade()
        for seed in voter, self.start_worker(OLD, "w1"):
            self.assert_gives_up(
                self.node(OLD, "n2", "--join", seed.address, "--role", "voter"),
                "cannot join as a voter: .*level 1")
        self.assertEqual(list(voter.voters()), ["n1"])

    @only_on_raft
    def test_an_old_voter_with_a_directory_from_before_is_refused(self):
        first, _, last = self.found_at_level_0()
        self.assertEqual(last.stop(), 0)
        copy = shutil.copytree(last.data_dir, self.cluster.directory / "copy")
        last.start()
        self.wait_for_voters()
        self.upgrade()
        self.assertEqual(last.stop(), 0)
        last.data_dir, last.program = copy, OLD.program
        last.launch().wait_for_log("level 1")
        first.put("/a")
        wait_until("the leader does not hear from it",
                   lambda: first.voters()["n3"]["state"] == "unreachable")
        self.assertFalse(last.is_ready())


class Backups(MixedTest):
    def back_up(self, release, node):
        node.put("/a", "1")
        file = self.cluster.directory / f"backup-{release.name}"
        self.assert_prints(self.command(release, node, "backup", str(file)),
                           ".* at revision .*\n")
        return file

    def restore(self, release, file):
        """Returns the command, and a voter that would start on its result."""
        node = self.node(release, "r1")
        if self.cluster.etcd:
            prefix = "--etcd-prefix", f"/restored-{node.port}"
            node.flags += prefix
            into = "--etcd", self.cluster.etcd.endpoints, *prefix
        else:
            into = "--data-dir", str(node.data_dir)
        return self.cluster.spawn("restore", str(file), *into,
                                  program=release.program), node

    def assert_restores(self, release, file, level):
        """The old release then starts on it just if it is at level 0."""
        command, node = self.restore(release, file)
        self.assert_prints(command, "restored (?s:.*)")
        self.cluster.voters = [node]
        node.program = NEW.program
        self.assertEqual(node.start().get("/a"), b"1")
        self.wait_for_level(level)
        self.assertEqual(node.stop(), 0)
        node.program = OLD.program
        if level == 0:
            self.assertEqual(node.start().get("/a"), b"1")
            node.kill()
        else:
            self.assert_gives_up(node, NEWER_FORMAT)

    def test_one_from_level_0_restores_with_either_release_at_level_0(self):
        files = []
        for release, node in zip((OLD, NEW), self.found(OLD, NEW)):
            for taker in OLD, NEW:
                file = self.back_up(taker, node)
                files.append(file.rename(f"{file}-from-{release.name}"))
        for file in files:
            for release in OLD, NEW:
                with self.subTest(file.name, restored_by=release.name):
                    self.assert_restores(release, file, level=0)

    def test_one_from_level_1_restores_only_with_the_new_release(self):
        node, = self.found_at_level_0(1)
        self.upgrade()
        file = self.back_up(NEW, node)
        refused, _ = self.restore(OLD, file)
        self.assert_fails(refused, 1, "has format version 101")
        self.assert_restores(NEW, file, level=1)

    def test_the_old_command_takes_one_that_keeps_level_1(self):
        node, = self.found_at_level_0(1)
        self.upgrade()
        file = self.back_up(OLD, node)
        # Its format is the old one, so the refusal cannot give the reason.
        refused, _ = self.restore(OLD, file)
        self.assert_fails(refused, 1, "cannot restore")
        self.assert_restores(NEW, file, level=1)


class PublishedHandles(MixedTest):
    def test_an_old_program_uses_the_handle_of_a_new_node(self):
        self.found(NEW)
        port = str(self.cluster.reserve_ports(1))
        host = self.cluster.spawn("publish", port, stdin=None,
                                  program=NEW.client)
        host.wait_for_output("published")
        self.assert_prints(
            self.cluster.spawn("call", port, program=OLD.client),
            "put /published\ngot yes\nnot_found: .*\nasked host\nvoter n1\n")
