"""How long whole tunings take and where the time goes, and what the workers hold of a GPU."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from product import BIN, Product, report, running, text

SPARSE_PRODUCT = Path(__file__).with_name("sparse_product.toml")


def problems(shrink: int) -> dict[str, tuple[object, dict[str, Any]]]:
    """Unshrunk, the two outputs have about 400 MB, and the sparse matrix 64 million entries."""
    side = 4096 // shrink
    return {
        "gemm": ("gemm", {"m": side, "n": side, "k": side}),
        "transpose": ("transpose", {"m": 12288 // shrink, "n": 8192 // shrink}),
        "conv2d": ("conv2d", {"width": 10240 // shrink, "height": 10240 // shrink}),
        "sparse": (SPARSE_PRODUCT, {"rows": 2_000_000 // shrink**2}),
    }


def report_tuning(row: str, problem: dict[str, Any], choice: Any) -> None:
    report(
        row=row,
        problem=text(problem),
        seconds=choice["seconds"],
        phases={name: round(took, 3) for name, took in choice["phases"].items()},
        trials=len(choice["trials"]),
        failed=sum(trial["status"] != "ok" for trial in choice["trials"]),
        time_ms=choice["time_ms"],
    )


def tune_without_daemon(kernel: object, problem: dict[str, Any], *words: str) -> Any:
    """The device has been probed, and the driver's cache is then emptied."""
    with tempfile.TemporaryDirectory() as home:

        def run(cache: str, *command: str) -> Any:
            caches = dict.fromkeys(("CUDA_CACHE_PATH", "POCL_CACHE_DIR"), f"{home}/{cache}")
            env = os.environ | caches | {"SHORTLIST_HOME": f"{home}/home"}
            program = str(BIN / "shortlist")
            return json.loads(subprocess.check_output([program, *command, "--json"], env=env))

        run("probing", "devices")
        start = time.monotonic()
        choice = run("tuning", "tune", str(kernel), "--problem", text(problem), *words)
        return choice | {"seconds": time.monotonic() - start}


def device_mb() -> int | None:
    """Of all processes on all NVIDIA GPUs, since a container may hide which is whose."""
    if shutil.which("nvidia-smi") is None:
        return None
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(int, subprocess.check_output(query, text=True).split()))


def holdings(product: Product, before_mb: int | None) -> dict[str, int]:
    command = ["pgrep", "-P", str(product.daemon.pid)]
    found = {"workers": len(subprocess.run(command, capture_output=True).stdout.split())}
    now_mb = device_mb()
    return found if now_mb is None else found | {"device_mb": now_mb - (before_mb or 0)}


def report_memory(rest_seconds: float, *words: str) -> None:
    """The problem is small, so nearly all that is held is the workers' contexts."""
    before_mb = device_mb()
    with running("--idle-timeout", str(rest_seconds / 2)) as product, ThreadPoolExecutor() as pool:
        tuning = pool.submit(product.tune, "gemm", {"m": 320, "n": 320, "k": 320}, *words)
        busy = [holdings(product, before_mb)]
        while not tuning.done():
            time.sleep(0.1)
            busy.append(holdings(product, before_mb))
        tuning.result()
        report(row="memory, busy", **{key: max(each[key] for each in busy) for key in busy[0]})
        time.sleep(rest_seconds)
        report(row="memory, at rest", after_seconds=rest_seconds, **holdings(product, before_mb))


def main() -> None:
    rows = [*problems(1), "no-daemon", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--shrink", type=int, default=1, help="divides each side, for a CPU")
    parser.add_argument("--top-k", help="the default is that of `tune`")
    parser.add_argument("--rest-seconds", type=float, default=10, help="twice --idle-timeout")
    args = parser.parse_args()
    words = ("--top-k", args.top_k) if args.top_k else ()
    sized = problems(args.shrink)
    for row in args.rows:
        if row == "memory":
            report_memory(args.rest_seconds, *words)
        elif row == "no-daemon":
            kernel, problem = sized["gemm"]
            report_tuning("gemm, no daemon", problem, tune_without_daemon(kernel, problem, *words))
        else:
            kernel, problem = sized[row]
            # Each has a daemon of its own, so that no row builds anything for the next.
            with running() as product:
                product.device()
                report_tuning(row, problem, product.tune(kernel, problem, *words))


if __name__ == "__main__":
    main()
