"""Bad input on the native port closes that connection, and no other."""

import random
import struct

from harness import MIB, ClusterTest, native, wait_until

CLAIM_OF_4_GIB = struct.pack("<I", 2**32 - 1)
MEMORY_BOUND = 768 * MIB


class NativePort(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1, "--member-ttl", "1h")
        self.node.put("/a", "the value")

    def send(self, data):
        connection = self.dial(self.node.port)
        connection.sendall(data)
        return connection

    def greeted(self):
        connection = self.send(native.hello())
        native.read_until(connection, self.node.address.encode())
        return connection

    def assert_served(self, connection):
        connection.sendall(native.gets("/a", range(1, 2)))
        native.read_until(connection, b"the value")

    def assert_closes_alone(self, data, after_handshake=False):
        # Silence would also close it, but not before the older bystander.
        bystander = self.greeted() if after_handshake else self.send(b"")
        with self.assert_unchanged(self.node):
            connection = self.greeted() if after_handshake else self.send(b"")
            connection.sendall(data)
            answer = native.read_to_end(connection)
        if not after_handshake:
            bystander.sendall(native.hello())
        self.assert_served(bystander)
        self.assert_memory_below(self.node.process.peak_memory_bytes(),
                                 MEMORY_BOUND)
        return answer

    def test_random_bytes_close_the_connection(self):
        for seed in range(20):
            noise = random.Random(seed).randbytes(2000)
            self.assert_closes_alone(noise)
            self.assert_closes_alone(native.MAGIC + native.frame(noise))
            self.assert_closes_alone(native.frame(noise), after_handshake=True)

    def test_an_http_request_closes_the_connection(self):
        self.assert_closes_alone(b"PUT /v1/keys/a HTTP/1.1\r\nHost: a\r\n\r\n")

    def test_a_frame_that_claims_4_gib_closes_the_connection(self):
        self.assert_closes_alone(native.MAGIC + CLAIM_OF_4_GIB)
        self.assert_closes_alone(CLAIM_OF_4_GIB, after_handshake=True)

    def test_a_frame_with_too_many_requests_closes_the_connection(self):
        answer = self.assert_closes_alone(native.gets("/a", range(1, 32_770)),
                                          after_handshake=True)
        self.assertNotIn(b"the value", answer)

    def test_a_wrong_protocol_version_is_told_both_versions(self):
        self.assertRegex(self.assert_closes_alone(native.hello(version=99)),
                         rb"protocol version 1.* 99")

    def test_a_request_before_the_handshake_is_not_answered(self):
        request = native.MAGIC + native.gets("/a", range(1, 2))
        self.assertEqual(self.assert_closes_alone(request), b"")

    def test_a_client_may_not_send_a_second_hello_or_a_voters_frame(self):
        hello, raft, petition, view = 1, 4, 5, 9
        for kind in hello, raft, petition, view:
            self.assert_closes_alone(native.frame(native.field(kind, b"")),
                                     after_handshake=True)

    def test_silent_connections_delay_nobody_and_are_closed(self):
        descriptors = self.node.process.descriptors()
        silent = [self.greeted(), self.send(native.hello()[:-1]),
                  *(self.send(b"") for _ in range(100))]
        self.assert_served(self.greeted())
        for connection in silent:
            native.read_to_end(connection)
        wait_until("the node has closed its ends",
                   lambda: self.node.process.descriptors() <= descriptors)


class ClientsThatNeverRead(ClusterTest):
    def setUp(self):
        # A long election timeout keeps silence from closing the connections.
        self.node, = self.cluster.start_voters(1, "--election-timeout", "10s")
        self.node.put("/big", b"v" * MIB)

    def ask_and_never_read(self, node, times):
        connection = self.dial(node.port)
        connection.sendall(native.hello())
        native.read_until(connection, node.address.encode())
        ids = range(1, times + 1)
        # On a slow node, all would time out before the first is served.
        connection.sendall(b"".join(
            native.gets("/big", ids[x:x + 25_000], timeout_ms=60_000)
            for x in range(0, times, 25_000)))
        native.read_until(connection, b"v" * 100)

    def assert_serves_others(self, node):
        for turn in range(20):
            node.put("/a", str(turn))
            self.assertEqual(node.get("/a"), str(turn).encode())
        self.assert_prints(node.cli("get", "/a"), "19")
        for each in self.node, node:
            self.assert_memory_below(each.process.peak_memory_bytes(),
                                     MEMORY_BOUND)

    def wait_out_the_burst(self, node):
        """Queues that all callers share may say `overloaded` for a moment."""
        wait_until("a read is served",
                   lambda: node.request("GET", "/v1/keys/big").status == 200)

    def test_one_that_asks_for_4_gib_costs_little_and_delays_nobody(self):
        self.ask_and_never_read(self.node, 4096)
        self.assert_serves_others(self.node)

    def test_one_that_fills_the_request_queue_does_not_keep_it_full(self):
        self.ask_and_never_read(self.node, 100_000)
        self.wait_out_the_burst(self.node)
        self.assert_serves_others(self.node)

    def test_one_at_a_worker_costs_neither_node_much(self):
        worker = self.cluster.start_worker("w1")
        self.ask_and_never_read(worker, 4096)
        self.wait_out_the_burst(worker)
        self.assert_serves_others(worker)

    def test_many_share_one_bound_on_memory(self):
        for _ in range(60):
            self.ask_and_never_read(self.node, 100)
            self.node.put("/a")
        self.assert_serves_others(self.node)
