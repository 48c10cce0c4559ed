"""Measures how long writes stall when the leader is killed or frozen.

Three nodes run on loopback at default settings, and one client writes through
each follower. A trial lasts from the signal to the first acknowledgement of a
write that was sent after it.

    ALTHING_BIN=build/bin/althing PYTHONPATH=tests/cluster \\
        python3 -B tests/bench/failover.py
"""

import argparse
import statistics
import sys
import time
from typing import Callable

from harness import Cluster, Node, Writers, wait_until

Action = Callable[[Node], object]

FAULTS: dict[str, tuple[Action, Action]] = {
    "kill -9": (Node.kill, Node.start),
    "SIGSTOP": (Node.freeze, Node.thaw),
}


def run_trial(cluster: Cluster, prefix: str, fail: Action,
              repair: Action) -> tuple[float, int]:
    """Returns the stall in seconds, and the number of writes checked."""
    leader, *survivors = cluster.roles()
    with Writers(survivors, prefix) as writers:
        writers.wait_for_more(100)
        signalled_at = time.monotonic()
        fail(leader)
        failed_at = time.monotonic()
        wait_until("writes resume",
                   lambda: writers.acknowledged[-1].sent_at > failed_at)
    resumed_at = min(x.answered_at for x in writers.acknowledged
                     if x.sent_at > failed_at)
    repair(leader)
    for node in cluster.voters:
        if lost := writers.lost(node.wait_until_ready()):
            sys.exit(f"{node} lost acknowledged writes: {lost}")
    return resumed_at - signalled_at, len(writers.acknowledged)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=20, help="of each fault")
    trials = parser.parse_args().trials
    if trials < 1:
        parser.error("--trials must be at least 1")
    for name, (fail, repair) in FAULTS.items():
        with Cluster() as cluster:
            cluster.start_voters(3)
            stalls, writes = zip(*(
                run_trial(cluster, f"/trial/{number}", fail, repair)
                for number in range(trials)))
        print(f"{name}: median {statistics.median(stalls) * 1000:.0f} ms, "
              f"maximum {max(stalls) * 1000:.0f} ms in {trials} trials; "
              f"none of {sum(writes)} acknowledged writes lost")


if __name__ == "__main__":
    main()
