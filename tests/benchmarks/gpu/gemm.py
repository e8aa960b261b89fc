"""GEMM on shapes that the shipped model has not seen, beside cuBLAS and the fastest CLBlast."""

import argparse
import dataclasses
import math
import re
import statistics
from collections.abc import Callable
from typing import Any

import peers
import timing
from peers import Gemm
from product import Product, report, running, text
from timing import Timed

SETS = {
    "single": """4096x4096x4096xnt 256x256x256xnn 512x512x512xnt 1024x1024x1024xnn
        2048x2048x2048xtn 2048x2048x2048xtt 4096x4096x4096xnn 8192x8192x8192xnt 4096x64x4096xnn
        128x4096x1024xtn 256x256x16384xnt 1023x1025x1027xnn 3001x2999x3003xnt""",
    "hard": "384x384x384xnn 11008x512x4096xtn 50257x1x768xnn 50257x1x768xtn",
    "batched": """3x3x3xnnx1000000 8x8x8xnnx200000 16x16x16xtnx50000 32x32x32xnnx16384
        64x64x64xntx4096 128x128x64xtnx1024 512x64x512xnnx96""",
    "double": "512x512x512xnnxf64 2048x2048x2048xntxf64 4096x4096x4096xnnxf64",
    "cpu": "256x256x256xnn 512x512x512xnt 1024x1024x1024xnn 511x513x515xtn 1024x64x1024xnn",
}
SWEPT = """128x128x128xnt 512x512x512xnt 1024x1024x1024xnt 2048x2048x2048xnt 4096x64x4096xnt
    256x256x16384xnt 2048x2048x64xnt 1000x1012x999xnt"""


def shapes(listing: str) -> dict[str, Gemm]:
    """Of a set's name, or of shapes as the sets write them."""
    found = {}
    for shape in SETS.get(listing, listing).split():
        match = re.fullmatch(r"(\d+)x(\d+)x(\d+)x([nt]{2})(?:x(\d+))?(?:x(f64))?", shape)
        if not match:
            raise argparse.ArgumentTypeError(f"{shape} is neither a set nor a shape")
        m, n, k, transpose, batch, precision = match.groups()
        found[shape] = Gemm(int(m), int(n), int(k), transpose, int(batch or 1), precision or "f32")
    return found


def problem_of(gemm: Gemm) -> dict[str, Any]:
    return {key: v for key, v in dataclasses.asdict(gemm).items() if (key, v) != ("batch", 1)}


def compare(
    product: Product,
    rows: dict[str, Gemm],
    rivals: dict[str, list[Callable[[Gemm], Timed]]],
    top_k: int | None,
) -> None:
    """Each ratio is over the fastest of that rival's versions."""
    ratios: dict[str, list[float]] = {name: [] for name in rivals}
    for shape, gemm in rows.items():
        kernel = "gemm_batched" if gemm.batch > 1 else "gemm"
        ours, tuning = peers.built_in(
            product, kernel, problem_of(gemm), gemm.counts, top_k, gemm.dtype
        )
        figures: dict[str, Any] = {"tflops": 2e-9 * gemm.k * gemm.counts[-1] / ours.ms}
        for name, versions in rivals.items():
            timed = [version(gemm) for version in versions]
            ratios[name].append(min(map(ours.speed_over, timed)))
            figures[f"over_{name}"] = ratios[name][-1]
            figures[f"{name}_ms"] = [float(f"{each.ms:.4g}") for each in timed]
        report(problem=shape, **figures, **tuning)
    for name, each in ratios.items():
        report(over=name, geometric_mean=statistics.geometric_mean(each), worst=min(each))


def sweep(product: Product, samples: int) -> None:
    """The choice against the best of a random sweep, and ten random picks from that sweep."""
    problems = [problem_of(gemm) for gemm in shapes(SWEPT).values()]
    chosen = [product.tune("gemm", problem, "--force")["time_ms"] for problem in problems]
    product.json(
        "collect", "gemm", "--samples", samples, *(f"--problem={text(p)}" for p in problems)
    )
    swept = [trial for trial in product.trials() if trial["source"] == "collected"]
    shares, random_shares = [], []
    for problem, time_ms in zip(problems, chosen, strict=True):
        own = [t for t in swept if all(t[f"problem.{k}"] == str(v) for k, v in problem.items())]
        times = sorted(float(trial["time_ms"] or "inf") for trial in own)
        shares.append(times[0] / time_ms)
        # The chance that each is the best of ten.
        ways = [
            math.comb(len(times) - 1 - i, 9) / math.comb(len(times), 10) for i in range(len(times))
        ]
        random_shares.append(sum(way * times[0] / t for way, t in zip(ways, times, strict=True)))
        report(problem=text(problem), swept=len(times), share=shares[-1], random=random_shares[-1])
    report(
        mean_share=statistics.mean(shares),
        mean_share_capped_at_1=statistics.mean(min(share, 1) for share in shares),
        mean_random=statistics.mean(random_shares),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows",
        nargs="*",
        type=shapes,
        help=f"sets ({', '.join(SETS)}) or shapes: MxNxKxTRANSPOSE, then xBATCH and xf64 if wanted",
    )
    parser.add_argument(
        "--clblast", nargs="*", default=["libclblast.so.1"], help="its libraries, or none"
    )
    parser.add_argument("--top-k", type=int, help="in place of the default budget")
    parser.add_argument("--sweep", type=int, help="also compare choices with this many configs")
    parser.add_argument(
        "--batch-ms", type=float, default=timing.BATCH_MS, help="longer ones meet the power limit"
    )
    args = parser.parse_args()
    timing.BATCH_MS = args.batch_ms
    with running() as product:
        device = product.device()
        report(device=device["name"], driver=device["driver"], clblast=args.clblast)
        rivals = {"clblast": list(map(peers.clblast, args.clblast))} if args.clblast else {}
        if "nvidia" in device["vendor"].lower():
            rivals["cublas"] = [peers.cublas]
        for rows in args.rows or [shapes("cpu" if device["type"] == "cpu" else "single")]:
            compare(product, rows, rivals, args.top_k)
        report(peak_resident_mb=product.memory_mb())
        if args.sweep:
            sweep(product, args.sweep)


if __name__ == "__main__":
    main()
