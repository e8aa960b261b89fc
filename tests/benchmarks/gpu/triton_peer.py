"""Compares `shortlist.triton.autotune` with `triton.autotune` on kernels that the model never saw.

Every tuning is a new process with empty caches. Triton's take minutes on one core, so they run side
by side, and Shortlist's run one after another meanwhile. A lock keeps their timings apart, and the
waits for it are not counted. It prints lines of JSON.
"""

import argparse
import contextlib
import fcntl
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[3] / "datasets/triton"))

import torch
import triton
from triton.testing import do_bench
from triton_kernels import CASES

import shortlist.triton
from shortlist.triton._space import list_configs

# The exhaustive best is the fastest of this many leaders, when they are timed again in turns.
LEADERS = 5
TURNS = 5


def seconds(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


class Gpu:
    def __init__(self, lock_file: Path) -> None:
        self.lock_file = lock_file
        self.waited = 0.0

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock_file.open("w") as file:
            start = time.perf_counter()
            fcntl.flock(file, fcntl.LOCK_EX)
            self.waited += time.perf_counter() - start
            yield
            fcntl.flock(file, fcntl.LOCK_UN)


def shortlists(case: Any, gpu: Gpu) -> None:
    decorate = shortlist.triton.autotune(case.space, case.key, conditions=case.conditions)
    kernel = decorate(case.kernel)
    calls = [partial(kernel[case.grid], *case.arguments(sizes, "cuda")) for sizes in case.problems]
    with gpu():
        for problem, call in zip(case.problems, calls, strict=True):
            found = {"seconds": seconds(call), "tried": len(kernel.configs_timings)}
            found["config"] = kernel.best_config.all_kwargs()
            print(json.dumps({"kernel": case.name, "problem": problem, **found}))


class Peer:
    def __init__(self, case: Any, gpu: Gpu) -> None:
        self.case = case
        self.gpu = gpu
        self.configs = list_configs(case.space, case.conditions)
        self.kernel = triton.autotune(self.configs, case.key, do_bench=self.bench)(case.kernel)

    def bench(self, launch: Callable[[], None], quantiles: Any) -> Any:
        # The first launch compiles.
        launch()
        with self.gpu():
            return do_bench(launch, quantiles=quantiles)

    def time_ms(self, arguments: list[Any], config: dict[str, Any], rep: int) -> float:
        launch = partial(self.case.kernel[self.case.grid], *arguments, **config)
        return do_bench(launch, warmup=rep / 4, rep=rep, return_mode="median")

    def shares(self, problem: Any, chosen: list[dict[str, Any]]) -> dict[str, Any]:
        arguments = self.case.arguments(problem, "cuda")
        timings = self.kernel.configs_timings
        ranked = sorted((c for c in timings if timings[c][0] < float("inf")), key=timings.get)
        configs = [config.all_kwargs() for config in ranked]
        with self.gpu():
            if problem != self.case.problems[0]:
                configs.sort(key=lambda config: self.time_ms(arguments, config, 4))
            racers = configs[:LEADERS]
            racers += [config for config in configs[LEADERS:] if config in chosen]
            turns = [[self.time_ms(arguments, c, 40) for c in racers] for _ in range(TURNS)]
        times = [statistics.median(column) for column in zip(*turns, strict=True)]
        shares = [min(times) / times[racers.index(config)] for config in chosen]
        return {
            "best_ms": min(times),
            "first_leaders_share": min(times) / times[0],
            "shares": shares,
        }

    def cached_call_us(self) -> dict[str, float]:
        """The host's time, with a grid of one program."""
        arguments = self.case.arguments(self.case.problems[0], "cuda")
        ours = shortlist.triton.autotune(self.configs, self.case.key)(self.case.kernel)
        ours.cache.update(self.kernel.cache)
        times: dict[str, list[float]] = {"triton_us": [], "shortlist_us": []}
        with self.gpu():
            for _ in range(30):
                for name, kernel in zip(times, (self.kernel, ours), strict=True):
                    torch.cuda.synchronize()
                    start = time.perf_counter()
                    for _ in range(100):
                        kernel[(1,)](*arguments)
                    times[name].append(1e4 * (time.perf_counter() - start))
        return {name: statistics.median(values) for name, values in times.items()}

    def run(self) -> None:
        case = self.case
        took = seconds(partial(self.kernel[case.grid], *case.arguments(case.problems[0], "cuda")))
        found = {"configs": len(self.configs), "triton_seconds": took - self.gpu.waited}
        print(json.dumps({"kernel": case.name, **found, **self.cached_call_us()}), flush=True)
        tunings = [json.loads(line) for line in sys.stdin]
        for problem in case.problems:
            own = [t for t in tunings if (t["kernel"], t["problem"]) == (case.name, list(problem))]
            found = self.shares(problem, [tuning["config"] for tuning in own])
            print(json.dumps({"kernel": case.name, "problem": problem, **found}), flush=True)


def start(folder: str, role: str, case: int, **options: Any) -> subprocess.Popen[str]:
    fresh = tempfile.mkdtemp(dir=folder)
    caches = ("SHORTLIST_HOME", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")
    env = os.environ | {name: f"{fresh}/{number}" for number, name in enumerate(caches)}
    command = [sys.executable, __file__, "--child", role, str(case), f"{folder}/lock"]
    return subprocess.Popen(command, env=env, text=True, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2, help="of Shortlist's tunings")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        role, number, lock_file = args.child
        case, gpu = CASES[int(number)], Gpu(Path(lock_file))
        Peer(case, gpu).run() if role == "triton" else shortlists(case, gpu)
        return
    print(json.dumps({"device": torch.cuda.get_device_name()}), flush=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        peers = [start(folder, "triton", case, stdin=subprocess.PIPE) for case in range(len(CASES))]
        for peer in peers:
            cleanup.callback(peer.kill)
        lines = ""
        for case in [*range(len(CASES))] * args.repeats:
            process = start(folder, "shortlist", case, stdout=subprocess.PIPE)
            printed, _ = process.communicate()
            print(printed, end="", flush=True)
            if process.returncode:
                sys.exit(1)
            lines += printed
        for peer in peers:
            peer.stdin.write(lines)
            peer.stdin.close()
        sys.exit(any([peer.wait() for peer in peers]))


if __name__ == "__main__":
    main()
