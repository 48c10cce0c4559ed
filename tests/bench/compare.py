"""Measures three nodes each of Althing, etcd and ZooKeeper, one after another.

docs/performance.md has the method.
"""

import argparse
import dataclasses
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import procfs
import ratios
import report
from report import progress, slashed
from systems import Althing, Etcd, System, ZooKeeper
from trio import Figures, Trio, probe, scratch_on_disk

SYSTEMS: dict[str, Callable[[], System]] = {
    Althing.name: Althing, Etcd.name: Etcd, ZooKeeper.name: ZooKeeper}


@dataclasses.dataclass
class Results:
    rows: dict[str, str] = dataclasses.field(default_factory=dict)
    headlines: dict[str, float] = dataclasses.field(default_factory=dict)


def latency(result: Figures) -> str:
    return slashed((result["p50_ms"], result["p99_ms"]), 2)


def measure_idle(trio: Trio, results: Results) -> None:
    time.sleep(4)
    cpu = trio.cpu_percents(10)
    memory = [procfs.memory_mib(trio.pid(x)) for x in trio.by_role()]
    results.rows["Idle CPU, % of a core, leader first"] = slashed(cpu, 2)
    results.rows["Idle memory, MiB"] = slashed(memory)
    results.headlines["idle_cpu"] = statistics.mean(cpu)
    results.headlines["idle_memory"] = statistics.mean(memory)


def warm_up(trio: Trio, operations: list[str], limit: float) -> None:
    """Each workload in turn, until the JIT is done or the time is up."""
    deadline = time.monotonic() + limit
    while time.monotonic() < deadline:
        shares = []
        for operation in operations:
            shares.append(trio.load(operation, 256, 1.5)["jit_share"])
            for via in "leader", "follower":
                trio.load(operation, 1, 0.4, via)
        if max(shares) < 0.03:
            return


def measure_load(trio: Trio, operations: dict[str, str],
                 results: Results) -> None:
    rows, runs = results.rows, {}
    for operation, label in operations.items():
        busy = runs[operation, "all"] = trio.load(operation, 256, 10)
        rows[f"{label}, 256 in flight: a second"] = f"{busy['rate']:,.0f}"
        rows[f"{label}, 256 in flight: p50 / p99 ms"] = latency(busy)
        rows[f"{label}, 256 in flight: CPU µs of nodes / client"] = slashed(
            (busy["server_us"], busy["client_us"]), 1)
        for via in "leader", "follower":
            runs[operation, via] = trio.load(operation, 1, 3, via)
            rows[f"{label}, alone at a {via}: p50 / p99 ms"] = latency(
                runs[operation, via])
    results.headlines["writes"] = runs["write", "all"]["rate"]
    results.headlines["write_p99"] = runs["write", "all"]["p99_ms"]
    results.headlines["one_write"] = statistics.mean(
        runs["write", via]["p50_ms"] for via in ("leader", "follower"))
    if operations["read"] == System.reads["read"]:
        results.headlines["reads"] = runs["read", "all"]["rate"]
    rows["Memory after the load, MiB"] = slashed(
        procfs.memory_mib(trio.pid(x)) for x in trio.by_role())
    rows["Failed requests"] = str(trio.errors)
    for label, field in (("JIT, % of the nodes' CPU", "jit_share"),
                         ("other processes, % of a core", "other_share")):
        percents = [run[field] * 100 for run in runs.values()]
        rows[f"Noise: {label}, mean / worst"] = slashed(
            (statistics.mean(percents), max(percents)))


def measure_recovery(system: System, scratch: Path, results: Results) -> None:
    """Each trial has a new cluster, which also gives a cold start."""
    samples: dict[str, list[float]] = {"kill": [], "stop": [], "cold_start": []}
    for signal in "kill", "stop":
        own, deadline = samples[signal], time.monotonic() + 25
        while len(own) < 3 or (len(own) < 9 and time.monotonic() < deadline):
            with Trio.running(system, scratch) as trio:
                samples["cold_start"].append(trio.cold_start_ms)
                # So that the signal comes anywhere between two heartbeats.
                trio.load("write", 8, round(random.uniform(0.5, 1.5), 3))
                own.append(trio.failover_ms(signal))
    for key, own in samples.items():
        median = results.headlines[key] = statistics.median(own)
        results.rows[f"{ratios.MEASURES[key].label}: median ms (range)"] = (
            f"{median:,.0f} ({min(own):,.0f}–{max(own):,.0f}, n={len(own)})")


def measure(system: System, scratch: Path, warm_up_limit: float) -> Results:
    results = Results()
    operations = {"write": "Write", **system.reads}
    with Trio.running(system, scratch) as trio:
        progress(f"{system.title}: idle")
        measure_idle(trio, results)
        progress(f"{system.title}: warm-up")
        warm_up(trio, list(operations), warm_up_limit)
        progress(f"{system.title}: load")
        measure_load(trio, operations, results)
    progress(f"{system.title}: failover")
    measure_recovery(system, scratch, results)
    return results


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench compare",
                                     description=__doc__)
    parser.add_argument("--only", choices=SYSTEMS, action="append",
                        help="may be repeated")
    parser.add_argument("--warm-up", type=float, default=75, metavar="SECONDS",
                        help="the longest wait for the JIT (%(default)s)")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    systems = [kind() for name, kind in SYSTEMS.items()
               if name in (options.only or SYSTEMS)]
    with scratch_on_disk() as (scratch, file_system):
        disk, loopback = probe("disk", scratch), probe("loopback")
        results = {x.title: measure(x, scratch, options.warm_up)
                   for x in systems}
    print(f"{procfs.describe_machine()}, {file_system}. Three fdatasync calls "
          f"at once take {disk['p50_ms']:.2f} ms, and a round trip on loopback "
          f"{loopback['p50_ms']:.3f} ms.\n")
    report.print_table("", {title: own.rows for title, own in results.items()})
    headlines = {title: own.headlines for title, own in results.items()}
    if options.plot:
        ratios.plot(headlines, options.plot)
    if len(systems) > 1 and isinstance(systems[0], Althing):
        ratios.print_ratios(headlines.pop(systems[0].title), headlines)


if __name__ == "__main__":
    report.run(main)
