"""Waiting for a condition."""

import time
from http.client import HTTPException
from typing import Callable, TypeVar

T = TypeVar("T")

# Only a failing test waits this long, so it can suit the busiest machine.
PATIENCE_S = 30.0

# For a wait that covers seconds of CPU time, which such a machine multiplies.
BULK_PATIENCE_S = 4 * PATIENCE_S

# What a node that is starting, or was just killed, gives its callers.
CONNECTION_ERRORS = (OSError, HTTPException)


def wait_until(what: str, probe: Callable[[], T | None],
               patience_s: float = PATIENCE_S) -> T:
    """Returns the probe's first true result. A connection error is a no."""
    began = time.monotonic()
    last: object = None
    while time.monotonic() - began < patience_s:
        try:
            last = result = probe()
            if result:
                return result
        except CONNECTION_ERRORS as error:
            last = error
        # Polling costs CPU, so what takes long is asked for less often.
        time.sleep(min(0.01 + (time.monotonic() - began) / 10, 0.2))
    raise AssertionError(f"gave up waiting until {what}; last saw {last!r}")
