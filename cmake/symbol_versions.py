"""Makes ELF files that were linked on Debian 12 load with the C and C++ runtimes of RHEL 9.

It changes the files in place, and prints each version that they still need and RHEL 9 lacks.
"""

import argparse
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# The newest that RHEL 9 has, which are also those of manylinux_2_34.
NEWEST = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)}

# These only got a new version, so the one that the node has will do.
OLDER_TOO = {
    # std::condition_variable::wait. The older is noexcept, which only pthread_cancel would notice.
    "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE",
    # The older also report errors in SVID's way.
    "hypot",
    "hypotf",
}
# By library. getentropy takes the same arguments and gives up to 256 bytes. Expat asks for a salt.
SUBSTITUTES = {"libexpat.so.1": {"arc4random_buf": "getentropy"}}

# Where Elf64_Vernaux has the version's hash and name.
HASH_AND_NAME = (slice(0, 4), slice(8, 12))


@dataclass
class Need:
    library: str
    version: str
    offset: int


def run(*words: str | Path) -> str:
    env = os.environ | {"LC_ALL": "C"}
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def is_too_new(version: str) -> bool:
    family, _, number = version.partition("_")
    if family not in NEWEST:
        return False
    if not number[0].isdigit():
        # Such as GLIBC_ABI_DT_RELR. The other families' named versions are all old.
        return family == "GLIBC"
    return tuple(map(int, number.split("."))) > NEWEST[family]


def read_needs(file: Path) -> list[Need]:
    table = run("readelf", "--version-info", "--wide", file).partition("Version needs section")[2]
    needs, start, library = [], 0, ""
    for line in table.splitlines():
        if found := re.search(r"Offset: (\w+)", line):
            start = int(found[1], 16)
        elif found := re.search(r"File: (\S+)", line):
            library = found[1]
        elif found := re.search(r"(\w+): +Name: (\S+)", line):
            needs.append(Need(library, found[2], start + int(found[1], 16)))
    return needs


def symbols_of(file: Path, version: str) -> set[str]:
    symbols = run("nm", "--dynamic", "--format=just-symbols", file).split()
    return {symbol.partition("@")[0] for symbol in symbols if symbol.endswith(f"@{version}")}


def overwrite(file: Path, need: Need, other: Need) -> None:
    """The loader checks a need even if no symbol has it, and patchelf cannot remove one."""
    data = memoryview(bytearray(file.read_bytes()))
    for field in HASH_AND_NAME:
        data[need.offset :][field] = data[other.offset :][field]
    file.write_bytes(data)


def lower(file: Path) -> None:
    substitutes = SUBSTITUTES.get(file.name, {})
    needs = read_needs(file)
    renames: dict[str, str] = {}
    for need in (need for need in needs if is_too_new(need.version)):
        symbols = symbols_of(file, need.version)
        older = [
            old for old in needs if old.library == need.library and not is_too_new(old.version)
        ]
        if older and symbols and symbols <= OLDER_TOO | substitutes.keys():
            overwrite(file, need, older[0])
            renames |= {symbol: substitutes.get(symbol, symbol) for symbol in symbols}
    # Last, since patchelf may move the table of needs.
    for old, new in renames.items():
        run("patchelf", "--clear-symbol-version", old, file)
        if new != old:
            with tempfile.NamedTemporaryFile("w") as names:
                print(old, new, file=names, flush=True)
                run("patchelf", "--rename-dynamic-symbols", names.name, file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="change nothing")
    parser.add_argument("files", nargs="+", type=Path)
    options = parser.parse_args()
    for file in options.files:
        if not options.list:
            lower(file)
        for need in read_needs(file):
            if is_too_new(need.version):
                print(file.name, "needs", need.version, *sorted(symbols_of(file, need.version)))


if __name__ == "__main__":
    main()
