"""Singletons and named actors in real workers, with default settings."""

import json
import re
import signal

from harness import STEADY, ClusterTest, wait_until

JOB = "default/default/keeper"


def moments(host, event):
    """The token and the time of each such event of its keeper."""
    return [(int(token), int(time)) for token, time
            in re.findall(rf"{event} (\d+) (\d+)\n", host.output)]


class HostTest(ClusterTest):
    def host(self, name):
        host = self.cluster.spawn(name, self.node.public_address,
                                  program="singleton_host", stdin=None)
        host.wait_for_output("ready\n")
        return host

    def assert_answers(self, name):
        """A call that is lost with its connection is not sent again."""
        def call():
            answer = self.node.call_job(JOB, timeout_ms=2000)
            return answer.status == 200 and answer.body

        self.assertEqual(wait_until("the singleton answers", call),
                         f"written by {name}".encode())

    def assert_follows(self, successor, predecessor):
        (old_token, stopped_at), = moments(predecessor, "stopped")
        (new_token, started_at), = moments(successor, "started")
        self.assertGreater(new_token, old_token)
        self.assertGreater(started_at, stopped_at)


class EarlyTakeover(ClusterTest):
    def test_it_answers_again_although_its_member_never_expires(self):
        self.cluster.start_voters(3, *STEADY)
        spec = b'name = "keeper"\ntype = "echo"\nearly_takeover = true\n'
        self.assertEqual(
            self.cluster.cli("job", "apply", "-", stdin=spec).status, 0)
        self.assertRegex(self.cluster.cli("job", "show", "keeper").output,
                         "takeover +early")
        first, = self.cluster.leader().wait_for_instances(JOB)
        host, = (x for x in self.cluster.voters if x.name == first["member"])
        host.kill()
        survivor = self.cluster.leader()
        wait_until("it answers", lambda: survivor.call_job(JOB).status == 200)
        self.assertIs(survivor.job(JOB)["early_takeover"], True)
        self.assert_error(survivor.request(
            "PUT", "/v1/keys/a", fence_lock=first["lock"],
            fence_token=first["token"]), "fenced", lock=first["lock"],
            token=first["token"])


class Singletons(HostTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1)
        self.first = self.host("first")
        self.assert_answers("first")
        self.second = self.host("second")

    def test_it_answers_again_after_its_host_is_killed(self):
        self.assertEqual(moments(self.second, "started"), [])
        self.first.kill()
        self.assert_answers("second")
        actors = self.node.call("GET", "/v1/names/hosts")["actors"]
        self.assertEqual([x["member"] for x in actors], ["second"])

    def test_after_a_clean_stop_its_successor_waits_until_it_is_down(self):
        self.first.end_input()
        self.assertEqual(self.first.wait(), 0)
        self.assertNotIn("first", self.node.members())
        self.assertEqual(self.node.call_job(JOB).body, b"written by second")
        self.assert_follows(self.second, self.first)

    def test_a_call_during_a_drain_waits_for_the_successor(self):
        self.node.call("POST", "/v1/members/first/drain")
        answers = []
        wait_until("the successor answers", lambda: (
            answers.append(self.node.call_job(JOB).body)
            or answers[-1] == b"written by second"))
        self.assertLessEqual(set(answers[:-1]), {b"written by first"})
        self.assert_follows(self.second, self.first)

    def test_one_that_wakes_from_a_pause_is_fenced(self):
        self.assert_error(self.node.call_job(JOB, "pause"), "timeout")
        self.assert_answers("second")
        self.first.send(signal.SIGCONT)
        self.first.wait_for_output("fenced: .*\nstopped ")
        self.assertEqual(self.node.get("/kept"), b"second")
        wait_until("its names are back", lambda: (
            self.node.request("GET", "/v1/names/hosts/first").status == 200))
        self.assertEqual(len(moments(self.first, "started")), 1)
        self.assert_answers("second")

    def test_one_that_crashes_restarts_and_shows_its_error(self):
        before, = self.node.wait_for_instances(JOB)
        self.node.call_job(JOB, "crash").ok()
        wait_until("it has restarted",
                   lambda: self.node.wait_for_instances(JOB)[0]["restarts"])
        after, = self.node.wait_for_instances(JOB)
        self.assertEqual((after["member"], after["restarts"]), ("first", 1))
        self.assertGreater(after["token"], before["token"])
        self.assertRegex(self.node.cli("job", "show", "keeper").output,
                         r"\n0 +first +running +\d+ +1 +.*runtime_error")


class CutOff(HostTest):
    def test_a_singleton_stops_before_its_successor_starts(self):
        relay = self.cluster.use_relay()
        self.node, = self.cluster.start_voters(1)
        first = self.host("first")
        first.wait_for_output("started")
        second = self.host("second")
        relay.cut("first")
        second.wait_for_output("started .*\n")
        self.assert_follows(second, first)


class Names(HostTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1)
        self.first, self.second = self.host("first"), self.host("second")

    def names(self, **query):
        page = self.node.call("GET", "/v1/names", **query)
        return [(x["name"], x["group"],
                 sorted(actor["member"] for actor in x["actors"]))
                for x in page["names"]], page["more"]

    def test_they_are_listed_until_their_member_leaves(self):
        listed = [("hosts", True, ["first", "second"]),
                  ("hosts/first", False, ["first"]),
                  ("hosts/second", False, ["second"])]
        self.assertEqual(self.names(), (listed, False))
        self.assertEqual(self.names(limit=1, after="hosts"),
                         (listed[1:2], True))
        self.first.end_input()
        self.assertEqual(self.first.wait(), 0)
        self.assertEqual(self.names(),
                         ([("hosts", True, ["second"]), listed[2]], False))
        self.assert_error(self.node.request("GET", "/v1/names/hosts/first"),
                          "not_found")

    def test_the_command_shows_all_or_one(self):
        self.assert_prints(self.node.cli("names"), r"NAME +KIND +MEMBER +ID\n"
                           r"(hosts +group .*\n){2}(hosts/\w+ +unique .*\n){2}")
        self.assert_prints(self.node.cli("names", "hosts/first"),
                           r"NAME .*\nhosts/first +unique +first +\d+\n")
        self.assertEqual(
            json.loads(self.node.cli("names", "hosts", "--json").output),
            self.node.call("GET", "/v1/names/hosts", stale=True))
        self.assert_fails(self.node.cli("names", "nobody"), 1, "not_found")
        self.assert_error(self.node.request("GET", "/v1/names/a//b"),
                          "invalid_argument", field="name")
        self.assert_error(self.node.request("GET", "/v1/names/" + "a" * 257),
                          "too_large", limit=256)
