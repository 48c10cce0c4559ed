"""A cluster of two builds. ALTHING_OTHER_BIN names the second one's program.

Without it both are this build, and every kind of message crosses.
"""

import os
import re
from pathlib import Path

from harness import ClusterTest, Writers, wait_until

OWN = Path(os.environ["ALTHING_BIN"]).resolve()
OTHER = Path(os.environ.get("ALTHING_OTHER_BIN", OWN)).resolve()


class MixedBuilds(ClusterTest):
    def caf_of(self, program):
        command = self.cluster.spawn("--version", program=str(program))
        return command.wait_for_output(r"CAF (\d+)\.")[1]

    def test_voters_of_both_replicate_and_take_over_from_each_other(self):
        first, = self.cluster.start_voters(1)
        first.put("/a", "1")
        for name in "other1", "other2":
            node = self.cluster.node(name, "--join", first.address,
                                     "--role", "voter")
            node.program = str(OTHER)
            self.cluster.voters.append(node.start())
        first.put_job("t/n/echo", every_member=True)
        first.wait_for_instances("t/n/echo", 3)
        with Writers(self.cluster.voters) as writers:
            writers.wait_for_more()
            first.kill()
            other = self.cluster.leader()
            other.put("/b", "2")
            first.start()
            wait_until("the first leads again", lambda: other.request(
                "POST", "/v1/leader/transfer", {"to": "n1"}).status == 200)
            writers.wait_for_more()
        self.assert_exactly_once(writers, other)
        self.assertEqual((other.get("/a"), first.get("/b")), (b"1", b"2"))
        for instance in first.wait_for_instances("t/n/echo", 3):
            wait_until("each instance answers", lambda: other.call_job(
                "t/n/echo", "hi", instance=instance["index"]).body == b"hi")

    def test_strings_and_protobuf_cross_and_the_rest_only_within_one_caf(self):
        node, = self.cluster.start_voters(1)
        builds = {"own": OWN, "other": OTHER}
        running = {name: self.cluster.spawn(
            name, node.address, stdin=None,
            program=str(program.with_name("correspondent")))
            for name, program in builds.items()}
        caf = {name: self.caf_of(program) for name, program in builds.items()}
        for sender, to in ("own", "other"), ("other", "own"):
            process = running[sender]
            for kind in "text", "protobuf", "number":
                process.tell(f"{kind} {to}")
            number = "2" if caf[sender] == caf[to] else re.escape(
                "invalid_argument: message cannot cross nodes: it is from CAF "
                f"{caf[sender]} and for CAF {caf[to]}, which share only "
                "Protobuf messages and strings")
            wait_until("all are answered", lambda: len(process.lines) == 4)
            self.assertRegex(process.output,
                             rf"\Aready\nhello {to}\nhello {to}\n{number}\n\Z")
