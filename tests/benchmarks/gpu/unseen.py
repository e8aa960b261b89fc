"""Wall time to reach 0.95 of the best known config, beside Kernel Tuner, on kernels that are new.

Both get the same source and space and an empty driver cache. The best known config is the fastest
that either finds or that a longer search does. Kernel Tuner's configs are judged by its own times.
"""

import argparse
import json
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from product import report, running

SOURCES = Path(__file__).parent / "unseen"
POWERS = [1, 2, 4, 8]


@dataclass
class Kernel:
    name: str
    sizes: list[int]
    parameters: dict[str, list[int]]
    conditions: list[str]
    divisors: list[list[str]]
    # The lengths of its float buffers. The first is the output.
    buffers: list[int]

    def t1(self) -> dict[str, Any]:
        """With the middle value of each parameter as its default."""
        arguments = [
            {"Type": "float", "MemoryType": "Vector", "Size": size, "FillValue": 0}
            | {"AccessType": "ReadOnly" if i else "WriteOnly"}
            | {"FillType": "Random" if i else "Constant"}
            for i, size in enumerate(self.buffers)
        ]
        parameters = [
            {"Name": name, "Values": str(values), "Default": values[(len(values) - 1) // 2]}
            for name, values in self.parameters.items()
        ]
        conditions = [{"Expression": condition} for condition in self.conditions]
        kernel = {"KernelName": self.name, "KernelFile": str(SOURCES / f"{self.name}.cl")}
        kernel |= {
            f"GridDiv{axis}": names for axis, names in zip("XYZ", self.divisors, strict=False)
        }
        return {
            "ConfigurationSpace": {"TuningParameters": parameters, "Conditions": conditions},
            "KernelSpecification": kernel | {"ProblemSize": self.sizes, "Arguments": arguments},
        }


BLOCKS = {"block_size_x": [8, 16, 32, 64, 128, 256], "block_size_y": [1, 2, 4, 8, 16, 32]}
GROUP = "32 <= block_size_x * block_size_y <= 1024"
TILES = [["block_size_x", "tile_x"], ["block_size_y", "tile_y"]]
KERNELS = [
    Kernel(
        "heat",
        [256, 256, 256],
        BLOCKS
        | {
            "tile_x": [1, 2, 4],
            "tile_y": [1, 2, 4],
            "tile_z": [*POWERS, 16, 64],
            "strided": [0, 1],
        },
        [GROUP, "tile_x > 1 or strided == 0"],
        [*TILES, ["tile_z"]],
        [256**3, 256**3],
    ),
    Kernel(
        "nearest",
        [2**20],
        {"block_size_x": list(range(32, 513, 32)), "tile": [1, 2, 3, 4, 6, 8]}
        | {"unroll_centres": POWERS, "use_local": [0, 1], "strided": [0, 1]},
        ["tile > 1 or strided == 0"],
        [["block_size_x", "tile"]],
        [2**20, 2**24, 4096],
    ),
    Kernel(
        "paths",
        [1024, 1024],
        BLOCKS | {"tile_x": POWERS, "tile_y": [*POWERS, 16], "unroll_via": POWERS},
        [GROUP, "block_size_x * tile_x <= 1024", "tile_x * tile_y <= 64"],
        TILES,
        [1024**2, 1024**2],
    ),
]
# Each trial's seconds since the start, and its time.
Trace = list[tuple[float, float]]


def run_kernel_tuner(kernel: Kernel, strategy: str, seconds: float) -> Trace:
    import kernel_tuner

    random = np.random.default_rng(0)
    arguments = [random.uniform(-1, 1, size).astype(np.float32) for size in kernel.buffers]
    trace: Trace = []

    def note(result: dict[str, Any]) -> float:
        trace.append((time.time() - start, result["time"]))
        return 0

    start = time.time()
    kernel_tuner.tune_kernel(
        kernel.name,
        (SOURCES / f"{kernel.name}.cl").read_text(),
        kernel.sizes,
        arguments,
        kernel.parameters,
        **{f"grid_div_{axis}": names for axis, names in zip("xyz", kernel.divisors, strict=False)},
        restrictions=kernel.conditions,
        lang="OpenCL",
        strategy=strategy,
        strategy_options={"time_limit": seconds, "max_fevals": 10000},
        metrics={"noted": note},
        quiet=True,
    )
    return trace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="Kernel Tuner's, for each kernel")
    parser.add_argument("--longer", type=int, default=200, help="benchmarks of the longer search")
    parser.add_argument("--strategy", default="genetic_algorithm", help="Kernel Tuner's")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running() as product:
        os.environ |= {
            "CUDA_CACHE_PATH": folder,
            "POCL_CACHE_DIR": folder,
            "PYOPENCL_NO_CACHE": "1",
        }
        report(device=product.device()["name"])
        for kernel in KERNELS:
            spec = Path(folder) / f"{kernel.name}.json"
            spec.write_text(json.dumps(kernel.t1()))
            # Each request carries on from the last, and its whole wall time counts.
            ours: Trace = []
            for budget in (10, 20, 40, 80, args.longer):
                choice = product.tune(spec, {}, "--top-k", min(budget, args.longer))
                ours.append(((ours[-1][0] if ours else 0) + choice["seconds"], choice["time_ms"]))
            theirs = run_kernel_tuner(kernel, args.strategy, args.seconds)
            best = min(time_ms for _, time_ms in ours + theirs)
            for name, trace in (("shortlist", ours), ("kernel_tuner", theirs)):
                report(
                    kernel=kernel.name,
                    tuner=name,
                    seconds=next((at for at, time_ms in trace if best / time_ms >= 0.95), None),
                    final_share=best / min(time_ms for _, time_ms in trace),
                    final_seconds=trace[-1][0],
                    steps=len(trace),
                )


if __name__ == "__main__":
    main()
