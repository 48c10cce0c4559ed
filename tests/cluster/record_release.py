"""Records what this release stores, which every later one must open.

From tests/cluster, with etcd on the PATH:

    ALTHING_BIN=../../build/bin/althing python3 -B record_release.py
"""

import json
import shutil
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from harness import BULK_PATIENCE_S, Cluster, Node, wait_until
from harness.etcd import Etcd
from harness.storage import write_past_a_snapshot
from harness.web import Json

RELEASES = Path(__file__).resolve().with_name("releases")
DAY_MS = 24 * 3600 * 1000
COUNTERS = "/v1/entities/counter"
COUNTER_TYPE = "/v1/entity-types/counter"


def fill_entities(node: Node, part: str) -> dict[str, Json]:
    """Returns each as it is shown. The timer outlasts any release."""
    giver, taker = (f"{COUNTERS}/{part}-{x}" for x in ("giver", "taker"))
    node.call("POST", f"{giver}/Add", {"amount": 9}, idempotency_key=part)
    node.call("POST", f"{giver}/Move", {"to": f"{part}-taker", "amount": 2})
    node.call("POST", f"{taker}/AddLater",
              {"amount": 1, "delay_ms": 36_000 * DAY_MS})
    wait_until("the message has arrived",
               lambda: node.call("POST", f"{taker}/Get") == {"value": "2"})
    shown = {x: node.call("GET", x) for x in (giver, taker)}
    for each in shown.values():
        del each["member"]
    return shown


def pause_among_messages(node: Node) -> Json:
    """Leaves one parked, and some on their way from `spring` to `pool`."""
    total = 1_000_000
    node.call("PUT", f"{COUNTERS}/spring", {
        "state": {"value": total},
        "timers": [{"name": "t", "due_us": 1, "message": "later.Kind",
                    "body_base64": "CAE="}]})
    wait_until("the timer is parked",
               lambda: bool(node.call("GET", COUNTERS)["parked"]))
    parked = node.call("GET", "/v1/parked/counter")["parked"]

    def move(_: int) -> None:
        node.request("POST", f"{COUNTERS}/spring/Move",
                     {"to": "pool", "amount": 1}, timeout_ms=200)

    def has_caught_some() -> bool:
        node.call("POST", f"{COUNTER_TYPE}/resume")
        with ThreadPoolExecutor(16) as callers:
            next(callers.map(move, range(64)))
            node.call("POST", f"{COUNTER_TYPE}/pause")
        return bool(node.call("GET", COUNTERS)["unsent"])

    wait_until("messages are unsent", has_caught_some)
    return {"total": total, "parked": parked}


def fill(node: Node, part: str) -> Json:
    """With something of each kind. Returns what only its writer knows."""
    session = node.open_session(DAY_MS)
    first = node.put(f"/{part}/text", "first")
    node.put(f"/{part}/text", "wörd")
    node.put(f"/{part}/bytes", bytes(range(256)))
    node.put(f"/{part}/queue/", "job", sequence=True)
    node.put(f"/{part}/here", "yes", ephemeral=True, session=session)
    node.put(f"/{part}/gone")
    node.call("POST", "/v1/txn", {"then": [
        {"op": "delete", "key": f"/{part}/gone"},
        {"op": "put", "key": f"/{part}/empty", "value": ""}]})
    token = node.acquire(f"{part}/one", session, holder="me", value="mine")
    for holder in "a", "b":
        node.acquire(f"{part}/many", session, holder=holder, mode="shared")
    node.put_job(f"t/{part}/kept", 3, instances=2, stopped=True,
                 labels={"zone": "a"}, config={"quality": 80})
    node.put_job(f"t/{part}/deleted", stopped=True)
    node.call("DELETE", f"/v1/jobs/t/{part}/deleted", version=7)
    node.call("PUT", f"/v1/rights/{part}",
              {"grants": [{"on": "keys", "prefix": f"/{part}", "may": "read"}]})
    entities = fill_entities(node, part)
    once = node.put(f"/{part}/once", "1", idempotency_key=part)
    return {"session": asdict(session), "token": token, "first": first,
            "once": once, "entities": entities}


def fill_around_a_snapshot(node: Node, etcd: Etcd | None) -> Json:
    parts = {"snapshot": fill(node, "snapshot")}
    write_past_a_snapshot(node)
    wait_until("there is a snapshot", lambda: (
        etcd.keys("/althing/@journal/state/manifest") if etcd
        else node.files("snapshot")), BULK_PATIENCE_S)
    node.delete("/big", recursive=True)
    parts["log"] = fill(node, "log")
    return {"parts": parts, "messages": pause_among_messages(node),
            "answers": {route: node.call("GET", route)
                        for route in ("/v1/locks", "/v1/jobs", "/v1/rights")},
            "entries": node.entries(),
            "events": node.watch("/log", parts["log"]["first"]).take(9)}


def record(journal: str, into: Path) -> None:
    with Cluster() as cluster:
        etcd = cluster.use_etcd() if journal == "etcd" else None
        node, = cluster.start_voters(1, "--demo")
        known = fill_around_a_snapshot(node, etcd)
        stored = cluster.directory / "stored"
        stored.mkdir()
        if not etcd:
            node.cli("backup", str(stored / "backup"))
            node.cli("entity", "export", "counter", str(stored / "export"))
        node.kill()
        if etcd:
            found = json.loads(etcd.ctl("get", "", "--prefix", "-w", "json"))
            (stored / "keys").mkdir()
            for each in found["kvs"]:
                name = quote(b64decode(each["key"]), safe="")
                (stored / "keys" / name).write_bytes(
                    b64decode(each.get("value", "")))
        else:
            shutil.copytree(str(node.data_dir), stored / "data")
        (stored / "known.json").write_text(json.dumps(known, indent=1))
        shutil.make_archive(str(into / journal), "xztar", stored)


def record_postgres(into: Path) -> None:
    with Cluster() as cluster:
        server = cluster.new_postgres().start()
        node, = cluster.start_voters(1, "--demo", "--entity-store", server.uri)
        known = {"parts": {"all": {"entities": fill_entities(node, "all")}},
                 "messages": pause_among_messages(node)}
        node.kill()
        stored = cluster.directory / "stored"
        shutil.copytree(str(node.data_dir), stored / "data")
        (stored / "dump.sql").write_text(server.dump())
        (stored / "known.json").write_text(json.dumps(known, indent=1))
        shutil.make_archive(str(into / "postgres"), "xztar", stored)


def main() -> None:
    with Cluster() as cluster:
        into = RELEASES / cluster.cli("--version").output.split()[1]
    # A release is recorded once.
    into.mkdir(parents=True)
    for journal in "raft", "etcd":
        record(journal, into)
    record_postgres(into)


if __name__ == "__main__":
    main()
