"""Enough of the native protocol to misuse it. See wire.proto."""

import socket
import struct
import time

from .waiting import PATIENCE_S

MAGIC = b"ALTH"
PROTOCOL_VERSION = 1

WORKER, VOTER = 1, 2


def varint(number: int) -> bytes:
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(high) if high else bytes([low])


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def frame(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def hello(version: int = PROTOCOL_VERSION) -> bytes:
    """The opening bytes of a client."""
    return MAGIC + frame(field(1, field(1, version)))


def node_hello(name: str, role: int) -> bytes:
    """The opening bytes of a node that has met no cluster yet."""
    return MAGIC + frame(field(1, field(1, PROTOCOL_VERSION)
                               + field(3, field(1, name.encode()))
                               + field(5, role)))


def requests(operation: bytes, ids: range = range(1, 2)) -> bytes:
    """One frame that asks for the operation once for each request id."""
    return frame(field(7, b"".join(field(1, field(1, id_) + operation)
                                   for id_ in ids)))


def puts(key: str, value: bytes, ids: range) -> bytes:
    return requests(field(7, field(1, key.encode()) + field(2, value)), ids)


def gets(key: str, ids: range) -> bytes:
    return requests(field(8, field(1, key.encode())), ids)


def read_until(connection: socket.socket, wanted: bytes) -> bytes:
    received = b""
    deadline = time.monotonic() + PATIENCE_S
    while wanted not in received:
        more = connection.recv(65_536)
        if not more or time.monotonic() > deadline:
            raise AssertionError(f"got {received[:500]!r}, not {wanted!r}")
        received += more
    return received


def read_to_end(connection: socket.socket) -> bytes:
    """Fails unless the other side closes the connection."""
    received = bytearray()
    deadline = time.monotonic() + PATIENCE_S
    try:
        while more := connection.recv(65_536):
            received += more
            if time.monotonic() > deadline:
                raise AssertionError("the connection stays open")
    except ConnectionResetError:
        pass
    return bytes(received)
