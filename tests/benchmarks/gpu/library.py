"""The other built-ins on problems that the shipped model has not seen, against their ceilings."""

import argparse
from dataclasses import dataclass
from typing import Any

import peers
from product import report, running, text


@dataclass(frozen=True)
class Row:
    kernel: str
    problem: dict[str, Any]
    # The floats in each buffer. A kernel without `operations` must read or write each once.
    counts: list[int]
    operations: int = 0


def all_rows(scale: int) -> dict[str, Row]:
    """With 1 / scale**2 of the work."""
    side, bodies, width = 2**14 // scale, 2**17 // scale, 4096 // scale
    long, square, taps = side**2, {"m": side, "n": side}, 15
    image = {"width": width, "height": width, "filter_width": taps}
    rows = {
        "sum": Row("reduce", {"n": long}, [long, 1]),
        "dot": Row("reduce", {"n": long // 2, "operation": "dot"}, [long // 2, long // 2, 1]),
        "gemv": Row("gemv", square, [long, side, side]),
        "gemv_t": Row("gemv", square | {"transpose": "t"}, [long, side, side]),
        "transpose": Row("transpose", {"m": side, "n": side // 2}, [long // 2] * 2),
        "scan": Row("scan", {"n": long // 2}, [long // 2] * 2),
        # 20 operations for a pair of bodies, as is usual, and 2 for a tap.
        "nbody": Row("nbody", {"n": bodies}, [4 * bodies] * 2, 20 * bodies**2),
        "conv2d": Row(
            "conv2d", image, [(width + taps - 1) ** 2, taps**2, width**2], 2 * (taps * width) ** 2
        ),
    }
    for n in (16, 64, 256, 1024, 4096, 1000):
        batch = long // 8 // n
        rows[f"fft{n}"] = Row("fft", {"n": n, "batch": batch}, [2 * n * batch] * 2)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"some of {', '.join(all_rows(1))}")
    parser.add_argument("--top-k", type=int, default=10)
    parser.add_argument("--lanes", type=int, default=128, help="FP32 lanes of a compute unit")
    parser.add_argument("--no-clfft", action="store_true")
    parser.add_argument(
        "--scale", type=int, default=1, choices=[1, 4, 16, 64], help="divides the sides, for a CPU"
    )
    args = parser.parse_args()
    rows = all_rows(args.scale)
    if unknown := set(args.rows) - set(rows):
        parser.error(f"there is no row {', '.join(unknown)}")
    with running() as product:
        device = product.device()
        copy = peers.copy_gbps(rows["scan"].problem["n"])
        peak = 2e-3 * args.lanes * device["compute_units"] * device["clock_mhz"]
        report(device=device["name"], copy_gbps=copy, peak_gflops=peak)
        transforms = {} if args.no_clfft else {"over_clfft": peers.clfft}
        if "nvidia" in device["vendor"].lower():
            transforms["over_cufft"] = peers.cufft
        for row in (rows[name] for name in args.rows or rows):
            ours, tuning = peers.built_in(product, row.kernel, row.problem, row.counts, args.top_k)
            if row.operations:
                figures = {"of_peak": 1e-6 * row.operations / ours.ms / peak}
            else:
                figures = {"of_copy": 4e-6 * sum(row.counts) / ours.ms / copy}
            if row.kernel == "fft":
                for name, peer in transforms.items():
                    figures[name] = ours.speed_over(peer(**row.problem))
            report(kernel=row.kernel, problem=text(row.problem), **figures, **tuning)


if __name__ == "__main__":
    main()
