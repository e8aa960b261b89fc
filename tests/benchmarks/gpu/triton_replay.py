"""Replays the search for a new Triton kernel on recorded timings. It needs PyTorch, but no GPU.

The lines are those of `scripts/collect_triton.py measure`, with every config of triton_kernels.py.
Builds end in the order that their recorded times give.
"""

import argparse
import gzip
import heapq
import json
import statistics
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[2] / "scripts"))

from collect_triton import load_cases, to_timings  # noqa: E402

from shortlist import _rpc  # noqa: E402

BUILDERS = 15


def name(config: dict[str, Any]) -> str:
    return str(sorted((key, int(*value.values())) for key, value in config.items()))


def replay(timings: dict[str, Any], search: dict[str, Any]) -> float:
    """The share of the best speed that the search reaches."""
    trials = {name(trial["config"]): trial for trial in timings["trials"]}
    target = dict(timings["group"])
    target["device_profile"] = target.pop("device")
    start = {"target": target, "search": search, "builders": BUILDERS, "no_store": True}
    now_ms = 0.0
    building: list[tuple[float, str]] = []
    with _rpc.Connection().stream("Suggest", {"start": start}) as stream:
        while "best" not in (step := stream.receive()):
            if "next" in step:
                trial = trials[name(step["next"]["config"])]
                is_ok = "time_ms" in trial
                stream.send({"time_ms": trial["time_ms"]} if is_ok else {"failed": "wrong_result"})
                continue
            for wanted in step["build"].get("configs", ()):
                key = name(wanted["config"])
                heapq.heappush(building, (now_ms + trials[key]["compile_ms"], key))
            ended = []
            if building:
                now_ms, key = heapq.heappop(building)
                ended.append(trials[key])
            stream.send({"built": {"builds": ended}})
    best_ms = min(trial["time_ms"] for trial in trials.values() if "time_ms" in trial)
    return best_ms / step["best"]["trial"]["time_ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=Path, default=HERE / "triton-h200.jsonl.gz")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    cases = {case.name: case for case in load_cases([HERE / "triton_kernels.py"])}
    with gzip.open(args.lines, "rt") as file:
        groups = [to_timings(cases[line["kernel"]], line) for line in map(json.loads, file)]
    for strategy in ("guided", "random"):
        for top_k in (8, 16, 32, 48):
            search = {"strategy": strategy, "budget": {"top_k": top_k}}
            shares = [
                statistics.mean(
                    replay(group, search | {"seed": seed}) for seed in range(args.seeds)
                )
                for group in groups
            ]
            each = " ".join(f"{share:.2f}" for share in shares)
            print(
                f"{strategy}, {top_k} configs: {statistics.mean(shares):.3f} ({each})", flush=True
            )


if __name__ == "__main__":
    main()
