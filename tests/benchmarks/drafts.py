"""How many corpus kernels tune correctly from a draft, once a user has filled in the sizes.

docs/tutorial.md describes the method. Without --tune nothing is compiled: each draft is only
compared with the kernel's real spec, which finds most faults in seconds.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import tomllib

Table = dict[str, Any]

CORPUS = Path(__file__).resolve().parents[2] / "datasets/corpus"
# Every other field. The rules of `init` were written without reading these kernels.
HELD_OUT = {"convolutions", "graphs", "histograms", "particles", "signals", "sparse"}
FILLS = ("value", "random", "hex")


class Wrong(Exception):
    """The draft does not tune correctly, and the message says why."""


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value)


def default_of(parameter: Any) -> Any:
    if isinstance(parameter, dict):
        return parameter.get("default", parameter["values"][0])
    return parameter[0]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def drafted_entries(draft: Table, real: Table) -> dict[str, list[Table]]:
    """For each argument that the real launches pass, the draft's entries in its places."""
    launches = {launch["kernel"]: launch for launch in draft["launch"]}
    entries: dict[str, list[Table]] = {}
    for launch in real["launch"]:
        ours = launches.get(launch["kernel"], {"arguments": []})
        places = ours.get("arguments", list(draft["arguments"]))
        names = launch.get("arguments", list(real["arguments"]))
        if len(places) != len(names):
            raise Wrong(f"{launch['kernel']} takes {len(names)} arguments, not {len(places)}")
        for name, place in zip(names, places, strict=True):
            entries.setdefault(name, []).append(draft["arguments"][place])
    return entries


def fill_argument(name: str, entries: list[Table], real: Table) -> Table:
    # A buffer that the user passes to several launches is written if any of them writes it.
    entry = dict(next((each for each in entries if "access" in each), entries[0]))
    if entry.get("access") == "out" and "access" not in entries[0]:
        entry["access"] = "in_out"
    key = next((key for key in ("size", "local") if key in real), None)
    if key is None:
        return entry | {key: real[key] for key in (*FILLS, "image") if key in real}
    sizes = ["1" if t == "bytes" else f"sizeof('{t}')" for t in (real["type"], entry["type"])]
    entry[key] = f"ceil_div(({real[key]}) * {sizes[0]}, {sizes[1]})"
    if key == "local":
        return entry
    if "when" in real:
        entry["when"] = real["when"]
    access = real.get("access", "in")
    if access in ("out", "in_out") and entry.get("access") not in ("out", "in_out"):
        raise Wrong(f"the output {name} is not verified")
    if access == "in_out" and entry["access"] == "out" and "value" not in entry:
        raise Wrong(f"{name} is read, but has no contents")
    scalar, drafted = (each["type"].rstrip("0123456789") for each in (real, entry))
    must_be_valid = scalar not in ("half", "float", "double") or "value" in real
    if access in ("in", "in_out") and must_be_valid and scalar == drafted:
        entry = {key: each for key, each in entry.items() if key not in FILLS}
        entry |= {key: real[key] for key in FILLS if key in real}
    return entry


def launch_conditions(draft: Table) -> set[str]:
    """Those that only say that a guessed launch is whole work-groups, less their brackets."""
    return {
        re.sub("[()]", "", f"{total} % {group} == 0")
        for launch in draft["launch"]
        for total, group in zip(as_list(launch["global"]), as_list(launch["local"]), strict=True)
    }


def fill_in(draft: Table, real: Table) -> Table:
    """The draft, with what only a user can know taken from the real spec."""
    parameters = draft.get("parameters", {})
    sizes = real.get("define", {})
    if tuned := sorted(set(sizes) & set(parameters)):
        raise Wrong(f"it tunes {', '.join(tuned)}, which the problem fixes")
    defines = dict(draft.get("define", {}))
    for name, value in defines.items():
        # A macro that the draft fails to tune keeps the draft's guess.
        if value in draft.get("problem", {}):
            defines[name] = sizes.get(name, draft["problem"][value])
        elif name in sizes and isinstance(value, str) and value[1].isdigit():
            defines[name] = sizes[name]
    # The launches may use parameters that are not in the source, such as a work-group's size.
    names = {name: default_of(each) for name, each in real["parameters"].items()}
    names |= sizes | real.get("let", {})
    entries = drafted_entries(draft, real)
    guessed = launch_conditions(draft)
    return draft | {
        "conditions": [
            each for each in draft.get("conditions", []) if re.sub("[()]", "", each) not in guessed
        ],
        "problem": real["problem"],
        "define": defines,
        "let": {name: each for name, each in names.items() if name not in parameters | defines},
        "arguments": {
            name: fill_argument(name, entries[name], each)
            for name, each in real["arguments"].items()
            if name in entries
        },
        "launch": real["launch"],
    }


class Trial:
    """One kernel, in a folder of its own."""

    def __init__(self, program: Path, kernel: Path, folder: Path) -> None:
        self.program = program
        self.folder = Path(shutil.copytree(kernel, folder / kernel.parent.name / kernel.name))
        self.real = tomllib.loads((kernel / "spec.toml").read_text())
        problems = json.loads((kernel.parent / "problems.json").read_text())
        self.problem = f"--problem={problems[kernel.name]['check']}"
        self.draft: Table = {}

    def run(self, *words: str) -> Any:
        command = [str(self.program), *words, "--json"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Wrong(f"{words[0]} {words[1]}: {' '.join(done.stderr.split())[-300:]}")
        return json.loads(done.stdout)

    def write(self, name: str, spec: Table) -> str:
        (self.folder / name).write_text("".join(f"{k} = {toml(v)}\n" for k, v in spec.items()))
        return name

    def check(self, top_k: int | None) -> None:
        parts = [(self.folder / name).read_text() for name in as_list(self.real["source"])]
        (self.folder / "whole.cl").write_text("\n".join(parts))
        self.run("init", "whole.cl", "-o", "draft.toml")
        self.draft = tomllib.loads((self.folder / "draft.toml").read_text())
        filled = fill_in(self.draft, self.real)
        for name in ("draft.toml", self.write("filled.toml", filled)):
            if not self.run("space", name, *[self.problem] * (name != "draft.toml"))["valid"]:
                raise Wrong(f"{name} has no valid config")
        if top_k is None:
            return
        tuned = self.run("tune", "filled.toml", self.problem, f"--top-k={top_k}")
        chosen = filled["let"] | filled["define"] | tuned["config"]
        pinned = {name: [chosen[name]] for name in self.real["parameters"]}
        spec = self.write("chosen.toml", self.real | {"parameters": pinned, "conditions": []})
        self.run("tune", spec, self.problem, "--top-k=1")

    def count_parameters(self) -> tuple[int, int]:
        """Of the macros that the real spec tunes: how many the draft does, and their number."""
        words = set(re.findall(r"\w+", (self.folder / "kernel.cl").read_text()))
        macros = words & set(self.real["parameters"])
        return len(macros & set(self.draft.get("parameters", {}))), len(macros)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shortlist", type=Path, help="the program")
    parser.add_argument("--tune", type=int, metavar="K", help="tune with --top-k K")
    parser.add_argument("--kernels", default=".", help="a regular expression for FIELD/KERNEL")
    parser.add_argument("--keep", type=Path, help="a new folder to leave the specs in")
    args = parser.parse_args()

    # For each half: kernels that are right, kernels, macros that are tuned, and macros.
    totals = {"developed on": [0, 0, 0, 0], "held out": [0, 0, 0, 0]}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("SHORTLIST_HOME", f"{scratch}/home")
        for source in sorted(CORPUS.glob("*/*/kernel.cl")):
            name = source.parent.relative_to(CORPUS)
            if not re.search(args.kernels, str(name)):
                continue
            trial = Trial(args.shortlist.resolve(), source.parent, args.keep or Path(scratch))
            verdict = "ok"
            try:
                trial.check(args.tune)
            except Wrong as fault:
                verdict = str(fault)
            tuned, macros = trial.count_parameters()
            print(f"{name}: {verdict} (tunes {tuned} of {macros} macros)", flush=True)
            half = "held out" if name.parts[0] in HELD_OUT else "developed on"
            counts = (verdict == "ok", 1, tuned, macros)
            totals[half] = [sum(pair) for pair in zip(totals[half], counts, strict=True)]
    totals["all"] = [sum(pair) for pair in zip(*totals.values(), strict=True)]
    for half, (right, kernels, tuned, macros) in totals.items():
        print(f"{half}: {right} of {kernels} kernels; the drafts tune {tuned} of {macros} macros")


if __name__ == "__main__":
    main()
