"""Callers that are too large, too slow or too many harm only themselves."""

import resource
import select
import socket
import struct
import sys
import time
import unittest
from contextlib import closing, suppress
from itertools import product

from harness import KIB, MIB, PATIENCE_S, ClusterTest, native, wait_until
from harness.machine import SANITIZER

OVERLOADED = 'althing_rejections_total{error="overloaded"}'


def put_head(length):
    return b"PUT /v1/keys/a HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % length


class LimitTest(ClusterTest):
    def offer(self, port, data):
        """The node may hang up before it has taken it all."""
        connection = self.dial(port)
        with suppress(ConnectionError):
            connection.sendall(data)
        return connection

    def greeted(self, node):
        connection = self.offer(node.port, native.hello())
        native.read_until(connection, node.address.encode())
        return connection


class Memory(LimitTest):
    def setUp(self):
        # A long election timeout keeps silence from closing the connections.
        self.node, = self.cluster.start_voters(1, "--election-timeout", "10s")

    def assert_serves_within(self, bound):
        self.node.put("/small", "1")
        self.assert_prints(self.node.cli("get", "/small"), "1")
        peak = self.node.process.peak_memory_bytes()
        print(f"peak {peak // MIB} MiB", file=sys.stderr)
        self.assert_memory_below(peak, bound)

    def test_bodies_that_are_only_announced_cost_little(self):
        for _ in range(800):
            self.offer(self.node.http_port, put_head(MIB))
        self.assert_serves_within(256 * MIB)

    def test_unfinished_bodies_share_one_bound_until_their_callers_leave(self):
        unfinished = put_head(MIB) + b"v" * (MIB - 1)
        callers = [self.offer(self.node.http_port, unfinished)
                   for _ in range(600)]
        self.assertRegex(native.read_until(callers[-1], b"overloaded"),
                         rb"\AHTTP/1.1 429 ")
        self.assert_serves_within(320 * MIB)
        for connection in callers:
            connection.close()
        wait_until("a large body is taken again", lambda: self.node.request(
            "PUT", "/v1/keys/a", b"v" * MIB).status == 200)

    def test_unfinished_frames_share_one_bound(self):
        unfinished = struct.pack("<I", 4 * MIB) + b"v" * (3 * MIB)
        for _ in range(250):
            with suppress(ConnectionError):
                self.greeted(self.node).sendall(unfinished)
        self.assert_serves_within(512 * MIB)

    def test_answers_that_nobody_reads_share_one_bound(self):
        for number in range(4):
            self.node.put(f"/big/{number}", b"v" * (MIB - KIB))
        for _ in range(200):
            connection = self.offer(self.node.http_port,
                                    b"GET /v1/list/big HTTP/1.1\r\n\r\n" * 3)
            connection.recv(1)
        self.assertGreater(self.node.samples()[OVERLOADED], 0)
        self.assert_serves_within(512 * MIB)

    def test_an_endless_header_is_refused(self):
        connection = self.offer(self.node.http_port,
                                b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 10_000)
        self.assertRegex(native.read_to_end(connection),
                         rb"(?s)\AHTTP/1.1 413 .*too_large")


class Slowness(LimitTest):
    def test_slow_and_silent_callers_are_dropped_and_waiting_ones_kept(self):
        node, = self.cluster.start_voters(1)
        watch = node.watch("/a")
        holder = node.open_session()
        node.acquire("l", holder)
        waiter = node.queue("l", node.open_session(), "patient")
        web, frame = node.http_port, self.greeted(node)
        frame.sendall(struct.pack("<I", MIB))
        silent = {"before a request": self.dial(web),
                  "before a hello": self.dial(node.port),
                  "after a hello": self.greeted(node)}
        dribbling = {
            "a header": self.offer(web, b"GET / HTTP/1.1\r\nSlow: "),
            "a body": self.offer(web, put_head(MIB)),
            "a hello": self.offer(node.port, native.MAGIC
                                  + struct.pack("<I", 16 * KIB)),
            "a frame": frame}
        left = silent | dribbling
        # A body and a frame are given 30 s.
        deadline = time.monotonic() + 30 + PATIENCE_S
        while left and time.monotonic() < deadline:
            readable, _, _ = select.select(left.values(), [], [], 0.2)
            for name, connection in list(left.items()):
                try:
                    if connection in readable and not connection.recv(MIB):
                        del left[name]
                    elif name in dribbling:
                        connection.sendall(b"v")
                except ConnectionError:
                    del left[name]
        self.assertEqual(list(left), [])
        node.put("/a", "1")
        self.assertEqual(watch.event()["value"], "1")
        node.release("l", holder)
        self.assertEqual(waiter.response().ok().json["holder"], "patient")


class Crowd(LimitTest):
    def test_connections_past_the_limit_are_closed_and_leave_nothing(self):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        if most < 10_000:
            self.skipTest("a process may not have 10,000 descriptors")
        node, = self.cluster.start_voters(1, "--election-timeout", "10s")
        lines = []
        while len(lines) < 8192:
            lines += [self.offer(node.port, native.hello()) for _ in range(64)]
            native.read_until(lines[-1], node.address.encode())
        descriptors = node.process.descriptors()
        for _ in range(50):
            self.assertEqual(self.dial(node.port).recv(1), b"")
        wait_until("the node has closed its ends",
                   lambda: node.process.descriptors() <= descriptors)
        lines.pop().close()
        # Keeping the others alive takes a tenth of a core, which a busy
        # machine may not have to give.
        self.assert_prints(
            node.cli("put", "/a", "1", "--timeout", f"{PATIENCE_S:.0f}s"),
            ".*\n")


class Departures(LimitTest):
    REQUESTS = [
        b"GET /v1/watch/?initial=true", b"HEAD /v1/watch/", b"GET /v1/backup",
        b"GET /v1/locks/l?watch=true", b"POST /v1/locks/l?wait_ms=600000",
        b"GET /v1/list/", b"PUT /v1/keys/a", b"GET /nowhere"]

    def assert_nothing_is_left(self):
        node, = self.cluster.start_voters(1)
        node.put("/big", b"v" * MIB)
        node.acquire("l", node.open_session(), holder="first")
        rest = (f" HTTP/1.1\r\nAlthing-Session: {node.open_session().secret}"
                "\r\n\r\n").encode()
        descriptors = node.process.descriptors()
        watches = node.samples()["althing_watches"]
        for request, times, read, is_reset in product(
                self.REQUESTS, (0.5, 1, 3), (False, True), (False, True)):
            with closing(node.connect()) as client:
                client.connect()
                whole = request + rest
                client.sock.sendall((whole * 3)[:int(len(whole) * times)])
                if read and times >= 1 and b"wait_ms" not in request:
                    with suppress(OSError):
                        client.sock.recv(1)
                client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                       struct.pack("ii", is_reset, 0))
        wait_until("the node has closed its ends",
                   lambda: node.process.descriptors() <= descriptors)
        wait_until("no waiter is left",
                   lambda: node.claims("l") == (["first"], []))
        wait_until("no watch is left",
                   lambda: node.samples()["althing_watches"] == watches)
        self.assertEqual(node.stop(), 0)

    def test_callers_that_leave_at_any_point_leave_nothing_behind(self):
        self.assert_nothing_is_left()

    def test_tls_callers_that_leave_at_any_point_leave_nothing_behind(self):
        self.cluster.use_tls()
        self.assert_nothing_is_left()


class Descriptors(LimitTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1, "--election-timeout", "10s")
        self.kept = self.node.connect()
        self.addCleanup(self.kept.close)
        self.put_on_the_kept_connection(b"")

    def put_on_the_kept_connection(self, value):
        self.kept.request("PUT", "/v1/keys/kept", value)
        with self.kept.getresponse() as response:
            self.assertEqual(response.status, 200, response.read())

    def limit_to(self, count):
        pid, kind = self.node.process.pid, resource.RLIMIT_NOFILE
        resource.prlimit(pid, kind, (count, resource.prlimit(pid, kind)[1]))

    def crowd(self):
        return [self.dial(port) for _ in range(100)
                for port in (self.node.port, self.node.http_port)]

    def assert_does_not_spin(self):
        before = self.node.process.cpu_seconds()
        time.sleep(2)
        self.assertLess(self.node.process.cpu_seconds() - before, 0.3)

    def assert_recovers(self, crowd):
        for connection in crowd:
            connection.close()
        self.node.wait_until_ready()
        self.assert_prints(self.node.cli("put", "/a", "1"), r"revision \d+\n")

    def test_callers_leave_the_journal_the_descriptors_that_it_needs(self):
        self.limit_to(128)
        crowd = self.crowd()
        self.assertEqual(native.read_to_end(crowd[-1]), b"")
        self.assert_does_not_spin()
        for _ in range(72):
            self.put_on_the_kept_connection(b"v" * MIB)
        wait_until("it has a snapshot", lambda: self.node.files("snapshot"))
        self.assert_recovers(crowd)

    @unittest.skipIf(SANITIZER == "asan", "UBSan needs a pipe to check a type")
    def test_a_node_that_can_accept_nothing_does_not_spin(self):
        self.limit_to(8)
        crowd = self.crowd()
        self.assert_does_not_spin()
        self.put_on_the_kept_connection(b"1")
        self.limit_to(1024)
        self.assert_recovers(crowd)
