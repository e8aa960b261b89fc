"""Ask and tell: a search in which the caller does the timing."""

import math
import queue
from collections.abc import Generator
from dataclasses import dataclass

from ._daemon import Daemon
from ._errors import BadInputError
from ._values import Value, from_records
from .v1.calls_pb2 import SuggestRequest, SuggestResponse


@dataclass(frozen=True)
class Best:
    config: dict[str, Value]
    time_ms: float


def _converse(
    daemon: Daemon, answers: "queue.SimpleQueue[SuggestRequest | None]"
) -> Generator[SuggestResponse, None, None]:
    try:
        with daemon.connect() as calls:
            requests = (request for request in iter(answers.get, None) if request is not None)
            yield from calls.stream("Suggest", requests, SuggestResponse)
    finally:
        answers.put(None)


class Search:
    """Call ask(), time the config, and call tell() or fail(), until ask() returns None."""

    best: Best | None
    """Of the times that were told so far."""

    def __init__(self, daemon: Daemon, start: SuggestRequest.Start) -> None:
        self.best = None
        self._answers: queue.SimpleQueue[SuggestRequest | None] = queue.SimpleQueue()
        self._answers.put(SuggestRequest(start=start))
        self._responses = _converse(daemon, self._answers)
        self._asked: dict[str, Value] | None = None
        self._next: dict[str, Value] | None = None
        self._read()

    def _read(self) -> None:
        self._asked = self._next = None
        response = next(self._responses)
        if response.HasField("next"):
            self._next = from_records(response.next.config)
        else:
            self.close()

    def _answer(self, request: SuggestRequest) -> None:
        if self._asked is None:
            raise BadInputError("there is no config to answer for: call ask() first")
        if request.time_ms and (self.best is None or request.time_ms < self.best.time_ms):
            self.best = Best(self._asked, request.time_ms)
        self._answers.put(request)
        # The daemon has stored the answer once it replies.
        self._read()

    def ask(self) -> dict[str, Value] | None:
        """The config to time. It stays the same until it is answered."""
        self._asked = self._next
        return None if self._next is None else dict(self._next)

    def tell(self, time_ms: float) -> None:
        if not 0 < time_ms < math.inf:
            raise BadInputError(f"a time must be finite and above 0, not {time_ms}: see fail()")
        self._answer(SuggestRequest(time_ms=float(time_ms)))

    def fail(self, why: str) -> None:
        self._answer(SuggestRequest(failed=why))

    def close(self) -> None:
        """Ends the search early. What was told stays stored."""
        self._asked = self._next = None
        self._responses.close()

    def __enter__(self) -> "Search":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
