"""Measures the corpus for the shipped model, and writes a file for datasets/timings/corpus/.

Each kernel of one back end gets a share of the time, for random configs of its problems. Start a
daemon in an empty SHORTLIST_HOME first, so that its workers serve every kernel.
"""

import argparse
import csv
import io
import json
import subprocess
import time
from collections import Counter
from pathlib import Path

from collect_timings import write

CORPUS = Path(__file__).resolve().parent.parent / "datasets/corpus"
SOURCES = {"opencl": "kernel.cl", "cuda": "kernel.cu"}
# What a `collect` may take beyond its share, to fill its buffers and end its last builds.
GRACE_SECONDS = 30


def summary(exported: str) -> str:
    """How many trials have each status, the range of their times, and the first failure."""
    csv.field_size_limit(len(exported))
    trials = list(csv.DictReader(io.StringIO(exported)))
    counts = Counter(trial["status"] for trial in trials)
    text = ", ".join(f"{count} {status}" for status, count in counts.items()) or "no trials"
    if times := [float(trial["time_ms"]) for trial in trials if trial["status"] == "ok"]:
        text += f"; {min(times):.3g} to {max(times):.3g} ms"
    if failed := next((trial for trial in trials if trial["status"] != "ok"), None):
        settings = [
            f"{name.partition('.')[2]}={value}"
            for name, value in failed.items()
            if "." in name and value
        ]
        text += f"\n  first failure: {','.join(settings)}\n  {failed['message'][:400]}"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shortlist", type=Path, help="the program")
    parser.add_argument("output", type=Path, help="such as datasets/timings/corpus/h200.csv.gz")
    budget = parser.add_mutually_exclusive_group(required=True)
    budget.add_argument("--seconds", type=float, help="for all kernels, in even shares")
    budget.add_argument("--seconds-each", type=float, help="for each kernel")
    parser.add_argument("--samples", type=int, default=500, help="the most for each problem")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", choices=list(SOURCES), default="opencl")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--kernels", nargs="+", default=["*/*"], help="patterns of FIELD/KERNEL")
    args = parser.parse_args()
    if args.backend == "cuda" and args.device == "cpu":
        parser.error("CUDA kernels need a GPU")
    sources = (f"{kernels}/{SOURCES[args.backend]}" for kernels in args.kernels)
    folders = sorted({file.parent for source in sources for file in CORPUS.glob(source)})
    if not folders:
        parser.error(f"no {args.backend} kernel matches {' '.join(args.kernels)}")

    def export(*words: str) -> str:
        command = [args.shortlist, "export", "--format", "csv", *words]
        return subprocess.check_output(command).decode()

    start = time.monotonic()
    for done, folder in enumerate(folders):
        sizes = json.loads((folder.parent / "problems.json").read_text())[folder.name]
        problems = sizes["gpu"] if args.device == "gpu" else [sizes["cpu"]]
        share = args.seconds_each
        if share is None:
            share = max(start + args.seconds - time.monotonic(), 1) / (len(folders) - done)
        # A packed trial would have no compile time, which replays need for their clock.
        words = ["collect", folder / "spec.toml", "--no-pack", "--device", args.device]
        words += ["--seed", args.seed, "--samples", args.samples, "--seconds", share]
        words += [f"--problem={problem}" for problem in problems]
        print(folder.relative_to(CORPUS), end=": ", flush=True)
        command = [args.shortlist, *map(str, words)]
        try:
            subprocess.run(
                command, check=False, stdout=subprocess.DEVNULL, timeout=share + GRACE_SECONDS
            )
        except subprocess.TimeoutExpired:
            print("cut short", end="; ")
        print(summary(export("--kernel", f"{folder.parent.name}_{folder.name}")), flush=True)
    write(export(), args.output)


if __name__ == "__main__":
    main()
