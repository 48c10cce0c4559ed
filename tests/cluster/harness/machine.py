"""How much of the machine a test can count on."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

# "asan" or "tsan", if the programs were built with one.
SANITIZER = os.environ.get("ALTHING_SANITIZER")


def cores_to_be_had() -> float:
    """What two busy threads get just now, beside whatever else runs."""
    def spin(_: int) -> None:
        block = bytes(1024 * 1024)
        while time.monotonic() < began + 0.5:
            # Other threads run while this does.
            hashlib.sha256(block)

    began, used = time.monotonic(), time.process_time()
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(spin, range(2)))
    return (time.process_time() - used) / (time.monotonic() - began)
