"""Each way to install, used from outside the checkout to tune and launch a kernel."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BIN, ROOT, Shortlist, Word, wait_until

EXAMPLES = ROOT / "client/examples"
PACKAGES = BIN.parent / "packages"
SYSTEM_LIBRARIES = {"libc", "libm", "libgcc_s", "libstdc++", "libpthread", "libresolv"}
RHEL_9 = {"GLIBC": [2, 34], "GLIBCXX": [3, 4, 29], "CXXABI": [1, 3, 13], "GCC": [7, 0, 0]}


def run(cli: Shortlist, *words: Word, **env: str) -> str:
    command = [str(word) for word in words]
    ended = subprocess.run(
        command, env=cli.env | env, cwd=cli.folder, text=True, capture_output=True
    )
    assert ended.returncode == 0, ended.stdout[-4000:] + ended.stderr[-4000:]
    return ended.stdout


def build_app(cli: Shortlist, example: str, getting: str) -> Path:
    """With CMake, and no language but the example's."""
    shutil.copy(EXAMPLES / example, cli.folder)
    cli.write(
        "CMakeLists.txt",
        f"""cmake_minimum_required(VERSION 3.25)
project(App {"C" if example.endswith(".c") else "CXX"})
{getting}
add_executable(app {example})
target_compile_definitions(app PRIVATE
  CL_TARGET_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120 CL_HPP_MINIMUM_OPENCL_VERSION=120)
target_link_libraries(app PRIVATE Shortlist::client)
""",
    )
    folder = cli.folder / f"build-{example}"
    run(cli, "cmake", "-B", folder, "-G", "Ninja", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    run(cli, "cmake", "--build", folder, "--parallel", 2, CCACHE_BASEDIR=str(cli.folder))
    return folder / "app"


def expect_to_work(cli: Shortlist, prefix: Path, app: list[Word]) -> None:
    """The app gets a measured choice from the prefix's own daemon and model."""
    with subprocess.Popen([prefix / "bin/shortlistd"], env=cli.env, cwd="/") as daemon:
        try:
            wait_until(lambda: cli.daemon_listens() or daemon.poll() is not None)
            # An app also runs without a daemon, so an earlier app's choice must not count.
            run(cli, prefix / "bin/shortlist", "choices", "forget", "--all")
            run(cli, *app)
            status = json.loads(run(cli, prefix / "bin/shortlist", "status", "--json"))
        finally:
            daemon.terminate()
    assert "gemm" in status["model"]["kernels"]
    assert status["choices"] > 0


def expect_to_suit_rhel_9(cli: Shortlist, top: Path) -> None:
    """No ELF file under the folder needs a symbol version that RHEL 9's runtimes lack."""
    files = [f for f in top.rglob("*") if f.is_file() and f.read_bytes().startswith(b"\x7fELF")]
    needs = {
        (file.name, family, number)
        for file in files
        for family, number in re.findall(
            rf"0x00 \d+ ({'|'.join(RHEL_9)})_(\S+)", run(cli, "objdump", "--private-headers", file)
        )
    }
    assert ("shortlist-worker", "GLIBC", "2.34") in needs
    assert not {
        (name, family, number)
        for name, family, number in needs
        if not number[0].isdigit() or [int(part) for part in number.split(".")] > RHEL_9[family]
    }
    # One that is newer than RHEL 9 must not merely have lost its version.
    unbound = run(cli, "nm", "--dynamic", "--undefined-only", "--format=just-symbols", *files)
    assert "arc4random" not in unbound


def build_with_pkg_config(cli: Shortlist, prefix: Path) -> list[Word]:
    (folder,) = prefix.glob("**/pkgconfig")
    flags = run(cli, "pkg-config", "--cflags", "--libs", "shortlist", PKG_CONFIG_PATH=str(folder))
    strict = ["-std=c99", "-pedantic-errors", "-DCL_TARGET_OPENCL_VERSION=120"]
    run(
        cli,
        "cc",
        *strict,
        EXAMPLES / "reduce.c",
        *shlex.split(flags),
        f"-Wl,-rpath,{folder.parent}",
    )
    return [cli.folder / "a.out"]


def git_url(cli: Shortlist) -> str:
    """Of a repository that holds the working tree as it is now."""
    repository = cli.folder / "upstream"
    git = ["git", f"--git-dir={repository}/.git", f"--work-tree={ROOT}"]
    run(cli, "git", "init", "--initial-branch=main", repository)
    parts = ("client", "cmake", "kernels", "proto", "CMakeLists.txt", "pyproject.toml", "README.md")
    run(cli, *git, "add", "--", *(ROOT / part for part in parts))
    run(cli, *git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All")
    return repository.as_uri()


def test_cmake_install_and_find_package(cli: Shortlist) -> None:
    run(cli, "cmake", "--install", BIN.parent, "--prefix", cli.folder / "first")
    prefix = (cli.folder / "first").rename(cli.folder / "moved")
    finding = f"find_package(Shortlist 0.1 REQUIRED PATHS {prefix})"
    expect_to_work(cli, prefix, [build_app(cli, "gemm.cpp", finding), 9, 8, 7])
    expect_to_work(cli, prefix, [build_app(cli, "reduce.c", finding)])
    (library,) = prefix.glob("**/libshortlist.so")
    symbols = run(cli, "nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    assert [line for line in symbols if "shortlist" not in line.lower()] == []


def test_the_deb(cli: Shortlist) -> None:
    run(cli, ROOT / "scripts/package", "-G", "DEB")
    deb = max(PACKAGES.glob("shortlist_*.deb"), key=os.path.getmtime)
    assert "libxgboost" in run(cli, "dpkg-deb", "--field", deb, "Depends")
    run(cli, "dpkg-deb", "--extract", deb, "root")
    prefix = cli.folder / "root/usr"
    assert (prefix / "lib/systemd/system/shortlistd.service").exists()
    expect_to_work(cli, prefix, build_with_pkg_config(cli, prefix))


def test_the_archive_runs_from_anywhere_with_its_own_libraries(cli: Shortlist) -> None:
    run(cli, ROOT / "scripts/package", "-G", "TXZ")
    assert (PACKAGES / "shortlist.tar.xz").stat().st_size < 25e6
    run(cli, "tar", "-xf", PACKAGES / "shortlist.tar.xz")
    top = (cli.folder / "shortlist").rename(cli.folder / "moved here")
    lines = run(cli, "ldd", *top.glob("bin/*"), top / "lib/libshortlist.so").splitlines()
    outside = {
        line.split(".")[0].strip() for line in lines if "=>" in line and str(top) not in line
    }
    assert outside <= SYSTEM_LIBRARIES
    assert (top / "lib/shortlist/libpq.so.5").exists()
    expect_to_suit_rhel_9(cli, top)
    expect_to_work(cli, top, build_with_pkg_config(cli, top))


def test_fetch_content_builds_the_client_alone(cli: Shortlist) -> None:
    fetching = f"""include(FetchContent)
FetchContent_Declare(Shortlist GIT_REPOSITORY {git_url(cli)} GIT_TAG main)
FetchContent_MakeAvailable(Shortlist)"""
    app = build_app(cli, "gemm.cpp", fetching)
    assert "xgboost" not in (app.parent / "CMakeCache.txt").read_text().lower()
    expect_to_work(cli, BIN.parent, [app, 9, 8, 7])


# As an app that has another gRPC and protobuf among the process's global symbols.
CROWDED_APP = """
import ctypes, runpy, sys
for name in ("grpc++", "protobuf"):
    ctypes.CDLL(f"lib{name}.so", ctypes.RTLD_GLOBAL)
import grpc
from google.protobuf import descriptor_pb2
runpy.run_path(sys.argv[1])
"""


def test_pip_installs_a_self_contained_package_from_a_git_url(cli: Shortlist) -> None:
    # The dependencies, and those of the build, are the ones that the tests run with.
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    # That folder hands the work to the project at the top, so this tries both.
    url = f"git+{git_url(cli)}#subdirectory=client/python"
    run(cli, *pip, "wheel", *offline, url, SHORTLIST_BUILD=str(BIN.parent))
    (wheel,) = cli.folder.glob("shortlist-*-cp310-abi3-manylinux_2_34_*.whl")
    assert wheel.stat().st_size < 30e6
    site = cli.folder / "a site"
    run(cli, *pip, "install", *offline, "--target", site, wheel)
    metadata = next(site.glob("*.dist-info/METADATA")).read_text().splitlines()
    needs = [line for line in metadata if line.startswith("Requires-Dist") and "extra" not in line]
    assert needs == ["Requires-Dist: numpy"]
    assert (site / "shortlist/py.typed").exists()
    expect_to_suit_rhel_9(cli, site)

    extension = site / "shortlist/_native.abi3.so"
    lines = run(cli, "ldd", extension, *site.glob("shortlist/_bundle/bin/*")).splitlines()
    outside = {
        line.split(".")[0].strip() for line in lines if "=>" in line and str(site) not in line
    }
    assert outside <= SYSTEM_LIBRARIES
    symbols = ("nm", "--dynamic", "--format=just-symbols")
    assert run(cli, *symbols, "--defined-only", extension).split() == ["PyInit__native"]

    cli.env["PYTHONPATH"] = str(site)
    app = (sys.executable, "-c", CROWDED_APP, EXAMPLES / "add.py")
    bindings = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(cli.folder / "bindings")}
    assert "): measured" in run(cli, *app, **bindings)
    ours = [
        line.split(" to ")[1]
        for log in cli.folder.glob("bindings.*")
        for line in log.read_text().splitlines()
        if f"binding file {site}" in line
    ]
    assert [line for line in ours if "libshortlist_grpc" in line]
    # The C++ library's own templates may come from anywhere.
    theirs = "(grpc|gpr|protobuf|absl|upb)"
    assert not [line for line in ours if re.search(f"/lib{theirs}.*symbol .*{theirs}", line)]
    status = json.loads(run(cli, site / "bin/shortlist", "status", "--json"))
    assert "gemm" in status["model"]["kernels"]
    assert status["choices"] == 1
    assert "--listen" in run(cli, site / "bin/shortlistd", "--help")
