"""Drives headless Chromium through chromedriver, for pages on loopback."""

import base64
import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness.ports import reserve_ports
from harness.tls import Credentials
from harness.waiting import wait_until
from harness.web import Json, WebClient

ENTER = "\ue007"

# In place of the dialog that asks the user.
SHOW_ANY_CERTIFICATE: Json = {
    "profile.content_settings.exceptions.auto_select_certificate": {
        "*,*": {"setting": {"filters": [{}]}}}}

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update",
    "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # With a pipe, the browser ends when its driver does.
    "--remote-debugging-pipe", "--window-size=1440,1000",
]


def program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise RuntimeError(f"{name} is not on PATH; run: scripts/install test")


def install_certificates(credentials: Credentials, home: Path) -> None:
    """As docs/operations.md has a user do."""
    store = home / ".pki/nssdb"
    store.mkdir(parents=True)
    bundle = home / "client.p12"
    commands: list[list[str | Path]] = [
        ["openssl", "pkcs12", "-export", "-in", credentials.cert, "-inkey",
         credentials.key, "-passout", "pass:", "-out", bundle],
        ["certutil", "-d", store, "-N", "--empty-password"],
        ["certutil", "-d", store, "-A", "-n", "ca", "-t", "C,,", "-i",
         credentials.ca],
        ["pk12util", "-d", store, "-i", bundle, "-W", ""]]
    for command in commands:
        subprocess.run(command, check=True, capture_output=True)


class Browser:
    """Elements are named by CSS selectors."""

    def __init__(self, credentials: Credentials | None = None) -> None:
        with ExitStack() as owned:
            files = Path(owned.enter_context(tempfile.TemporaryDirectory(
                prefix="althing-browser-", ignore_cleanup_errors=True)))
            if credentials:
                install_certificates(credentials, files)
            self._driver = self._start_driver(files, owned)
            self._session = self._start_session(files)
            owned.callback(self._driver.request, "DELETE", self._session)
            self._owned = owned.pop_all()

    @staticmethod
    def _start_driver(files: Path, owned: ExitStack) -> WebClient:
        port = reserve_ports(1, owned)
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", program("chromedriver"),
             f"--port={port}", "--silent"],
            env={**os.environ, "HOME": str(files), "TMPDIR": str(files)},
            stdin=subprocess.DEVNULL, start_new_session=True)
        owned.callback(process.wait)
        owned.callback(os.killpg, process.pid, signal.SIGKILL)
        driver = WebClient("127.0.0.1", port)
        wait_until("chromedriver is ready",
                   lambda: driver.request("GET", "/status").status == 200)
        return driver

    def _start_session(self, files: Path) -> str:
        flags = [*FLAGS, f"--user-data-dir={files / 'profile'}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        wanted = {
            "goog:chromeOptions": {
                "binary": program("chromium"), "args": flags,
                # Or the first tab would try to load a search engine's page.
                "prefs": {"session.restore_on_startup": 4,
                          "session.startup_urls": ["about:blank"],
                          **SHOW_ANY_CERTIFICATE}},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
        started = self._driver.call(
            "POST", "/session", {"capabilities": {"alwaysMatch": wanted}})
        return f"/session/{started['value']['sessionId']}"

    def close(self) -> None:
        self._owned.close()

    def _post(self, path: str, **fields: Any) -> Any:
        return self._driver.call("POST", self._session + path, fields)["value"]

    def _element(self, selector: str) -> str:
        self.wait_for(selector)
        found = self._post("/element", using="css selector", value=selector)
        return f"/element/{next(iter(found.values()))}"

    def visit(self, url: str) -> None:
        self._post("/url", url=url)

    def back(self) -> None:
        self._post("/back")

    def reload(self) -> None:
        self._post("/refresh")

    def is_in_view(self, selector: str) -> bool:
        return bool(self.run(
            "const x = document.querySelector(arguments[0])"
            ".getBoundingClientRect();"
            "return x.top >= 0 && x.bottom <= innerHeight + 1", selector))

    def reset(self) -> None:
        """Leaves the page, and forgets what was logged."""
        self.visit("about:blank")
        self.console()
        self.requests()

    def set_minimized(self, is_minimized: bool) -> None:
        if is_minimized:
            self._post("/window/minimize")
        else:
            self._post("/window/rect", width=1440, height=1000)

    def run(self, script: str, *arguments: Any) -> Any:
        """Runs a function's body in the page, and awaits what it returns."""
        return self._post("/execute/sync", script=script, args=arguments)

    def texts(self, selector: str) -> list[str]:
        """As they are rendered, with each run of white space as one space."""
        found = self.run("return Array.from(document.querySelectorAll("
                         "arguments[0]), x => x.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def wait_for(self, selector: str) -> list[str]:
        return wait_until(f"the page has {selector}",
                          lambda: self.texts(selector))

    def click(self, selector: str) -> None:
        self._post(f"{self._element(selector)}/click")

    def type(self, selector: str, keys: str) -> None:
        self._post(f"{self._element(selector)}/value", text=keys)

    def fill(self, selector: str, text: str) -> None:
        """Replaces what a field holds, and submits it."""
        self._post(f"{self._element(selector)}/clear")
        self.type(selector, text + ENTER)

    def console(self) -> list[str]:
        """What was logged since the last call."""
        return [x["message"] for x in self._post("/se/log", type="browser")]

    def requests(self) -> list[tuple[str, str]]:
        """The method and URL of each request since the last call."""
        events: list[Json] = [
            json.loads(x["message"])["message"]
            for x in self._post("/se/log", type="performance")]
        sent = [x["params"]["request"] for x in events
                if x["method"] == "Network.requestWillBeSent"]
        return [(x["method"], x["url"]) for x in sent]

    def emulate(self, width: int, height: int, scheme: str = "light") -> None:
        self._post("/goog/cdp/execute",
                   cmd="Emulation.setDeviceMetricsOverride",
                   params={"width": width, "height": height, "mobile": False,
                           "deviceScaleFactor": 1})
        self._post("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia",
                   params={"features": [{"name": "prefers-color-scheme",
                                         "value": scheme}]})

    def screenshot(self) -> bytes:
        """A PNG."""
        taken = self._driver.call("GET", f"{self._session}/screenshot")
        return base64.b64decode(taken["value"])
