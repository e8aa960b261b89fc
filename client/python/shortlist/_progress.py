"""A line that shows how far a job is, on a terminal or in a notebook."""

import math
import shutil
import sys
from typing import TextIO

from ._rpc import Record

# Characters. With its words, the line then fits in 80.
_BAR_WIDTH = 20


def _screen(wanted: bool | None) -> TextIO | None:
    # A notebook shows stderr as though it were a fault.
    if wanted is not False and type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return sys.stderr if wanted or (wanted is None and is_terminal) else None


class Progress:
    """It follows the events that it is given, and clears its line at the end."""

    def __init__(self, wanted: bool | None) -> None:
        self._best_ms = math.inf
        self._screen = _screen(wanted)
        self._stage: Record = {}
        self._width = 0

    def add(self, event: Record) -> None:
        if "trial" in event:
            self._best_ms = min(self._best_ms, event["trial"]["trial"].get("time_ms", math.inf))
        self._stage = event.get("progress", self._stage)
        line = self._stage.get("stage", "")
        if total := int(self._stage.get("total", 0)):
            done = min(int(self._stage.get("done", 0)), total)
            line = f"[{'#' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] {done}/{total} {line}"
        if self._best_ms < math.inf:
            line += f", best {self._best_ms:.4g} ms"
        # A line that wraps cannot be drawn over.
        self._draw(line[: shutil.get_terminal_size().columns - 1])

    def _draw(self, line: str) -> None:
        if self._screen and (line or self._width):
            self._screen.write(f"\r{line:{self._width}}" + ("" if line else "\r"))
            self._screen.flush()
            self._width = len(line)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")
