"""Measures how long a singleton is silent when its host ends.

Three voters and two workers run on loopback at default settings, with one
instance of `echo`. A trial lasts from the signal to the first answer to a call
that a voter sent after the host's process had ended. For a clean stop that is
an upper bound, as the successor may answer before the process is gone.

    ALTHING_BIN=build/bin/althing PYTHONPATH=tests/cluster \\
        python3 -B tests/bench/singleton.py
"""

import argparse
import random
import statistics
import time
from typing import Callable

from harness import Cluster, Node, wait_until

JOB = "bench/bench/singleton"
MEMBER_TTL_S = 5

# With the most seconds that each may take.
FAULTS: dict[str, tuple[Callable[[Node], object], float]] = {
    "kill -9": (Node.kill, MEMBER_TTL_S + 1),
    "SIGTERM": (Node.stop, 0.25),
}


def run_trial(cluster: Cluster, nodes: list[Node],
              fail: Callable[[Node], object]) -> float:
    """Returns the silence in seconds."""
    name = cluster.leader().wait_for_instances(JOB)[0]["member"]
    host = next(x for x in nodes if x.name == name)
    if host in cluster.voters:
        host.call("POST", "/v1/leader/transfer", to=name)
    caller = next(x for x in cluster.roles()[1:] if x is not host)
    caller.call_job(JOB).ok()
    # A kill costs most just after a renewal, so trials cover the whole cycle.
    time.sleep(random.uniform(0, MEMBER_TTL_S / 3))
    signalled_at = time.monotonic()
    fail(host)
    wait_until("the singleton answers",
               lambda: caller.call_job(JOB, timeout_ms=10_000).status == 200)
    silence = time.monotonic() - signalled_at
    host.start()
    return silence


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=10, help="of each case")
    parser.add_argument("--early", action="store_true",
                        help="with early takeover")
    given = parser.parse_args()
    trials = given.trials
    if trials < 1:
        parser.error("--trials must be at least 1")
    for host in "worker", "leader":
        with Cluster() as cluster:
            nodes = cluster.start_voters(3, "--label", "host=leader") + [
                cluster.start_worker(name, "--label", "host=worker")
                for name in ("w1", "w2")]
            nodes[0].put_job(JOB, labels={"host": host},
                             early_takeover=given.early)
            for name, (fail, limit) in FAULTS.items():
                target = 0.25 if given.early else limit
                times = [run_trial(cluster, nodes, fail) for _ in range(trials)]
                print(f"{name} of a {host}: "
                      f"median {statistics.median(times) * 1000:.0f} ms, "
                      f"maximum {max(times) * 1000:.0f} ms in {trials} trials; "
                      f"the target is {target * 1000:.0f} ms", flush=True)


if __name__ == "__main__":
    main()
