"""Who may pull metrics, and what the totals survive."""

import json

from harness import STEADY, ClusterTest, wait_until

JOB = "acme/web/echo"


class MetricsTest(ClusterTest):
    def call(self, node, times, job=JOB):
        for _ in range(times):
            node.call_job(job, "abc", timeout_ms=30_000).ok()

    def wait_until_saved(self, node, job, calls):
        key = f"/_althing/totals/{job}/echo.calls"
        wait_until("the counts are saved",
                   lambda: node.get(key) == str(calls).encode())


class Pulls(MetricsTest):
    def setUp(self):
        self.leader, = self.cluster.start_voters(1, *STEADY)
        self.worker = self.cluster.start_worker("w1", "--label", "a=b", *STEADY)
        self.id_ = self.leader.put_job(JOB, labels={"a": "b"})
        self.instance, = self.leader.wait_for_instances(JOB)
        self.call(self.leader, 2)
        self.series = {
            "job": self.id_, "name": "echo.calls", "tags": {},
            "kind": "counter", "value": 2, "member": "w1", "instance": 0,
            "attempt": self.instance["token"]}

    def test_any_node_gives_the_totals_and_the_series(self):
        for node in self.leader, self.worker:
            answer = node.metrics()
            job = answer["jobs"][str(self.id_)]
            self.assertEqual(answer["missing"], [])
            self.assertEqual(job["totals"], {"echo.calls": 2, "echo.bytes": 6})
            self.assertCountEqual(job["series"], [
                self.series, {**self.series, "name": "echo.bytes", "value": 6}])

    def test_jobs_and_prefixes_narrow_the_answer(self):
        def names(**query):
            return {int(id_): sorted(job["totals"]) for id_, job
                    in self.worker.metrics(**query)["jobs"].items()}

        other = self.leader.put_job("a/b/c")
        self.call(self.leader, 1, "a/b/c")
        both = ["echo.bytes", "echo.calls"]
        self.assertEqual(names(), {self.id_: both, other: both})
        self.assertEqual(names(job=[other, 999]), {other: both, 999: []})
        self.assertEqual(names(job=other, prefix="echo.c"), {other: both[1:]})
        self.assertEqual(names(job=other, prefix=["x", "echo.b", "echo."]),
                         {other: both})
        self.assertEqual(names(prefix="calls"), {})

    def test_a_malformed_query_is_refused(self):
        for path in "/v1/metrics", "/v1/members/w1/metrics":
            for field in "job", "jobs":
                self.assert_error(
                    self.leader.request("GET", path, **{field: JOB}),
                    "invalid_argument", field=field)
            self.assert_error(
                self.leader.request("GET", path, prefix="x" * 129),
                "too_large", limit=128)
        self.assert_error(self.leader.request("GET", "/v1/members/x/metrics"),
                          "not_found")

    def test_a_member_answers_only_the_leader(self):
        url = "/v1/members/w1/metrics"
        self.assertEqual(self.leader.call("GET", url, prefix="echo.c"),
                         {"series": [self.series]})
        for name in "n1", "w1":
            self.assert_error(
                self.worker.request("GET", f"/v1/members/{name}/metrics"),
                "caller_not_leader", caller="w1",
                epoch=self.leader.status()["epoch"],
                leader=self.leader.status()["leader"])
        self.assert_fails(self.worker.cli("metrics", "--member", "w1"), 1,
                          "caller_not_leader: .*is n1, not w1")
        for name in "n1", "w1":
            self.assert_fails(
                self.leader.cli("metrics", "--member", name, "--direct"), 1,
                "not_a_member")

    def test_the_command_prints_totals_or_one_members_series(self):
        for job in JOB, str(self.id_):
            self.assert_prints(
                self.worker.cli("metrics", "--job", job, "--prefix", "echo.c"),
                r"JOB +ID +NAME +TOTAL +PER SECOND\n"
                rf"{JOB} +{self.id_} +echo.calls +2 +\S+\n")
        self.assert_prints(
            self.leader.cli("metrics", "--member", "w1", "--prefix", "echo.b"),
            rf"JOB .*\n{self.id_} +0 +{self.instance['token']} +"
            r"echo.bytes .*6\n")
        printed = json.loads(self.leader.cli("metrics", "--json").output)
        self.assertIn(self.series, printed["jobs"][str(self.id_)]["series"])
        self.assert_fails(self.leader.cli("metrics", "--job", "nothing"), 1,
                          "not_found")
        self.assertEqual(self.leader.cli("metrics", "--direct").status, 2)

    def test_a_frozen_worker_is_named_and_what_it_saved_still_counts(self):
        self.wait_until_saved(self.leader, self.id_, 2)
        self.worker.freeze()
        answer = self.leader.metrics()
        job = answer["jobs"][str(self.id_)]
        self.assertEqual((answer["missing"], job["series"]), (["w1"], []))
        self.assertEqual(job["totals"]["echo.calls"], 2)
        command = self.leader.cli("metrics")
        self.assertEqual((command.status, command.log),
                         (0, "no answer from w1\n"))
        self.worker.thaw()
        wait_until("it answers", lambda: not self.leader.metrics()["missing"])

    def test_a_counter_that_rises_gets_a_rate(self):
        def has_rate():
            self.call(self.leader, 1)
            rates = self.leader.metrics()["jobs"][str(self.id_)]["rates"]
            return rates if any(rates.get("echo.calls", [])) else None

        rates = wait_until("there is a rate", has_rate)
        self.assertGreater(rates["echo.bytes"][-1], rates["echo.calls"][-1])

    def test_a_deleted_job_keeps_its_totals(self):
        self.leader.call("DELETE", f"/v1/jobs/{JOB}", version=2)
        self.wait_until_saved(self.leader, self.id_, 2)
        self.assertEqual(self.leader.totals(self.id_),
                         {"echo.calls": 2, "echo.bytes": 6})


class Totals(MetricsTest):
    def test_they_are_exact_through_moves_stops_and_a_new_leader(self):
        self.cluster.start_voters(3, *STEADY)
        leader, follower, _ = self.cluster.roles()
        workers = {name: self.cluster.start_worker(name, "--label", "a=b")
                   for name in ("w1", "w2", "w3")}
        id_ = follower.put_job(JOB, labels={"a": "b"})

        def host():
            return follower.wait_for_instances(JOB)[0]["member"]

        def drain():
            self.assertEqual(follower.cli("drain", host()).status, 0)

        def stop():
            self.assertEqual(workers[host()].stop(), 0)

        for done, change in enumerate((drain, stop, leader.kill), 1):
            self.call(follower, 5)
            change()
            self.assertEqual(follower.totals(id_),
                             {"echo.calls": 5 * done, "echo.bytes": 15 * done})
        self.assertEqual(host(), "w3")

    def test_a_crash_loses_no_more_than_what_was_not_saved(self):
        leader, = self.cluster.start_voters(1, *STEADY)
        flags = "--label", "a=b", "--member-ttl", "2s"
        worker = self.cluster.start_worker("w1", *flags)
        id_ = leader.put_job(JOB, labels={"a": "b"})
        self.call(leader, 10)
        self.wait_until_saved(leader, id_, 10)
        self.call(leader, 3)
        worker.kill()
        self.cluster.start_worker("w2", *flags)
        wait_until("w1 has expired", lambda: "w1" not in leader.members())
        self.call(leader, 100)
        self.assertIn(leader.totals(id_)["echo.calls"], range(110, 114))
