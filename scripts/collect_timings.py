"""Measures the built-ins for the shipped model, and writes a file for datasets/timings/.

Each round samples every sweep below. The first draws as many random configs of each variant, and
the others draw from the leaders of a model trained on the rounds before. The problems that
tests/benchmarks/ scores are left out on purpose.
"""

import argparse
import csv
import gzip
import io
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sweep:
    """Problems that compile to the same programs, so that one build serves them all."""

    kernel: str
    # Its share of the time.
    weight: float
    options: str
    keys: str
    # Each is the keys' values, joined by x. Those after a bar are too large for a CPU.
    sizes: str

    def problems(self, is_cpu: bool) -> list[str]:
        sizes = self.sizes.split("|")[0] if is_cpu else self.sizes.replace("|", "")
        return [
            ",".join([*map("{}={}".format, self.keys.split(), size.split("x")), self.options])
            for size in sizes.split()
        ]


SHAPES = """24x24x24 64x64x64 96x160x48 192x192x192 320x224x288 384x320x448 32x768x512 768x16x640
            96x96x4096 640x640x96 | 160x144x1536 448x576x512 576x448x2048 768x768x768 896x1152x960
            1536x1280x1024 1792x1792x1792 3072x2560x3072 3072x96x2048 48x3072x3072 160x3584x768
            320x192x12288 2560x2560x128 1536x1536x48 5120x48x1536"""
FEW_SHAPES = """48x80x64 160x160x160 288x224x320 448x384x320 48x640x512 | 640x576x704 896x896x896
                1280x1408x1152 2304x2560x2048 2560x80x3072 160x3584x896 192x192x8192"""
ODD_SHAPES = """67x93x45 141x139x143 301x299x303 35x701x517 | 501x499x503 771x773x775
                1111x901x1201 1537x1283x1101 2501x2403x2203 2001x75x1501"""
ONE_COLUMN = """300x1x200 2000x1x1000 700x1x5000 | 4500x1x4500 32000x1x1024 30523x1x1100
                1200x1x20000 14000x1x5000"""
FEW_ROWS = "4x900x700 3x2000x400 | 4x12000x3000 3x30000x1000"
DEEP_SHAPES = "| 9000x640x3584 2816x2304x6144 13000x384x5120"
BATCHES = "40 300 2000 | 10000 60000"
BATCHED_SHAPES = """40x40x40x30 48x72x56x100 | 48x48x48x6000 96x96x96x1500 160x160x48x500
                    384x80x384x120 640x640x640x12"""
LENGTHS = """300 1000 3000 10000 20000 40000 100000 200000 400000 700000 1500000 3000000 |
             5000000 9000000 16000000 30000000 100000000 200000000"""
MATRICES = """48x64 128x128 256x192 512x384 768x768 1024x1536 64x8192 8192x48 256x4096 4096x320 |
              1792x1792 3072x3072 768x24576 24576x1024 9216x7168"""
IMAGES = """96x64 160x160 320x240 2048x32 48x1536 640x480 |
            896x896 1280x720 1920x1088 3072x3072 5000x3600"""
F32, F64 = "precision=f32", "precision=f64"

SWEEPS = [
    Sweep("gemm", 7, "transpose=nt", "m n k", SHAPES),
    Sweep("gemm", 7, "transpose=nn", "m n k", SHAPES),
    Sweep("gemm", 3, "transpose=tn", "m n k", FEW_SHAPES),
    Sweep("gemm", 3, "transpose=tt", "m n k", FEW_SHAPES),
    Sweep("gemm", 3, "transpose=nn", "m n k", ODD_SHAPES),
    Sweep("gemm", 2, "transpose=nt", "m n k", ODD_SHAPES),
    Sweep("gemm", 3, F64, "m n k", FEW_SHAPES),
    Sweep("gemm", 1, "transpose=nn", "m n k", ONE_COLUMN),
    Sweep("gemm", 1, "transpose=tn", "m n k", ONE_COLUMN),
    Sweep("gemm", 1, "transpose=nn", "m n k", FEW_ROWS),
    Sweep("gemm", 1, "transpose=tn", "m n k", DEEP_SHAPES),
    Sweep("gemm_batched", 1, "m=4,n=4,k=4", "batch", BATCHES + " 700000"),
    Sweep("gemm_batched", 1, "m=9,n=9,k=9,transpose=nt", "batch", BATCHES),
    Sweep("gemm_batched", 1, "m=24,n=24,k=24,transpose=tn", "batch", BATCHES),
    Sweep("gemm_batched", 1, "m=36,n=28,k=40", "batch", BATCHES),
    Sweep("gemm_batched", 1, "transpose=nt", "m n k batch", BATCHED_SHAPES),
    Sweep("gemm_batched", 1, "transpose=tn", "m n k batch", BATCHED_SHAPES),
    Sweep("gemm_batched", 2, "transpose=nn", "m n k batch", BATCHED_SHAPES),
    Sweep("reduce", 2, F32, "n", LENGTHS),
    Sweep(
        "reduce", 1, "operation=dot," + F64, "n", "500 5000 30000 100000 1000000 | 4000000 20000000"
    ),
    Sweep("scan", 3, F32, "n", LENGTHS),
    Sweep("gemv", 2, "transpose=n", "m n", MATRICES),
    Sweep("gemv", 2, "transpose=t", "m n", MATRICES),
    Sweep("transpose", 3, F32, "m n", MATRICES),
    Sweep("transpose", 1, F64, "m n", "101x203 1001x999 | 3001x2503"),
    Sweep("conv2d", 2, "filter_width=3", "width height", IMAGES),
    Sweep("conv2d", 2, "filter_width=9", "width height", IMAGES),
    Sweep("conv2d", 3, "filter_width=17", "width height", IMAGES),
    Sweep(
        "nbody", 3, F32, "n", "64 200 400 700 1200 2000 3000 5000 | 8000 12000 30000 60000 100000"
    ),
    Sweep("fft", 1, "n=32", "batch", "8 100 600 3000 | 10000 30000 400000"),
    Sweep("fft", 1, "n=128", "batch", "4 30 200 1000 | 3000 10000 100000"),
    Sweep("fft", 1, "n=512", "batch", "1 10 60 300 | 1000 3000 24000"),
    Sweep("fft", 1, "n=2048", "batch", "1 4 16 60 | 200 600 6000"),
    Sweep("fft", 1, "n=600", "batch", "1 10 60 300 | 1000 3000 20000"),
    Sweep("fft", 1, "n=2000", "batch", "1 4 16 60 | 200 600 6000"),
]


def write(exported: str, file: Path) -> None:
    """Leaves out the single runs and the random ids, which are most of the bytes."""
    csv.field_size_limit(len(exported))
    rows = csv.DictReader(io.StringIO(exported))
    names = [name for name in rows.fieldnames or [] if name not in ("times_ms", "id")]
    with gzip.open(file, "wt", newline="") as stream:
        writer = csv.DictWriter(stream, names, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shortlist", type=Path, help="the program; give it an empty SHORTLIST_HOME")
    parser.add_argument("output", type=Path, help="such as datasets/timings/h200.csv.gz")
    parser.add_argument(
        "--seconds", type=float, nargs="+", required=True, help="for each round, or 0"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpu", action="store_true", help="small problems, on the CPU device")
    parser.add_argument("--kernels", nargs="+", help="only these built-ins")
    args = parser.parse_args()

    def run(*words: object) -> bytes:
        return subprocess.check_output([args.shortlist, *map(str, words)])

    sweeps = [
        sweep
        for sweep in SWEEPS
        if sweep.problems(args.cpu) and (not args.kernels or sweep.kernel in args.kernels)
    ]
    total = sum(sweep.weight for sweep in sweeps)
    for number, seconds in enumerate(args.seconds):
        if number > 0:
            run("train")
        for index, sweep in enumerate(sweeps if seconds else []):
            share = seconds * sweep.weight / total
            words = ["--seconds", share, "--seed", args.seed + 100 * number + index]
            words += ["--device", "cpu" if args.cpu else "gpu", "--json"]
            words += ["--guided"] if number else ["--by-variant"]
            words += ["--samples", round(16 + 10 * share) if number else 3000]
            words += [f"--problem={problem}" for problem in sweep.problems(args.cpu)]
            added = b"".join(run("collect", sweep.kernel, *words).split()).decode()
            print(sweep.kernel, sweep.options, added, flush=True)
        write(run("export", "--format", "csv").decode(), args.output)


if __name__ == "__main__":
    main()
