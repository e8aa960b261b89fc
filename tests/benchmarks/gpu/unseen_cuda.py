"""Tunes CUDA kernels that the model has not seen, and times the way to 0.95 beside Kernel Tuner.

The stages are below. Each needs those before it, and adds to the results file what that lacks, so
they can be run one at a time, or again after a failure. All must run on the same kind of card.

  collect  times every config. Both tuners' configs are judged by these times alone.
  tune     runs `tune --top-k 20` for the share, and `tune` with no budget for the time to 0.95,
           each with a new daemon, store and compile cache for each seed. Where the second does not
           reach 0.95, it carries on with larger budgets.
  peer     runs Kernel Tuner's strategies side by side, each until 0.95 or a multiple of
           Shortlist's time.
  alone    repeats the median run of each kernel's best strategy with nothing beside it, to show
           what sharing the machine cost.
  report   prints the figures. It needs no GPU.
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import mean, median, median_high
from typing import Any

from kernel_tuner_peer import key_of, search
from product import Product, report, running
from unseen import GOAL, STRATEGIES

SPECS = sorted(Path(__file__).with_suffix("").glob("*/spec.toml"))
STAGES = ["collect", "tune", "peer", "alone", "report"]
BUDGETS: list[tuple[Any, ...]] = [(), ("--top-k", 100), ("--top-k", 200)]
# The least of hundreds of short timings is a lucky one, so this many leaders are timed again.
LEADERS = 40
# What a run of Kernel Tuner may take beyond its limit, to start and to wait for its turns.
GRACE_SECONDS = 45


@contextlib.contextmanager
def surviving(**what: Any) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        report(**what, error=repr(error))


class Kernel:
    """A spec and its part of the results. A run that never reached the goal has null seconds."""

    def __init__(self, spec: Path, results: dict[str, Any]) -> None:
        self.spec = spec
        self.name = spec.parent.name
        saved = results.setdefault(self.name, {"times": {}, "tune": {}, "peer": {}, "alone": {}})
        self.times: dict[str, float] = saved["times"]
        self.tunings: dict[str, Any] = saved["tune"]
        self.peers: dict[str, dict[str, Any]] = saved["peer"]
        self.alone: dict[str, dict[str, Any]] = saved["alone"]

    def share(self, key: str) -> float:
        return min(self.times.values()) / self.times.get(key, math.inf)

    def goal_keys(self) -> set[str]:
        return {key for key in self.times if self.share(key) >= GOAL}

    def best_strategy(self, seeds: int) -> str | None:
        whole = [strategy for strategy, runs in self.peers.items() if len(runs) >= seeds]
        return min(whole, key=lambda s: median(seconds_of(self.peers[s])), default=None)


def seconds_of(runs: dict[str, Any]) -> list[float]:
    return [run["seconds"] or math.inf for run in runs.values()]


def collect(product: Product, kernel: Kernel, seconds: float) -> None:
    start = time.monotonic()
    valid = int(product.json("space", kernel.spec)["valid"])
    product.json("collect", kernel.spec, "--no-pack", "--samples", valid, "--seconds", seconds)
    trials = {}
    for row in product.trials():
        if row["kernel"] != kernel.name:
            continue
        config = {k[len("config.") :]: v for k, v in row.items() if k.startswith("config.") and v}
        trials[key_of(config)] = row
    failures = [f"{key}: {t['message'][:300]}" for key, t in trials.items() if t["status"] != "ok"]
    report(kernel=kernel.name, valid=valid, failed=len(failures), first_failure=failures[:1])
    if len(trials) < valid:
        raise RuntimeError(f"only {len(trials)} of {valid} configs were timed")
    times = {key: float(t["time_ms"]) for key, t in trials.items() if t["status"] == "ok"}
    leaders = [f"--config={key}" for key in sorted(times, key=times.__getitem__)[:LEADERS]]
    for trial in product.json("measure", kernel.spec, *leaders)["trials"]:
        if trial["status"] == "ok":
            times[key_of(trial["config"])] = trial["time_ms"]
        else:
            del times[key_of(trial["config"])]
    kernel.times.update(times)
    report(kernel=kernel.name, best_ms=min(times.values()), seconds=time.monotonic() - start)


def tune_twenty(product: Product, kernel: Kernel, seed: int) -> dict[str, Any]:
    choice = product.tune(kernel.spec, {}, "--seed", seed, "--top-k", 20)
    return {
        "share": kernel.share(key_of(choice["config"])),
        "whole_seconds": choice["seconds"],
        "default_share": choice["time_ms"] / (choice["default_time_ms"] or math.inf),
    }


def tune_to_goal(product: Product, kernel: Kernel, seed: int) -> dict[str, Any]:
    goal = kernel.goal_keys()
    run: dict[str, Any] = {}
    start = time.time()
    for budget in BUDGETS:
        choice = product.tune(kernel.spec, {}, "--seed", seed, *budget)
        if not run:
            run["plain_share"] = kernel.share(key_of(choice["config"]))
            run["plain_seconds"] = choice["seconds"]
            run["phases"] = {name: round(took, 3) for name, took in choice["phases"].items()}
            run["timeline"] = [
                (round(int(t["unix_ms"]) / 1e3 - start, 3), kernel.share(key_of(t["config"])))
                for t in choice["trials"]
            ]
        reached = [
            int(trial["unix_ms"]) / 1e3 - start
            for trial in choice["trials"]
            if trial["status"] == "ok" and key_of(trial["config"]) in goal
        ]
        if reached:
            return run | {"seconds": min(reached), "budget": budget}
    return run | {"seconds": None, "limit": time.time() - start}


def send_search(pipe: Connection, *words: Any) -> None:
    try:
        pipe.send(search(*words))
    except Exception as error:
        pipe.send(repr(error))


def run_peer(kernel: Kernel, strategy: str, seed: str, args: argparse.Namespace) -> dict[str, Any]:
    """In a process of its own, which may crash or hang."""
    limit = min(args.multiple * median(seconds_of(kernel.tunings)), args.peer_seconds)
    goal = kernel.goal_keys()
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    words = (sender, kernel.spec, strategy, int(seed), limit, 0, goal, args.lang)
    process = context.Process(target=send_search, args=words)
    process.start()
    sender.close()
    try:
        steps = receiver.recv() if receiver.poll(limit + GRACE_SECONDS) else "it gave no answer"
    finally:
        process.kill()
        process.join()
    if isinstance(steps, str):
        raise RuntimeError(steps)
    return {
        "seconds": next((step.seconds for step in steps if key_of(step.config) in goal), None),
        # A strategy may give up before its limit.
        "limit": min(limit, steps[-1].seconds),
        "benchmarks": len({key_of(step.config) for step in steps}),
        "share": max(kernel.share(key_of(step.config)) for step in steps),
    }


def median_text(runs: dict[str, Any], unit: float = 1) -> str:
    """Of the seconds to the goal. A run that was stopped gives only a lower bound."""
    bound = median(run["seconds"] or run["limit"] for run in runs.values())
    return f"{'over ' if median(seconds_of(runs)) > bound else ''}{bound / unit:.3g}"


def summarise(kernels: list[Kernel], seeds: int) -> None:
    shares = []
    for kernel in kernels:
        if not kernel.tunings:
            report(kernel=kernel.name, error="it has not been tuned")
            continue
        runs = list(kernel.tunings.values())
        shares.append(mean(run["share"] for run in runs))
        figures = {
            "best_ms": min(kernel.times.values()),
            "worst_ms": max(kernel.times.values()),
            "at_goal": f"{len(kernel.goal_keys())} of {len(kernel.times)}",
            "default_share": median(run["default_share"] * run["share"] for run in runs),
            "shares": [round(run["share"], 3) for run in runs],
            "whole_seconds": median(run["whole_seconds"] for run in runs),
            "plain_shares": [round(run["plain_share"], 3) for run in runs],
            "plain_seconds": median(run["plain_seconds"] for run in runs),
            "shortlist_seconds": median_text(kernel.tunings),
            "peer_seconds": {name: median_text(peer) for name, peer in kernel.peers.items()},
        }
        ours = median(seconds_of(kernel.tunings))
        if (best := kernel.best_strategy(seeds)) and ours < math.inf:
            figures |= {"best_strategy": best, "ratio": median_text(kernel.peers[best], ours)}
            if best in kernel.alone:
                figures["ratio_alone"] = median_text(kernel.alone[best], ours)
        if short := [name for name in STRATEGIES if len(kernel.peers.get(name, ())) < seeds]:
            figures["lacking_runs"] = short
        report(kernel=kernel.name, **figures)
    if shares:
        report(kernels=len(shares), mean_share=mean(shares))


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.results = json.loads(args.results.read_text()) if args.results.exists() else {}
        self.kernels = [Kernel(spec.resolve(), self.results) for spec in args.specs]
        self.seeds = [str(seed) for seed in range(args.seeds)]

    def save(self) -> None:
        draft = self.args.results.with_suffix(".partial")
        draft.write_text(json.dumps(self.results))
        draft.replace(self.args.results)

    def collect(self) -> None:
        if not (kernels := [kernel for kernel in self.kernels if not kernel.times]):
            return
        with running() as product:
            report(device=product.device()["name"])
            for kernel in kernels:
                with surviving(kernel=kernel.name, stage="collect"):
                    collect(product, kernel, self.args.collect_seconds)
                    self.save()

    def tune(self) -> None:
        for seed in self.seeds:
            if not (kernels := [k for k in self.kernels if k.times and seed not in k.tunings]):
                continue
            runs: dict[str, dict[str, Any]] = {kernel.name: {} for kernel in kernels}
            for tune in (tune_twenty, tune_to_goal):
                with running() as product:
                    for kernel in kernels:
                        runs[kernel.name] |= tune(product, kernel, int(seed))
            for kernel in kernels:
                run = kernel.tunings[seed] = runs[kernel.name]
                report(kernel=kernel.name, **{k: v for k, v in run.items() if k != "timeline"})
            self.save()

    def peer(self) -> None:
        with ThreadPoolExecutor(self.args.jobs) as pool:
            jobs = {
                pool.submit(run_peer, kernel, strategy, seed, self.args): (kernel, strategy, seed)
                for strategy in self.args.strategies
                for kernel in self.kernels
                for seed in self.seeds
                if kernel.tunings and seed not in kernel.peers.get(strategy, {})
            }
            for job in as_completed(jobs):
                kernel, strategy, seed = jobs[job]
                with surviving(kernel=kernel.name, strategy=strategy, seed=seed):
                    run = job.result()
                    kernel.peers.setdefault(strategy, {})[seed] = run
                    self.save()

    def alone(self) -> None:
        for kernel in self.kernels:
            best = kernel.best_strategy(self.args.seeds)
            if best is None or best in kernel.alone:
                continue
            seconds = seconds_of(kernel.peers[best])
            seed = list(kernel.peers[best])[seconds.index(median_high(seconds))]
            with surviving(kernel=kernel.name, stage="alone"):
                kernel.alone[best] = {seed: run_peer(kernel, best, seed, self.args)}
                self.save()

    def report(self) -> None:
        summarise(self.kernels, self.args.seeds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, help="a JSON file, which is made or added to")
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--specs", nargs="+", type=Path, default=SPECS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--collect-seconds", type=float, default=120, help="the most for a kernel")
    parser.add_argument("--strategies", nargs="+", default=STRATEGIES)
    parser.add_argument("--lang", choices=["NVCUDA", "CUPY"], default="NVCUDA")
    parser.add_argument("--multiple", type=float, default=12, help="of Shortlist's time, for a run")
    parser.add_argument("--peer-seconds", type=float, default=20, help="the most for a run")
    parser.add_argument("--jobs", type=int, default=14, help="Kernel Tuner's runs at a time")
    benchmark = Benchmark(parser.parse_args())

    # Kernel Tuner finds the toolkit's headers in no other way.
    os.environ.setdefault("CUDA_HOME", "/usr/local/cuda")
    # Runs side by side would slow each other with a thread for every core.
    os.environ["OMP_NUM_THREADS"] = "1"
    # These take seconds to import, which is not counted, and none of them starts the driver.
    multiprocessing.set_forkserver_preload(["kernel_tuner.strategies.bayes_opt", "skopt"])
    for stage in STAGES:
        if stage in benchmark.args.stages:
            start = time.monotonic()
            with surviving(stage=stage):
                getattr(benchmark, stage)()
            report(stage=stage, seconds=time.monotonic() - start)


if __name__ == "__main__":
    main()
