"""A user's side of the HTTP routes."""

import json
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from typing import Any, Callable
from urllib.parse import urlencode

from .waiting import PATIENCE_S

Json = dict[str, Any]
Body = bytes | str | Json | None


@dataclass(frozen=True)
class Session:
    id: str
    secret: str


@dataclass(frozen=True)
class Response:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def json(self) -> Json:
        parsed: Json = json.loads(self.body)
        return parsed

    def ok(self) -> "Response":
        if self.status != 200:
            raise AssertionError(f"HTTP {self.status}: {self.body[:500]!r}")
        return self


def target_of(path: str, query: Json) -> str:
    spelled = {name: str(value).lower() if isinstance(value, bool) else value
               for name, value in query.items()}
    return f"{path}?{urlencode(spelled, doseq=True)}" if query else path


class Watch:
    """An open stream of events. `start` is the revision that it follows."""

    def __init__(self, connection: HTTPConnection, target: str) -> None:
        with closing(connection):
            connection.request("GET", target)
            # The response keeps the socket, as the server will close it.
            self._stream = connection.getresponse()
        if self._stream.status != 200:
            raise AssertionError(f"no watch: {self._stream.read()!r}")
        first = self.line()
        if first is None or first.get("event") != "progress":
            raise AssertionError(f"the watch began with {first}")
        self.start: int = first["revision"]

    def line(self) -> Json | None:
        """The next line, progress included. None at the end of the stream."""
        text = self._stream.readline()
        return json.loads(text) if text else None

    def event(self) -> Json:
        """The next line that is not progress."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline and (line := self.line()):
            if line.get("event") != "progress":
                return line
        raise AssertionError("the watch gave no further event")

    def take(self, count: int) -> list[Json]:
        return [self.event() for _ in range(count)]

    def until(self, is_final: Callable[[Json], bool]) -> list[Json]:
        """The events up to and with the final one."""
        events = [self.event()]
        while not is_final(events[-1]):
            events.append(self.event())
        return events

    def close(self) -> None:
        self._stream.close()


class WebClient:
    """Keyword arguments become the query. Only `request` returns errors."""

    def __init__(self, host: str, http_port: int) -> None:
        self.host = host
        self.http_port = http_port
        self._watches: list[Watch] = []

    def connect(self) -> HTTPConnection:
        return HTTPConnection(self.host, self.http_port, timeout=PATIENCE_S)

    def request(self, method: str, path: str, body: Body = None,
                session: Session | None = None, **query: Any) -> Response:
        text = json.dumps(body) if isinstance(body, dict) else body
        with closing(self.connect()) as connection:
            connection.request(
                method, target_of(path, query),
                text.encode() if isinstance(text, str) else text,
                {"Althing-Session": session.secret} if session else {})
            answer = connection.getresponse()
            return Response(answer.status, answer.headers, answer.read())

    def call(self, method: str, path: str, body: Body = None,
             session: Session | None = None, **query: Any) -> Json:
        return self.request(method, path, body, session, **query).ok().json

    def put(self, key: str, value: bytes | str = b"", **options: Any) -> int:
        """Returns the revision."""
        reply = self.call("PUT", f"/v1/keys{key}", value, **options)
        return int(reply["revision"])

    def get(self, key: str, **query: Any) -> bytes | None:
        response = self.request("GET", f"/v1/keys{key}", **query)
        return None if response.status == 404 else response.ok().body

    def delete(self, key: str, **options: Any) -> Json:
        return self.call("DELETE", f"/v1/keys{key}", **options)

    def entries(self, key: str = "/", **query: Any) -> dict[str, Json]:
        """All pages of a listing, by key."""
        found: dict[str, Json] = {}
        while True:
            page = self.call("GET", f"/v1/list{key}", **query)
            found.update((entry["key"], entry) for entry in page["entries"])
            if not page["more"]:
                return found
            query["after"] = page["entries"][-1]["key"]

    def status(self) -> Json:
        return self.call("GET", "/v1/status")

    def members(self) -> dict[str, Json]:
        listed = self.call("GET", "/v1/members")["members"]
        return {member["name"]: member for member in listed}

    def is_ready(self) -> bool:
        return self.request("GET", "/readyz").status == 200

    def open_session(self, ttl_ms: int = 600_000) -> Session:
        opened = self.call("POST", "/v1/sessions", {"ttl_ms": ttl_ms})
        return Session(opened["id"], opened["secret"])

    def watch(self, key: str, first: int | None = None, **query: Any) -> Watch:
        """`first` is the parameter `from`."""
        if first is not None:
            query["from"] = first
        watch = Watch(self.connect(), target_of(f"/v1/watch{key}", query))
        self._watches.append(watch)
        return watch

    def close_watches(self) -> None:
        while self._watches:
            self._watches.pop().close()
