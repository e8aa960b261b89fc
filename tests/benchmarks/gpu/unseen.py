"""Tunes kernels that the model has not seen, and times the way to 0.95 beside Kernel Tuner.

Every run starts with an empty store and driver cache. A config is judged by a Kernel Tuner cache of
the whole space if one lies beside the spec, and otherwise by the tuner's own time for it, against
the fastest that any run finds.
"""

import argparse
import gzip
import json
import math
import multiprocessing
import time
from pathlib import Path
from statistics import median
from typing import Any

import tomllib
from kernel_tuner_peer import Step, search
from product import Product, report, running

GOAL = 0.95
STRATEGIES = ["hybrid_vndx", "adaptive_tabu_greywolf", "bayes_opt", "skopt", "genetic_algorithm"]


class Judge:
    def __init__(self, spec: Path, recorded: str) -> None:
        self.name = spec.parent.name if spec.stem == "spec" else spec.stem
        self.keys: list[str] = []
        self.times: dict[tuple[Any, ...], float] = {}
        if (file := spec.with_name(recorded)).exists():
            cache = json.loads(gzip.decompress(file.read_bytes()))
            self.keys = cache["tune_params_keys"]
            rows = [row for row in cache["cache"].values() if not isinstance(row["time"], str)]
            self.times = {tuple(row[key] for key in self.keys): row["time"] for row in rows}
        self.best_ms = min(self.times.values(), default=math.inf)

    def see(self, steps: list[Step]) -> None:
        if not self.times:
            self.best_ms = min([self.best_ms, *(step.time_ms for step in steps)])

    def share(self, step: Step) -> float:
        key = tuple(step.config[key] for key in self.keys)
        return self.best_ms / (self.times.get(key, math.inf) if self.times else step.time_ms)

    def seconds_to_goal(self, steps: list[Step]) -> float:
        # A recorded time can differ a little from a tuner's own, and either will do.
        return next(
            (s.seconds for s in steps if max(self.share(s), self.best_ms / s.time_ms) >= GOAL),
            math.inf,
        )


def tune(product: Product, spec: Path, *words: object) -> tuple[Step, list[Step]]:
    """The choice and the trials."""
    start = time.time()
    choice = product.tune(spec, {}, *words)
    steps = [
        Step(int(trial["unix_ms"]) / 1e3 - start, trial["config"], trial["time_ms"])
        for trial in choice["trials"]
        if trial["status"] == "ok"
    ]
    return Step(choice["seconds"], choice["config"], choice["time_ms"]), steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", type=Path, nargs="+")
    parser.add_argument("--recorded", default="H200.json.gz", help="the cache's name")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--top-k", type=int, help="Shortlist's budget, if it is to have one")
    parser.add_argument("--longer", type=float, default=15, help="seconds to look for the best in")
    parser.add_argument("--seconds", type=float, default=30, help="Kernel Tuner's, for each run")
    parser.add_argument("--strategies", nargs="*", default=STRATEGIES)
    parser.add_argument("--jobs", type=int, default=12, help="Kernel Tuner's runs at a time")
    args = parser.parse_args()
    judges = {spec: Judge(spec, args.recorded) for spec in args.specs}
    runs: dict[tuple[Path, str], list[list[Step]]] = {}
    choices: dict[Path, list[Step]] = {}

    for seed in range(args.seeds):
        with running() as product:
            report(device=product.device()["name"])
            for spec, judge in judges.items():
                budget = ["--top-k", args.top_k] if args.top_k else []
                choice, steps = tune(product, spec, "--seed", seed, *budget)
                choices.setdefault(spec, []).append(choice)
                runs.setdefault((spec, "shortlist"), []).append(steps)
                judge.see(steps)
                if seed == 0 and not judge.times:
                    judge.see(tune(product, spec, "--seconds", args.longer)[1])

    def summarise() -> None:
        for (spec, tuner), all_steps in runs.items():
            judge = judges[spec]
            seconds = [round(judge.seconds_to_goal(steps), 2) for steps in all_steps]
            figures = {"seconds": median(seconds), "each": seconds}
            figures |= {"benchmarks": [len(steps) for steps in all_steps]}
            if tuner == "shortlist":
                figures |= {"shares": [round(judge.share(c), 3) for c in choices[spec]]}
                figures |= {"whole_seconds": [round(c.seconds, 2) for c in choices[spec]]}
            report(kernel=judge.name, tuner=tuner, **figures)

    summarise()
    single = [spec for spec in judges if len(tomllib.loads(spec.read_text())["launch"]) == 1]
    jobs = [
        (spec, strategy, seed, args.seconds, judges[spec].best_ms / GOAL)
        for strategy in args.strategies
        for spec in single
        for seed in range(args.seeds)
    ]
    with multiprocessing.get_context("spawn").Pool(args.jobs, maxtasksperchild=1) as pool:
        for job, result in [(job, pool.apply_async(search, job)) for job in jobs]:
            judge = judges[job[0]]
            try:
                steps = result.get()
            except Exception as error:
                report(kernel=judge.name, tuner=job[1], error=repr(error))
                continue
            runs.setdefault(job[:2], []).append(steps)
            judge.see(steps)
            report(kernel=judge.name, tuner=job[1], run_seconds=judge.seconds_to_goal(steps))
    if jobs:
        summarise()


if __name__ == "__main__":
    main()
