"""Each way to install, used from outside the checkout to tune and launch a kernel."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BIN, ROOT, Shortlist, Word, wait_until

EXAMPLES = ROOT / "client/examples"
PACKAGES = BIN.parent / "packages"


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
    parts = ("client", "cmake", "kernels", "proto", "CMakeLists.txt")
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
    assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libpthread", "libresolv"}
    expect_to_work(cli, top, build_with_pkg_config(cli, top))


def test_fetch_content_builds_the_client_alone(cli: Shortlist) -> None:
    fetching = f"""include(FetchContent)
FetchContent_Declare(Shortlist GIT_REPOSITORY {git_url(cli)} GIT_TAG main)
FetchContent_MakeAvailable(Shortlist)"""
    app = build_app(cli, "gemm.cpp", fetching)
    assert "xgboost" not in (app.parent / "CMakeCache.txt").read_text().lower()
    expect_to_work(cli, BIN.parent, [app, 9, 8, 7])


def test_pip_installs_from_a_git_url_and_from_a_wheel(cli: Shortlist) -> None:
    # The dependencies, and those of the build, are the ones that the tests run with.
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    url = f"git+{git_url(cli)}#subdirectory=client/python"
    run(cli, *pip, "wheel", *offline, url)
    (wheel,) = cli.folder.glob("shortlist-*-py3-none-any.whl")
    for name, source in (("from_git", url), ("from_wheel", wheel)):
        site = cli.folder / name
        run(cli, *pip, "install", *offline, "--target", site, source)
        app = ["env", f"PYTHONPATH={site}", sys.executable, EXAMPLES / "add.py"]
        expect_to_work(cli, BIN.parent, app)
    assert (site / "shortlist/py.typed").exists()
    assert "Requires-Dist: protobuf>=" in next(site.glob("*.dist-info/METADATA")).read_text()
