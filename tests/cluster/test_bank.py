"""The bank example, which is built on `althing::run`, as real processes."""

import re
import signal
from collections import Counter

from harness import BULK_PATIENCE_S, IS_ON_ETCD, ClusterTest, wait_until
from harness.machine import SANITIZER
from harness.web import WebClient

ACCOUNTS = "/v1/entities/account"


class Transfers(ClusterTest):
    def test_they_stay_exact_through_faults_and_a_rolling_restart(self):
        self.cluster.program = "example_bank"
        voters = self.cluster.start_voters(3)
        accounts = 5_000 if SANITIZER or IS_ON_ETCD else 100_000
        teller = self.cluster.spawn(
            str(accounts), *(x.address for x in voters), program="transfers",
            stdin=None)

        def go_on():
            """The teller fails at any error but a refusal."""
            count = len(teller.lines)
            wait_until("more transfers are made",
                       lambda: len(teller.lines) > count + 2, BULK_PATIENCE_S)

        go_on()
        for role in 0, 1:
            victim = self.cluster.roles()[role]
            victim.kill()
            go_on()
            victim.start()
            victim = self.cluster.roles()[role]
            victim.freeze()
            go_on()
            victim.thaw()
        worker = self.cluster.start_worker("w1")
        go_on()
        for node in *voters, worker:
            self.assertEqual(node.stop(), 0)
            go_on()
            node.start()
        teller.end_input()
        self.assertEqual((teller.wait(BULK_PATIENCE_S), teller.log), (0, ""))
        wait_until("the shards are spread evenly", lambda: Counter(
            x["member"] for x in worker.call("GET", ACCOUNTS)["shards"])
            == {"n1": 32, "n2": 32, "n3": 32, "w1": 32}, BULK_PATIENCE_S)
        shown = worker.call("GET", ACCOUNTS)
        self.assertEqual((shown["entities"], shown["parked"]), (accounts, 0))


class Program(ClusterTest):
    def run_bank(self, *args, **options):
        return self.cluster.spawn(*args, program="example_bank", **options)

    def test_it_takes_a_file_serves_its_probe_port_and_stops_cleanly(self):
        port = self.cluster.reserve_ports(3)
        file = self.cluster.directory / "bank.toml"
        file.write_text(f"""
            name = "one"
            listen = "127.0.0.1:{port}"
            http = "127.0.0.1:{port + 1}"
            probe = "127.0.0.1:{port + 2}"
            endpoints = ["127.0.0.1:{port}"]
            entity_cache = "1MiB"
        """)
        bank = self.run_bank("--config", str(file),
                             env={"ALTHING_DATA_DIR": "data"})
        web, probe = (WebClient("127.0.0.1", port + x) for x in (1, 2))
        wait_until("it is ready", probe.is_ready)
        web.call("POST", f"{ACCOUNTS}/ada/Deposit", {"amount": 10})
        web.call("POST", f"{ACCOUNTS}/ada/Hold",
                 {"name": "h", "amount": 7, "seconds": 1})
        wait_until("the hold has expired", lambda: web.call(
            "POST", f"{ACCOUNTS}/ada/GetBalance") == {"balance": "10"})
        self.assertIn(b'althing_entity_shards{type="account"} 128',
                      probe.request("GET", "/metrics").ok().body)
        for path in "/", "/v1/status", ACCOUNTS:
            self.assert_error(probe.request("GET", path), "not_found")
        bank.send(signal.SIGTERM)
        self.assertEqual(bank.wait(), 0)
        self.assertRegex(bank.log, r"stopped\n\Z")

    def test_a_mistake_in_its_flags_is_one_line_and_status_2(self):
        for args, pattern in (((), "--name is required"),
                              (("--demo",), "--demo"),
                              (("--name", "a", "--probe", "x"), "--probe")):
            self.assert_fails(self.run_bank(*args), 2, pattern)

    def test_dev_starts_three_nodes_of_it(self):
        port = self.cluster.reserve_ports(6)
        dev = self.run_bank("dev", "--port", str(port),
                            "--http-port", str(port + 3))
        dev.wait_for_output("Ctrl-C")
        self.assertEqual(len(re.findall(r"pid \d+", dev.output)), 3)
        self.assertEqual(WebClient("127.0.0.1", port + 4).call(
            "POST", f"{ACCOUNTS}/ada/Deposit", {"amount": 3}), {"balance": "3"})
        dev.send(signal.SIGINT)
        self.assertEqual(dev.wait(), 0)
