"""PostgreSQL servers of the test's own, on loopback."""

import atexit
import functools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Callable, Self

from .process import Process
from .waiting import BULK_PATIENCE_S, wait_until

LOOPBACK = "127.0.0.1"


@functools.cache
def program(name: str) -> str:
    """Of the newest release that Debian has installed."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else shutil.which(name) or name


def unprivileged(directory: Path, *command: str) -> list[str]:
    """PostgreSQL refuses to run as root."""
    nobody = pwd.getpwnam("nobody")
    change = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}",
              "--clear-groups"] if os.geteuid() == 0 else []
    return ["/usr/bin/setpriv", *change, "--pdeathsig", "KILL", "env", "-C",
            str(directory), *command]


def own_directory() -> Path:
    directory = Path(tempfile.mkdtemp(prefix="althing-postgres-"))
    if os.geteuid() == 0:
        shutil.chown(directory, "nobody")
    return directory


def run_in(directory: Path, *command: str) -> None:
    subprocess.run(unprivileged(directory, *command), check=True,
                   capture_output=True, timeout=BULK_PATIENCE_S)


@functools.cache
def template() -> Path:
    """Copying it is quicker than initdb."""
    directory = own_directory()
    atexit.register(shutil.rmtree, directory)
    run_in(directory, program("initdb"), "--no-sync", "--auth=trust",
           "--username=postgres", "--locale=C", "--encoding=UTF8", "data")
    return directory / "data"


class Postgres:
    def __init__(self, port: int, spawn: Callable[..., Process],
                 owned: ExitStack, primary: Self | None = None) -> None:
        """With a primary, it is that one's standby."""
        self.port = port
        self.address = f"{LOOPBACK}:{port}"
        self.uri = f"postgresql://postgres@{self.address}/postgres"
        # Of the next start, as NAME=VALUE.
        self.settings: list[str] = []
        self._spawn = spawn
        self.directory = own_directory()
        self.data = self.directory / "data"
        owned.callback(shutil.rmtree, self.directory)
        self._owned = owned
        if primary:
            run_in(self.directory, program("pg_basebackup"), "-d", primary.uri,
                   "-D", "data", "--write-recovery-conf", "--no-sync",
                   "--checkpoint=fast")
        else:
            run_in(self.directory, "cp", "-a", str(template()), "data")

    def start(self) -> Self:
        settings = [f"port={self.port}", f"listen_addresses={LOOPBACK}",
                    "unix_socket_directories=",
                    # So that a kill leaves nothing in /dev/shm.
                    "dynamic_shared_memory_type=mmap", *self.settings]
        first, *rest = unprivileged(
            self.directory, program("postgres"), "-D", "data",
            *(f"--{x}" for x in settings))
        self.process = self._spawn(*rest, program=first)
        self._owned.callback(self._halt, self.process)

        def probe() -> bool:
            if self.process.status is not None:
                raise AssertionError(f"postgres ended: {self.process.log}")
            return subprocess.run(
                [program("pg_isready"), "-q", "-d", self.uri]).returncode == 0

        wait_until("PostgreSQL serves", probe, BULK_PATIENCE_S)
        return self

    def sql(self, *statements: str) -> str:
        words = [word for x in statements for word in ("-c", x)]
        done = subprocess.run(
            [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", self.uri,
             *words], capture_output=True, text=True, timeout=BULK_PATIENCE_S)
        if done.returncode != 0:
            raise AssertionError(f"{statements} has failed: {done.stderr}")
        return done.stdout.strip()

    def dump(self) -> str:
        """As statements, without psql's own commands."""
        text = subprocess.check_output(
            [program("pg_dump"), "--inserts", "-d", self.uri], text=True,
            timeout=BULK_PATIENCE_S)
        return "".join(x for x in text.splitlines(keepends=True)
                       if not x.startswith("\\"))

    def set(self, name: str, value: str) -> None:
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'",
                 "SELECT pg_reload_conf()")

    def pids(self) -> list[int]:
        """The postmaster's, and then those of its children."""
        pid = self.process.pid
        found = [pid]
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                if stat.read_text().rpartition(") ")[2].split()[1] == str(pid):
                    found.append(int(stat.parent.name))
        return found

    def _signal_children(self, number: signal.Signals) -> list[int]:
        children = self.pids()[1:]
        for pid in children:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        return children

    def freeze(self) -> None:
        self.process.send(signal.SIGSTOP)
        self._signal_children(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_children(signal.SIGCONT)
        self.process.send(signal.SIGCONT)

    def kill(self) -> None:
        """Every process at once, as a power cut would."""
        self.process.send(signal.SIGSTOP)
        self._signal_children(signal.SIGKILL)

        def are_dead() -> bool:
            return all(Path(f"/proc/{x}/stat").read_text().rpartition(") ")[2]
                       .startswith("Z") for x in self.pids()[1:])

        wait_until("PostgreSQL's processes have ended", are_dead)
        self.process.kill()

    def stop(self) -> None:
        self.process.send(signal.SIGINT)
        self.process.wait(BULK_PATIENCE_S)

    def _halt(self, process: Process) -> None:
        """Unlike a kill, this frees the shared memory."""
        if process is self.process and process.status is None:
            self.thaw()
            process.send(signal.SIGQUIT)
            process.wait()
