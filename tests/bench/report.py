"""Tables, and what a benchmark's main function needs."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable

from procfs import Failure

STARTED = time.monotonic()


def progress(message: str) -> None:
    print(f"[{time.monotonic() - STARTED:4.0f} s] {message}", file=sys.stderr,
          flush=True)


def slashed(numbers: Iterable[float], digits: int = 0) -> str:
    return " / ".join(f"{number:,.{digits}f}" for number in numbers)


def print_table(corner: str, columns: dict[str, dict[str, str]]) -> None:
    """In Markdown. Each column maps the labels of its rows to their cells."""
    labels = dict.fromkeys(x for rows in columns.values() for x in rows)
    print(f"| {' | '.join([corner, *columns])} |")
    print("|---" * (1 + len(columns)) + "|")
    for label in labels:
        cells = (rows.get(label, "") for rows in columns.values())
        print(f"| {' | '.join([label, *cells])} |")
    print()


def run(main: Callable[[], None]) -> None:
    # So that the nodes are ended, and their data removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        main()
    except (Failure, OSError, subprocess.SubprocessError) as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
