"""Kernels that spend their time in `tl.dot`."""

import torch
import triton
import triton.language as tl
from cases import Case, output, powers, values
from triton import cdiv


@triton.jit
def linear_silu(x, w, bias, y, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        inner = start + tl.arange(0, BK)
        left_mask = (rows[:, None] < M) & (inner[None, :] < K)
        right_mask = (columns[None, :] < N) & (inner[:, None] < K)
        left = tl.load(x + rows[:, None] * K + inner[None, :], left_mask, 0.0)
        right = tl.load(w + columns[None, :] * K + inner[:, None], right_mask, 0.0)
        total = tl.dot(left, right, total)
    total += tl.load(bias + columns, columns < N, 0.0)[None, :]
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(y + rows[:, None] * N + columns[None, :], total * tl.sigmoid(total), inside)


@triton.jit
def batched_product(a, b, c, B, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    batch = tl.program_id(2)
    top, side = tl.program_id(1) * BM, tl.program_id(0) * BN
    left = tl.make_block_ptr(a + batch * M * K, (M, K), (K, 1), (top, 0), (BM, BK), (1, 0))
    right = tl.make_block_ptr(b + batch * K * N, (K, N), (N, 1), (0, side), (BK, BN), (1, 0))
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(tl.cdiv(K, BK)):
        total += tl.dot(
            tl.load(left, boundary_check=(0, 1), padding_option="zero"),
            tl.load(right, boundary_check=(0, 1), padding_option="zero"),
        )
        left = tl.advance(left, (0, BK))
        right = tl.advance(right, (BK, 0))
    result = tl.make_block_ptr(c + batch * M * N, (M, N), (N, 1), (top, side), (BM, BN), (1, 0))
    tl.store(result, total.to(tl.float16), boundary_check=(0, 1))


@triton.jit
def int8_product(a, b, scales, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    inner = tl.arange(0, BK)
    left = a + (rows % M)[:, None] * K + inner[None, :]
    right = b + (columns % N)[None, :] * K + inner[:, None]
    total = tl.zeros((BM, BN), tl.int32)
    for start in range(0, K, BK):
        total += tl.dot(
            tl.load(left + start, inner[None, :] < K - start, 0),
            tl.load(right + start, inner[:, None] < K - start, 0),
        )
    scaled = total.to(tl.float32) * tl.load(scales + columns % N)[None, :] / K
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * N + columns[None, :], scaled, inside)


@triton.jit
def split_product(
    a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SPLITS: tl.constexpr
):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(tl.program_id(2) * BK, K, SPLITS * BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(a + inner[None, :] * M + (rows % M)[:, None], inner[None, :] < K, 0.0)
        right = tl.load(b + inner[:, None] * N + (columns % N)[None, :], inner[:, None] < K, 0.0)
        total = tl.dot(left, right, total)
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.atomic_add(c + rows[:, None] * N + columns[None, :], total, inside, sem="relaxed")


@triton.jit
def dequantised_product(
    x, w, scales, y, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    scale = tl.load(scales + columns % N)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(x + (rows % M)[:, None] * K + inner[None, :], inner[None, :] < K, 0.0)
        codes = tl.load(w + inner[:, None] * N + (columns % N)[None, :], inner[:, None] < K, 0)
        total = tl.dot(left, (codes.to(tl.float16) - 50) * scale[None, :], total)
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(y + rows[:, None] * N + columns[None, :], total, inside)


@triton.jit
def gated_product(x, gate, up, y, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    gates = tl.zeros((BM, BN), tl.float32)
    ups = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        inner = start + tl.arange(0, BK)
        left = tl.load(x + (rows % M)[:, None] * K + inner[None, :], inner[None, :] < K, 0.0)
        weights = inner[:, None] * N + (columns % N)[None, :]
        gates = tl.dot(left, tl.load(gate + weights, inner[:, None] < K, 0.0), gates)
        ups = tl.dot(left, tl.load(up + weights, inner[:, None] < K, 0.0), ups)
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(y + rows[:, None] * N + columns[None, :], tl.maximum(gates, 0.0) * ups, inside)


@triton.jit
def squared_distances(p, q, d, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    products = tl.zeros((BM, BN), tl.float32)
    row_norms = tl.zeros((BM,), tl.float32)
    column_norms = tl.zeros((BN,), tl.float32)
    for start in range(0, K, BK):
        inner = start + tl.arange(0, BK)[None, :]
        left = tl.load(p + (rows % M)[:, None] * K + inner, inner < K, 0.0)
        right = tl.load(q + (columns % N)[:, None] * K + inner, inner < K, 0.0)
        products = tl.dot(left, tl.trans(right), products)
        row_norms += tl.sum(left * left, 1)
        column_norms += tl.sum(right * right, 1)
    distances = row_norms[:, None] + column_norms[None, :] - 2 * products
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(d + rows[:, None] * N + columns[None, :], distances, inside)


@triton.jit
def convolution(x, w, y, L, C, F, TAPS, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    places = tl.program_id(0) * BM + tl.arange(0, BM)
    filters = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    steps = tl.cdiv(C, BK)
    for step in range(TAPS * steps):
        tap = step // steps
        channels = step % steps * BK + tl.arange(0, BK)
        read = (places + tap)[:, None]
        left = tl.load(x + read * C + channels[None, :], (read < L) & (channels[None, :] < C), 0.0)
        weights = w + (tap * C + channels[:, None]) * F + (filters % F)[None, :]
        total = tl.dot(left, tl.load(weights, channels[:, None] < C, 0.0), total)
    inside = (places[:, None] < L) & (filters[None, :] < F)
    tl.store(y + places[:, None] * F + filters[None, :], total, inside)


TILES = {
    "BM": powers(16, 256),
    "BN": powers(32, 256),
    "BK": powers(16, 128),
    "num_warps": [2, 4, 8],
    "num_stages": [1, 2, 3, 4, 5],
}
# More sums than a thread has registers take many seconds to build.
FITS = ["BM * BN <= 256 * 32 * num_warps"]

CASES = [
    Case(
        linear_silu,
        TILES,
        FITS,
        [(3072, 5120, 2048), (768, 1536, 1024), (64, 8192, 4096)],
        lambda m, n, k: [values(m, k), values(n, k), values(n), output(m, n)],
        lambda a: (cdiv(a.M, a.BM), cdiv(a.N, a.BN)),
        lambda a: torch.nn.functional.silu(a.x @ a.w.T + a.bias),
    ),
    Case(
        batched_product,
        TILES,
        FITS,
        [(16, 1024, 1024, 1024), (256, 192, 192, 64), (48, 512, 128, 2048)],
        lambda b, m, n, k: [values(b, m, k), values(b, k, n), output(b, m, n)],
        lambda a: (cdiv(a.N, a.BN), cdiv(a.M, a.BM), a.B),
        lambda a: a.a @ a.b,
    ),
    Case(
        int8_product,
        {**TILES, "BK": powers(32, 256)},
        FITS,
        [(3584, 3584, 3584), (1280, 2560, 1024), (128, 6144, 6144)],
        lambda m, n, k: [
            values(m, k, dtype=torch.int8),
            values(n, k, dtype=torch.int8),
            values(n),
            output(m, n),
        ],
        lambda a: (cdiv(a.N, a.BN), cdiv(a.M, a.BM)),
        lambda a: a.a @ a.b.T * a.scales / a.K,
    ),
    Case(
        split_product,
        {**TILES, "BK": powers(32, 128), "SPLITS": powers(1, 32), "num_stages": [2, 3, 4]},
        ["BM * BN <= 128 * 32 * num_warps"],
        [(256, 256, 65536), (1024, 768, 16384), (64, 2048, 8192)],
        lambda m, n, k: [values(k, m), values(k, n), output(m, n, dtype=torch.float32)],
        lambda a: (cdiv(a.M, a.BM), cdiv(a.N, a.BN), a.SPLITS),
        lambda a: a.a.T @ a.b,
    ),
    Case(
        dequantised_product,
        {**TILES, "BM": powers(16, 128), "BK": powers(32, 256)},
        ["BM * BN <= 128 * 32 * num_warps", "BK * BN <= 128 * 32 * num_warps"],
        [(16, 12288, 4096), (128, 8192, 4096), (1024, 4096, 2048)],
        lambda m, n, k: [values(m, k), values(k, n, dtype=torch.int8), values(n), output(m, n)],
        lambda a: (cdiv(a.N, a.BN), cdiv(a.M, a.BM)),
        lambda a: a.x @ ((a.w - 50) * a.scales),
    ),
    Case(
        gated_product,
        {**TILES, "BN": powers(16, 128)},
        ["BM * BN <= 128 * 32 * num_warps"],
        [(2048, 5632, 2048), (384, 3072, 768), (32, 11008, 4096)],
        lambda m, n, k: [values(m, k), values(k, n), values(k, n), output(m, n)],
        lambda a: (cdiv(a.M, a.BM), cdiv(a.N, a.BN)),
        lambda a: (a.x @ a.gate).relu() * (a.x @ a.up),
    ),
    Case(
        squared_distances,
        {**TILES, "BM": powers(16, 128), "BK": powers(16, 64), "num_stages": [1, 2, 3, 4]},
        ["BM * BN <= 128 * 32 * num_warps"],
        [(4096, 4096, 128), (16384, 256, 768), (1024, 1024, 2048)],
        lambda m, n, k: [
            values(m, k, dtype=torch.float32),
            values(n, k, dtype=torch.float32),
            output(m, n, dtype=torch.float32),
        ],
        lambda a: (cdiv(a.N, a.BN), cdiv(a.M, a.BM)),
        lambda a: (a.p**2).sum(1)[:, None] + (a.q**2).sum(1) - 2 * a.p @ a.q.T,
    ),
    Case(
        convolution,
        TILES,
        FITS,
        [(65536, 128, 128, 9), (16384, 512, 512, 3), (2048, 256, 384, 7)],
        lambda n, c, f, taps: [values(n, c), values(taps, c, f), output(n, f)],
        lambda a: (cdiv(a.L, a.BM), cdiv(a.F, a.BN)),
        lambda a: sum(
            torch.nn.functional.pad(a.x[tap:], (0, 0, 0, tap)) @ a.w[tap] for tap in range(a.TAPS)
        ),
    ),
]
