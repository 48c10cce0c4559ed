"""Filling and damaging data directories."""

from pathlib import Path

from .node import Node
from .waiting import BULK_PATIENCE_S, wait_until

MIB = 1024 * 1024


def flip_byte(path: Path, offset: int) -> None:
    with open(path, "r+b") as file:
        file.seek(offset)
        byte, = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 0xFF]))


def write_past_a_snapshot(node: Node) -> None:
    for turn in range(72):
        node.put(f"/big/{turn % 4}", bytes([turn]) * MIB, timeout_ms=20_000)


def wait_for_compaction(node: Node) -> None:
    wait_until("the log has shrunk",
               lambda: node.disk_bytes("log-*") <= 32 * MIB, BULK_PATIENCE_S)
