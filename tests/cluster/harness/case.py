"""The base class of the tests."""

import socket
import sys
import unittest
from contextlib import contextmanager
from typing import Any, Iterator

from .cluster import Cluster
from .machine import SANITIZER
from .node import Node
from .process import Process
from .waiting import PATIENCE_S
from .web import Response, WebClient
from .writers import Writers

HTTP_STATUS = {
    "invalid_argument": 400, "forbidden": 403, "not_owner": 403,
    "not_found": 404, "type_mismatch": 409, "compacted": 410,
    "session_expired": 410, "conflict": 412, "too_large": 413,
    "not_leader": 421, "overloaded": 429, "no_leader": 503,
    "no_server_available": 503, "outcome_unknown": 504, "timeout": 504,
    "no_space": 507, "not_lock_owner": 403, "lock_held": 409, "fenced": 409,
    "outdated": 409, "unsafe_change": 409, "caller_not_leader": 403,
    "refused": 422,
}


class ClusterTest(unittest.TestCase):
    """Gives each test an empty `cluster`, and prints its logs on failure."""

    cluster: Cluster

    def run(self, result: unittest.TestResult | None = None
            ) -> unittest.TestResult | None:
        result = result or self.defaultTestResult()
        problems = len(result.failures) + len(result.errors)
        with Cluster() as self.cluster:
            super().run(result)
            if len(result.failures) + len(result.errors) > problems:
                print(f"\nLogs of {self.id()}:\n{self.cluster.logs()}",
                      file=sys.stderr)
        return result

    def dial(self, port: int) -> socket.socket:
        """A raw connection to a port of the test's own."""
        connection = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.addCleanup(connection.close)
        return connection

    def assert_error(self, response: Response, error: str,
                     /, **details: Any) -> None:
        """Checks the name, the status, and exactly these details."""
        body = response.json
        self.assertTrue(body.pop("message", None), response.body[:500])
        self.assertEqual((response.status, body),
                         (HTTP_STATUS[error], {"error": error, **details}))

    def assert_prints(self, command: Process, pattern: str) -> None:
        """The command succeeds, and its whole output matches."""
        self.assertEqual((command.wait(), command.log), (0, ""))
        self.assertRegex(command.output, rf"\A(?:{pattern})\Z")

    def assert_fails(self, command: Process, status: int, pattern: str) -> None:
        """The command ends with the status, and says why in one line."""
        self.assertEqual((command.wait(), command.output), (status, ""))
        self.assertRegex(command.log, r"\Aalthing: .+\n\Z")
        self.assertRegex(command.log, pattern)

    def assert_gives_up(self, node: Node, reason: str) -> None:
        """The node starts, and ends by itself with this as its last word."""
        process = node.launch()
        self.assertEqual(process.wait(), 1)
        self.assertRegex(process.log, rf"althing: .*{reason}.*\n\Z")

    def assert_memory_below(self, peak_bytes: int, bound: int) -> None:
        # A sanitizer's shadow memory and quarantine count as the process's.
        if not SANITIZER:
            self.assertLess(peak_bytes, bound)

    def assert_exactly_once(self, writers: Writers, node: WebClient) -> None:
        self.assertTrue(writers.acknowledged)
        self.assertEqual(writers.lost(node), [])
        self.assertEqual(writers.wrongly_applied(node), [])

    @contextmanager
    def assert_unchanged(self, node: WebClient) -> Iterator[None]:
        """The block changes no key, session or lock, and takes no revision."""
        def state() -> object:
            return (node.entries(), node.call("GET", "/v1/sessions"),
                    node.call("GET", "/v1/locks"))

        before = state()
        yield
        self.assertEqual(state(), before)
