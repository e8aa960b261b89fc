"""The other built-ins on problems that the shipped model has not seen, against their ceilings."""

import argparse
from typing import Any

import peers
from product import report, running, text

LONG = 2**28
SIDE = 2**14
# Each with the bytes that it must read and write.
STREAMING = [
    ("reduce", {"n": LONG}, 4 * LONG),
    ("reduce", {"n": LONG // 2, "operation": "dot"}, 4 * LONG),
    ("gemv", {"m": SIDE, "n": SIDE}, 4 * LONG),
    ("gemv", {"m": SIDE, "n": SIDE, "transpose": "t"}, 4 * LONG),
    ("transpose", {"m": SIDE, "n": SIDE // 2}, 4 * LONG),
    ("scan", {"n": LONG // 2}, 4 * LONG),
]
# Each with its operations: 20 for a pair of bodies, as is usual, and 2 for a tap.
COMPUTING = [
    ("nbody", {"n": 2**17}, 20 * 2**34),
    ("conv2d", {"width": 4096, "height": 4096, "filter_width": 15}, 2 * 15 * 15 * 4096**2),
]
FFT_POINTS = 2**25


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--top-k", default=10)
    parser.add_argument("--lanes", type=int, default=128, help="FP32 lanes of a compute unit")
    args = parser.parse_args()
    with running() as product:

        def tune(kernel: str, problem: dict[str, Any]) -> tuple[float, dict[str, Any]]:
            choice = product.tune(kernel, problem, "--top-k", args.top_k)
            about = {"kernel": kernel, "problem": text(problem), "seconds": choice["seconds"]}
            return choice["time_ms"], about | {"config": text(choice["config"])}

        device = product.device()
        copy = max(peers.copy_gbps(2 * LONG), device["memory_bandwidth_gbps"])
        peak = 2e-3 * args.lanes * device["compute_units"] * device["clock_mhz"]
        report(device=device["name"], copy_gbps=copy, peak_gflops=peak)
        for kernel, problem, moved in STREAMING:
            time_ms, about = tune(kernel, problem)
            report(**about, of_copy=1e-6 * moved / time_ms / copy)
        for kernel, problem, operations in COMPUTING:
            time_ms, about = tune(kernel, problem)
            report(**about, of_peak=1e-6 * operations / time_ms / peak)
        for n in (16, 64, 256, 1024, 4096, 1000):
            problem = {"n": n, "batch": FFT_POINTS // n}
            time_ms, about = tune("fft", problem)
            rivals = {"clfft": peers.clfft(**problem) / time_ms}
            if "nvidia" in device["vendor"].lower():
                rivals["cufft"] = peers.cufft(**problem) / time_ms
            report(**about, **rivals)


if __name__ == "__main__":
    main()
