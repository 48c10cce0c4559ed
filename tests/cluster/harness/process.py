"""One run of the program under test."""

import os
import re
import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Mapping, Sequence

from .waiting import PATIENCE_S, wait_until

# Or the programs would ignore it too, when the tests run under nohup.
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def binary(program: str) -> str:
    """Our other programs lie beside `althing`."""
    if program in ("etcd", "etcdctl") or os.path.isabs(program):
        return program
    if "ALTHING_BIN" not in os.environ:
        raise RuntimeError("set ALTHING_BIN to the path of the althing program")
    althing = Path(os.path.abspath(os.environ["ALTHING_BIN"]))
    return str(althing if program == "althing" else althing.with_name(program))


class Process:
    """Its output goes to files, so it never blocks on a full pipe.

    With `stdin=None`, its input stays open for `tell` until `end_input`.
    With a `terminal`, standard error goes to that descriptor.
    """

    def __init__(self, args: Sequence[str], files: Path, endpoints: str,
                 stdin: bytes | None = b"", program: str = "althing",
                 env: Mapping[str, str] | None = None,
                 terminal: int | None = None) -> None:
        self.program = program
        self.args = list(args)
        self.directory = files
        files.mkdir()
        (files / "in").write_bytes(stdin or b"")
        # The kernel ends the process if the test runner is killed. The signal
        # is tied to the starting thread, which should be the main one.
        command = ["setpriv", "--pdeathsig", "KILL", binary(program), *args]
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("ALTHING_", "ETCD", "PG"))}
        with (open(files / "in", "rb") as source,
              open(files / "out", "wb") as out,
              open(files / "err", "wb") as err):
            self._child = subprocess.Popen(
                command, stdin=subprocess.PIPE if stdin is None else source,
                stdout=out, stderr=err if terminal is None else terminal,
                cwd=files, bufsize=0,
                env={**inherited, "ALTHING_ENDPOINTS": endpoints,
                     **(env or {})})
        self.pid = self._child.pid

    @property
    def output_bytes(self) -> bytes:
        return (self.directory / "out").read_bytes()

    @property
    def output(self) -> str:
        return self.output_bytes.decode(errors="replace")

    @property
    def lines(self) -> list[str]:
        """The lines of the output that are complete."""
        return self.output.split("\n")[:-1]

    @property
    def log(self) -> str:
        """Standard error, so far."""
        return (self.directory / "err").read_text(errors="replace")

    @property
    def status(self) -> int | None:
        """None while it runs; negative if a signal ended it."""
        return self._child.poll()

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)
        # One thread takes the signal, and the others run on until it has.
        if number == signal.SIGSTOP:
            wait_until("all threads have stopped", self._is_stopped)

    def _is_stopped(self) -> bool:
        return self.status is not None or all(
            stat.read_text().rpartition(") ")[2][0] in "TZ"
            for stat in Path(f"/proc/{self.pid}/task").glob("*/stat"))

    def tell(self, line: str) -> None:
        assert self._child.stdin, "its input is a file"
        self._child.stdin.write(f"{line}\n".encode())

    def end_input(self) -> None:
        if self._child.stdin:
            self._child.stdin.close()

    def wait(self, patience_s: float = PATIENCE_S) -> int:
        # Popen.wait would poll, and notice the end up to 50 ms late.
        if self.status is None:
            with open(os.pidfd_open(self.pid), "rb", buffering=0) as handle:
                ending = select.poll()
                ending.register(handle, select.POLLIN)
                if ending.poll(1000 * patience_s):
                    # A tracer, such as LeakSanitizer's, has to let go first.
                    return self._child.wait(PATIENCE_S)
        return self._child.wait(0)

    def kill(self) -> None:
        self._child.kill()
        self.end_input()
        self.wait()

    def wait_for_output(self, pattern: str) -> re.Match[str]:
        return wait_until(f"the output has {pattern!r}",
                          lambda: re.search(pattern, self.output))

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        return wait_until(f"the log has {pattern!r}",
                          lambda: re.search(pattern, self.log))

    def threads(self) -> int:
        """Without those of gRPC, which starts more as it sees fit."""
        names = []
        for file in Path(f"/proc/{self.pid}/task").glob("*/comm"):
            with suppress(FileNotFoundError, ProcessLookupError):
                names.append(file.read_text())
        return sum(name.startswith(("althing", "caf.")) for name in names)

    def peak_memory_bytes(self) -> int:
        return self._statistic("VmHWM") * 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2]
        user, system = map(int, fields.split()[11:13])
        return (user + system) / os.sysconf("SC_CLK_TCK")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def _statistic(self, name: str) -> int:
        text = Path(f"/proc/{self.pid}/status").read_text()
        return int(text.split(f"\n{name}:")[1].split()[0])
