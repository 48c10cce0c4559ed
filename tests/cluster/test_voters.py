"""Voters come, go and move while the cluster serves."""

import json
import shutil
import signal
from collections import Counter

from harness import CALM, ClusterTest, Writers, wait_until
from harness.storage import wait_for_compaction, write_past_a_snapshot


class VoterTest(ClusterTest):
    def remove(self, voter, via=None):
        self.assert_prints((via or self.cluster).cli("voter", "remove",
                                                     voter.name),
                           f"{voter.name} is no longer a voter\n")
        self.cluster.voters.remove(voter)

    def retire(self, voter):
        self.remove(voter)
        self.assertEqual(voter.process.wait(), 1)
        self.assertIn("was removed from the voters", voter.process.log)

    def wait_for_voters(self):
        """All of the test's voters and no others vote, at their addresses."""
        expected = {x.name: (x.address, False) for x in self.cluster.voters}
        for node in self.cluster.roles():
            wait_until(f"{node} lists the voters {expected}",
                       lambda: expected == {
                           name: (x["address"], x["learner"])
                           for name, x in node.voters().items()})

    def assert_flawless(self, writers):
        self.assertEqual({key: x.body for key, x in writers.refused.items()},
                         {})
        self.assertEqual(writers.disconnected, {})
        self.assert_exactly_once(writers, self.cluster.leader())

    def assert_vote_counts(self, voter):
        """Of three voters, it and one other are a majority."""
        other, _ = (x for x in self.cluster.voters if x is not voter)
        other.kill()
        voter.put("/counted", voter.name)
        self.assertEqual(voter.get("/counted"), voter.name.encode())


class UnderLoad(VoterTest):
    def test_all_voters_are_replaced_and_restarted_with_no_error_or_loss(self):
        founders = self.cluster.start_voters(3)
        # These four are told of the founders only.
        workers = [self.cluster.start_worker(x) for x in ("w1", "w2")]
        watcher = self.cluster.spawn("watch", "/load", "--json")
        counter = self.cluster.spawn("count", "300", program="workload")
        watcher.wait_for_output("progress")
        before = workers[0].members()

        def wait_for_progress():
            writers.wait_for_more(20)
            seen = counter.lines.count("acknowledged")
            wait_until("the native client writes",
                       lambda: counter.lines.count("acknowledged") > seen)

        with Writers(workers * 2) as writers:
            for number, founder in enumerate(founders, 4):
                wait_for_progress()
                self.cluster.add_voter(f"n{number}")
                wait_for_progress()
                self.retire(founder)
            for voter in self.cluster.voters:
                wait_for_progress()
                self.assertEqual(voter.stop(), 0)
                wait_for_progress()
                voter.start()
            wait_for_progress()

        counter.send(signal.SIGTERM)
        self.assertEqual((counter.wait(), counter.log), (0, ""))
        tally = Counter(counter.lines)
        self.assertEqual((tally["unknown"], int(workers[0].get("/counter"))),
                         (0, tally["acknowledged"]))
        workers[0].put("/load/last")
        watcher.wait_for_output("/load/last.*\n")
        self.assertEqual(
            [x["key"] for x in map(json.loads, watcher.lines) if "key" in x],
            [x.key for x in sorted(writers.acknowledged,
                                   key=lambda x: x.revision)] + ["/load/last"])
        self.assert_flawless(writers)
        self.wait_for_voters()
        after = workers[0].members()
        self.assertEqual(sorted(after), ["n4", "n5", "n6", "w1", "w2"])
        self.assertEqual([after["w1"], after["w2"]],
                         [before["w1"], before["w2"]])

    def test_a_cluster_grows_from_one_to_five_and_shrinks_back(self):
        self.cluster.start_voters(1)
        worker = self.cluster.start_worker("w1")
        with Writers([worker] * 2) as writers:
            for number in range(2, 6):
                writers.wait_for_more(20)
                self.cluster.add_voter(f"n{number}",
                                       via=self.cluster.voters[-1])
                self.wait_for_voters()
            for _ in range(4):
                writers.wait_for_more(20)
                self.retire(self.cluster.leader())
                self.wait_for_voters()
            writers.wait_for_more(20)
        last, = self.cluster.voters
        last.kill()
        last.start()
        self.assert_flawless(writers)


class Joining(VoterTest):
    def test_a_new_voter_catches_up_through_a_snapshot(self):
        first, second = self.cluster.start_voters(2, *CALM)
        write_past_a_snapshot(first)
        wait_for_compaction(first)
        wait_for_compaction(second)
        new = self.cluster.add_voter("n3", *CALM)
        self.assertTrue(new.entries(stale=True) == first.entries())
        self.assertTrue(new.files("snapshot*"))
        self.assert_vote_counts(new)

    def test_voters_that_join_at_once_all_get_their_votes(self):
        first, = self.cluster.start_voters(1)
        self.cluster.voters += [
            self.cluster.node(f"n{number}", "--join", first.address,
                              "--role", "voter") for number in range(2, 6)]
        self.cluster.start(*self.cluster.voters[1:])
        self.wait_for_voters()

    def test_a_voter_can_join_through_a_worker(self):
        self.cluster.start_voters(2)
        new = self.cluster.add_voter("n3", via=self.cluster.start_worker("w1"))
        self.assert_vote_counts(new)

    def test_an_eighth_voter_is_refused(self):
        first, *_ = self.cluster.start_voters(7)
        self.assert_gives_up(
            self.cluster.node("n8", "--join", first.address, "--role", "voter"),
            "7 voters")
        self.wait_for_voters()

    def test_a_voter_takes_a_workers_name_only_once_that_has_left(self):
        first, = self.cluster.start_voters(1)
        worker = self.cluster.start_worker("n2")
        new = self.cluster.node("n2", "--join", first.address,
                                "--role", "voter")
        new.launch().wait_for_log("a live worker has the name n2")
        self.wait_for_voters()
        worker.stop()
        self.cluster.voters.append(new.wait_until_ready())
        self.wait_for_voters()

    def test_a_voter_that_nobody_can_dial_never_gets_a_vote(self):
        first, = self.cluster.start_voters(1)
        new = self.cluster.node("n2", "--join", first.address, "--role",
                                "voter", "--advertise",
                                self.cluster.unused_address)
        new.launch()
        wait_until("it is listed", lambda: "n2" in first.voters())
        first.put("/a")
        self.assertTrue(first.voters()["n2"]["learner"])
        self.assertFalse(new.is_ready())
        first.call("DELETE", "/v1/voters/n2")
        self.wait_for_voters()


class Removal(VoterTest):
    def test_a_dead_voter_is_removed_and_stops_counting(self):
        self.cluster.start_voters(4)
        leader, other, _, dead = self.cluster.roles()
        dead.kill()
        self.remove(dead)
        wait_until("it is no member", lambda: dead.name not in other.members())
        self.assert_vote_counts(leader)

    def test_the_leader_can_be_asked_to_remove_itself(self):
        self.cluster.start_voters(3)
        leader, *others = self.cluster.roles()
        with Writers(others) as writers:
            writers.wait_for_more()
            leader.call("DELETE", f"/v1/voters/{leader.name}")
            self.cluster.voters.remove(leader)
            self.assertEqual(leader.process.wait(), 1)
            writers.wait_for_more()
        self.wait_for_voters()
        self.assert_flawless(writers)

    def test_a_removal_that_would_lose_the_majority_is_unsafe(self):
        self.cluster.start_voters(3)
        leader, live, dead = self.cluster.roles()
        dead.kill()
        for voter in leader, live:
            self.assert_error(
                live.request("DELETE", f"/v1/voters/{voter.name}"),
                "unsafe_change")
        self.assert_fails(leader.cli("voter", "remove", live.name), 1,
                          "unsafe_change: .*remove those that are down first")
        self.wait_for_voters()
        self.remove(dead)
        self.retire(live)
        leader.put("/a")

    def test_the_last_voter_a_worker_and_a_stranger_cannot_be_removed(self):
        node, = self.cluster.start_voters(1)
        self.cluster.start_worker("w1")
        for name, error in (("n1", "unsafe_change"), ("w1", "not_found"),
                            ("n9", "not_found")):
            self.assert_error(node.request("DELETE", f"/v1/voters/{name}"),
                              error)
        self.wait_for_voters()

    def test_a_removed_voter_stays_out_until_its_directory_is_emptied(self):
        self.cluster.start_voters(3)
        leader, _, removed = self.cluster.roles()
        self.retire(removed)
        for flags in removed.flags, ["--join", leader.address,
                                     "--role", "voter"]:
            removed.flags = flags
            self.assert_gives_up(removed, "was removed.*empty directory")
        self.wait_for_voters()
        shutil.rmtree(removed.data_dir)
        self.cluster.voters.append(removed.start())
        self.assert_vote_counts(removed)

    def test_a_voter_that_was_removed_while_down_learns_so_and_stops(self):
        self.cluster.start_voters(3, *CALM)
        leader, _, dead = self.cluster.roles()
        dead.kill()
        self.remove(dead)
        epoch = leader.status()["epoch"]
        process = dead.launch()
        process.wait()
        self.assertRegex(process.log, "was removed.*empty directory")
        self.assertEqual(leader.status()["epoch"], epoch)
        self.wait_for_voters()


class Return(VoterTest):
    def move(self, voter):
        voter.kill()
        voter.move_to(self.cluster.reserve_ports(2))
        voter.flags += ["--advertise", voter.address]
        voter.start()
        self.wait_for_voters()

    def rejoin(self, voter):
        """Does what the voter's last words say."""
        self.remove(voter)
        shutil.rmtree(voter.data_dir)
        return self.cluster.add_voter(voter.name)

    def test_each_voter_can_come_back_at_a_new_address(self):
        for voter in self.cluster.start_voters(3):
            self.move(voter)
            self.assertEqual(voter.members()[voter.name]["address"],
                             voter.address)
        self.assert_vote_counts(voter)

    def test_all_voters_can_move_at_once_with_a_new_list(self):
        voters = self.cluster.start_voters(3)
        voters[0].put("/a", "1")
        for voter in voters:
            voter.kill()
            voter.move_to(self.cluster.reserve_ports(2))
        for voter in voters:
            voter.flags = ["--voters",
                           ",".join(f"{x}={x.address}" for x in voters)]
        self.cluster.start(*voters)
        self.wait_for_voters()
        self.assertEqual(voters[0].get("/a"), b"1")

    def test_a_voter_that_moves_is_found_by_the_one_that_needs_it(self):
        first, = self.cluster.start_voters(1)
        second = self.cluster.add_voter("n2")
        for voter in second, first:
            self.move(voter)
            voter.put("/a", voter.name)
        self.assertEqual(second.get("/a"), b"n1")

    def test_a_sole_voter_can_move_and_then_be_joined(self):
        node, = self.cluster.start_voters(1)
        node.put("/a", "1")
        self.move(node)
        self.assertEqual(self.cluster.add_voter("n2").get("/a"), b"1")

    def test_a_wiped_voter_rejoins_only_after_its_removal(self):
        live, _, wiped = self.cluster.start_voters(3)
        live.put("/a", "1")
        wiped.kill()
        for flags in wiped.flags, ["--join", live.address, "--role", "voter"]:
            shutil.rmtree(wiped.data_dir)
            wiped.flags = flags
            self.assert_gives_up(
                wiped, "must not vote.*voter remove n3.*--join .* --role voter")
        again = self.rejoin(wiped)
        self.assertEqual(again.get("/a", stale=True), b"1")
        self.assert_vote_counts(again)

    def test_a_rolled_back_voter_does_not_vote_and_says_how_to_rejoin(self):
        # Only the leader that got the acknowledgements can tell, so it stays.
        self.cluster.start_voters(3, "--election-timeout", "2s")
        leader, _, voter = self.cluster.roles()
        voter.kill()
        copy = shutil.copytree(voter.data_dir, self.cluster.directory / "copy")
        voter.start()
        for _ in range(20):
            leader.put("/a", "new")
        wait_until("the voter has it all",
                   lambda: leader.voters()[voter.name]["lag"] == 0)
        voter.kill()
        shutil.rmtree(voter.data_dir)
        copy.rename(voter.data_dir)
        self.assert_gives_up(voter, "rolled back.*must not vote.*voter remove")
        self.assertEqual(self.rejoin(voter).get("/a", stale=True), b"new")
