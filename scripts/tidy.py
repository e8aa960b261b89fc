"""Runs clang-tidy on each built source, unless it has passed with the same inputs before."""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TIDY = "clang-tidy-19"


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def inputs_by_source() -> dict[Path, list[Path]]:
    """The files that the compiler read for each source, which is the first of them."""
    listing = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
    resolve = functools.cache(lambda line: (BUILD / line.strip()).resolve())
    blocks = (block.strip().splitlines()[1:] for block in listing.split("\n\n"))
    return {resolve(lines[0]): [resolve(line) for line in lines] for lines in blocks if lines}


def passes(source: Path, command: str, inputs: list[Path], cache: Path) -> bool:
    key = hashlib.sha256((TIDY + command.replace(str(ROOT), "")).encode())
    for path in [ROOT / ".clang-tidy", *inputs]:
        key.update(digest(path))
    stamp = cache / key.hexdigest()
    if stamp.exists():
        return True
    run = subprocess.run([TIDY, "--quiet", "-p", BUILD, source], capture_output=True, text=True)
    if run.returncode:
        print(run.stdout or run.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT])
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)

    inputs = inputs_by_source()
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    sources = [
        source
        for source in commands
        if not source.is_relative_to(BUILD)
        and any(source.is_relative_to(path.resolve()) for path in args.paths)
    ]
    if unbuilt := [str(source) for source in sources if source not in inputs]:
        sys.exit(f"build these first: {' '.join(unbuilt)}")
    jobs = int(os.environ.get("SHORTLIST_JOBS", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda s: passes(s, commands[s], inputs[s], args.cache), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} sources pass")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
