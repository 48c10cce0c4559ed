"""Load that remembers what was acknowledged, to check it afterwards."""

import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Self, Sequence

from .waiting import CONNECTION_ERRORS, wait_until
from .web import Response, WebClient

MAX_WRITES_EACH = 100_000


@dataclass(frozen=True)
class Acknowledged:
    key: str
    revision: int
    sent_at: float
    answered_at: float


class Writers:
    """Within `with`, one thread for each listed node puts a new key per turn.

    A key's value is its name. No write is sent twice, so any retry is the
    cluster's own.
    """

    def __init__(self, nodes: Sequence[WebClient], prefix: str = "/load"):
        self.prefix = prefix
        self.acknowledged: list[Acknowledged] = []
        self.refused: dict[str, Response] = {}
        self.disconnected: dict[str, Exception] = {}
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._write, args=(number, node))
            for number, node in enumerate(nodes)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self, count: int = 50) -> None:
        wanted = len(self.acknowledged) + count
        wait_until(f"{count} more writes are acknowledged",
                   lambda: len(self.acknowledged) >= wanted)

    def lost(self, node: WebClient) -> list[str]:
        """Acknowledged keys that lack their value or their revision."""
        stored = {key: (entry["value"], entry["revision"])
                  for key, entry in node.entries(self.prefix).items()}
        return [x.key for x in self.acknowledged
                if stored.get(x.key) != (x.key, x.revision)]

    def wrongly_applied(self, node: WebClient) -> list[str]:
        """Keys written twice, or written although they were refused."""
        end = node.put(f"{self.prefix}/end")
        history = node.watch(self.prefix, first=1).until(
            lambda event: int(event["revision"]) >= end)
        counts = Counter(event["key"] for event in history[:-1])
        denied = {key for key, response in self.refused.items()
                  if response.json["error"] != "outcome_unknown"}
        node.delete(f"{self.prefix}/end")
        return [key for key, count in counts.items()
                if key != f"{self.prefix}/end" and (count > 1 or key in denied)]

    def _write(self, number: int, node: WebClient) -> None:
        for turn in range(MAX_WRITES_EACH):
            if self._stopping.is_set():
                return
            key = f"{self.prefix}/{number}/{turn}"
            sent_at = time.monotonic()
            try:
                response = node.request("PUT", f"/v1/keys{key}", key)
            except CONNECTION_ERRORS as error:
                self.disconnected[key] = error
                self._stopping.wait(0.02)
                continue
            if response.status == 200:
                self.acknowledged.append(Acknowledged(
                    key, response.json["revision"], sent_at, time.monotonic()))
            else:
                self.refused[key] = response
