"""What an operator sees: Prometheus metrics, probes, logs and the status."""

import json
import re
import subprocess
from datetime import datetime, timezone

from harness import CALM, KIB, STEADY, ClusterTest, wait_until


class Prometheus(ClusterTest):
    def wait_for_sample(self, node, name, is_wanted):
        wait_until(f"{name} is as wanted on {node}",
                   lambda: is_wanted(node.samples()[f"althing_{name}"]))

    def test_promtool_accepts_every_kind_of_node(self):
        self.cluster.use_tls()
        self.cluster.start_voters(3, *CALM)
        leader, follower, dead = self.cluster.roles()
        worker = self.cluster.start_worker("w1")
        dead.kill()
        worker.put("/a")
        unfounded = self.cluster.node("n1")
        unfounded.flags += ["--voters", f"n1={unfounded.address},"
                            f"n2={self.cluster.unused_address}"]
        unfounded.launch()
        wait_until("it answers", unfounded.samples)
        for node in leader, follower, worker, unfounded:
            response = node.request("GET", "/metrics").ok()
            self.assertIn("version=0.0.4", response.headers["Content-Type"])
            self.assertIn(b"\nalthing_has_leader ", response.body)
            checked = subprocess.run(["promtool", "check", "metrics"],
                                     input=response.body, capture_output=True)
            self.assertEqual(
                (checked.returncode, checked.stdout + checked.stderr), (0, b""))

    def test_the_values_follow_what_callers_do(self):
        node, = self.cluster.start_voters(1, *STEADY)
        node.put("/first")
        before = node.samples()
        session = node.open_session()
        node.acquire("l", session)
        node.watch("/a")
        node.put_job("t/n/echo", instances=1, stopped=True)
        for number in range(10):
            node.put(f"/a/{number}", b"v" * KIB)
        node.get("/missing")
        node.request("PUT", "/v1/keys/first", if_revision=0)
        node.request("GET", "/v1/status", colour="red")

        def wait_for_rise(name, is_wanted):
            self.wait_for_sample(
                node, name, lambda x: is_wanted(x - before[f"althing_{name}"]))

        for name in ("sessions", "locks", "watches", "jobs",
                     'rejections_total{error="not_found"}',
                     'rejections_total{error="conflict"}',
                     'rejections_total{error="invalid_argument"}'):
            wait_for_rise(name, lambda x: x == 1)
        for name in ("keys", "revision", "commit_duration_seconds_count",
                     "sync_duration_seconds_count",
                     'request_duration_seconds_count{kind="write"}'):
            wait_for_rise(name, lambda x: x >= 10)
        wait_for_rise("stored_bytes", lambda x: x >= 10 * KIB)
        node.hang_up()
        node.close_session(session)
        for name in "sessions", "locks", "watches":
            wait_for_rise(name, lambda x: x == 0)
        self.wait_for_sample(node, 'connections{port="http"}', lambda x: x == 1)

    def test_the_values_follow_lag_and_leadership(self):
        self.cluster.start_voters(3, *CALM)
        leader, other, away = self.cluster.roles()
        worker = self.cluster.start_worker("w1", via=other)
        lag = f'follower_lag_entries{{voter="{away.name}"}}'
        away.kill()
        for _ in range(20):
            leader.put("/a")
        self.wait_for_sample(leader, lag, lambda x: x >= 20)
        away.start()
        self.wait_for_sample(leader, lag, lambda x: x == 0)

        changes = worker.samples()["althing_leader_changes_total"]
        leader.call("POST", "/v1/leader/transfer", to=other.name)
        self.wait_for_sample(other, "is_leader", lambda x: x == 1)
        self.wait_for_sample(leader, "is_leader", lambda x: x == 0)
        self.wait_for_sample(worker, "leader_changes_total",
                             lambda x: x > changes)
        other.kill()
        away.kill()
        self.wait_for_sample(leader, "has_leader", lambda x: x == 0)
        leader.send("PUT", "/v1/keys/a", timeout_ms=60_000).close()
        self.wait_for_sample(leader, "queued_requests", lambda x: x >= 1)


class Probes(ClusterTest):
    def test_without_a_majority_a_node_is_alive_but_not_ready(self):
        voter, other = self.cluster.start_voters(2)
        worker = self.cluster.start_worker("w1")
        other.kill()
        for node in voter, worker:
            self.assertFalse(node.is_ready())
            self.assertEqual(node.call("GET", "/healthz"), {"alive": True})
        other.start()
        for node in voter, worker:
            node.wait_until_ready()

    def test_a_worker_that_reaches_nobody_is_alive_but_not_ready(self):
        worker = self.cluster.node("w1", "--join", self.cluster.unused_address)
        worker.launch().wait_for_log("serving at")
        self.assertEqual(worker.call("GET", "/healthz"), {"alive": True})
        self.assert_error(worker.request("GET", "/readyz"), "no_leader")


class Logs(ClusterTest):
    def records(self, node):
        records = [json.loads(x) for x in node.process.log.splitlines()]
        for record in records:
            self.assertEqual(list(record), ["time", "level", "node", "message"])
            self.assertEqual(record["node"], node.name)
            age = (datetime.now(timezone.utc)
                   - datetime.fromisoformat(record["time"]))
            self.assertLess(abs(age.total_seconds()), 600)
        return records

    def test_every_line_is_json_from_start_to_stop(self):
        nodes = self.cluster.start_voters(3, "--log-format", "json",
                                          "--log-level", "debug")
        nodes[0].put_job("t/n/echo", instances=3)
        nodes[0].wait_for_instances("t/n/echo", 3)
        for node in self.cluster.roles():
            self.assertEqual(node.stop(), 0)
            self.assertEqual(self.records(node)[-1]["message"], "stopped")

    def test_the_reason_for_a_failed_start_is_json_too(self):
        node = self.cluster.node("n1", "--log-format", "json")
        node.data_dir.mkdir()
        (node.data_dir / 'a "b"\n\x1b[2J').touch()
        self.assertEqual(node.launch().wait(), 1)
        last = self.records(node)[-1]
        self.assertEqual(last["level"], "error")
        self.assertIn('a "b"', last["message"])

    def test_the_level_leaves_out_what_is_below_it(self):
        node, = self.cluster.start_voters(1, "--log-level", "warning")
        self.assertEqual((node.stop(), node.process.log), (0, ""))


class Status(ClusterTest):
    def setUp(self):
        self.cluster.start_voters(3, *CALM)
        self.leader, self.follower, self.third = self.cluster.roles()

    def wait_for_status(self, node, *patterns):
        def probe():
            command = node.cli("status")
            self.assertEqual((command.status, command.log), (0, ""))
            return all(re.search(x, command.output) for x in patterns)

        wait_until(f"the status at {node} has {patterns}", probe)

    def test_every_node_shows_every_voter_with_its_lag(self):
        worker = self.cluster.start_worker("w1")
        for node in self.leader, self.follower, worker:
            self.wait_for_status(
                node, rf"\n{self.leader} +{self.leader.address} +leading +0\n",
                rf"\n{self.third} +{self.third.address} +following +0\n",
                r"\nall is well\n\Z")

    def test_a_dead_voter_is_named_with_what_to_do(self):
        self.third.kill()
        self.leader.put("/a")
        for node in self.leader, self.follower:
            self.wait_for_status(
                node, rf"\n{self.third} .* unreachable +[1-9]",
                f"problem: {self.third} does not answer.*voter remove",
                "problem: the cluster stops if one more voter fails")
        self.third.start()
        self.wait_for_status(self.follower, "all is well")

    def test_a_lost_majority_is_explained(self):
        worker = self.cluster.start_worker("w1")
        self.leader.kill()
        self.third.kill()
        self.wait_for_status(
            self.follower, r"leader +none\n",
            f"problem: {self.leader} does not answer",
            f"no leader: {self.follower} reaches 1 of the 3 voters")
        self.wait_for_status(worker, r"leader +none\n",
                             "problem: w1 knows of no leader")
