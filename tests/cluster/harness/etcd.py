"""An etcd cluster of the test's own, on loopback."""

import json
import shutil
import signal
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Callable, Sequence

from .process import Process
from .waiting import wait_until
from .web import Response, WebClient

LOOPBACK = "127.0.0.1"


class Member:
    def __init__(self, name: str, port: int, data_dir: Path,
                 spawn: Callable[..., Process]) -> None:
        self.name = name
        self.address = f"{LOOPBACK}:{port}"
        self.peer_url = f"http://{LOOPBACK}:{port + 1}"
        self.data_dir = data_dir
        self.flags: list[str] = []
        self.is_frozen = False
        self._spawn = spawn

    def __repr__(self) -> str:
        return self.name

    def launch(self) -> None:
        scheme = "https" if "--cert-file" in self.flags else "http"
        url = f"{scheme}://{self.address}"
        self.is_frozen = False
        self.process = self._spawn(
            "--name", self.name, "--data-dir", str(self.data_dir),
            "--listen-client-urls", url, "--advertise-client-urls", url,
            "--listen-peer-urls", self.peer_url,
            "--initial-advertise-peer-urls", self.peer_url,
            "--logger", "zap", "--log-level", "error", *self.flags,
            program="etcd")

    def kill(self) -> None:
        self.process.kill()

    def freeze(self) -> None:
        self.is_frozen = True
        self.process.send(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send(signal.SIGCONT)
        self.is_frozen = False


class Etcd:
    def __init__(self, count: int, first_port: int, directory: Path,
                 spawn: Callable[..., Process], flags: Sequence[str]) -> None:
        self.members = [
            Member(f"e{number + 1}", first_port + 2 * number,
                   directory / f"etcd-{first_port}-{number}", spawn)
            for number in range(count)]
        self._spawn = spawn
        listed = ",".join(f"{x}={x.peer_url}" for x in self.members)
        # A member that is alone waits for an election too.
        hurry = (["--heartbeat-interval", "20", "--election-timeout", "100"]
                 if count == 1 else [])
        for member in self.members:
            member.flags = ["--initial-cluster", listed, *hurry, *flags]

    @property
    def endpoints(self) -> str:
        return ",".join(x.address for x in self.members)

    @property
    def flags(self) -> list[str]:
        """For a node."""
        return ["--journal", "etcd", "--etcd", self.endpoints]

    def share_one_port(self) -> tuple[list[str], int]:
        """From their next start, the members differ in their host alone, as
        those behind one name do. Returns the hosts and the port."""
        port = int(self.members[0].address.rpartition(":")[2])
        hosts = [f"127.0.0.{x + 1}" for x in range(len(self.members))]
        for member, host in zip(self.members, hosts):
            member.address = f"{host}:{port}"
        return hosts, port

    def launch(self) -> None:
        for member in self.members:
            member.launch()

    def kill(self) -> None:
        for member in self.members:
            member.kill()

    def wipe(self) -> None:
        self.kill()
        for member in self.members:
            shutil.rmtree(member.data_dir)

    def attempt(self, *args: str, timeout: str = "3s") -> Process:
        """Runs etcdctl to its end, at the members that can answer."""
        awake = [x.address for x in self.members
                 if x.process.status is None and not x.is_frozen]
        command = self._spawn(
            "--endpoints", ",".join(awake) or self.endpoints,
            "--dial-timeout", timeout, "--command-timeout", timeout,
            *args, program="etcdctl")
        command.wait()
        return command

    def ctl(self, *args: str) -> str:
        command = self.attempt(*args, timeout="25s")
        if command.status != 0:
            raise AssertionError(f"etcdctl {args} has failed: {command.log}")
        return command.output

    def put(self, key: str, value: bytes) -> Response:
        """Over etcd's JSON gateway, as etcdctl is slow to start."""
        host, _, port = self.members[0].address.rpartition(":")
        return WebClient(host, int(port)).request(
            "POST", "/v3/kv/put",
            json.dumps({"key": b64encode(key.encode()).decode(),
                        "value": b64encode(value).decode()}))

    def wait_until_ready(self) -> None:
        wait_until("etcd serves", lambda: self.attempt("get", "a").status == 0)

    def keys(self, prefix: str = "") -> list[str]:
        found = json.loads(self.ctl("get", prefix, "--prefix", "--keys-only",
                                    "-w", "json"))
        return [b64decode(x["key"]).decode() for x in found.get("kvs", [])]

    def compact(self) -> bool:
        """All of the history. Returns whether etcd has done so."""
        read = self.attempt("get", "a", "-w", "json", timeout="1s")
        return read.status == 0 and self.attempt(
            "compaction", str(json.loads(read.output)["header"]["revision"]),
            timeout="1s").status == 0

    def leader(self) -> Member | None:
        """As the members that answer see it."""
        asked = self.attempt("endpoint", "status", "-w", "json", timeout="1s")
        for each in json.loads(asked.output or "[]") or []:
            status = each["Status"]
            if status.get("leader") == status["header"]["member_id"]:
                return next(x for x in self.members
                            if x.address == each["Endpoint"])
        return None
