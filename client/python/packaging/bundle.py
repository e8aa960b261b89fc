"""The wheel's build hook. It adds the extension, the programs, their data and their libraries.

SHORTLIST_BUILD may name a folder in which those have been built. Otherwise it builds them.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ("shortlist", "shortlistd", "shortlist-worker")
EXTENSION = "_native.abi3.so"
# The libraries that no two versions of may share a symbol.
UNSTABLE = re.compile(r"lib(absl|address_sorting|fmt|gpr|grpc|protobuf|re2|toml|upb|utf8)")
# What they instantiate from the C++ library's templates stays shared, unless it has their types.
STANDARD = re.compile(
    r"(?!.*(absl|fmt|google|grpc|re2|toml|upb))_Z(T[ISV]|GV)?Z?N?K?(S[abdiost]|9__gnu_cxx)"
)


def run(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(folder: Path) -> Path:
    options = ["-DSHORTLIST_TESTS=OFF", f"-DPython3_EXECUTABLE={sys.executable}"]
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, *options], check=True)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    targets = ["--target", "shortlist_python", *PROGRAMS]
    subprocess.run(["cmake", "--build", folder, "--parallel", jobs, *targets], check=True)
    return folder


def make_private(extension: Path, programs: list[Path], libraries: list[Path]) -> None:
    """Renames the libraries and their symbols.

    The loader takes a library that it has for any other of the same name, and binds a symbol to the
    first definition in the process. An app may well have loaded another gRPC or protobuf.
    """
    symbols = {
        symbol
        for library in libraries
        if UNSTABLE.match(library.name)
        for symbol in run("nm", "-D", "--defined-only", "--format=just-symbols", library).split()
        if not STANDARD.match(symbol)
    }
    names = {old.name: old.name.replace("lib", "libshortlist_", 1) for old in libraries}
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{symbol} {symbol}.shortlist\n" for symbol in sorted(symbols))
        renames.flush()
        for file in (extension, *programs, *libraries):
            needed = [
                name for name in run("patchelf", "--print-needed", file).split() if name in names
            ]
            if any(UNSTABLE.match(name) for name in (file.name, *needed)):
                run("patchelf", "--rename-dynamic-symbols", renames.name, file)
            if needed:
                pairs = (
                    word for name in needed for word in ("--replace-needed", name, names[name])
                )
                run("patchelf", *pairs, file)
    for library in libraries:
        run("patchelf", "--set-soname", names[library.name], library)
        library.rename(library.with_name(names[library.name]))


def stage(built: Path, package: Path) -> None:
    top = package / "_bundle"
    shutil.copytree(built / "share", top / "share")
    shutil.copytree(ROOT / "proto/shortlist/v1", top / "share/shortlist/v1")
    (top / "bin").mkdir()
    extension, programs = package / EXTENSION, [top / "bin" / name for name in PROGRAMS]
    run("strip", "-o", extension, built / "python/shortlist" / EXTENSION)
    for program in programs:
        run("strip", "-o", program, built / "bin" / program.name)
    run("cmake", f"-Dtop={top}", f"-Dclient={extension}", "-P", ROOT / "cmake/Bundle.cmake")
    make_private(extension, programs, sorted((top / "lib/shortlist").iterdir()))


def platform_tag(package: Path) -> str:
    """RHEL 9's if no file needs more than that has, and otherwise this system's."""
    files = [package / EXTENSION, *package.glob("_bundle/bin/*"), *package.glob("_bundle/lib/*/*")]
    too_new = run(sys.executable, ROOT / "cmake/symbol_versions.py", "--list", *files)
    glibc = platform.libc_ver()[1] if too_new else "2.34"
    return f"manylinux_{glibc.replace('.', '_')}_{platform.machine()}"


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        work = Path(self._folder.name)
        stage(Path(os.environ.get("SHORTLIST_BUILD") or build(work / "build")), work / "shortlist")
        build_data["force_include"][str(work / "shortlist")] = "shortlist"
        build_data["pure_python"] = False
        build_data["tag"] = f"cp310-abi3-{platform_tag(work / 'shortlist')}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
