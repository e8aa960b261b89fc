"""Plots quality against benchmarks, and replays random search and Kernel Tuner to set beside it.

DATA has targets.txt, with a kernel and a device on each line, and for each kernel a folder with
each device's complete Kernel Tuner cache as DEVICE.json.gz. The configs in a cache are its space.
"""

import argparse
import gzip
import json
import random
import tempfile
import warnings
from pathlib import Path

import kernel_tuner
import matplotlib.pyplot as plt
import numpy as np
from constraint import FunctionConstraint

BUDGETS = [1, 5, 10, 20, 50]
SEEDS = 5


def curves(folder: Path, device: str, strategy: str) -> tuple[np.ndarray, np.ndarray]:
    """The share of the optimum at each budget, for random search and for Kernel Tuner."""
    cache = json.loads(gzip.decompress((folder / f"{device}.json.gz").read_bytes()))
    keys = cache["tune_params_keys"]
    valid = {tuple(row[key] for key in keys) for row in cache["cache"].values()}
    values = {key: sorted({config[i] for config in valid}) for i, key in enumerate(keys)}
    times = [row["time"] for row in cache["cache"].values()]
    optimum = min(time for time in times if isinstance(time, float))

    def is_valid(*config: object) -> bool:
        return config in valid

    def curve(found: list) -> list[float]:
        shares = [optimum / time if isinstance(time, float) else 0 for time in found]
        return [max(shares[:budget]) for budget in BUDGETS]

    for row in cache["cache"].values():
        row |= dict.fromkeys(["compile_time", "verification_time", "benchmark_time"], 0)
        if not isinstance(row["time"], float):
            row["time"] = "RuntimeFailedConfig"
    cache |= {"kernel_name": "k", "problem_size": [1], "objective": "time", "tune_params": values}
    # Kernel Tuner reopens a cache by cutting its end off, so the rows go last.
    cache["cache"] = cache.pop("cache")
    theirs = []
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        file.write(json.dumps(cache)[:-1] + "\n}")
        file.flush()
        for seed in range(SEEDS):
            random.seed(seed)
            np.random.seed(seed)
            results, _ = kernel_tuner.tune_kernel(
                *("k", "__kernel void k() {}", (1,), []),
                values,
                restrictions=FunctionConstraint(is_valid),
                strategy=strategy,
                strategy_options={"max_fevals": BUDGETS[-1]},
                cache=file.name,
                simulation_mode=True,
                quiet=True,
            )
            distinct = {tuple(row[key] for key in values): row.get("time") for row in results}
            theirs.append(curve(list(distinct.values())))
    drawn = [curve(random.sample(times, BUDGETS[-1])) for _ in range(500)]
    return np.mean(drawn, axis=0), np.mean(theirs, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("ours", nargs="*", metavar="LABEL=SHARE,SHARE,...")
    parser.add_argument("--strategy", default="genetic_algorithm", help="Kernel Tuner's")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    targets = [line.split() for line in (args.data / "targets.txt").read_text().splitlines()]
    each = [curves(args.data / kernel, device, args.strategy) for kernel, device in targets]
    drawn, theirs = np.mean(each, axis=0)
    lines = {text.split("=")[0]: json.loads(f"[{text.split('=')[1]}]") for text in args.ours}
    lines |= {f"Kernel Tuner, {args.strategy}": theirs, "random search": drawn}
    for label, shares in lines.items():
        print(label, *(f"{share:.3f}" for share in shares))
        plt.plot(BUDGETS, shares, marker="o", label=label)
    plt.xscale("log")
    plt.xticks(BUDGETS, [str(budget) for budget in BUDGETS])
    plt.xlabel("benchmarks")
    plt.ylabel("share of the optimum's speed")
    plt.grid(alpha=0.3)
    plt.legend()
    plt.savefig(args.output, dpi=100, bbox_inches="tight")


if __name__ == "__main__":
    main()
