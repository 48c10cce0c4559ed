"""`althing dev`, as a new user meets it."""

import os
import re
import signal
import socket
from pathlib import Path

from harness import ClusterTest, wait_until
from harness.web import WebClient


def has_ended(pid):
    try:
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


class Dev(ClusterTest):
    def setUp(self):
        self.port = self.cluster.reserve_ports(3)
        self.http_port = self.cluster.reserve_ports(3)
        self.data_dir = self.cluster.directory / "dev"
        self.nodes = [WebClient("127.0.0.1", self.http_port + offset)
                      for offset in range(3)]

    def launch(self):
        return self.cluster.spawn(
            "dev", "--data-dir", str(self.data_dir), "--port", str(self.port),
            "--http-port", str(self.http_port))

    def start(self):
        dev = self.launch()
        dev.wait_for_output("data stays")
        pids = [int(x) for x in re.findall(r"n\d  pid (\d+)", dev.output)]
        self.assertEqual(len(set(pids)), 3)
        return dev, pids

    def test_the_printed_commands_work_at_once(self):
        dev, _ = self.start()
        endpoints = dev.wait_for_output(r"ALTHING_ENDPOINTS=(\S+)")[1]
        put = dev.wait_for_output(r"put /\S+ \S+")[0].split()
        port, key = dev.wait_for_output(
            r"curl http://127.0.0.1:(\d+)/v1/keys(\S+)").groups()
        self.assert_prints(self.cluster.spawn(*put, endpoints=endpoints),
                           r"revision \d+\n")
        self.assertEqual(WebClient("127.0.0.1", int(port)).get(key), b"hello")

    def test_a_killed_node_comes_back_with_what_it_missed(self):
        dev, pids = self.start()
        os.kill(pids[0], signal.SIGKILL)
        self.nodes[1].put("/a", "1")
        again = dev.wait_for_output(r"n1 is back, with pid (\d+)\n")[1]
        self.assertNotIn(int(again), pids)
        wait_until("it has caught up",
                   lambda: self.nodes[0].get("/a", stale=True) == b"1")

    def test_sigint_stops_all_nodes_and_the_data_stays(self):
        dev, pids = self.start()
        self.nodes[0].put("/a", "1")
        os.kill(pids[2], signal.SIGSTOP)
        dev.send(signal.SIGINT)
        self.assertEqual(dev.wait(), 0)
        self.assertEqual([has_ended(pid) for pid in pids], [True] * 3)
        self.start()
        self.assertEqual([node.get("/a") for node in self.nodes], [b"1"] * 3)

    def test_the_nodes_do_not_outlive_a_killed_dev(self):
        dev, pids = self.start()
        dev.kill()
        wait_until("all have ended", lambda: all(map(has_ended, pids)))

    def test_a_port_in_use_gives_one_line(self):
        with socket.create_server(("127.0.0.1", self.http_port + 2)):
            self.assert_fails(self.launch(), 1, f"{self.http_port + 2}.*in use")
        self.assertFalse(self.data_dir.exists())

    def test_the_guide_is_printed_only_once_all_nodes_are_ready(self):
        self.start()
        for node in self.nodes:
            self.assertIsNotNone(node.status()["cluster"])

    def test_a_foreign_directory_ends_it_without_a_guide(self):
        (self.data_dir / "n2").mkdir(parents=True)
        (self.data_dir / "n2" / "thesis.txt").write_text("mine")
        dev = self.launch()
        self.assertEqual(dev.wait(), 1)
        self.assertIn("thesis.txt", dev.log)
        self.assertNotIn("pid", dev.output)

    def test_overlapping_ports_are_bad_usage(self):
        self.http_port = self.port
        self.assert_fails(self.launch(), 2, "--http-port")
