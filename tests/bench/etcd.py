"""Measures one etcd cluster used directly, and as the journal of Althing.

docs/etcd.md has the method.
"""

import argparse
import statistics
from pathlib import Path

import procfs
import report
from compare import latency
from report import progress
from systems import AlthingOnEtcd, Etcd
from trio import NODES, Trio, scratch_on_disk


def measure_load(trio: Trio) -> tuple[float, dict[str, str]]:
    """Returns the writes a second, and the rows of the table."""
    progress(f"{trio.system.title}: load")
    trio.load("write", 256, 1.5)
    writes, reads = trio.load("write", 256, 10), trio.load("read", 256, 5)
    return writes["rate"], {
        "Writes a second": f"{writes['rate']:,.0f}",
        "Their p50 / p99, ms": latency(writes),
        "Linearizable reads a second": f"{reads['rate']:,.0f}",
        "One write at the leader, p50 / p99 ms": latency(
            trio.load("write", 1, 3, "leader")),
        "Failed requests": str(trio.errors)}


def failover_ms(etcd: Trio, scratch: Path, signal: str) -> float:
    with Trio.running(AlthingOnEtcd(etcd.client_ports(NODES)), scratch) as trio:
        trio.load("write", 8, 0.5)
        return trio.failover_ms(signal)


def main() -> None:
    argparse.ArgumentParser("scripts/bench etcd",
                            description=__doc__).parse_args()
    with (scratch_on_disk() as (scratch, file_system),
          Trio.running(Etcd(), scratch) as etcd):
        direct_rate, direct = measure_load(etcd)
        system = AlthingOnEtcd(etcd.client_ports(NODES))
        with Trio.running(system, scratch) as trio:
            rate, on_top = measure_load(trio)
        progress(f"{system.title}: failover")
        for signal, name in ("kill", "kill -9"), ("stop", "SIGSTOP"):
            median = statistics.median(failover_ms(etcd, scratch, signal)
                                       for _ in range(5))
            on_top[f"Next write after {name} of Althing's leader, ms"] = (
                f"{median:,.0f}")
    print(f"{procfs.describe_machine()}, {file_system}.\n")
    report.print_table("", {etcd.system.title: direct, system.title: on_top})
    print(f"Althing does {rate / direct_rate:.2f}× the writes a second.")


if __name__ == "__main__":
    report.run(main)
