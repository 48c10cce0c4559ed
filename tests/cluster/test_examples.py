"""The examples that take several processes, or whose output matters."""

import os
import random
import re
import signal
from collections import Counter

from harness import BULK_PATIENCE_S, ClusterTest, wait_until
from harness.web import WebClient


class Singleton(ClusterTest):
    def test_all_processes_reach_one_greeter_through_a_kill_and_a_stop(self):
        node, = self.cluster.start_voters(1)
        running = {name: self.cluster.spawn(name, node.address, stdin=None,
                                            program="example_singleton")
                   for name in ("a", "b", "c")}

        def greeting(process):
            seen = len(process.lines)
            process.tell("Ada")
            answer, = wait_until("it answers", lambda: process.lines[seen:])
            return re.fullmatch(r"(\w) greets Ada", answer)

        def take_host():
            host, = {wait_until("it greets", lambda: greeting(x))[1]
                     for x in running.values()}
            return running.pop(host)

        take_host().kill()
        second = take_host()
        second.end_input()
        self.assertEqual(second.wait(), 0)
        take_host()
        self.assertEqual(running, {})


class Tutorial(ClusterTest):
    def test_a_wallet_outlives_the_node_that_hosts_it(self):
        port = self.cluster.reserve_ports(6)
        dev = self.cluster.spawn("dev", "--port", str(port), "--http-port",
                                 str(port + 3), program="example_wallet")
        dev.wait_for_output("Ctrl-C")
        web = WebClient("127.0.0.1", port + 3)
        ada = "/v1/entities/wallet/ada"
        self.assertEqual(web.call("POST", f"{ada}/Add", {"coins": 10}),
                         {"coins": "10"})
        refusal = web.request("POST", f"{ada}/Spend", '{"coins": 25}')
        self.assertEqual(refusal.json["code"], "too_few_coins")
        host = web.call("GET", ada)["member"]
        os.kill(int(dev.wait_for_output(rf"{host}  pid (\d+)")[1]),
                signal.SIGKILL)
        spend = self.cluster.spawn(
            "entity", "call", "wallet", "ada", "Spend", '{"coins": 3}',
            endpoints=",".join(f"127.0.0.1:{port + x}" for x in range(3)))
        self.assert_prints(spend, r'\{"coins":"7"\}\n')
        dev.send(signal.SIGINT)
        self.assertEqual(dev.wait(), 0)

    def test_the_guestbook_outlives_the_node_that_keeps_it(self):
        port = self.cluster.reserve_ports(3)
        running = {name: self.cluster.spawn(name, str(port), stdin=None,
                                            program="example_guestbook")
                   for name in "abc"}

        def sign(process, guest):
            seen = len(process.lines)
            process.tell(guest)
            answer, = wait_until("it answers", lambda: process.lines[seen:])
            return re.fullmatch(r"(\w) has written (/guests/\d+)", answer)

        first = wait_until("Ada signs", lambda: sign(running["a"], "Ada"))
        running.pop(first[1]).kill()
        name, survivor = running.popitem()
        second = wait_until("Alan signs", lambda: sign(survivor, "Alan"))
        self.assertNotEqual(second[1], first[1])
        address = f"127.0.0.1:{port + 'abc'.index(name)}"
        for signed, guest in (first, "Ada"), (second, "Alan"):
            self.assert_prints(
                self.cluster.spawn("get", signed[2], endpoints=address), guest)


class OwnFlags(ClusterTest):
    def test_the_flag_works_as_a_number_in_the_file_and_is_checked(self):
        self.cluster.program = "example_own_flags"
        file = self.cluster.directory / "own.toml"
        file.write_text("line_length = 3\n")
        node, = self.cluster.start_voters(1, "--config", str(file))
        node.put_job("t/n/cut", type="cutter")
        node.wait_for_instances("t/n/cut")
        self.assertEqual(node.call_job("t/n/cut", "abcdef").body, b"abc")
        self.assert_fails(
            self.cluster.spawn("--line-length", "x", program=node.program), 2,
            "--line-length cannot be 'x'")


class WordCount(ClusterTest):
    JOB = "default/default/word-count"

    def setUp(self):
        self.node, = self.cluster.start_voters(1)
        self.workers = [self.example("worker", x) for x in ("w1", "w2", "w3")]
        wait_until("the workers join", lambda: len(self.node.members()) == 4)
        self.words = random.Random(1).choices(
            [f"wörd{x}" for x in range(300)], k=80_123)
        file = self.cluster.directory / "text"
        file.write_text("\n".join(self.words), encoding="utf-8")
        self.counter = self.example("count", str(file))

    def example(self, mode, argument):
        return self.cluster.spawn(mode, self.node.address, argument,
                                  program="example_word_count")

    def progress(self):
        table = self.node.cli("metrics").output
        return {name: int(total) for name, total
                in re.findall(rf"{self.JOB} +\d+ +(\S+) +(\d+)", table)}

    def interrupt_a_worker(self, how):
        def has_begun():
            jobs = self.node.metrics(prefix="words")["jobs"].values()
            return len({x["member"] for job in jobs for x in job["series"]
                        if x["value"] > 0}) == len(self.workers)

        wait_until("each worker has counted some words", has_begun)
        self.workers[0].send(how)
        shown = self.progress()
        self.assertIn("chunks.left", shown)
        self.assertLess(shown["words"], len(self.words))
        self.assertIsNone(self.counter.status, "the signal came too late")

    def assert_exact(self):
        self.assertEqual(self.counter.wait(BULK_PATIENCE_S), 0)
        self.assertEqual(
            self.counter.lines,
            [f"{n} {word}" for word, n in sorted(Counter(self.words).items())])

    def test_the_counts_are_exact_although_a_worker_is_killed(self):
        self.interrupt_a_worker(signal.SIGKILL)
        self.assert_exact()
        instances = self.node.wait_for_instances(self.JOB, 4)
        self.assertLessEqual({x["member"] for x in instances}, {"w2", "w3"})
        wait_until("no chunk is left",
                   lambda: self.progress()["chunks.left"] == 0)
        # What w1 had counted and not saved is missing from the metric.
        self.assertIn(self.progress()["words"],
                      range(len(self.words) // 2, len(self.words) + 1))

    def test_the_counts_are_exact_although_a_paused_worker_wakes(self):
        self.interrupt_a_worker(signal.SIGSTOP)
        wait_until("w1 has expired", lambda: "w1" not in self.node.members())
        self.node.wait_for_instances(self.JOB, 4)
        self.workers[0].send(signal.SIGCONT)
        self.assert_exact()


class ErrorTour(ClusterTest):
    def test_it_prints_each_refusal_and_then_its_recovery(self):
        tour = self.cluster.spawn(program="example_error_tour")
        self.assertEqual(tour.wait(), 0)
        self.assertRegex(tour.output, r"\A"
                         r"not_leader: .*demo.*\n  .* version 1\n"
                         r"not_a_member: .*\n  .* 3 visits\n"
                         r"caller_not_leader: .*demo, not worker\n"
                         r"  .* 3 visits\n"
                         r"not_owner: .*printer.*\n  .*printer is free\n\Z")
