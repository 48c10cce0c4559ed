"""Certificates, as `althing certs` makes them."""

import shutil
import ssl
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Callable

from .process import Process


@dataclass(frozen=True)
class Credentials:
    """Whom one side trusts, and what it shows."""

    ca: Path
    cert: Path
    key: Path

    @property
    def flags(self) -> list[str]:
        return ["--tls-ca", str(self.ca), "--tls-cert", str(self.cert),
                "--tls-key", str(self.key)]

    @cached_property
    def context(self) -> ssl.SSLContext:
        """A client's, from the files as they are at its first use."""
        context = ssl.create_default_context(cafile=self.ca)
        context.load_cert_chain(self.cert, self.key)
        return context

    def overwrite_with(self, other: "Credentials") -> None:
        """Replaces the certificate and the key, and leaves the CA."""
        shutil.copyfile(other.cert, self.cert)
        shutil.copyfile(other.key, self.key)


class Authority:
    def __init__(self, directory: Path, cli: Callable[..., Process]) -> None:
        self.directory = directory
        self.ca = directory / "ca.pem"
        self._cli = cli

    def issue(self, kind: str, name: str, *flags: str) -> Credentials:
        """`kind` is node, admin or client. Replaces the files of that name."""
        command = self._cli("certs", "--dir", str(self.directory), "--renew",
                            f"--{kind}", name, *flags)
        if command.status != 0:
            raise AssertionError(f"no certificate: {command.log}")
        return Credentials(self.ca, self.directory / f"{name}.pem",
                           self.directory / f"{name}-key.pem")
