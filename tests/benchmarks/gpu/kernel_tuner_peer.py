"""Kernel Tuner on a native spec that has one launch, with the same source, space and sizes.

Its searches spend nearly all their time compiling on one core, so several can run side by side.
They take turns on the device, and the wait for a turn is not counted.
"""

import contextlib
import fcntl
import os
import random
import re
import tempfile
import time
import warnings
from collections.abc import Container
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomllib

TYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32, "char": np.int8}
TYPES |= {"double": np.float64, "half": np.float16, "uchar": np.uint8}
FUNCTIONS = {"ceil_div": lambda a, b: -(-a // b), "round_up": lambda a, b: -(-a // b) * b}


class Step(NamedTuple):
    """A config that a tuner has timed, and when."""

    seconds: float
    config: dict[str, Any]
    time_ms: float


class Done(BaseException):
    """It passes through the strategies' own handlers."""


class Spec:
    def __init__(self, file: Path) -> None:
        self.table = tomllib.loads(file.read_text())
        self.source = file.parent / self.table["source"]
        (self.launch,) = self.table["launch"]
        self.parameters = {
            name: self.value(entry["values"] if isinstance(entry, dict) else entry, None)
            for name, entry in self.table["parameters"].items()
        }

    def names(self, config: dict[str, Any] | None) -> dict[str, Any]:
        names = FUNCTIONS | self.table.get("problem", {}) | (config or {})
        for name, expression in self.table.get("let", {}).items() if config else ():
            names[name] = eval(expression, names)
        return names

    def value(self, expression: Any, config: dict[str, Any] | None) -> Any:
        return eval(expression, self.names(config)) if isinstance(expression, str) else expression

    def sizes(self, key: str, config: dict[str, Any]) -> tuple[int, ...]:
        sizes = self.launch[key] if isinstance(self.launch[key], list) else [self.launch[key]]
        return (*(self.value(size, config) for size in sizes), 1, 1)[:3]

    def geometry(self, config: dict[str, Any]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The block and the grid."""
        if "grid" in self.launch:
            return self.sizes("block", config), self.sizes("grid", config)
        local = self.sizes("local", config)
        return local, tuple(
            a // b for a, b in zip(self.sizes("global", config), local, strict=True)
        )

    def conditions(self) -> list[str]:
        """In the parameters alone, as Kernel Tuner's solver wants them."""
        conditions = self.table.get("conditions", [])
        meanings = [*self.table.get("problem", {}).items(), *self.table.get("let", {}).items()]
        for name, meaning in reversed(meanings):
            conditions = [re.sub(rf"\b{name}\b", f"({meaning})", text) for text in conditions]
        # It takes a function in a plain comparison for a parameter.
        return [f"({text}) or False" if re.search(r"\w\(", text) else text for text in conditions]

    def argument(self, entry: dict[str, Any]) -> Any:
        scalar = entry["type"].rstrip("2348")
        if "size" not in entry:
            return TYPES[scalar](self.value(entry["value"], None))
        count = self.value(entry["size"], None) * int(entry["type"][len(scalar) :] or 1)
        low, high = entry.get("random", (0, 1))
        if np.issubdtype(TYPES[scalar], np.integer):
            return np.random.randint(low, high + 1, count, TYPES[scalar])
        return np.random.uniform(low, high, count).astype(TYPES[scalar])


def key_of(config: dict[str, Any]) -> str:
    """As `--config` takes it."""
    return ",".join(f"{name}={value}" for name, value in sorted(config.items()))


def warm_up(lang: str) -> Any:
    """Loads the driver and its compiler, as Shortlist's daemon has. Keep what it returns."""
    if lang == "OpenCL":
        import pyopencl

        context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
        return pyopencl.Program(context, "kernel void warm_up(global int* x) { *x = 0; }").build()
    import kernel_tuner

    source = 'extern "C" __global__ void warm_up(int* x) { *x = 0; }'
    arguments, space = [np.zeros(1, np.int32)], {"block_size_x": [1]}
    return kernel_tuner.tune_kernel("warm_up", source, 1, arguments, space, lang=lang, quiet=True)


def search(
    file: Path,
    strategy: str,
    seed: int,
    seconds: float,
    goal_ms: float = 0,
    goal_keys: Container[str] = (),
    lang: str = "OpenCL",
) -> list[Step]:
    """Until the time is up or a config meets either goal. Call it in a process of its own."""
    cache = tempfile.TemporaryDirectory()
    os.environ |= dict.fromkeys(("CUDA_CACHE_PATH", "POCL_CACHE_DIR"), cache.name)
    os.environ |= {"PYOPENCL_NO_CACHE": "1"}
    import kernel_tuner
    from kernel_tuner import core, util

    warnings.filterwarnings("ignore", "None of the tunable parameters specify thread block")
    _loaded = warm_up(lang)
    spec = Spec(file)
    random.seed(seed)
    np.random.seed(seed)
    arguments = [spec.argument(entry) for entry in spec.table["arguments"].values()]
    options = [
        f"-D{name}={spec.value(v, None)}" for name, v in spec.table.get("define", {}).items()
    ]
    if lang != "OpenCL":
        # NVRTC's own default, which Kernel Tuner would lower to C++11.
        options.append("--std=c++17")
    steps: list[Step] = []
    benchmark = core.DeviceInterface.benchmark

    def geometry(_size: Any, _divisors: Any, config: dict[str, Any], *_: Any) -> Any:
        return spec.geometry(config)

    def benchmark_in_turn(*words: Any, **named: Any) -> Any:
        nonlocal start
        with Path(__file__).open() as lock:
            asked = time.monotonic()
            fcntl.flock(lock, fcntl.LOCK_EX)
            start += time.monotonic() - asked
            return benchmark(*words, **named)

    def note(result: dict[str, Any]) -> float:
        config = {name: int(result[name]) for name in spec.parameters}
        steps.append(Step(time.monotonic() - start, config, float(result["time"])))
        if (
            steps[-1].seconds > seconds
            or steps[-1].time_ms <= goal_ms
            or key_of(config) in goal_keys
        ):
            raise Done
        return 0

    util.setup_block_and_grid = geometry
    core.DeviceInterface.benchmark = benchmark_in_turn
    start = time.monotonic()
    with cache, contextlib.suppress(Done):
        kernel_tuner.tune_kernel(
            spec.launch["kernel"],
            spec.source.read_text(),
            1,
            arguments,
            spec.parameters,
            restrictions=spec.conditions(),
            compiler_options=[*options, f"-I{spec.source.parent}"],
            lang=lang,
            strategy=strategy,
            strategy_options={"max_fevals": 500},
            metrics={"noted": note},
            quiet=True,
        )
    return steps
