"""The bank on PostgreSQL, while servers and nodes fail."""

import signal
import socket
import struct
import time

from harness import BULK_PATIENCE_S, PATIENCE_S, ClusterTest, wait_until
from harness.machine import SANITIZER
from harness.postgres import program

ACCOUNTS = "/v1/entities/account"


class Bank(ClusterTest):
    def setUp(self):
        self.cluster.program = "example_bank"
        self.server = self.cluster.new_postgres().start()

    def start(self, uri):
        self.node, *_ = self.cluster.start_voters(3, "--entity-store", uri)

    def open_bank(self, uri):
        self.start(uri)
        self.accounts = 2_000 if SANITIZER else 20_000
        self.teller = self.cluster.spawn(
            str(self.accounts), *(x.address for x in self.cluster.voters),
            program="transfers", stdin=None)
        self.go_on()

    def go_on(self):
        """The teller fails at any error but a refusal."""
        count = len(self.teller.lines)
        wait_until("more transfers are made",
                   lambda: len(self.teller.lines) > count + 2, BULK_PATIENCE_S)

    def audit(self):
        self.teller.end_input()
        self.assertEqual((self.teller.wait(BULK_PATIENCE_S), self.teller.log),
                         (0, ""))
        wait_until("all accounts are counted", lambda: self.node.call(
            "GET", ACCOUNTS)["entities"] == self.accounts)
        self.await_status("all is well")

    def await_status(self, text):
        wait_until(f"the status says {text!r}",
                   lambda: text in self.cluster.cli("status").output)

    def add_standby(self):
        standby = self.cluster.new_postgres(self.server).start()
        self.server.set("synchronous_standby_names", "*")
        wait_until("the standby is synchronous", lambda: self.server.sql(
            "SELECT sync_state FROM pg_stat_replication") == "sync")
        return standby

    def deposit(self, **options):
        return self.node.request("POST", f"{ACCOUNTS}/ada/Deposit",
                                 {"amount": 1}, **options)

    def test_it_stays_exact_while_nodes_and_the_server_fail(self):
        self.open_bank(self.server.uri)
        for role in 0, 1:
            victim = self.cluster.roles()[role]
            victim.kill()
            self.go_on()
            victim.start()
            victim = self.cluster.roles()[role]
            victim.freeze()
            self.go_on()
            victim.thaw()
        for end in self.server.kill, self.server.stop:
            end()
            self.await_status("has failed")
            self.node.put("/a", "keys go on")
            self.server.start()
            self.go_on()
        self.server.freeze()
        self.await_status("no answer in 5 s")
        self.server.thaw()
        for _ in range(5):
            self.go_on()
            self.server.sql("""SELECT pg_terminate_backend(pid)
                FROM pg_stat_activity WHERE application_name LIKE 'althing%'""")
        self.go_on()
        self.audit()

    def test_it_stays_exact_across_the_promotion_of_a_standby(self):
        standby = self.add_standby()
        self.open_bank(f"postgresql://postgres@{self.server.address},"
                       f"{standby.address}/postgres")
        # It takes connections and answers none, like a host that is gone.
        self.server.freeze()
        standby.sql("SELECT pg_promote()")
        self.go_on()
        self.server.kill()
        self.go_on()
        self.audit()

    def test_a_commit_that_the_standby_lacks_is_never_acknowledged(self):
        standby = self.add_standby()
        self.start(self.server.uri)
        self.deposit().ok()
        standby.freeze()
        self.server.set("client_min_messages", "error")
        # Each commit then succeeds with a warning, and at the primary alone.
        self.cluster.spawn(
            "-XqAt", "-d", self.server.uri, program=program("psql"),
            stdin=b"SELECT pg_cancel_backend(pid) FROM pg_stat_activity "
                  b"WHERE wait_event = 'SyncRep' \\watch 0.05\n")
        for _ in range(2):
            self.assertIn(
                self.deposit(idempotency_key="k", timeout_ms=1_500).status,
                (503, 504))
        self.await_status("synchronous standby")
        standby.thaw()
        self.assertEqual(
            self.deposit(idempotency_key="k", timeout_ms=20_000).json,
            {"balance": "2"})

    def test_a_member_that_stalls_in_a_transaction_holds_no_lock_for_long(self):
        self.start(self.server.uri)
        self.deposit().ok()

        def message(kind, body):
            return kind + struct.pack("!I", len(body) + 4) + body

        # As a paused member would, it sends a statement and no end.
        stalled = self.dial(self.server.port)
        stalled.sendall(b"".join([
            message(b"", b"\0\3\0\0user\0postgres\0\0"),
            message(b"P", b"\0/* althing */ UPDATE althing.shards "
                          b"SET token = token\0\0\0"),
            message(b"B", bytes(8)), message(b"E", bytes(5))]))
        wait_until("it holds the locks", lambda: self.server.sql(
            "SELECT count(*) FROM pg_stat_activity WHERE backend_xid IS NOT "
            "NULL AND wait_event = 'ClientRead' AND query LIKE '%= token'")
            == "1")
        self.assertEqual(self.deposit(timeout_ms=20_000).json, {"balance": "2"})

    def test_a_node_stops_at_once_while_the_server_hangs(self):
        self.start(self.server.uri)
        self.deposit().ok()
        self.server.freeze()
        self.deposit(timeout_ms=100)
        for node in self.cluster.voters[:2]:
            self.assertEqual(node.stop(), 0)
            node.start()
            self.assertEqual(node.stop(), 0)
            node.start()


class Exit(ClusterTest):
    """The node has stopped while libpq waits for the server's first byte."""

    def setUp(self):
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(PATIENCE_S)
        node, = self.cluster.start_voters(
            1, "--demo", "--entity-store",
            f"postgresql://127.0.0.1:{server.getsockname()[1]}/postgres"
            "?sslmode=require&gssencmode=disable&connect_timeout=0")
        self.link = self.enterContext(server.accept()[0])
        self.link.settimeout(PATIENCE_S)
        self.assertEqual(self.link.recv(8), struct.pack("!IHH", 8, 1234, 5679))
        self.process = node.process
        self.process.send(signal.SIGTERM)
        self.process.wait_for_log(r"stopped\n")

    def test_openssl_lasts_until_libpq_is_done_with_it(self):
        # Time for the exit to free OpenSSL, if it did not wait.
        time.sleep(0.3)
        self.link.sendall(b"S")
        tls_handshake = b"\x16"
        self.assertEqual(self.link.recv(1), tls_handshake)
        self.link.close()
        self.assertEqual(self.process.wait(), 0)

    def test_it_does_not_wait_for_ever(self):
        self.assertEqual(self.process.wait(), 0)
