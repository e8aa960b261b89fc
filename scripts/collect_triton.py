"""Measures Triton kernels, and writes a file for datasets/timings/corpus/.

`measure` needs a GPU, and appends lines of JSON to a file. Each kernel gets an even share of the
time that is left, for random configs. `write` needs none, but a daemon with an empty store. It
works out the hints, so run it again on the same lines after a change to those.
"""

import argparse
import contextlib
import gzip
import importlib
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from collect_timings import write

from shortlist import _rpc
from shortlist.triton._call import Call
from shortlist.triton._compile_pool import CompilePool
from shortlist.triton._hints import estimate
from shortlist.triton._space import list_configs
from shortlist.triton._target import Target, device_profile
from shortlist.triton._trials import Trials
from shortlist.triton._verifier import Checks, Verifier

KERNELS = Path(__file__).resolve().parent.parent / "datasets/triton"
NO_HOOKS = SimpleNamespace(
    pre_hook=lambda _: None, post_hook=lambda _, exception: None, has_do_bench=False
)
Json = dict[str, Any]


def load_cases(files: Sequence[Path]) -> list[Any]:
    sys.path += [str(folder) for folder in (KERNELS, *(file.parent for file in files))]
    modules = [importlib.import_module(file.stem) for file in files]
    return [case for module in modules for case in getattr(module, "CASES", ())]


def make_call(case: Any, problem: Sequence[int], device: str) -> Call:
    return Call(case.kernel, case.arguments(problem, device), {"grid": case.grid, "warmup": False})


def measure(case: Any, samples: int, seconds: float, device: str = "cuda") -> Iterator[Json]:
    """One record for each problem. They must all compile to the same code."""
    end = time.monotonic() + seconds
    configs = list_configs(case.space, case.conditions)
    calls = [make_call(case, problem, device) for problem in case.problems]
    left = random.Random(0).sample(range(len(configs)), min(samples, len(configs)))
    with contextlib.closing(CompilePool(calls[0], configs)) as pool:
        for index in left:
            pool.start(index)
        runs = [
            Trials(NO_HOOKS, call, configs, pool, Verifier(call, Checks(case.reference)))
            for call in calls
        ]
        while left and time.monotonic() < end:
            for build in pool.take_news(0.1):
                if time.monotonic() < end:
                    left.remove(build.index)
                    for trials in runs:
                        trials.run(build.index)
    for problem, call, trials in zip(case.problems, calls, runs, strict=True):
        rows = [
            {
                "config": configs[index].all_kwargs(),
                "status": trials.failures.get(index, "ok").upper(),
                "compile_ms": round(pool.builds[index].compile_ms, 1),
                "report": pool.builds[index].report,
            }
            | ({"time_ms": round(trials.timings[index][0], 6)} if index in trials.timings else {})
            for index in sorted([*trials.timings, *trials.failures])
        ]
        where = {"device": device_profile(call), "unix_ms": int(1e3 * time.time())}
        yield {"kernel": case.name, "problem": problem, **where, "trials": rows}


def to_timings(case: Any, record: Json) -> Json:
    """As the API's Import takes them."""
    configs = list_configs(case.space, case.conditions)
    call = make_call(case, record["problem"], "meta")
    target = Target(call, configs, case.key, record["device"])
    group = target.to_json(estimate(call, configs))
    group["device"] = group.pop("device_profile")
    all_kwargs = [config.all_kwargs() for config in configs]
    trials = []
    for row in record["trials"]:
        index = all_kwargs.index(row["config"])
        stamp = {"id": str(index), "source": "COLLECTED", "unix_ms": record["unix_ms"]}
        trials.append(row | stamp | {"config": target.config(index)})
    return {"group": group, "trials": trials}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=Path, nargs="+", default=sorted(KERNELS.glob("*.py")))
    parser.add_argument("--lines", type=Path, required=True, help="such as h100.jsonl.gz")
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("measure")
    command.add_argument("--seconds", type=float, required=True, help="for all kernels")
    command.add_argument("--samples", type=int, default=300, help="the most for each kernel")
    command = commands.add_parser("write")
    command.add_argument("shortlist", type=Path, help="the program")
    command.add_argument("output", type=Path, help="such as triton-h100.csv.gz")
    args = parser.parse_args()
    cases = load_cases(args.kernels)

    if args.command == "measure":
        end = time.monotonic() + args.seconds
        # The quick ones first, so that the others get what they leave.
        for done, case in enumerate(reversed(cases)):
            start = time.monotonic()
            records = list(measure(case, args.samples, (end - start) / (len(cases) - done)))
            with gzip.open(args.lines, "at") as file:
                file.writelines(json.dumps(record) + "\n" for record in records)
            count = len(records[0]["trials"])
            print(f"{case.name}: {count} configs in {time.monotonic() - start:.1f} s", flush=True)
        return
    by_name = {case.name: case for case in cases}
    with gzip.open(args.lines, "rt") as file:
        for record in map(json.loads, file):
            timings = to_timings(by_name[record["kernel"]], record)
            _rpc.Connection(start_daemon=False).call("Import", {"timings": timings})
    export = [args.shortlist, "export", "--format", "csv"]
    write(subprocess.check_output(export).decode(), args.output)


if __name__ == "__main__":
    main()
