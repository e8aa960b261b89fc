"""Kernels that are bound by memory: reductions, normalisations and copies."""

import torch
import triton
import triton.language as tl
from cases import Case, Tensor, output, powers, values
from triton import cdiv


@triton.jit
def softmax(x, y, M, N, BM: tl.constexpr, BN: tl.constexpr):
    rows = (tl.program_id(0) * BM + tl.arange(0, BM))[:, None]
    peak = tl.full((BM,), -1e30, tl.float32)
    mass = tl.zeros((BM,), tl.float32)
    for start in range(0, N, BN):
        columns = start + tl.arange(0, BN)[None, :]
        tile = tl.load(x + rows * N + columns, (rows < M) & (columns < N), float("-inf"))
        higher = tl.maximum(peak, tl.max(tile, 1))
        mass = mass * tl.exp(peak - higher) + tl.sum(tl.exp(tile - higher[:, None]), 1)
        peak = higher
    for start in range(0, N, BN):
        columns = start + tl.arange(0, BN)[None, :]
        inside = (rows < M) & (columns < N)
        tile = tl.load(x + rows * N + columns, inside, 0.0)
        tl.store(y + rows * N + columns, tl.exp(tile - peak[:, None]) / mass[:, None], inside)


@triton.jit
def rms_norm(x, gain, y, M, N, BM: tl.constexpr, BN: tl.constexpr):
    rows = (tl.program_id(0) * BM + tl.arange(0, BM))[:, None]
    squares = tl.zeros((BM, BN), tl.float32)
    for start in range(0, N, BN):
        columns = start + tl.arange(0, BN)[None, :]
        tile = tl.load(x + rows * N + columns, (rows < M) & (columns < N), 0.0).to(tl.float32)
        squares += tile * tile
    scale = tl.rsqrt(tl.sum(squares, 1) / N + 1e-6)[:, None]
    for start in range(0, N, BN):
        columns = start + tl.arange(0, BN)[None, :]
        inside = (rows < M) & (columns < N)
        tile = tl.load(x + rows * N + columns, inside, 0.0) * scale
        tl.store(y + rows * N + columns, tile * tl.load(gain + columns, columns < N, 0.0), inside)


@triton.jit
def column_sums(x, y, M, N, BM: tl.constexpr, BN: tl.constexpr, SPLITS: tl.constexpr):
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(tl.program_id(1) * BM, M, SPLITS * BM):
        rows = start + tl.arange(0, BM)[:, None]
        total += tl.load(x + rows * N + columns[None, :], (rows < M) & (columns[None, :] < N), 0.0)
    tl.atomic_add(y + columns, tl.sum(total, 0), columns < N, sem="relaxed")


@triton.jit
def matrix_vector(a, x, y, M, N, BM: tl.constexpr, BN: tl.constexpr, STAGES: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    total = tl.zeros((BM,), tl.float32)
    for start in tl.range(0, N, BN, num_stages=STAGES):
        columns = start + tl.arange(0, BN)[None, :]
        tile = tl.load(a + rows[:, None] * N + columns, (rows[:, None] < M) & (columns < N), 0.0)
        total += tl.sum(tile.to(tl.float32) * tl.load(x + columns, columns < N, 0.0), 1)
    tl.store(y + rows, total, rows < M)


@triton.jit
def transpose(x, y, M, N, BM: tl.constexpr, BN: tl.constexpr):
    rows = (tl.program_id(1) * BM + tl.arange(0, BM))[:, None]
    columns = (tl.program_id(0) * BN + tl.arange(0, BN))[None, :]
    inside = (rows < M) & (columns < N)
    tl.store(y + columns * M + rows, tl.load(x + rows * N + columns, inside), inside)


@triton.jit
def gated_activation(gate, up, y, N, BLOCK: tl.constexpr, STEPS: tl.constexpr):
    for step in range(STEPS):
        places = (tl.program_id(0) * STEPS + step) * BLOCK + tl.arange(0, BLOCK)
        gates = tl.load(gate + places, places < N, 0.0).to(tl.float32)
        ups = tl.load(up + places, places < N, 0.0)
        tl.store(y + places, gates * tl.sigmoid(gates) * ups, places < N)


ROWS = {"BM": powers(1, 64), "BN": powers(32, 8192), "num_warps": powers(1, 16)}
# Larger tiles spill, and take seconds to build.
FITS = ["BM * BN <= 128 * 32 * num_warps"]


def singles(*shape: int, is_output: bool = False) -> Tensor:
    return (output if is_output else values)(*shape, dtype=torch.float32)


CASES = [
    Case(
        softmax,
        ROWS,
        FITS,
        [(4096, 4096), (256, 32000), (65536, 256)],
        lambda m, n: [singles(m, n), singles(m, n, is_output=True)],
        lambda a: (cdiv(a.M, a.BM),),
        lambda a: a.x.softmax(1),
    ),
    Case(
        rms_norm,
        ROWS,
        FITS,
        [(8192, 4096), (32768, 768), (512, 12288)],
        lambda m, n: [values(m, n), values(n), output(m, n)],
        lambda a: (cdiv(a.M, a.BM),),
        lambda a: a.x * ((a.x**2).mean(1, keepdim=True) + 1e-6).rsqrt() * a.gain,
    ),
    Case(
        column_sums,
        {**ROWS, "BM": powers(1, 256), "BN": powers(8, 1024), "SPLITS": [1, 4, 16, 64, 256]},
        FITS,
        [(16384, 4096), (131072, 256), (1024, 16384)],
        lambda m, n: [values(m, n), singles(n, is_output=True)],
        lambda a: (cdiv(a.N, a.BN), a.SPLITS),
        lambda a: a.x.sum(0),
    ),
    Case(
        matrix_vector,
        {**ROWS, "STAGES": [1, 3]},
        FITS,
        [(11008, 4096), (1024, 28672), (50000, 768)],
        lambda m, n: [values(m, n), values(n), output(m)],
        lambda a: (cdiv(a.M, a.BM),),
        lambda a: a.a @ a.x,
    ),
    Case(
        transpose,
        {"BM": powers(4, 256), "BN": powers(4, 256), "num_warps": powers(1, 16)},
        FITS,
        [(6144, 6144), (131072, 96), (768, 8192)],
        lambda m, n: [values(m, n), output(n, m)],
        lambda a: (cdiv(a.N, a.BN), cdiv(a.M, a.BM)),
        lambda a: a.x.T,
    ),
    Case(
        gated_activation,
        {"BLOCK": powers(64, 16384), "STEPS": powers(1, 32), "num_warps": powers(1, 16)},
        ["BLOCK <= 64 * 32 * num_warps"],
        [(32_000_000,), (4_000_000,), (400_000,)],
        lambda n: [values(n), values(n), output(n)],
        lambda a: (cdiv(a.N, a.BLOCK * a.STEPS),),
        lambda a: torch.nn.functional.silu(a.gate) * a.up,
    ),
]
