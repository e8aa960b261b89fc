"""Ask and tell: a search in which the caller does the timing."""

import math
from dataclasses import dataclass

from ._errors import BadInputError
from ._rpc import Record, Stream
from ._values import Value, from_records


@dataclass(frozen=True)
class Best:
    config: dict[str, Value]
    time_ms: float


class Search:
    """Call ask(), time the config, and call tell() or fail(), until ask() returns None."""

    best: Best | None
    """Of the times that were told so far."""

    def __init__(self, stream: Stream) -> None:
        self.best = None
        self._stream = stream
        self._asked: dict[str, Value] | None = None
        self._next: dict[str, Value] | None = None
        self._read()

    def _read(self) -> None:
        self._asked = self._next = None
        response = self._stream.receive() or {}
        if "next" in response:
            self._next = from_records(response["next"].get("config", {}))
        else:
            self.close()

    def _answer(self, request: Record) -> None:
        if self._asked is None:
            raise BadInputError("there is no config to answer for: call ask() first")
        time_ms = request.get("time_ms")
        if time_ms and (self.best is None or time_ms < self.best.time_ms):
            self.best = Best(self._asked, time_ms)
        self._stream.send(request)
        # The daemon has stored the answer once it replies.
        self._read()

    def ask(self) -> dict[str, Value] | None:
        """The config to time. It stays the same until it is answered."""
        self._asked = self._next
        return None if self._next is None else dict(self._next)

    def tell(self, time_ms: float) -> None:
        if not 0 < time_ms < math.inf:
            raise BadInputError(f"a time must be finite and above 0, not {time_ms}: see fail()")
        self._answer({"time_ms": float(time_ms)})

    def fail(self, why: str) -> None:
        self._answer({"failed": why})

    def close(self) -> None:
        """Ends the search early. What was told stays stored."""
        self._asked = self._next = None
        self._stream.close()

    def __enter__(self) -> "Search":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
