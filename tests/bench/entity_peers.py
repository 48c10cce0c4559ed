"""Runs the counter on Restate and on workerd.

Their ports are fixed, and Restate looks for a newer release at each start. So
this needs the network namespace that scripts/bench makes.
"""

import socket
from pathlib import Path

from harness import BULK_PATIENCE_S, Cluster, wait_until
from harness.process import Process
from harness.web import WebClient
from procfs import Failure

INSTALLED = Path(__file__).resolve().parents[2] / "build/peers"
MODULES = INSTALLED / "node_modules"
RESTATE = MODULES / "@restatedev/restate-server-linux-x64/bin/restate-server"
PATH = "/counter/%d/add"


def check_isolation() -> None:
    if [name for _, name in socket.if_nameindex()
            if name.startswith(("e", "w"))]:
        raise Failure("run this through scripts/bench, which isolates it")


def restate_settings(number: int, directory: Path) -> str:
    """What is not here is Restate's default."""
    def address(base: int, node: int = number) -> str:
        return f"127.0.0.1:{base + node}"

    return f"""
        node-name = "n{number}"
        force-node-id = {number}
        cluster-name = "bench"
        base-dir = "{directory}"
        auto-provision = {str(number == 1).lower()}
        default-replication = 2
        default-num-partitions = 24
        disable-telemetry = true
        log-filter = "warn"
        listen-mode = "tcp"
        bind-ip = "127.0.0.1"
        bind-port = {9100 + number}
        advertised-host = "127.0.0.1"
        advertised-address = "http://{address(9100)}/"
        [metadata-client]
        addresses = {[f"http://{address(9100, x)}/" for x in (1, 2, 3)]}
        [admin]
        bind-address = "{address(9200)}"
        advertised-address = "http://{address(9200)}/"
        disable-web-ui = true
        [ingress]
        bind-address = "{address(9300)}"
        advertised-address = "http://{address(9300)}/"
    """


def await_counters(ports: list[int]) -> None:
    for number in range(200):
        web = WebClient("127.0.0.1", ports[number % len(ports)])
        wait_until("the counter answers",
                   lambda: web.request("POST", PATH % number).status == 200,
                   BULK_PATIENCE_S)


def start_restate(cluster: Cluster) -> tuple[list[int], list[Process]]:
    """Returns the ports and the processes of three nodes."""
    check_isolation()
    cluster.spawn("node", str(INSTALLED / "restate.mjs"),
                  program="/usr/bin/env")
    nodes = []
    for number in 1, 2, 3:
        file = cluster.directory / f"restate-{number}.toml"
        file.write_text(restate_settings(number, cluster.directory / "restate"))
        nodes.append(cluster.spawn("-c", str(file), program=str(
            RESTATE)))
    wait_until("Restate knows the counter", lambda: WebClient(
        "127.0.0.1", 9201).request(
            "POST", "/deployments", {"uri": "http://127.0.0.1:9080"},
            headers={"Content-Type": "application/json"}).status < 300,
        BULK_PATIENCE_S)
    ports = [9301, 9302, 9303]
    await_counters(ports)
    return ports, nodes


def start_workerd(cluster: Cluster) -> list[int]:
    check_isolation()
    objects = cluster.directory / "objects"
    objects.mkdir()
    cluster.spawn(
        "serve", str(INSTALLED / "workerd.capnp"),
        f"--directory-path=disk={objects}",
        program=str(MODULES / "@cloudflare/workerd-linux-64/bin/workerd"))
    await_counters([9400])
    return [9400]
