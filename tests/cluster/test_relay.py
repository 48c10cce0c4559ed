"""The relay's cuts are real: no node and no client finds a way round them."""

from harness import ANYONE, STEADY, ClusterTest, native, wait_until


class Cuts(ClusterTest):
    def setUp(self):
        self.relay = self.cluster.use_relay()
        self.cluster.start_voters(3, *STEADY)

    def assert_cannot_write(self, node):
        response = node.request("PUT", "/v1/keys/cut-off", timeout_ms=2000)
        self.assertIn(response.json.get("error"),
                      ("no_leader", "outcome_unknown"))

    def wait_for_copy(self, node, value):
        wait_until(f"{node} has {value}",
                   lambda: node.get("/a", stale=True) == value)

    def test_a_voter_that_is_cut_off_hears_nothing_even_after_a_restart(self):
        cut_off, other, _ = self.cluster.roles()
        cut_off.put("/a", "old")
        self.relay.cut(cut_off.name)
        other.put("/a", "new", timeout_ms=20_000)
        self.assert_cannot_write(cut_off)
        self.assertEqual(cut_off.get("/a", stale=True), b"old")
        cut_off.kill()
        cut_off.launch().wait_for_log("serving")
        self.assert_cannot_write(cut_off)
        self.assertEqual(self.relay.bypasses(), [])
        self.relay.heal()
        self.wait_for_copy(cut_off, b"new")

    def test_a_worker_and_a_client_that_know_all_voters_stay_cut_off(self):
        seed = self.cluster.voters[0]
        worker = self.cluster.start_worker("w1", *STEADY)
        watcher = self.cluster.spawn("watch", "/a", "--json",
                                     endpoints=seed.public_address)
        watcher.wait_for_output("progress")
        for name in "w1", "client-1":
            self.relay.cut(name, seed.name)
        worker.put("/a", "learned", timeout_ms=20_000)
        watcher.wait_for_output("learned")
        self.relay.cut("w1")
        self.relay.reset("client-1")
        seed.put("/a", "withheld")
        self.assert_cannot_write(worker)
        self.assertNotIn("withheld", watcher.output)
        self.assertEqual(self.relay.bypasses(), [])
        self.relay.heal()
        watcher.wait_for_output("withheld")

    def test_a_cut_in_one_direction_leaves_the_other_open(self):
        worker = self.cluster.start_worker("w1", *STEADY)
        self.relay.cut_one_way(ANYONE, "w1")
        self.assert_error(
            worker.request("PUT", "/v1/keys/a", "heard", timeout_ms=2000),
            "outcome_unknown")
        self.wait_for_copy(self.cluster.voters[0], b"heard")


class Connections(ClusterTest):
    def setUp(self):
        self.relay = self.cluster.use_relay()
        self.node, = self.cluster.start_voters(1, "--election-timeout", "10s")

    def greeted(self, address):
        connection = self.dial(int(address.rpartition(":")[2]))
        connection.sendall(native.hello())
        native.read_until(connection, self.node.public_address.encode())
        return connection

    def test_one_that_goes_round_the_relay_is_noticed(self):
        self.greeted(self.node.public_address)
        self.assertEqual(self.relay.bypasses(), [])
        self.greeted(self.node.address)
        self.assertEqual(self.relay.bypasses(), ["n1"])

    def test_a_reset_is_no_orderly_close(self):
        connection = self.greeted(self.node.public_address)
        self.relay.reset("client-1", "n1")
        with self.assertRaises(ConnectionResetError):
            for _ in range(100):
                connection.recv(65_536)
