"""Ports that stay a test's own, even while nothing listens on them."""

import random
import socket
from contextlib import ExitStack

# Below the range that the kernel lends to outgoing connections.
CANDIDATES = range(20_000, 32_000)


def reserve_ports(count: int, owner: ExitStack) -> int:
    """Returns the first of `count` free ports, held until `owner` closes."""
    for first in random.SystemRandom().sample(CANDIDATES, 100):
        with ExitStack() as claims:
            try:
                for port in range(first, first + count):
                    # An abstract socket is a lock that ends with its process.
                    claim = claims.enter_context(socket.socket(socket.AF_UNIX))
                    claim.bind(f"\0althing-test-port-{port}")
                    socket.create_server(("127.0.0.1", port)).close()
            except OSError:
                continue
            owner.enter_context(claims.pop_all())
            return first
    raise AssertionError("found no free ports")
