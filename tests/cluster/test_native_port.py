"""Bad input on the native port closes that connection, and no other."""

import random
import struct

from harness import MIB, ClusterTest, native, wait_until

CLAIM_OF_4_GIB = struct.pack("<I", 2**32 - 1)
MEMORY_BOUND = 512 * MIB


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
        self.assertLess(self.node.process.peak_memory_bytes(), MEMORY_BOUND)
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

    def check_a_client_that_never_reads(self, target):
        self.node.put("/big", b"v" * MIB)
        greedy = self.dial(target.port)
        greedy.sendall(native.hello() + native.gets("/big", range(1, 4097)))
        for turn in range(50):
            target.put("/b", str(turn))
            self.assertEqual(target.get("/b"), str(turn).encode())
        self.assert_prints(target.cli("get", "/a"), "the value")
        for node in self.node, target:
            self.assertLess(node.process.peak_memory_bytes(), MEMORY_BOUND)

    def test_a_client_that_asks_for_4_gib_and_never_reads_costs_little(self):
        self.check_a_client_that_never_reads(self.node)

    def test_a_client_that_never_reads_does_not_crowd_others_out(self):
        self.node.put("/big", b"v" * MIB)
        self.send(native.hello() + native.gets("/big", range(1, 100_000)))
        for turn in range(200):
            self.node.put("/b", str(turn))
            self.assertEqual(self.node.get("/b"), str(turn).encode())
        self.assertLess(self.node.process.peak_memory_bytes(), MEMORY_BOUND)

    def test_a_client_that_never_reads_costs_a_worker_little(self):
        self.check_a_client_that_never_reads(self.cluster.start_worker("w1"))
