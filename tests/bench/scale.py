"""Measures how Althing's costs grow, at a tenth of each size and in full.

docs/performance.md has the method.
"""

import argparse
import contextlib
import json
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import procfs
import report
from procfs import Failure
from report import progress, slashed
from systems import BUILD, HOST, Althing, Command, metrics_at
from trio import NODES, Figures, Trio, figures_from, scratch_on_disk

Rows = dict[str, str]


def crowd(trio: Trio, scenario: str, count: int,
          nodes: Sequence[int] = NODES) -> Command:
    return [BUILD / "bin/bench_scale", scenario, str(count),
            *(f"{HOST}:{port}" for port in trio.client_ports(nodes))]


@contextlib.contextmanager
def holding(command: Command) -> Iterator[Figures]:
    """The figures are filled in when the block has ended."""
    figures: Figures = {}
    with subprocess.Popen(command, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE,
                          preexec_fn=procfs.die_with_parent) as process:
        try:
            if not process.stdout or not process.stdout.readline():
                raise Failure(f"the scenario {command[1]} has failed")
            yield figures
            figures.update(json.loads(process.communicate(timeout=300)[0]))
        finally:
            process.kill()


def wait_until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if holds():
                return
        time.sleep(0.02)
    raise Failure(f"in three minutes, it never came about that {what}")


def gauge(trio: Trio, node: int, name: str) -> float:
    return metrics_at(trio.ports[node].second)["althing_" + name]


def data_of(trio: Trio, node: int) -> Path:
    return trio.directory / str(node) / "data"


def snapshot_time(trio: Trio, node: int) -> float:
    with contextlib.suppress(FileNotFoundError):
        return (data_of(trio, node) / "snapshot").stat().st_mtime
    return 0


def await_snapshots(trio: Trio, nodes: Sequence[int], count: int) -> None:
    for _ in range(count):
        now = time.time()
        wait_until("each node has a new snapshot",
                   lambda: all(snapshot_time(trio, x) > now for x in nodes))


def memory(trio: Trio, field: str = "VmRSS") -> str:
    return slashed(procfs.memory_mib(trio.pid(x), field) for x in NODES)


def stalls(load: Figures) -> str:
    return (f"{slashed((load['p999_ms'], load['max_ms']))} at "
            f"{load['rate']:,.0f} a second, {load['errors']:.0f} errors")


def keys(trio: Trio, count: int) -> Rows:
    ports = trio.client_ports(trio.by_role())
    figures_from([*trio.system.load("create", 256, 0, ports),
                  "--keys", str(count)])
    rows = {"Keys": f"{count:,}", "Memory once filled, MiB": memory(trio)}
    rows["Listing ten children, p50 ms"] = (
        f"{figures_from(crowd(trio, 'listing', count))['p50_ms']:.3f}")
    with holding(crowd(trio, "writes", count)) as load:
        await_snapshots(trio, NODES, 3)
    rows["Writes while snapshots are taken, p99.9 / max ms"] = stalls(load)

    *others, absent = trio.by_role()
    rows["Peak memory until then, MiB"] = memory(trio, "VmHWM")
    trio.kill(absent)
    with holding(crowd(trio, "writes", count, others)):
        await_snapshots(trio, others, 2)
    with holding(crowd(trio, "writes", count, others)) as load:
        trio.start(absent)
        await_snapshots(trio, [absent], 1)
        revision = gauge(trio, others[0], "revision")
        wait_until("it has caught up",
                   lambda: gauge(trio, absent, "revision") >= revision)
    rows["Writes while a snapshot is sent, p99.9 / max ms"] = stalls(load)
    rows["Peak memory then, with the receiver new, MiB"] = memory(trio, "VmHWM")

    rows["Elections meanwhile"] = f"{gauge(trio, others[0], 'epoch') - 1:.0f}"
    for node in NODES:
        trio.kill(node)
    rows["Restart of all three until a write, s"] = (
        f"{trio.ms_until_a_write(NODES) / 1000:.2f}")
    if gauge(trio, trio.by_role()[0], "keys") < count:
        raise Failure("keys are missing after the restart")
    return rows


def sessions(trio: Trio, count: int) -> Rows:
    with holding(crowd(trio, "sessions", count)) as result:
        cpu = trio.cpu_percents(20)
    return {"Sessions that renew": f"{count:,}",
            "CPU with those sessions, % of a core": slashed(cpu, 1),
            "Sessions suspended or expired": f"{result['troubles']:.0f}"}


def watches(trio: Trio, count: int) -> Rows:
    def rate() -> float:
        return trio.load("write", 256, 5)["rate"]

    rate()
    before = rate()
    with holding(crowd(trio, "watches", count)):
        watched = (rate() + rate()) / 2
    return {"Watches on other keys": f"{count:,}",
            "Writes a second with them / without": slashed(
                (watched, (before + rate()) / 2))}


def fan_out(trio: Trio, count: int) -> Rows:
    result = figures_from(crowd(trio, "fan-out", count))
    return {"Clients that watch one key": f"{count:,}",
            "From a write until all have it, p50 / max ms": slashed(
                (result["p50_ms"], result["max_ms"]), 1)}


def waiters(trio: Trio, count: int) -> Rows:
    result = figures_from(crowd(trio, "waiters", count))
    return {"Waiters on one lock": f"{count:,}",
            "Passing it on, ms each": f"{result['each_ms']:.2f}"}


def workers(trio: Trio, count: int) -> Rows:
    with holding(crowd(trio, "workers", count)) as result:
        cpu = trio.cpu_percents(5)
    return {"Workers, in one process": f"{count:,}",
            "CPU of the voters with them, % of a core": slashed(cpu, 1),
            **{f"A {event} is seen by all, p50 / max ms": slashed(
                (result[f"{event}_p50_ms"], result[f"{event}_max_ms"]))
               for event in ("join", "leave")}}


def disk_mib(trio: Trio, node: int) -> float:
    total = 0
    for file in data_of(trio, node).iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_blocks * 512
    return total / 2**20


def endurance(trio: Trio, seconds: int) -> Rows:
    """Each is the most that any node had, in each fifth of the time."""
    memories, disks = [0.0] * 5, [0.0] * 5
    epoch = gauge(trio, 0, "epoch")
    with holding(crowd(trio, "writes", 1000)) as load:
        for second in range(seconds):
            time.sleep(1)
            fifth = second * 5 // seconds
            memories[fifth] = max(memories[fifth], *(
                procfs.memory_mib(trio.pid(x)) for x in NODES))
            disks[fifth] = max(disks[fifth],
                               *(disk_mib(trio, x) for x in NODES))
    return {"Seconds at full load": str(seconds),
            "Most memory in each fifth, MiB": slashed(memories),
            "Most disk in each fifth, MiB": slashed(disks),
            "Writes, p99.9 / max ms": stalls(load),
            "Elections": f"{gauge(trio, 0, 'epoch') - epoch:.0f}"}


SCENARIOS: dict[str, tuple[Callable[[Trio, int], Rows], int]] = {
    "keys": (keys, 1_000_000), "sessions": (sessions, 10_000),
    "watches": (watches, 10_000), "fan-out": (fan_out, 1_000),
    "waiters": (waiters, 1_000), "workers": (workers, 500),
    "endurance": (endurance, 600)}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench scale", description=__doc__)
    parser.add_argument("--only", choices=SCENARIOS, action="append",
                        help="may be repeated")
    chosen = parser.parse_args().only or SCENARIOS
    columns: dict[str, Rows] = {"A tenth": {}, "In full": {}}
    with scratch_on_disk() as (scratch, file_system):
        print(f"{procfs.describe_machine()}, {file_system}.\n")
        try:
            for name in chosen:
                measure, size = SCENARIOS[name]
                for rows, count in zip(columns.values(), (size // 10, size)):
                    progress(f"{name}: {count:,}")
                    with Trio.running(Althing(), scratch) as trio:
                        rows.update(measure(trio, count))
        finally:
            report.print_table("", columns)


if __name__ == "__main__":
    report.run(main)
