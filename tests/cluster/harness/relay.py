"""A link to a node that a test can cut."""

import select
import socket
import threading
from contextlib import ExitStack, suppress
from typing import Self


class Relay:
    """Within `with`, passes on what reaches `address` to a loopback port."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._sockets = ExitStack()
        self._listener = self._sockets.enter_context(
            socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._peers: dict[socket.socket, socket.socket] = {}
        self._is_cut = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.cut()
        self._sockets.close()

    def cut(self) -> None:
        """Falls silent, and closes nothing."""
        self._is_cut.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._is_cut.is_set():
            ready, _, _ = select.select([self._listener, *self._peers], [], [],
                                        0.02)
            for source in ready:
                if source is self._listener:
                    self._accept()
                else:
                    self._forward(source)

    def _accept(self) -> None:
        near = self._sockets.enter_context(self._listener.accept()[0])
        far = self._sockets.enter_context(
            socket.create_connection(("127.0.0.1", self._port)))
        self._peers.update({near: far, far: near})

    def _forward(self, source: socket.socket) -> None:
        with suppress(OSError):
            if data := source.recv(65_536):
                self._peers[source].sendall(data)
                return
        with suppress(OSError):
            self._peers.pop(source).shutdown(socket.SHUT_WR)
