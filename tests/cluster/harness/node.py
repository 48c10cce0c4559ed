"""A node: a name, ports and a directory, which outlast its processes."""

import signal
from pathlib import Path
from typing import Callable, Self

from .process import Process
from .tls import Credentials
from .waiting import BULK_PATIENCE_S, PATIENCE_S, wait_until
from .web import WebClient


class Node(WebClient):
    def __init__(self, name: str, host: str, port: int, data_dir: Path | None,
                 spawn: Callable[..., Process]) -> None:
        super().__init__(host, port + 1)
        self.name = name
        self.data_dir = data_dir
        self.move_to(port)
        # What the node shows, as opposed to the test that calls it.
        self.own_credentials: Credentials | None = None
        # The flags of the next start, besides name, addresses and directory.
        self.flags: list[str] = []
        # Further environment variables of the next start.
        self.env: dict[str, str] = {}
        self.program = "althing"
        self.is_frozen = False
        self._spawn = spawn
        self._runs: list[Process] = []

    def __repr__(self) -> str:
        return self.name

    def move_to(self, port: int) -> None:
        """The next start listens at this port and the one after it."""
        self.port, self.http_port = port, port + 1
        written_host = f"[{self.host}]" if ":" in self.host else self.host
        self.address = f"{written_host}:{self.port}"
        # Where others are told to find it.
        self.public_address = self.address
        self.http_address = f"{written_host}:{self.http_port}"

    @property
    def process(self) -> Process:
        """The latest run."""
        return self._runs[-1]

    @property
    def is_running(self) -> bool:
        return (bool(self._runs) and self.process.status is None
                and not self.is_frozen)

    def launch(self, log_to: int | None = None) -> Process:
        """Starts a process, and does not wait for it.

        With `log_to`, standard error goes to that descriptor.
        """
        storage = ["--data-dir", str(self.data_dir)] if self.data_dir else []
        tls = self.own_credentials.flags if self.own_credentials else []
        self.is_frozen = False
        self._runs.append(self._spawn(
            "node", "--name", self.name, "--listen", self.address,
            "--http", self.http_address, *storage, *tls, *self.flags,
            program=self.program, env=self.env, terminal=log_to))
        return self.process

    def start(self) -> Self:
        self.launch()
        return self.wait_until_ready()

    def wait_until_ready(self) -> Self:
        def probe() -> bool:
            if self.process.status is not None:
                raise AssertionError(f"{self} has ended: {self.process.log}")
            return self.is_ready()

        # It may have a snapshot to fetch and to load.
        wait_until(f"{self} is ready", probe, BULK_PATIENCE_S)
        return self

    def kill(self) -> None:
        self.process.kill()

    def stop(self) -> int:
        """Sends SIGTERM, and returns the exit status."""
        self.process.send(signal.SIGTERM)
        return self.process.wait()

    def freeze(self) -> None:
        self.is_frozen = True
        self.process.send(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send(signal.SIGCONT)
        self.is_frozen = False

    def cli(self, *args: str, stdin: bytes = b"",
            patience_s: float = PATIENCE_S) -> Process:
        """Runs a client command against this node, to its end."""
        tls = self.credentials.flags if self.credentials else []
        command = self._spawn(*tls, *args, endpoints=self.address, stdin=stdin)
        command.wait(patience_s)
        return command

    def files(self, pattern: str = "*") -> list[Path]:
        assert self.data_dir, f"{self} has no data directory"
        return sorted(self.data_dir.glob(pattern))

    def disk_bytes(self, pattern: str = "*") -> int:
        return sum(file.stat().st_size for file in self.files(pattern))
