"""Clusters of the last release and the present code, and a load for them."""

import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from harness import CALM, IS_ON_ETCD, Cluster, ClusterTest, Node, wait_until
from harness.process import Process
from harness.web import Json


@dataclass(frozen=True)
class Release:
    name: str
    max_level: int
    program: str

    @property
    def client(self) -> str:
        """upgrade_client.cpp, as built with this release."""
        return str(Path(self.program).with_name("upgrade_client"))


OLD = Release("0.1.0", 0, os.path.abspath(os.environ["ALTHING_RELEASED_BIN"]))
NEW = Release("0.2.0", 1, os.path.abspath(os.environ["ALTHING_BIN"]))


def release_of(node: Node) -> Release:
    return OLD if node.program == OLD.program else NEW


class Load:
    """A native client of each release writes, and one of each watches."""

    def __init__(self, cluster: Cluster) -> None:
        self.watchers = [
            cluster.spawn("watch", "/load", "--json", "--timeout", "30s",
                          program=x.program) for x in (OLD, NEW)]
        for watcher in self.watchers:
            watcher.wait_for_output("progress")
        self.writers = [
            cluster.spawn("write", f"load/{x.name}", program=x.client)
            for x in (OLD, NEW)]
        self.wait_for_more()

    def wait_for_more(self, count: int = 20) -> None:
        """Fails at once if a client has met an error."""
        def probe() -> bool:
            for client in *self.writers, *self.watchers:
                if client.status is not None or client.log:
                    raise AssertionError(f"{client.program}: {client.log}")
            return all(len(x.lines) >= least for x, least in wanted.items())

        wanted = {x: len(x.lines) + count for x in self.writers}
        wait_until(f"each client has written {count} more keys", probe)

    def outlast_a_comparison(self) -> None:
        """Voters compare hashes each second, and a write takes 5 ms or more."""
        self.wait_for_more(300)

    def finish(self) -> list[tuple[str, int]]:
        """Returns the acknowledged keys with their revisions, in order."""
        self.wait_for_more()
        for writer in self.writers:
            writer.send(signal.SIGTERM)
        for writer in self.writers:
            if writer.wait() != 0 or writer.log:
                raise AssertionError(f"{writer.program}: {writer.log}")
        lines = [line.split() for x in self.writers for line in x.lines]
        return sorted(((key, int(revision)) for key, revision in lines),
                      key=lambda x: x[1])


class MixedTest(ClusterTest):
    def setUp(self) -> None:
        self.workers: list[Node] = []
        if IS_ON_ETCD:
            self.cluster.use_etcd()

    def node(self, release: Release, name: str, *flags: str) -> Node:
        node = self.cluster.node(name, *flags)
        node.program = release.program
        return node

    def found(self, *releases: Release) -> list[Node]:
        """With the voters n1, n2, ... On etcd, n1 is the only founder."""
        voters = [self.node(release, f"n{number}", *CALM)
                  for number, release in enumerate(releases, 1)]
        self.cluster.voters = list(voters)
        if IS_ON_ETCD:
            voters[0].start()
            self.cluster.start(*voters[1:])
        else:
            listed = ",".join(f"{x}={x.address}" for x in voters)
            for voter in voters:
                voter.flags += ["--voters", listed]
            self.cluster.start(*voters)
        self.wait_for_voters()
        return voters

    def found_at_level_0(self, count: int = 3) -> list[Node]:
        """Of new voters, which are due for `althing upgrade`."""
        voters = self.found(OLD, *[NEW] * (count - 1))
        self.restart_as(NEW, voters[0])
        return voters

    def start_worker(self, release: Release, name: str) -> Node:
        seeds = ",".join(x.address for x in self.cluster.voters)
        # A busy machine must not cost it its instances.
        worker = self.node(release, name, "--join", seeds, "--label",
                           f"worker={name}", "--member-ttl", "30s")
        self.workers.append(worker.start())
        return worker

    def restart_as(self, release: Release, node: Node) -> None:
        """As the manual tells an operator to."""
        # The count goes with the process.
        self.assert_no_mismatch()
        self.assertEqual(node.stop(), 0)
        node.program = release.program
        node.start()
        self.wait_for_voters()

    def hand_over_to(self, node: Node) -> None:
        wait_until(f"{node} leads", lambda: node.request(
            "POST", "/v1/leader/transfer", {"to": node.name}).status == 200)
        self.assertIs(self.cluster.leader(), node)

    def command(self, release: Release, at: Node, *args: str) -> Process:
        """Runs that release's `althing ARGS` to its end."""
        command = self.cluster.spawn(*args, "--timeout", "20s",
                                     endpoints=at.address,
                                     program=release.program)
        command.wait()
        return command

    def upgrade(self, at: Node | None = None) -> None:
        self.assert_prints(
            self.command(NEW, at or self.cluster.voters[0], "upgrade"),
            "the cluster is at level 1\n")

    def new_voters(self) -> list[Node]:
        return [x for x in self.cluster.voters
                if x.is_running and release_of(x) is NEW]

    def wait_for_voters(self) -> None:
        """Until the leader hears from each voter that runs."""
        def probe() -> bool:
            listed = self.cluster.leader().voters()
            return all(listed.get(x.name, {}).get("state")
                       in ("leading", "following")
                       for x in self.cluster.voters if x.is_running)

        wait_until("the voters follow their leader", probe)

    def wait_for_level(self, level: int) -> None:
        """At each new voter, of which there must be one."""
        self.assertTrue(self.new_voters())
        for node in self.new_voters():
            # This read makes it apply all that is committed.
            node.get("/any")
            self.assertEqual(node.status()["level"], level, node)
            wait_until(f"the metrics of {node} show level {level}",
                       lambda: node.samples()["althing_level"] == level)

    def wait_for_releases(self, is_due: bool) -> None:
        """Until each new voter shows what each member runs."""
        def shown(node: Node) -> Json:
            answer = node.call("GET", "/v1/voters")
            return {"upgrade_due": answer["upgrade_due"],
                    "releases": sorted(answer["releases"],
                                       key=lambda x: str(x["name"]))}

        members = sorted(self.cluster.voters + self.workers, key=str)
        expected = {"upgrade_due": is_due, "releases": [
            {"name": x.name, "release": release_of(x).name,
             "max_level": release_of(x).max_level} for x in members]}
        self.assertTrue(self.new_voters())
        for node in self.new_voters():
            wait_until(f"{node} shows {expected}, not {shown(node)}",
                       lambda: shown(node) == expected)

    def assert_no_mismatch(self) -> None:
        for node in self.new_voters():
            self.assertEqual(node.samples()["althing_state_mismatches"], 0,
                             node)
            # The metric forgets a mismatch that has passed.
            self.assertNotIn("state differs", node.process.log)

    def assert_voters_agree(self) -> None:
        first, *others = [x.entries() for x in self.cluster.voters]
        # Not assertEqual, which would print megabytes.
        self.assertTrue(all(x == first for x in others))
        self.assert_no_mismatch()
        wait_until("no voter reports a problem", lambda: not any(
            x.call("GET", "/v1/voters")["problems"]
            for x in self.cluster.voters))

    def assert_each_write_applied_once(self, load: Load) -> None:
        """Ends the load."""
        written = load.finish()
        for node in self.cluster.voters:
            self.assertEqual({key: x["revision"] for key, x
                              in node.entries("/load").items()}, dict(written))
        for watcher in load.watchers:
            watcher.wait_for_output(f'"{written[-1][0]}".*\n')
            events = [json.loads(x) for x in watcher.lines]
            self.assertEqual([(x["key"], x["revision"]) for x in events
                              if x["event"] != "progress"], written)
            self.assertEqual((watcher.status, watcher.log), (None, ""))
