"""Runs real Althing processes on loopback, for tests and benchmarks.

    class Example(ClusterTest):
        def test_a_write_outlives_its_leader(self):
            self.cluster.start_voters(3)
            self.cluster.leader().put("/a", "1")
            self.cluster.leader().kill()
            self.assertEqual(self.cluster.leader().get("/a"), b"1")

To run one file, from tests/cluster:

    ALTHING_BIN=../../build/bin/althing python3 -B -m unittest test_failover
"""

from .case import ClusterTest
from .cluster import Cluster
from .node import Node
from .waiting import PATIENCE_S, wait_until
from .web import Response, Session, Watch
from .writers import Writers

KIB = 1024
MIB = 1024 * KIB

__all__ = [
    "Cluster", "ClusterTest", "KIB", "MIB", "Node", "PATIENCE_S", "Response",
    "Session", "Watch", "Writers", "wait_until",
]
