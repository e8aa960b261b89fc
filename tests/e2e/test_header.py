"""An app that is built from the exported header alone."""

import subprocess

import cards
import pytest
from harness import HERE, PATIENCE_SECONDS, SCALE, SMALL_GEMM, STAND_IN, Shortlist, Word

FILES = {
    "stage.cl": """\ufeff/* #include "old.h"
*/ #include "sum.h" /* It includes gain.h,
   which includes it. */
#ifdef __CUDACC__
#include <cuda_runtime.h>
#endif
#ifndef BIAS
#define BIAS 0
#endif
kernel void stage(global float* staged, global const float* x, local float* tile) {
  tile[get_local_id(0)] = SUM(GAIN * x[get_global_id(0)], (BIAS));  // It's exact.
  staged[get_global_id(0)] = tile[get_local_id(0)] + sizeof("\\" // a  b") * 0;
}""",
    "finish.cl": """#  include "gain.h"\r
kernel void finish(global float* y, global const float* staged, float last) {\r
  y[get_global_id(0)] = TWICE(staged[get_global_id(0)]) + last;\r
}\r
""",
    "sum.h": '#pragma once\n#include "gain.h"\n#define SUM(a, b) \\\n  ((a) + (b))\n',
    "gain.h": '#ifndef SEEN\n#define SEEN\n#include "sum.h"\n#define TWICE(a) (2 * (a))\n#endif\n',
    "other.h": "#define TWICE(a) (3 * (a))\n",
}
SPEC = """format = 1
name = "shift"
source = ["stage.cl", "finish.cl"]
options = ["-cl-mad-enable"]
problem.n = 16
parameters.GROUP = [4]
define = { GAIN = 77, BIAS = "'1000 + 234'" }
[arguments]
y = { type = "float", size = "n", access = "out" }
x = { type = "float", size = "n" }
staged = { type = "float", size = "n", access = "scratch" }
tile = { type = "float", local = "GROUP" }
last = { type = "float", value = "n / 32" }
[[launch]]
kernel = "stage"
global = "n"
local = "GROUP"
arguments = ["staged", "x", "tile"]
[[launch]]
kernel = "finish"
global = "n"
arguments = ["y", "staged", "last"]
"""


def build_app(cli: Shortlist, *words: Word) -> str:
    """Returns the export's notes."""
    exported = cli.run("export", "--format", "header", *words)
    cli.write("choices.h", exported.stdout)
    command: list[Word] = [
        "cc",
        "-std=c99",
        "-Wall",
        "-Werror",
        "-I.",
        HERE / "header_app.c",
        "-lOpenCL",
    ]
    subprocess.run([str(word) for word in command], cwd=cli.folder, check=True)
    return exported.stderr


def app(cli: Shortlist, *words: str) -> list[str]:
    command = [str(cli.folder / "a.out"), *words]
    return subprocess.check_output(
        command, cwd=cli.folder, env=cli.env, text=True, timeout=PATIENCE_SECONDS
    ).split()


def write_kernel(cli: Shortlist) -> None:
    for name, text in (FILES | {"shift.toml": SPEC}).items():
        cli.write(name, text)


def shifted(factor: int) -> list[float]:
    return [factor * (77 * (i % 7) + 1234) + 0.5 for i in range(16)]


def results(cli: Shortlist, kernel: str, problem: str) -> list[float]:
    return [float(word) for word in app(cli, "run", kernel, problem)]


def test_an_app_gets_the_tuned_programs_results(cli: Shortlist) -> None:
    write_kernel(cli)
    with cli.daemon():
        cli.json("tune", "shift.toml")
        cli.json("tune", *SMALL_GEMM, "--top-k", 1)
        build_app(cli)
    for name in FILES:
        (cli.folder / name).unlink()
    assert results(cli, "shift", "n=16") == shifted(2)
    m, n, k = 33, 20, 17
    product = [
        sum((row + m * i) % 7 * ((i + k * column) % 7) for i in range(k))
        for column in range(n)
        for row in range(m)
    ]
    assert results(cli, "gemm", SMALL_GEMM[-1]) == product
    # This spec makes no promise about configs that were not verified.
    assert app(cli, "run", "shift", "n=32") == ["none"]


CUDA_SOURCE = """#include <stdint.h>
namespace shift {
__constant__ float gains[2];
template <int STEP> __global__ void scale(float* y, const float* x, uint32_t n) {
  extern __shared__ float tile[];
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = gains[1] * x[i];
  __syncthreads();
  if (i < n) y[i] = STEP * tile[threadIdx.x ^ 1] + (BIAS) + T;
}
}"""
CUDA_SPEC = """format = 1
name = "shift"
source = "shift.cu"
options = ["-std=c++17"]
parameters.STEP = [3]
define = { T = 4, BIAS = "'1000 + 200'" }
launch = [{ kernel = "shift::scale<STEP>", grid = 2, block = 8, shared = 32 }]
[arguments]
y = { type = "float", size = 16, access = "out" }
x = { type = "float", size = 16 }
gains = { type = "float", size = 2, symbol = "shift::gains" }
n = { type = "uint", value = 16 }
"""


def test_a_cuda_app_gets_the_tuned_programs_results(cli: Shortlist) -> None:
    cli.with_cuda()
    cli.write("shift.cu", CUDA_SOURCE)
    cli.write("shift.toml", CUDA_SPEC)
    cli.json("tune", "shift.toml")
    cli.write("choices.h", cli.run("export", "--format", "header").stdout)
    nvrtc = cli.nvrtc()
    toolkit = nvrtc.parents[1]
    command: list[Word] = ["cc", "-std=c99", "-Wall", "-Werror", "-I.", HERE / "header_cuda_app.c"]
    command += ["-isystem", toolkit / "include", STAND_IN / "libcuda.so.1", nvrtc]
    subprocess.run([str(word) for word in command], cwd=cli.folder, check=True)
    # The stand-in driver takes only PTX, and lacks what NVRTC's cache asks of a driver.
    output = subprocess.check_output(
        ["./a.out", "shift", "-arch=compute_90", "--no-cache", f"-I{toolkit}/include/cccl"],
        cwd=cli.folder,
        env={"LD_LIBRARY_PATH": f"{STAND_IN}:{nvrtc.parent}"},
        text=True,
    )
    assert [float(word) for word in output.split()] == [3 * ((i ^ 1) % 7) + 1204 for i in range(16)]


def test_a_stale_source_is_detected(cli: Shortlist) -> None:
    def verdict(*files: str) -> str:
        return app(cli, "check", "shift", "", *(files or ("stage.cl", "finish.cl")))[0]

    write_kernel(cli)
    cli.json("tune", "shift.toml")
    # The export itself needs no device.
    (cli.folder / "vendors").mkdir()
    with_driver = cli.env
    cli.env = with_driver | {"OCL_ICD_VENDORS": str(cli.folder / "vendors")}
    assert "drivers were not checked" in build_app(cli)
    cli.env = with_driver
    assert verdict() == "fresh"
    assert verdict("stage.cl") == verdict("finish.cl", "stage.cl") == "stale"
    for name, old, new, expected in [
        ("stage.cl", "It's exact.", "Another comment.", "fresh"),
        ("sum.h", "\n", "\r\n", "fresh"),
        ("stage.cl", "GAIN * x", "GAIN + x", "stale"),
        ("stage.cl", "a  b", "a b", "stale"),
        ("finish.cl", "gain.h", "other.h", "stale"),
        ("gain.h", "2 *", "3 *", "stale"),
        ("sum.h", "SUM(a", "SUM (a", "stale"),
    ]:
        cli.write(name, FILES[name].replace(old, new))
        assert verdict() == expected, (name, old)
        cli.write(name, FILES[name])


def test_the_header_follows_an_edit_and_its_undoing(cli: Shortlist) -> None:
    write_kernel(cli)
    with cli.daemon():
        cli.json("tune", "shift.toml")
        cli.json("tune", "shift.toml", "--problem", "n=32")
        cli.write("gain.h", FILES["gain.h"].replace("2 *", "3 *"))
        cli.json("tune", "shift.toml")
        assert "shift n=32" in build_app(cli)
        assert results(cli, "shift", "n=16") == shifted(3)
        assert app(cli, "run", "shift", "n=32") == ["none"]

        write_kernel(cli)
        assert cli.json("tune", "shift.toml")["origin"] == "cached"
        assert "left out" not in build_app(cli, "--kernel", "shift.toml")
        assert results(cli, "shift", "n=16") == shifted(2)


@pytest.mark.parametrize(
    "card",
    [cards.amd("gfx1032", "AMD Radeon PRO W6600", 1), cards.rusticl("  Padded name ", 1, 16)],
    ids=["board", "padded"],
)
def test_an_app_finds_a_device_that_the_driver_names_otherwise(
    cli: Shortlist, card: cards.Card
) -> None:
    cli.with_cards(card)
    cli.json("choices", "pin", SCALE, "--config", "GROUP=32")
    build_app(cli)
    assert len(app(cli, "run", "scale", "n=1024")) == 1024
