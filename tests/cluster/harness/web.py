"""A user's side of the HTTP routes."""

import json
import time
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from typing import Any, Callable
from urllib.parse import urlencode

from .tls import Credentials
from .waiting import PATIENCE_S, wait_until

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


def claims_in(lock: Json) -> tuple[list[str], list[str]]:
    return ([x["holder"] for x in lock["holders"]],
            [x["holder"] for x in lock["waiters"]])


class Pending:
    """A request that was sent, and whose answer has not been read."""

    def __init__(self, connection: HTTPConnection) -> None:
        self._connection = connection

    def response(self) -> Response:
        with closing(self):
            answer = self._connection.getresponse()
            return Response(answer.status, answer.headers, answer.read())

    def close(self) -> None:
        self._connection.close()


class Stream:
    """An open stream of JSON lines."""

    def __init__(self, connection: HTTPConnection, target: str) -> None:
        with closing(connection):
            connection.request("GET", target)
            # The response keeps the socket, as the server will close it.
            self._stream = connection.getresponse()
        if self._stream.status != 200:
            raise AssertionError(f"no watch: {self._stream.read()!r}")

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


class Watch(Stream):
    """A stream of events. `start` is the revision that it follows."""

    def __init__(self, connection: HTTPConnection, target: str) -> None:
        super().__init__(connection, target)
        first = self.line()
        if first is None or first.get("event") != "progress":
            raise AssertionError(f"the watch began with {first}")
        self.start: int = first["revision"]


class WebClient:
    """Keyword arguments become the query. Only `request` returns errors."""

    def __init__(self, host: str, http_port: int,
                 credentials: Credentials | None = None) -> None:
        self.host = host
        self.http_port = http_port
        # What this client shows. With none, it speaks plain HTTP.
        self.credentials = credentials
        self._opened: list[Stream | Pending] = []

    def connect(self) -> HTTPConnection:
        if self.credentials:
            return HTTPSConnection(self.host, self.http_port,
                                   timeout=PATIENCE_S,
                                   context=self.credentials.context)
        return HTTPConnection(self.host, self.http_port, timeout=PATIENCE_S)

    def showing(self, credentials: Credentials | None) -> "WebClient":
        """Another client of the same node. `hang_up` covers both."""
        other = WebClient(self.host, self.http_port, credentials)
        other._opened = self._opened
        return other

    def send(self, method: str, path: str, body: Body = None,
             session: Session | None = None, idempotency_key: str | None = None,
             headers: dict[str, str] | None = None, **query: Any) -> Pending:
        text = json.dumps(body) if isinstance(body, dict) else body
        headers = dict(headers or {})
        if session:
            headers["Althing-Session"] = session.secret
        if idempotency_key is not None:
            headers["Idempotency-Key"] = idempotency_key
        connection = self.connect()
        try:
            connection.request(
                method, target_of(path, query),
                text.encode() if isinstance(text, str) else text, headers)
        except BaseException:
            connection.close()
            raise
        return Pending(connection)

    def request(self, method: str, path: str, body: Body = None,
                session: Session | None = None, **query: Any) -> Response:
        return self.send(method, path, body, session, **query).response()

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

    def voters(self) -> dict[str, Json]:
        """With the learners, as this node sees them."""
        listed = self.call("GET", "/v1/voters")["voters"]
        return {voter["name"]: voter for voter in listed}

    def samples(self) -> dict[str, float]:
        """What Prometheus would scrape, by name and labels."""
        text = self.request("GET", "/metrics").ok().body.decode()
        pairs = (line.rsplit(" ", 1) for line in text.splitlines()
                 if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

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
        self._opened.append(watch)
        return watch

    def close_session(self, session: Session) -> None:
        self.call("DELETE", f"/v1/sessions/{session.id}", None, session)

    def acquire(self, name: str, session: Session, **fields: Any) -> int:
        """Returns the token."""
        granted = self.call("POST", f"/v1/locks/{name}", fields, session)
        return int(granted["token"])

    def queue(self, name: str, session: Session, holder: str,
              **fields: Any) -> Pending:
        """Asks for a lock, and returns once the holder is among its waiters."""
        if "wait_forever" not in fields:
            fields.setdefault("wait_ms", 600_000)
        pending = self.send("POST", f"/v1/locks/{name}",
                            {"holder": holder, **fields}, session)
        self._opened.append(pending)
        wait_until(f"{holder} waits", lambda: holder in self.claims(name)[1])
        return pending

    def release(self, name: str, session: Session | None = None,
                **query: Any) -> None:
        self.call("DELETE", f"/v1/locks/{name}", None, session, **query)

    def lock(self, name: str) -> Json:
        return self.call("GET", f"/v1/locks/{name}")

    def claims(self, name: str) -> tuple[list[str], list[str]]:
        """The names of a lock's holders, and those of its waiters."""
        response = self.request("GET", f"/v1/locks/{name}")
        if response.status == 404:
            return [], []
        return claims_in(response.ok().json)

    def watch_lock(self, name: str) -> Stream:
        stream = Stream(self.connect(), f"/v1/locks/{name}?watch=true")
        self._opened.append(stream)
        return stream

    def job(self, path: str, **query: Any) -> Json:
        return self.call("GET", f"/v1/jobs/{path}", **query)

    def put_job(self, path: str, version: int = 1, **fields: Any) -> int:
        """Of type `echo`, unless told. Returns the id."""
        spec = {"version": version, "type": "echo", **fields}
        return int(self.call("PUT", f"/v1/jobs/{path}", spec)["id"])

    def wait_for_instances(self, path: str, count: int = 1) -> list[Json]:
        """Returns the assignments, once just so many exist and all run."""
        def probe() -> Json | None:
            job = self.job(path)
            statuses = [x["status"] for x in job["assignments"]]
            return job if statuses == ["running"] * count else None

        return list(wait_until(f"{path} has {count} instances",
                               probe)["assignments"])

    def call_job(self, path: str, body: Body = "x", **query: Any) -> Response:
        return self.request("POST", f"/v1/jobs/{path}/call", body, **query)

    def metrics(self, **query: Any) -> Json:
        return self.call("GET", "/v1/metrics", **query)

    def totals(self, job: int) -> Json:
        return dict(self.metrics(job=job)["jobs"][str(job)]["totals"])

    def hang_up(self) -> None:
        """Closes the streams and the queued requests."""
        while self._opened:
            self._opened.pop().close()
