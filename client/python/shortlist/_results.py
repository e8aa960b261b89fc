"""What a client's calls return, besides plans."""

from dataclasses import dataclass
from typing import Any

from ._rpc import Record
from ._values import Value, from_records


@dataclass(frozen=True)
class Prediction:
    config: dict[str, Value]
    score: float
    """The predicted speed, as a share of the best predicted speed in the space."""


@dataclass(frozen=True)
class Padding:
    @dataclass(frozen=True)
    class Outcome:
        leading_dimensions: dict[str, int]
        """By problem key. Allocate with these, and add them to the problem."""
        time_ms: float
        loss: float
        """0.05 if this is 5% slower than the routine's own best padding."""

    multiple: int
    """Each leading dimension is rounded up to a multiple of this many elements."""
    outcomes: list[Outcome]
    """One for each routine, in their order."""
    warnings: list[str]


@dataclass(frozen=True)
class Model:
    version: int
    active: bool
    """Whether later tunings use it. A model that does worse than the last is kept, but not used."""
    trials: int
    kernels: list[str]
    verdict: str


def to_prediction(record: Record) -> Prediction:
    return Prediction(from_records(record.get("config", {})), float(record.get("score", 0)))


def to_padding(advice: Record) -> Padding:
    outcomes = [
        Padding.Outcome(
            {key: int(size) for key, size in sorted(advised.get("leading_dimensions", {}).items())},
            float(advised.get("time_ms", 0)),
            float(advised.get("loss", 0)),
        )
        for advised in (routine["advised"] for routine in advice["routines"])
    ]
    return Padding(advice["padding"], outcomes, advice.get("warnings", []))


def to_model(info: Record) -> Model:
    trials, kernels = int(info.get("trials", 0)), info.get("kernels", [])
    return Model(info.get("version", 0), "active" in info, trials, kernels, info.get("verdict", ""))


def to_row(finished: Record) -> dict[str, Any]:
    """One flat record. A parameter that has the name of another column gets `config.` before it."""
    trial = finished["trial"]
    own = {
        "status": trial["status"].lower(),
        "time_ms": trial.get("time_ms"),
        "compile_ms": trial.get("compile_ms"),
        "registers": trial.get("report", {}).get("registers"),
        "is_default": "is_default" in finished,
        "message": trial.get("message", ""),
    }
    if "energy_j" in trial:
        own["energy_j"] = trial["energy_j"]
    config = from_records(trial.get("config", {}))
    return {f"config.{name}" if name in own else name: config[name] for name in config} | own
