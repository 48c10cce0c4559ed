"""Measures the memory and the disk that a full quota takes.

Three voters and a worker run on loopback. A cell has the peak during a
situation, and what is left a few seconds after it. Of the two followers and of
the three disks, the larger figure counts.
"""

import argparse
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import procfs
import report
from harness import CALM, KIB, MIB, Cluster, Node, wait_until
from procfs import Failure
from report import progress, slashed
from trio import scratch_on_disk

PREFIX = "/data"
# What a key counts toward the quota besides its value.
KEY_BYTES = 64 + len(f"{PREFIX}/1234567")
PATIENCE_S = 600
REST_S = 3
# Long enough for several snapshots, each of which competes with the log.
FULL_LOAD_S = 60
# The history keeps a large delete for 5 s, and memory is returned after that.
REST_AFTER_DELETE_S = 12


def size(text: str) -> int:
    match = re.fullmatch(r"(\d+)(MiB|GiB)", text)
    if not match or int(match[1]) == 0:
        raise argparse.ArgumentTypeError("give a size such as 512MiB or 2GiB")
    return int(match[1]) * (MIB if match[2] == "MiB" else KIB * MIB)


def disk_mib(voter: Node) -> float:
    """With the files that are deleted and still open."""
    paths = voter.files()
    with suppress(OSError):
        for descriptor in Path(f"/proc/{voter.process.pid}/fd").iterdir():
            with suppress(OSError):
                if os.readlink(descriptor).startswith(f"{voter.data_dir}/"):
                    paths.append(descriptor)
    blocks = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            blocks[status.st_ino] = status.st_blocks
    return sum(blocks.values()) * 512 / MIB


class Sizing:
    def __init__(self, cluster: Cluster, quota: int) -> None:
        self.cluster = cluster
        self.quota = quota
        # Four nodes and the load share the cores, and the roles should last.
        flags = *CALM, "--member-ttl", "60s"
        self.shims = cluster.use_shims()
        cluster.start_voters(3, "--quota", str(quota), *flags)
        self.leader = cluster.leader()
        self.worker = cluster.start_worker("w", *flags, via=self.leader)
        self.nodes = [*cluster.voters, self.worker]
        self.columns: dict[str, dict[str, str]] = {}

    @contextmanager
    def measuring(self, label: str, rest_s: float = REST_S) -> Iterator[None]:
        progress(label)
        self.leader = self.cluster.leader()
        for node in self.nodes:
            # Resets the peak.
            Path(f"/proc/{node.process.pid}/clear_refs").write_text("5")
        disk: list[float] = []
        is_over = threading.Event()

        def sample_disks() -> None:
            while not is_over.wait(0.05):
                disk.append(max(map(disk_mib, self.cluster.voters)))

        sampler = threading.Thread(target=sample_disks)
        sampler.start()
        try:
            yield
            self.await_followers()
            time.sleep(rest_s)
        finally:
            is_over.set()
            sampler.join()
        leader, *followers = self.cluster.roles()
        cells = {
            title: slashed(max(procfs.memory_mib(x.process.pid, field)
                               for x in nodes) for field in ("VmHWM", "VmRSS"))
            for title, nodes in (("Leader", [leader]), ("Follower", followers),
                                 ("Worker", [self.worker]))}
        cells["A voter's disk"] = slashed([max(disk), disk[-1]])
        for title, cell in cells.items():
            self.columns.setdefault(title, {})[label] = cell

    def await_followers(self) -> None:
        revision = self.cluster.leader().status()["revision"]
        wait_until("all voters have caught up", lambda: all(
            x.status()["revision"] >= revision for x in self.cluster.voters),
            PATIENCE_S)

    def keys_of(self, value_bytes: int) -> int:
        return int(0.98 * self.quota) // (value_bytes + KEY_BYTES)

    def write_all(self, value_bytes: int) -> None:
        """Writes each key once, as `bench read` does before it reads."""
        self.load("read", 0.01, value_bytes)

    def load(self, kind: str, seconds: float, value_bytes: int) -> None:
        """Half of it goes through the worker."""
        command = self.cluster.spawn(
            "bench", kind, "--seconds", str(seconds), "--prefix", PREFIX,
            "--keys", str(self.keys_of(value_bytes)),
            "--value-size", str(value_bytes), "--connections", "2",
            "--in-flight", str(min(2048, 16 * MIB // value_bytes)),
            "--timeout", "60s",
            endpoints=f"{self.leader.address},{self.worker.address}")
        if command.wait(PATIENCE_S) != 0:
            raise Failure(f"the load has failed: {command.log}")

    @contextmanager
    def slow_follower(self) -> Iterator[None]:
        """Each of its syncs takes a second."""
        follower = self.cluster.roles()[-1]
        self.shims.delay_syncs(follower, 1000)
        yield
        self.shims.heal_disk(follower)

    def stall_readers(self, owner: ExitStack) -> None:
        """A backup and four listings at each node, which are never read."""
        for node in self.nodes:
            paths = ["/v1/backup", *[f"/v1/watch{PREFIX}?initial=true"] * 4]
            for path in paths:
                connection = owner.enter_context(closing(node.connect()))
                connection.request("GET", path)
                answer = owner.enter_context(connection.getresponse())
                if answer.status != 200:
                    raise Failure(f"{path} at {node}: {answer.read()!r}")

    def restart(self) -> None:
        # A worker that is killed has to wait until its old session expires.
        self.worker.stop()
        for node in self.cluster.voters:
            node.kill()
        self.cluster.start(*self.nodes)

    def delete_all(self) -> None:
        self.leader.delete(PREFIX, recursive=True, timeout_ms=25_000)

    def run(self) -> None:
        with self.measuring("Idle and empty", 1):
            pass
        with self.measuring(f"Full of {self.keys_of(256):,} values of 256 B"):
            self.write_all(256)
        with self.measuring("Restarting with those"):
            self.restart()
        with self.measuring("Deleting them all", REST_AFTER_DELETE_S):
            self.delete_all()
        with self.measuring(f"Full of {self.keys_of(MIB):,} values of 1 MiB, "
                            "which are overwritten"):
            for _ in range(2):
                self.write_all(MIB)
        with self.measuring(f"The same, at full speed for {FULL_LOAD_S} s"):
            self.load("write", FULL_LOAD_S, MIB)
        with (self.measuring("The same, with a follower's disk slow"),
              self.slow_follower()):
            for _ in range(2):
                self.write_all(MIB)
        with (self.measuring("The same, with stalled backups and listings"),
              ExitStack() as readers):
            # Each round pins another version of every value.
            for _ in range(2):
                self.stall_readers(readers)
                self.write_all(MIB)
        with self.measuring("Restarting with the large values"):
            self.restart()
        with self.measuring("Deleting the large values", REST_AFTER_DELETE_S):
            self.delete_all()


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench sizing",
                                     description=__doc__)
    parser.add_argument("--quota", type=size, default="512MiB", metavar="SIZE",
                        help="of the cluster (%(default)s)")
    quota = parser.parse_args().quota
    if quota < 16 * MIB:
        parser.error("the quota must be 16MiB or more")
    with scratch_on_disk() as (_, file_system), Cluster() as cluster:
        try:
            sizing = Sizing(cluster, quota)
            sizing.run()
        except AssertionError as failure:
            raise Failure(f"{failure}\n{cluster.logs()}") from failure
    print(f"A quota of {quota // MIB:,} MiB. {procfs.describe_machine()}, "
          f"{file_system}.\n")
    report.print_table("Peak / at rest, MiB", sizing.columns)


if __name__ == "__main__":
    report.run(main)
