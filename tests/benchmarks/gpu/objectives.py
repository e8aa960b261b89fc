"""Whether a cold cache, or energy as the objective, changes a kernel's choice, and by how much.

The arguments are `cold`, `energy` or both, and then any kernels to keep to.
"""

import sys
from typing import Any

from product import Product, report, running, text

# Their data fits a cache of 50 MB.
CACHED: dict[str, dict[str, Any]] = {
    "gemv": {"m": 2048, "n": 2048},
    "reduce": {"n": 1 << 22},
    "transpose": {"m": 1536, "n": 1536},
    "gemm": {"m": 2048, "n": 32, "k": 2048},
}
# They keep a card busy.
BUSY: dict[str, dict[str, Any]] = {
    "gemm": {"m": 3072, "n": 3072, "k": 3072},
    "nbody": {"n": 1 << 16},
    "transpose": {"m": 8192, "n": 8192},
}
# Each choice is measured this often afresh, so that the gain is not the search's own luck.
REPEATS = 2


def compare(product: Product, kernel: str, problem: dict[str, Any], *words: str) -> None:
    field = "energy_j" if "energy" in words else "time_ms"
    usual = product.tune(kernel, problem, "--top-k", 30)
    other = product.tune(kernel, problem, "--top-k", 30, *words)
    gains = []
    if other["config"] != usual["config"]:
        configs = [word for each in (usual, other) for word in ("--config", text(each["config"]))]
        for _ in range(REPEATS):
            measured = product.json("measure", kernel, "--problem", text(problem), *configs, *words)
            first, second = measured["trials"]
            gains.append(round(first[field] / second[field], 3))
    report(
        kernel=kernel,
        problem=text(problem),
        tuned_with=" ".join(words),
        usual=text(usual["config"]),
        other=text(other["config"]),
        usual_ms=usual["time_ms"],
        other_ms=other["time_ms"],
        energy_j=other["energy_j"],
        usual_over_other=gains,
        seconds=other["seconds"],
    )


def main() -> None:
    kernels = set(sys.argv[1:]) - {"cold", "energy"}
    with running() as product:
        report(device=product.device()["name"])
        for flag, value, problems in ("--cache", "cold", CACHED), ("--objective", "energy", BUSY):
            for kernel, problem in problems.items():
                if value in sys.argv and (not kernels or kernel in kernels):
                    compare(product, kernel, problem, flag, value)


if __name__ == "__main__":
    main()
