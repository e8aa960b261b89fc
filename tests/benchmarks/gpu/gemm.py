"""GEMM at k = 10 on shapes that the shipped model has not seen, beside CLBlast and cuBLAS."""

import argparse
import math
import statistics
from typing import Any

import peers
from product import Product, report, running, text


def shapes(listing: str, precision: str = "f32") -> list[dict[str, Any]]:
    rows = [entry.split("x") for entry in listing.split()]
    return [
        {"m": int(m), "n": int(n), "k": int(k), "transpose": letters, "precision": precision}
        for m, n, k, letters in rows
    ]


SINGLE = shapes("""4096x4096x4096xnt 256x256x256xnn 512x512x512xnt 1024x1024x1024xnn
    2048x2048x2048xtn 2048x2048x2048xtt 4096x4096x4096xnn 8192x8192x8192xnt 4096x64x4096xnn
    128x4096x1024xtn 256x256x16384xnt 1023x1025x1027xnn 3001x2999x3003xnt""")
DOUBLE = shapes("512x512x512xnn 2048x2048x2048xnt 4096x4096x4096xnn", "f64")
ON_CPU = shapes("256x256x256xnn 512x512x512xnt 1024x1024x1024xnn 511x513x515xtn 1024x64x1024xnn")
SWEPT = shapes("""128x128x128xnt 512x512x512xnt 1024x1024x1024xnt 2048x2048x2048xnt 4096x64x4096xnt
    256x256x16384xnt 2048x2048x64xnt 1000x1012x999xnt""")


def compare(product: Product, problems: list[dict[str, Any]], with_cuda: bool) -> None:
    rivals = {"clblast": peers.clblast_gemm} | ({"cublas": peers.cublas_gemm} if with_cuda else {})
    ratios: dict[str, list[float]] = {name: [] for name in rivals}
    for problem in problems:
        choice = product.tune("gemm", problem)
        for name, rival in rivals.items():
            ratios[name].append(rival(**problem) / choice["time_ms"])
        report(
            problem="x".join(map(str, problem.values())),
            tflops=2e-9 * math.prod(problem[key] for key in "mnk") / choice["time_ms"],
            **{name: values[-1] for name, values in ratios.items()},
            seconds=choice["seconds"],
            config=",".join(map(str, choice["config"].values())),
        )
    report(**{f"over_{name}": statistics.geometric_mean(each) for name, each in ratios.items()})


def sweep(product: Product, samples: int) -> None:
    """The choice against the best of a random sweep, and ten random picks from that sweep."""
    chosen = [product.tune("gemm", problem, "--force")["time_ms"] for problem in SWEPT]
    product.json("collect", "gemm", "--samples", samples, *(f"--problem={text(p)}" for p in SWEPT))
    swept = [trial for trial in product.trials() if trial["source"] == "collected"]
    shares, random_shares = [], []
    for problem, time_ms in zip(SWEPT, chosen, strict=True):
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
    parser.add_argument("--sweep", type=int, default=1000, help="configs; 0 for none")
    args = parser.parse_args()
    with running() as product:
        device = product.device()
        report(device=device["name"], driver=device["driver"])
        is_nvidia = "nvidia" in device["vendor"].lower()
        compare(product, ON_CPU if device["type"] == "cpu" else SINGLE, is_nvidia)
        if device["type"] != "cpu":
            compare(product, DOUBLE, is_nvidia)
        report(peak_resident_mb=product.memory_mb())
        if args.sweep:
            sweep(product, args.sweep)


if __name__ == "__main__":
    main()
