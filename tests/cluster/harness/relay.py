"""A proxy on every link between nodes and from clients, which a test can cut.

Each node advertises a port of the relay as its address, so whatever others
learn from hellos or from the journal leads here. The hello that opens a
connection tells who is calling, so the nodes cannot use TLS.
"""

import select
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from .native import Caller, caller_in
from .waiting import PATIENCE_S

LOOPBACK = "127.0.0.1"

# Two descriptors each, and `select` takes none above 1023.
MAX_CONNECTIONS = 400

CHUNK_BYTES = 65_536

# As either end of a cut.
ANYONE = "*"

Link = tuple[str, str]
Socket = socket.socket


@dataclass(eq=False)
class End:
    """One socket of a connection. Its name is empty until the hello is in."""

    name: str
    socket: Socket | None
    # Taken from the socket, and not yet passed to the other end.
    held: bytes = b""
    has_ended: bool = False


@dataclass(eq=False)
class Connection:
    port: int
    caller: End
    callee: End
    directions: list[tuple[End, End]] = field(init=False)

    def __post_init__(self) -> None:
        self.directions = [(self.caller, self.callee),
                           (self.callee, self.caller)]


def is_among(links: set[Link], source: str, target: str) -> bool:
    return bool(links) and not links.isdisjoint(
        [(source, target), (source, ANYONE), (ANYONE, target)])


class Relay:
    """Nodes go by their names, and clients by client-1, client-2, ..., in the
    order of their first calls. A fault holds once its method has returned.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._doors: dict[Socket, tuple[str, int]] = {}
        self._connections: list[Connection] = []
        self._clients: dict[int, str] = {}
        self._own_ports: set[int] = set()
        self._silent: set[Link] = set()
        self._resetting: set[Link] = set()
        self._is_closing = False
        self._bell, self._bell_pull = socket.socketpair()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closing = True
        self._wake()
        self._thread.join()
        for connection in list(self._connections):
            self._close(connection)
        for each in *self._doors, self._bell, self._bell_pull:
            each.close()

    def front(self, name: str, port: int) -> str:
        """Returns an address that leads to the node at this loopback port."""
        door = socket.create_server((LOOPBACK, 0))
        with self._lock:
            self._doors[door] = name, port
        self._wake()
        return f"{LOOPBACK}:{door.getsockname()[1]}"

    def cut_one_way(self, source: str, target: str) -> None:
        """Nothing passes, not even a close. As with TCP, nothing is lost
        either: it all arrives when the link has healed."""
        with self._lock:
            self._silent.add((source, target))

    def cut(self, one: str, other: str = ANYONE) -> None:
        self.cut_one_way(one, other)
        self.cut_one_way(other, one)

    def reset(self, one: str, other: str = ANYONE) -> None:
        """Resets their connections, and each new one until `heal`."""
        with self._lock:
            self._resetting |= {(one, other), (other, one)}
        self._wake()

    def heal(self) -> None:
        with self._lock:
            self._silent.clear()
            self._resetting.clear()
        self._wake()

    def bypasses(self) -> list[str]:
        """The nodes with a native connection that is not the relay's."""
        rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
        established = [(int(x[1][-4:], 16), int(x[2][-4:], 16))
                       for x in rows if x[3] == "01"]
        with self._lock:
            names = {port: name for name, port in self._doors.values()}
            return sorted({names[to] for own, to in established
                           if to in names and own not in self._own_ports})

    def _wake(self) -> None:
        self._bell_pull.send(b"!")

    def _run(self) -> None:
        while not self._is_closing:
            with self._lock:
                sources, targets = self._interests()
            readable, _, _ = select.select(sources, targets, [])
            with self._lock:
                for each in readable:
                    if each is self._bell:
                        each.recv(CHUNK_BYTES)
                    elif each in self._doors:
                        self._accept(each)
                for connection in list(self._connections):
                    self._serve(connection, readable)

    def _interests(self) -> tuple[list[Socket], list[Socket]]:
        sources, targets = [self._bell, *self._doors], []
        for connection in self._connections:
            for source, target in connection.directions:
                if source.socket and not source.has_ended and not (
                        source.held and source.name):
                    sources.append(source.socket)
                elif (source.held and target.socket
                      and self._is_open(source, target)):
                    targets.append(target.socket)
        return sources, targets

    def _is_open(self, source: End, target: End) -> bool:
        return not is_among(self._silent, source.name, target.name)

    def _accept(self, door: Socket) -> None:
        name, port = self._doors[door]
        near, _ = door.accept()
        if len(self._connections) == MAX_CONNECTIONS:
            near.close()
            return
        self._connections.append(
            Connection(port, End("", self._tuned(near)), End(name, None)))

    def _serve(self, connection: Connection,
               readable: list[Socket]) -> None:
        caller, callee = connection.caller, connection.callee
        for end in caller, callee:
            if end.socket in readable:
                self._receive(end)
        if not caller.name:
            if known := caller_in(caller.held):
                caller.name = self._name_of(known)
            else:
                if caller.has_ended or len(caller.held) > CHUNK_BYTES:
                    self._close(connection)
                return
        if is_among(self._resetting, caller.name, callee.name):
            self._close(connection, is_reset=True)
            return
        for source, target in connection.directions:
            if not ((source.held or source.has_ended)
                    and self._is_open(source, target)):
                continue
            if not target.socket and not target.has_ended:
                self._dial(connection)
            if source.held:
                self._send(source, target)
            if source.has_ended and not source.held:
                self._close(connection)
                return

    def _name_of(self, caller: Caller) -> str:
        if not caller.is_client:
            return caller.name
        return self._clients.setdefault(caller.incarnation,
                                        f"client-{len(self._clients) + 1}")

    def _dial(self, connection: Connection) -> None:
        try:
            far = socket.create_connection((LOOPBACK, connection.port),
                                           PATIENCE_S)
        except OSError:
            connection.callee.has_ended = True
            return
        self._own_ports.add(far.getsockname()[1])
        connection.callee.socket = self._tuned(far)

    @staticmethod
    def _tuned(each: Socket) -> Socket:
        each.setblocking(False)
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return each

    @staticmethod
    def _receive(end: End) -> None:
        assert end.socket
        data = b""
        with suppress(OSError):
            data = end.socket.recv(CHUNK_BYTES)
        end.held += data
        end.has_ended = not data

    @staticmethod
    def _send(source: End, target: End) -> None:
        try:
            source.held = (source.held[target.socket.send(source.held):]
                           if target.socket else b"")
        except BlockingIOError:
            pass
        except OSError:
            # The target has gone, which reading from it will show.
            source.held = b""

    def _close(self, connection: Connection, is_reset: bool = False) -> None:
        self._connections.remove(connection)
        for end in connection.caller, connection.callee:
            if end.socket:
                end.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER,
                                      struct.pack("ii", is_reset, 0))
                end.socket.close()
