"""A node inside a program that keeps its own `main`."""

import subprocess
import time

from harness import ClusterTest, wait_until
from harness.web import WebClient

JOB = "acme/office/clerk"


class EmbeddedTest(ClusterTest):
    def embed(self, role, name="e1"):
        port = self.cluster.reserve_ports(3)
        self.host = self.cluster.spawn(name, str(port), self.node.address, role,
                                       program="embedded_host", stdin=None)
        self.web = WebClient("127.0.0.1", port + 1)
        self.probe = WebClient("127.0.0.1", port + 2)
        wait_until("it is ready",
                   lambda: self.probe.request("GET", "/readyz").status == 200)


class Isolation(EmbeddedTest):
    def test_with_the_scheduler_blocked_it_leads_renews_and_answers(self):
        self.node, _ = self.cluster.start_voters(2)
        self.embed("voter")
        self.node.call("POST", "/v1/leader/transfer", to="e1")
        wait_until("e1 knows that it leads",
                   lambda: self.web.call("GET", "/v1/status")["is_leader"])
        epoch = self.web.call("GET", "/v1/status")["epoch"]
        member = self.node.members()["e1"]
        self.host.tell("block")
        self.host.wait_for_output("blocked")
        # Past its TTL of 2 s.
        until = time.monotonic() + 3
        while time.monotonic() < until:
            for path in "/healthz", "/readyz", "/metrics":
                self.probe.request("GET", path).ok()
            self.node.put("/a")
        self.assertEqual(self.node.status()["epoch"], epoch)
        self.assertEqual(self.node.members()["e1"], member)
        self.host.end_input()
        self.assertEqual(self.host.wait(), 0)

    def test_a_blocked_entity_costs_its_member_only_the_shards(self):
        self.node, = self.cluster.start_voters(1)
        self.embed("worker")
        blocked = self.host
        self.node.put_job(JOB, type="clerk", early_takeover=True)
        instances = self.node.wait_for_instances(JOB)
        self.node.request("POST", "/v1/entities/door/a/Empty", timeout_ms=500)
        blocked.wait_for_log("the handler of door for google.protobuf.Empty")
        member = self.node.members()["e1"]
        self.embed("worker", "e2")
        wait_until("all shards have moved", lambda: {"e2"} == {
            x["member"]
            for x in self.node.call("GET", "/v1/entities/door")["shards"]})
        self.assertEqual(self.node.call_job(JOB).body, b"filed x")
        self.assertEqual(self.node.wait_for_instances(JOB), instances)
        self.assertEqual(self.node.members()["e1"], member)


class Worker(EmbeddedTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1)
        self.embed("worker")
        self.node.put_job(JOB, type="clerk")
        self.node.wait_for_instances(JOB)

    def scrape(self):
        return self.probe.request("GET", "/metrics").ok().body

    def test_it_serves_all_routes_and_its_probe_port_only_three(self):
        self.node.put("/a", "1")
        self.assertEqual(self.web.request("GET", "/v1/keys/a").ok().body, b"1")
        self.assertIn(b"<title>Althing", self.web.request("GET", "/").ok().body)
        for path in "/", "/v1/keys/a", "/v1/status":
            self.assert_error(self.probe.request("GET", path), "not_found")

    def test_its_metrics_have_the_job_and_the_tags_as_labels(self):
        for desk in "a", "a", 'say "\\"':
            self.node.call_job(JOB, desk).ok()
        text = self.scrape()
        own = f'index="0",job="{JOB}"'
        for line in (f'forms_filed_total{{desk="a",{own}}} 2',
                     f'forms_filed_total{{desk="say \\"\\\\\\"",{own}}} 1',
                     f"queue{{{own}}} 2.5",
                     f'wait_seconds_bucket{{{own},le="1"}} 0',
                     f'wait_seconds_bucket{{{own},le="10"}} 3',
                     f'wait_seconds_bucket{{{own},le="+Inf"}} 3',
                     f"wait_seconds_sum{{{own}}} 12",
                     f"wait_seconds_count{{{own}}} 3"):
            self.assertIn(line, text.decode().splitlines())
        checked = subprocess.run(["promtool", "check", "metrics"], input=text,
                                 capture_output=True)
        self.assertEqual((checked.returncode, checked.stderr), (0, b""))
        brief = self.probe.request("GET", "/metrics", brief=True).ok()
        self.assertNotIn(b"forms", brief.body)
        self.node.call("POST", f"/v1/jobs/{JOB}/stop")
        wait_until("its series end", lambda: b"forms" not in self.scrape())

    def test_names_that_clash_in_prometheus_stay_apart(self):
        self.assertEqual(self.node.call_job(JOB, "clash").body, b"filed clash")
        lines = self.scrape().decode().splitlines()
        families = [x.split()[2] for x in lines if x.startswith("# TYPE")]
        self.assertEqual(len(families), len(set(families)))
        self.assertLess({"forms_filed_total", "forms_filed_total_",
                         "wait_seconds_sum_", "app_process_open_fds"},
                        set(families))
        self.assertIn(f'ratio{{index="0",job="{JOB}"}} nan', lines)
        self.assertIn(f'app_7{{a_b="1",index="0",job="{JOB}",tag_a_b="2",'
                      'tag_job="x"} 1', lines)

    def test_the_process_series_match_the_kernels_figures(self):
        samples = self.node.samples()
        process = self.node.process
        self.assertEqual(samples["process_threads"], process.threads())
        self.assertAlmostEqual(samples["process_open_fds"],
                               process.descriptors(), delta=3)
        self.assertLess(samples["process_open_fds"], samples["process_max_fds"])
        self.assertLessEqual(samples["process_cpu_seconds_total"],
                             process.cpu_seconds())
        self.assertLess(2 ** 20, samples["process_resident_memory_bytes"])
        self.assertLess(samples["process_resident_memory_bytes"],
                        samples["process_virtual_memory_bytes"])
        self.assertAlmostEqual(samples["process_start_time_seconds"],
                               time.time(), delta=600)

    def test_an_actors_refusal_reaches_the_caller_with_its_code(self):
        answer = self.node.call_job(JOB, "refuse")
        self.assertEqual((answer.status, answer.json), (422, {
            "error": "refused", "code": "closed",
            "message": "come back tomorrow"}))

    def test_the_logs_tell_of_a_start_a_crash_and_an_expiry(self):
        self.node.process.wait_for_log(f"placing instance 0 of {JOB} on e1")
        self.host.wait_for_log(f"instance 0 of {JOB} has started")
        self.node.call_job(JOB, "throw")
        self.host.wait_for_log(f"instance 0 of {JOB} has crashed: .*out of ink")
        self.assertIn("out of ink", wait_until(
            "the job has the error",
            lambda: self.node.job(JOB)["assignments"][0]["last_error"]))
        self.host.kill()
        self.node.process.wait_for_log("e1 expired")
