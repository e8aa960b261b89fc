"""Measures the corpus for the shipped model, and writes a file for datasets/timings/corpus/.

Each kernel gets an even share of the time that is left, for random configs of its problems. Start a
daemon in an empty SHORTLIST_HOME first, so that its workers serve every kernel.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

from collect_timings import write

CORPUS = Path(__file__).resolve().parent.parent / "datasets/corpus"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shortlist", type=Path, help="the program")
    parser.add_argument("output", type=Path, help="such as datasets/timings/corpus/h200.csv.gz")
    parser.add_argument("--seconds", type=float, required=True, help="for all kernels")
    parser.add_argument("--samples", type=int, default=500, help="the most for each problem")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--kernels", nargs="+", default=["*/*"], help="patterns of FIELD/KERNEL")
    args = parser.parse_args()

    end = time.monotonic() + args.seconds
    specs = sorted(
        {spec for kernels in args.kernels for spec in CORPUS.glob(f"{kernels}/spec.toml")}
    )
    for done, spec in enumerate(specs):
        sizes = json.loads((spec.parents[1] / "problems.json").read_text())[spec.parent.name]
        problems = sizes["gpu"] if args.device == "gpu" else [sizes["cpu"]]
        share = max(end - time.monotonic(), 1) / (len(specs) - done)
        # A packed trial would have no compile time, which replays need for their clock.
        words = ["collect", spec, "--no-pack", "--device", args.device, "--seed", args.seed]
        words += ["--samples", args.samples, "--seconds", share]
        words += [f"--problem={problem}" for problem in problems]
        print(spec.parent.relative_to(CORPUS), end=": ", flush=True)
        subprocess.run([args.shortlist, *map(str, words)], check=False)
    export = [args.shortlist, "export", "--format", "csv"]
    write(subprocess.check_output(export).decode(), args.output)


if __name__ == "__main__":
    main()
