"""Enough of the native protocol to misuse and to relay it. See wire.proto."""

import socket
import struct
import time
from dataclasses import dataclass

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


def take_varint(data: bytes) -> tuple[int, bytes]:
    size = next(at for at, byte in enumerate(data, 1) if byte < 0x80)
    return (sum((byte & 0x7F) << 7 * at for at, byte in enumerate(data[:size])),
            data[size:])


def fields_in(message: bytes) -> tuple[dict[int, int], dict[int, bytes]]:
    """The varints, and all other fields, by number."""
    numbers, others = {}, {}
    while message:
        tag, message = take_varint(message)
        if tag & 7 == 0:
            numbers[tag >> 3], message = take_varint(message)
            continue
        size, message = (take_varint(message) if tag & 7 == 2
                         else ({1: 8, 5: 4}[tag & 7], message))
        others[tag >> 3], message = message[:size], message[size:]
    return numbers, others


@dataclass(frozen=True)
class Caller:
    name: str
    incarnation: int
    is_client: bool


def caller_in(opening: bytes) -> Caller | None:
    """Who has sent these opening bytes. None until the hello is whole."""
    start = len(MAGIC) + 4
    end = start + int.from_bytes(opening[len(MAGIC):start], "little")
    if not opening.startswith(MAGIC) or len(opening) < end:
        return None
    numbers, others = fields_in(fields_in(opening[start:end])[1][1])
    name = fields_in(others.get(3, b""))[1].get(1, b"")
    return Caller(name.decode(), numbers.get(4, 0),
                  numbers.get(5) not in (WORKER, VOTER))


def requests(operation: bytes, ids: range = range(1, 2)) -> bytes:
    """One frame that asks for the operation once for each request id."""
    return frame(field(7, b"".join(field(1, field(1, id_) + operation)
                                   for id_ in ids)))


def puts(key: str, value: bytes, ids: range) -> bytes:
    return requests(field(7, field(1, key.encode()) + field(2, value)), ids)


def gets(key: str, ids: range, timeout_ms: int = 0) -> bytes:
    timeout = field(2, timeout_ms) if timeout_ms else b""
    return requests(timeout + field(8, field(1, key.encode())), ids)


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
