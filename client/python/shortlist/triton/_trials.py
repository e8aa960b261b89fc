"""Runs configs on the caller's tensors: once to check the outputs, and then to time them."""

import math
import statistics
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from triton import Config, knobs
from triton.runtime import driver
from triton.runtime.errors import OutOfResources

from ._call import Call
from ._compile_pool import CompilePool
from ._verifier import Verifier

# How long a config's runs go on, and a finalist's. The first tells configs apart to about 2%.
TRIAL_MS = 4
FINALIST_MS = 20
LEAST_RUNS = 3
# About what it takes to clear the cache before a run.
CLEARING_MS = 0.1
# One run is enough to rule out a config that takes this long, and this many times the best's time.
HOPELESS_MS = 1
HOPELESS_FACTOR = 3
QUANTILES = (0.5, 0.2, 0.8)


class Trials:
    def __init__(
        self,
        tuner: Any,
        call: Call,
        configs: Sequence[Config],
        pool: CompilePool,
        verifier: Verifier,
    ) -> None:
        """`tuner` has the hooks, and perhaps a `do_bench`."""
        self._tuner = tuner
        self._call = call
        self._configs = configs
        self._pool = pool
        self._verifier = verifier
        self._cache: Any = None
        # By the config's index: the quantiles of its times in ms, or the API's name for a failure.
        self.timings: dict[int, list[float]] = {}
        self.failures: dict[int, str] = {}

    @property
    def best(self) -> int | None:
        return min(self.timings, key=self.timings.__getitem__) if self.timings else None

    def run(self, index: int) -> None:
        """A config that has been timed before is a finalist, and is timed for longer."""
        config = self._configs[index]
        if knobs.autotuning.print:
            print(f"Autotuning kernel {self._call.kernel.__name__} with config {config}")
        if error := self._pool.result(index).error:
            self._fail(index, "compile_failed", error)
            return
        try:
            if index not in self.timings and (difference := self._check(config)):
                self._fail(index, "wrong_result", difference)
                name = self._call.kernel.__name__
                message = f"{name} drops the config ({config}), whose results differ: {difference}"
                warnings.warn(message, RuntimeWarning, stacklevel=1)
                return
            timing = self._time(config, FINALIST_MS if index in self.timings else TRIAL_MS)
        except OutOfResources as error:
            self._fail(index, "launch_failed", str(error))
            return
        if 0 < timing[0] < math.inf:
            self.timings[index] = timing
        else:
            self._fail(index, "launch_failed", f"`do_bench` gave {timing[0]}")

    def _fail(self, index: int, status: str, why: str) -> None:
        if knobs.autotuning.print:
            print(f"Autotuning failed with {why}")
        self.timings.pop(index, None)
        self.failures[index] = status

    def _launch(self, config: Config, named: dict[str, Any], then: Callable[[], str] = str) -> str:
        """As Triton's autotuner does it. `then` sees the outputs before a hook can restore them."""
        if config.pre_hook:
            config.pre_hook(named)
        self._tuner.pre_hook(named)
        try:
            self._call.launch(config)
            result = then()
        except Exception as error:
            self._tuner.post_hook(named, exception=error)
            raise
        self._tuner.post_hook(named, exception=None)
        return result

    def _check(self, config: Config) -> str:
        self._verifier.prepare()
        return self._launch(config, self._call.named(config), self._verifier.disagreement)

    def _time(self, config: Config, total_ms: float) -> list[float]:
        named = self._call.named(config)

        def launch() -> None:
            self._launch(config, named)

        if self._tuner.has_do_bench:
            timing = self._tuner.do_bench(launch, quantiles=QUANTILES)
            return [*map(float, timing)] if hasattr(timing, "__iter__") else [float(timing)] * 3
        if self._call.is_interpreted:
            start = time.perf_counter()
            launch()
            return [1e3 * (time.perf_counter() - start)] * 3
        (once,) = self._time_runs(launch, 1)
        best_ms = math.inf if self.best is None else self.timings[self.best][0]
        if once > max(HOPELESS_MS, HOPELESS_FACTOR * best_ms):
            return [once] * 3
        times = self._time_runs(launch, max(LEAST_RUNS, int(total_ms / (once + CLEARING_MS))))
        tenths = statistics.quantiles(times, n=10, method="inclusive")
        return [tenths[round(10 * quantile) - 1] for quantile in QUANTILES]

    def _time_runs(self, launch: Callable[[], None], count: int) -> list[float]:
        """Each from a cold cache, as in `triton.testing.do_bench`."""
        interface = driver.active.get_device_interface()
        if self._cache is None:
            self._cache = driver.active.get_empty_cache_for_benchmark()
        events = [[interface.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        # While the GPU does this, the host gets ahead, so that no run's time includes its launch.
        driver.active.clear_cache(self._cache)
        for start, end in events:
            driver.active.clear_cache(self._cache)
            start.record()
            launch()
            end.record()
        events[-1][1].synchronize()
        return [start.elapsed_time(end) for start, end in events]
