"""`althing bench` counts what the cluster has acknowledged, and no more."""

import json
import signal

from harness import STEADY, ClusterTest, wait_until

SMALL = "--seconds", "0.2", "--in-flight", "6", "--keys", "20", "--json"


class Bench(ClusterTest):
    def start_node(self, *flags):
        self.node, = self.cluster.start_voters(1, "--member-ttl", "1h", *flags)

    def result_of(self, command):
        self.assertEqual(command.wait(), 0, command.log)
        result = json.loads(command.output)
        self.assertEqual(list(result),
                         ["ops", "errors", "rate", "p50_ms", "p99_ms"])
        self.assertTrue(0 < result["p50_ms"] <= result["p99_ms"], result)
        return result

    def test_each_write_that_is_counted_has_taken_a_revision(self):
        self.start_node()
        before = self.node.put("/before")
        result = self.result_of(
            self.node.cli("bench", "write", "--value-size", "1KiB", *SMALL))
        self.assertEqual((result["ops"], result["errors"]),
                         (self.node.put("/after") - before - 1, 0))
        self.assertLessEqual(result["rate"], result["ops"] / 0.2)
        keys = self.node.entries("/_bench")
        self.assertLessEqual(set(keys), {f"/_bench/{n + 1}" for n in range(20)})
        self.assertEqual(len(self.node.get(min(keys))), 1024)

    def test_reads_begin_by_writing_each_key_once(self):
        self.start_node()
        before = self.node.put("/before")
        result = self.result_of(
            self.node.cli("bench", "read", "--prefix", "/mine/", *SMALL))
        self.assertEqual(result["errors"], 0)
        self.assertEqual(len(self.node.entries("/mine")), 20)
        self.assertEqual(self.node.put("/after"), before + 21)

    def test_a_read_of_another_value_is_an_error(self):
        self.start_node()
        command = self.cluster.spawn("bench", "read", "--keys", "1", "--json",
                                     "--in-flight", "1", "--seconds", "600")

        def await_reads():
            def count():
                return self.node.samples()[
                    'althing_request_duration_seconds_count{kind="read"}']

            wanted = count() + 100
            wait_until("it has read", lambda: count() >= wanted)

        wait_until("the key is there", lambda: self.node.get("/_bench/1"))
        await_reads()
        self.node.put("/_bench/1", "other")
        await_reads()
        command.send(signal.SIGINT)
        self.assertGreater(self.result_of(command)["errors"], 0)

    def test_writes_that_are_refused_do_not_count(self):
        self.start_node("--quota", "64KiB")
        flags = *SMALL, "--value-size", "128KiB"
        command = self.node.cli("bench", "write", *flags)
        self.assertEqual(command.wait(), 1)
        self.assertRegex(command.log, "no_space")
        result = json.loads(command.output)
        self.assertEqual((result["ops"], result["rate"]), (0, 0))
        self.assertGreater(result["errors"], 0)
        self.assertEqual(self.node.cli("bench", "read", *flags).wait(), 1)

    def test_the_connections_are_spread_over_the_endpoints(self):
        voters = self.cluster.start_voters(3, *STEADY)
        series = 'althing_request_duration_seconds_count{kind="write"}'
        command = self.cluster.spawn("bench", "write", "--seconds", "600",
                                     "--connections", "3", "--in-flight", "3")
        wait_until("each node has taken writes",
                   lambda: all(x.samples()[series] > 100 for x in voters))
        command.send(signal.SIGTERM)
        self.assert_prints(command, r"\d+ writes in .* s: .* 0 errors\n")

    def test_bad_flags_and_a_cluster_out_of_reach_are_told_apart(self):
        self.start_node()
        for flag, value in (
                ("--in-flight", "0"), ("--connections", "5000"),
                ("--keys", "x"), ("--seconds", "0"), ("--seconds", "nan"),
                ("--value-size", "2MiB"), ("--prefix", "relative")):
            with self.subTest(flag):
                self.assert_fails(self.node.cli("bench", "write", flag, value),
                                  2, flag)
        self.assert_fails(self.node.cli("bench"), 2, "subcommand")
        self.node.kill()
        self.assert_fails(
            self.node.cli("bench", "write", "--timeout", "200ms"), 3,
            "no_leader")
