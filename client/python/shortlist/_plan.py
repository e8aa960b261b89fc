"""A choice that is ready to launch. The extension checks the arguments and enqueues it."""

import math
from typing import Any, Literal, cast

from . import _native
from ._results import to_row
from ._rpc import Record, parse
from ._values import Value, from_records

Origin = Literal["measured", "cached", "predicted", "default"]

# In the daemon's doubt about an output that the reference does not change.
_UNCHANGED = "as it was filled"


class Plan(_native.Launcher):
    """A tuned kernel for one device of one context. It is safe to share among threads.

    Call it with a queue or stream and the kernel's arguments, less any local memory. For a built-in
    or a spec file, give its buffers in order, and any scalars that are to change by name. On a
    PyOpenCL queue the work starts after the events `wait_for`, and the call returns its event.

    The attributes describe what the next launch runs.
    """

    # A `verify` function has passed it, so the daemon's doubts about its own comparisons are moot.
    _is_verified = False
    # A Kernel without `expected` has this many arrays compared, though some are only read.
    _unmarked_arrays = 0
    # The trials that led such a function to this choice, which by then came from the store.
    _reviewed: list[Record] | None = None

    def _choice(self) -> Record:
        return parse(_native.plan_choice(self))

    def _time(self, field: str) -> float | None:
        return float(self._choice().get(field, 0)) or None

    def _finished_trials(self) -> list[Record]:
        return self._reviewed or [parse(text) for text in _native.plan_trials(self)]

    @property
    def trials(self) -> list[dict[str, Any]]:
        """What was measured for this plan, as rows for pandas.DataFrame."""
        return [to_row(finished) for finished in self._finished_trials()]

    @property
    def config(self) -> dict[str, Value]:
        return from_records(self._choice().get("config", {}))

    @property
    def origin(self) -> Origin:
        return "measured" if self._reviewed else cast(Origin, self._choice()["origin"].lower())

    @property
    def time_ms(self) -> float | None:
        return self._time("time_ms")

    @property
    def default_time_ms(self) -> float | None:
        return self._time("default_time_ms")

    @property
    def energy_j(self) -> float | None:
        """Of one launch, if it was tuned for the least energy."""
        return float(self._choice().get("energy_j", 0)) or None

    @property
    def notes(self) -> list[str]:
        """What you should know, such as why the config is not a measured one."""
        moot = {*self._choice().get("doubts", [])} - {*self.doubts}
        return [note for note in _native.plan_notes(self) if note not in moot]

    @property
    def doubts(self) -> list[str]:
        """Reasons why the config's results may be wrong. They are among the notes too."""
        doubts: list[str] = [] if self._is_verified else self._choice().get("doubts", [])
        unchanged = [doubt for doubt in doubts if _UNCHANGED in doubt]
        are_inputs = len(unchanged) < self._unmarked_arrays
        return [doubt for doubt in doubts if not (are_inputs and doubt in unchanged)]

    def wait_for_tuning(self, seconds: float | None = None) -> bool:
        """Has a background tuning run now, and says whether it has ended within that time."""
        return _native.wait_for_tuning(self, math.inf if seconds is None else float(seconds))

    def __repr__(self) -> str:
        choice = self._choice()
        config = ", ".join(f"{name}={value!r}" for name, value in self.config.items())
        words: list[str] = [self.origin]
        if time_ms := choice.get("time_ms"):
            words.append(f"{time_ms:.4g} ms")
            if default_ms := choice.get("default_time_ms"):
                words.append(f"{default_ms / time_ms:.2f}x the default's speed")
        if self.doubts:
            words.append("in doubt")
        return f"<Plan {choice['kernel']}({config}): {', '.join(words)}>"
