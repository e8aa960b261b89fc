"""The time to build a T1 spec's space, beside Kernel Tuner's. Each is the best of five."""

import argparse
import json
import subprocess
import timeit
from pathlib import Path

from kernel_tuner.searchspace import Searchspace

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("benchmark", type=Path, help="the model_benchmark program")
parser.add_argument("specs", type=Path, nargs="+")
args = parser.parse_args()
for spec in args.specs:
    space = json.loads(spec.read_text())["ConfigurationSpace"]
    values = {entry["Name"]: eval(entry["Values"]) for entry in space["TuningParameters"]}
    conditions = [entry["Expression"] for entry in space["Conditions"]]

    def build(values: dict = values, conditions: list = conditions) -> int:
        return Searchspace(values, list(conditions), 1024).size

    theirs = 1e3 * min(timeit.repeat(build, number=1, repeat=5))
    size, ours = subprocess.check_output([args.benchmark, "space", spec], text=True).split()
    print(f"{spec.name}: {size} configs in {ours} ms; Kernel Tuner {build()} in {theirs:.0f} ms")
