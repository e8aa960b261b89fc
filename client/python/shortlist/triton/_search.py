"""Finds the best config for one key: from the daemon's store, or by timing the daemon's picks."""

import contextlib
import random
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from triton import Config
from triton.runtime.cache import triton_key

from .._errors import Error
from .._rpc import Connection
from ._call import Call
from ._compile_pool import Build, CompilePool
from ._hints import estimate
from ._target import Json, Target, device_profile
from ._trials import Trials
from ._verifier import Checks, Verifier

# The tables of a larger space would pass a spec's limits, and take seconds to work out.
MOST_CONFIGS = 4096
# With no daemon, about as many as people list by hand.
UNGUIDED_CONFIGS = 16
# The daemon looks at its clock at least this often while builds are under way.
WAIT_SECONDS = 0.05


@dataclass(frozen=True)
class Settings:
    checks: Checks
    # As in the API.
    budget: Json
    server: str | None


@dataclass(frozen=True)
class Outcome:
    best: Config
    timings: dict[Config, list[float]]
    is_cached: bool = False


def _sample(count: int, most: int) -> list[int]:
    """The first index and some others, the same in every process."""
    if count <= most:
        return list(range(count))
    return [0, *sorted(random.Random(0).sample(range(1, count), most - 1))]


def _connect(server: str | None) -> Connection:
    connection = Connection(server)
    # It starts a daemon if none runs, and has it load its model.
    connection.call("GetStatus", {})
    return connection


class Search:
    def __init__(
        self, tuner: Any, call: Call, configs: Sequence[Config], settings: Settings
    ) -> None:
        self._tuner = tuner
        self._call = call
        self._configs = [configs[index] for index in _sample(len(configs), MOST_CONFIGS)]
        self._settings = settings
        self._connection: Connection | None = None

    def run(self) -> Outcome:
        # In a new process each of these three takes up to a second, and all are needed.
        with ThreadPoolExecutor() as threads:
            connecting = threads.submit(_connect, self._settings.server)
            if not self._call.is_interpreted:
                threads.submit(triton_key)
            device = device_profile(self._call)
        self._target = Target(self._call, self._configs, self._tuner.keys, device)
        try:
            self._connection = connecting.result()
            if stored := self._stored(self._connection):
                return stored
        except Error as error:
            self._do_without_daemon(error)
        return self._measure()

    def _do_without_daemon(self, error: Error) -> None:
        self._connection = None
        warnings.warn(
            f"{self._call.kernel.__name__} is tuned without Shortlist's daemon, so among "
            f"{UNGUIDED_CONFIGS} configs at most, and the choice is not stored: {error}",
            RuntimeWarning,
            stacklevel=1,
        )

    def _stored(self, connection: Connection) -> Outcome | None:
        if not self._tuner.lasts:
            return None
        request = {"target": self._target.to_json(), "search": {"budget": self._settings.budget}}
        choice = connection.call("GetChoice", request).get("choice")
        return self._told(choice) if choice else None

    def _told(self, record: Json) -> Outcome:
        best = self._configs[self._target.index(record["config"])]
        return Outcome(best, {best: [record["time_ms"]] * 3}, is_cached=True)

    def _measure(self) -> Outcome:
        verifier = Verifier(self._call, self._settings.checks)
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(verifier.restore)
            pool = CompilePool(self._call, self._configs)
            cleanup.callback(pool.close)
            pool.start(0)
            estimates = estimate(self._call, self._configs)
            verifier.poison(estimates.write_only)
            trials = Trials(self._tuner, self._call, self._configs, pool, verifier)
            best: Json | None = None
            if self._connection is not None:
                try:
                    best = self._ask(
                        self._connection, self._target.to_json(estimates), pool, trials
                    )
                except Error as error:
                    self._do_without_daemon(error)
            if self._connection is None:
                self._try_sample(pool, trials)
            if best is not None and not trials.timings:
                # Another process was tuning the same, and this one has waited for it.
                return self._told(best)
            index = trials.best if best is None else self._target.index(best["config"])
            if index is None:
                self._give_up(trials)
                index = 0
            failed = [*trials.failures, *(i for i, build in pool.builds.items() if build.error)]
            timings = {self._configs[i]: [float("inf")] * 3 for i in failed}
            timings |= {self._configs[i]: timing for i, timing in trials.timings.items()}
            if self._tuner.user_defined_pre_hook:
                self._tuner.pre_hook(self._call.named(self._configs[index]), reset_only=True)
            return Outcome(self._configs[index], timings)

    def _give_up(self, trials: Trials) -> None:
        """Unless a config ran, the first is launched, which raises Triton's own error."""
        tried = f"no config of {self._call.kernel.__name__} that was tried"
        if "wrong_result" in trials.failures.values():
            raise Error(f"{tried} agrees with the reference")
        warnings.warn(f"{tried} could be timed, so the first is used", RuntimeWarning, stacklevel=1)

    def _try_sample(self, pool: CompilePool, trials: Trials) -> None:
        """It goes on through the whole list until some config works."""
        sample = _sample(len(self._configs), UNGUIDED_CONFIGS)
        for index in sample:
            pool.start(index)
        rest = [index for index in range(len(self._configs)) if index not in sample]
        for index in sample + rest:
            if index not in sample and trials.timings:
                break
            if index not in trials.timings and index not in trials.failures:
                trials.run(index)

    def _ask(
        self, connection: Connection, target: Json, pool: CompilePool, trials: Trials
    ) -> Json | None:
        """The best trial, unless every one failed."""
        start = {
            "target": target,
            "search": {"budget": self._settings.budget},
            "builders": pool.size,
            "choose": self._tuner.lasts,
            "no_store": not self._tuner.lasts,
        }
        with contextlib.closing(connection.stream("Suggest", {"start": start})) as stream:
            while (step := stream.receive()) is not None:
                if "best" in step:
                    trial: Json | None = step["best"].get("trial")
                    return trial
                if "build" in step:
                    for wanted in step["build"].get("configs", ()):
                        pool.start(self._target.index(wanted["config"]))
                    usable = {index for index, build in pool.builds.items() if not build.error}
                    is_idle = usable <= {*trials.timings, *trials.failures}
                    builds = pool.take_news(WAIT_SECONDS if is_idle else WAIT_SECONDS / 50)
                    stream.send({"built": {"builds": [self._built(build) for build in builds]}})
                    continue
                index = self._target.index(step["next"]["config"])
                trials.run(index)
                if index in trials.failures:
                    stream.send({"failed": trials.failures[index]})
                else:
                    stream.send({"time_ms": trials.timings[index][0]})
        raise Error("the daemon ended the search early")

    def _built(self, build: Build) -> Json:
        return {
            "config": self._target.config(build.index),
            "status": "COMPILE_FAILED" if build.error else "OK",
            "compile_ms": build.compile_ms,
            "report": build.report,
            "message": build.error,
        }
