"""Tests that use Triton's compiler, with a daemon."""

import csv
import io
import math
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from stand_in import APP, SHARED_BYTES, gpu

# isort: split
import attention
import products
import pytest
import streams
import torch
import triton
import triton.language as tl
from triton import Config
from triton.compiler.errors import CompilationError
from triton.tools.tensor_descriptor import TensorDescriptor

import shortlist
from shortlist.triton._call import Call
from shortlist.triton._hints import estimate
from shortlist.triton._space import list_configs

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:shortlist")


def stored_trials(kernel: str) -> list[dict[str, str]]:
    words = [Path(os.environ["SHORTLIST_BIN"]) / "shortlist", "export", "--format", "csv"]
    rows = csv.DictReader(io.StringIO(subprocess.check_output(words, text=True)))
    return [row for row in rows if row["kernel"] == kernel]


def has_children() -> bool:
    return any(task.read_text() for task in Path("/proc/self/task").glob("*/children"))


@triton.jit
def fill(y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.static_assert(BLOCK != 32)
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + places, places + EVEN, places < n)


def test_workers_build_and_the_daemon_gets_the_compilers_reports(monkeypatch: Any) -> None:
    case = products.CASES[0]
    space = {"BM": [32, 64], "BN": [32], "BK": [64], "num_stages": [2, 40]}
    kernel = shortlist.triton.autotune(space, case.key)(case.kernel)
    gpu.cost = lambda launch: 200 / launch["BM"]
    hits = []
    monkeypatch.setattr(
        triton.knobs.compilation, "listener", lambda cache_hit, **_: hits.append(cache_hit)
    )
    arguments = case.arguments((64, 32, 64), "cpu")
    kernel[case.grid](*arguments)

    assert hits == [True] * 4
    assert (kernel.best_config.kwargs["BM"], kernel.best_config.num_stages) == (64, 2)
    assert kernel.configs_timings[kernel.best_config] == pytest.approx([200 / 64] * 3)
    expected = case.reference(dict(zip(kernel.arg_names, arguments, strict=False)))["y"]
    assert torch.allclose(arguments[3].float(), expected, atol=0.01)
    trials = stored_trials("linear_silu")
    assert sorted(trial["status"] for trial in trials) == ["compile_failed"] * 2 + ["ok"] * 2
    for trial in trials:
        assert (int(trial["local_bytes"]) > SHARED_BYTES) == (trial["status"] != "ok")
        assert trial["status"] != "ok" or 16 < int(trial["registers"]) < 256

    # Another shape needs no build.
    kernel[case.grid](*case.arguments((32, 32, 64), "cpu"))
    assert len(kernel.cache) == 2 and len(hits) == 4
    deadline = time.monotonic() + 100
    while has_children():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_build_that_fails_or_crashes_costs_only_its_config(monkeypatch: Any) -> None:
    real = triton.compiler.ASTSource.make_ir

    def make_ir(source: Any, *args: Any) -> Any:
        if 64 in source.constants.values():
            assert os.getpid() != APP
            os._exit(1)
        return real(source, *args)

    monkeypatch.setattr(triton.compiler.ASTSource, "make_ir", make_ir)
    heuristics = triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
    kernel = shortlist.triton.autotune({"BLOCK": [32, 64, 16, 8]}, ["n"])(heuristics(fill))
    gpu.cost = lambda launch: 100 / launch["BLOCK"]
    y = torch.zeros(48, dtype=torch.int32)
    kernel[lambda meta: (triton.cdiv(48, meta["BLOCK"]),)](y, 48)
    assert y.tolist() == list(range(1, 49))
    times = {config.kwargs["BLOCK"]: ms[0] for config, ms in kernel.configs_timings.items()}
    assert times == pytest.approx({8: 12.5, 16: 6.25, 32: math.inf, 64: math.inf})


def test_if_nothing_builds_the_error_is_tritons() -> None:
    kernel = shortlist.triton.autotune({"BLOCK": [24, 48]}, ["n"])(fill)
    with pytest.warns(RuntimeWarning), pytest.raises(CompilationError, match="power of 2"):
        kernel[(1,)](torch.zeros(48, dtype=torch.int32), 48, EVEN=0)


def test_a_configs_hook_may_set_a_descriptors_block(monkeypatch: Any) -> None:
    # Its checks need a newer PyTorch.
    monkeypatch.setattr(TensorDescriptor, "__post_init__", lambda _: None)

    @triton.jit
    def copy(source, target, ROWS: tl.constexpr):
        tl.static_assert(source.block_shape[0] == ROWS)
        target.store([tl.program_id(0) * ROWS, 0], source.load([tl.program_id(0) * ROWS, 0]))

    def hook(args: dict[str, Any]) -> None:
        args["source"].block_shape = args["target"].block_shape = [args["ROWS"], 16]

    kernel = shortlist.triton.autotune([Config({"ROWS": n}, pre_hook=hook) for n in (8, 16)], [])(
        copy
    )
    gpu.cost = lambda launch: 100 / launch["ROWS"]
    x, y = torch.rand(32, 16), torch.zeros(32, 16)
    kernel[lambda meta: (32 // meta["ROWS"],)](
        *(TensorDescriptor.from_tensor(t, [4, 16]) for t in (x, y))
    )
    assert torch.equal(x, y)
    assert sorted(ms[0] for ms in kernel.configs_timings.values()) == pytest.approx([6.25, 12.5])


def hints(case: Any, problem: Any, configs: list[Config]) -> Any:
    return estimate(
        Call(case.kernel, case.arguments(problem, "meta"), {"grid": case.grid}), configs
    )


def test_a_product_is_counted_from_its_source() -> None:
    config = Config({"BM": 128, "BN": 64, "BK": 32}, num_stages=4)
    found = hints(products.CASES[1], (2, 1024, 512, 256), [config])
    assert found.grids == [(8, 8, 2)]
    assert found.write_only == {"c"}
    assert found.hints["barriers"] == [256 / 32]
    assert found.hints["local_bytes"] == [4 * (128 + 64) * 32 * 2]
    assert found.hints["global_traffic_bytes"] == [128 * 2 * ((128 + 64) * 256 + 128 * 64)]


def test_every_shipped_kernel_can_be_followed() -> None:
    for case in [*products.CASES, *attention.CASES, *streams.CASES]:
        configs = list_configs(case.space, case.conditions)[::50]
        found = hints(case, case.problems[0], configs)
        assert min(found.hints["global_traffic_bytes"]) > 0, case.name


@triton.jit
def idioms(x, out, lock, n, stride, BLOCK: tl.constexpr):
    tl.assume(stride > 0)
    HALF: tl.constexpr = BLOCK // 2
    row = tl.program_id(axis=0).to(tl.int64)
    if row >= n:
        return
    columns = tl.max_contiguous(tl.multiple_of(tl.arange(0, BLOCK), BLOCK), BLOCK)
    tile = tl.load(
        x + row * stride + tl.where(columns < n, columns, 0), eviction_policy="evict_last"
    )
    total = tl.zeros_like(tile).to(tl.float32)
    for power in tl.static_range(2):
        total += tl.math.exp2(tile * power) + tl.rand(1, columns)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    even, odd = total.reshape(HALF, 2).split()
    peak, _ = tl.max(even - odd, axis=0, return_indices=True)
    tl.store(out + row, (peak + tl.load(x)).to(out.dtype.element_ty))
    tl.atomic_xchg(lock, 0)


def test_common_idioms_can_be_followed() -> None:
    arguments = [torch.zeros(8, 64), torch.zeros(8), torch.zeros(1, dtype=torch.int32), 8, 64]
    found = estimate(Call(idioms, arguments, {"grid": (8,)}), [Config({"BLOCK": 64})])
    assert found.write_only == {"out"}
    assert found.hints["vector_width"] == [64]
