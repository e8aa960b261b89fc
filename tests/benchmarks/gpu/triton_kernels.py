"""Triton kernels that are kept out of all training. Each one's first problem is the one scored."""

import torch
import triton
import triton.language as tl
from cases import Case, output, powers, values
from triton import cdiv

HEAD = tl.constexpr(128)
# Query heads for each head of keys and values.
SHARING = tl.constexpr(4)


@triton.jit
def matmul(
    a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, BAND: tl.constexpr
):
    # Programs go down bands of rows, so that neighbours share their operands in the cache.
    per_band = BAND * tl.cdiv(N, BN)
    band, place = tl.program_id(0) // per_band, tl.program_id(0) % per_band
    height = min(BAND, tl.cdiv(M, BM) - band * BAND)
    rows = (band * BAND + place % height) * BM + tl.arange(0, BM)
    columns = place // height * BN + tl.arange(0, BN)
    inner = tl.arange(0, BK)
    left = a + (rows % M)[:, None] * K + inner[None, :]
    right = b + inner[:, None] * N + (columns % N)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        total = tl.dot(
            tl.load(left, inner[None, :] < K - done, 0.0),
            tl.load(right, inner[:, None] < K - done, 0.0),
            total,
        )
        left += BK
        right += BK * N
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * N + columns[None, :], total.to(tl.float16), inside)


@triton.jit
def attend(state, queries, k, v, rows, begin, end, N, BN: tl.constexpr, MASKED: tl.constexpr):
    total, mass, peak = state
    for start in range(begin, end, BN):
        columns = start + tl.arange(0, BN)
        places = columns[:, None] * HEAD + tl.arange(0, HEAD)[None, :]
        keys = tl.load(k + places, columns[:, None] < N, 0.0)
        # log2(e) over the root of the head's width.
        scores = tl.dot(queries, keys.T) * 0.12751743
        if MASKED:
            scores = tl.where(columns[None, :] <= rows[:, None], scores, -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - higher[:, None])
        fade = tl.exp2(peak - higher)
        mass = mass * fade + tl.sum(weights, 1)
        tile = tl.load(v + places, columns[:, None] < N, 0.0)
        total = tl.dot(weights.to(tl.float16), tile, total * fade[:, None])
        peak = higher
    return total, mass, peak


@triton.jit
def causal_attention(q, k, v, out, H, N, BM: tl.constexpr, BN: tl.constexpr, BACK: tl.constexpr):
    block = tl.num_programs(0) - 1 - tl.program_id(0) if BACK else tl.program_id(0)
    head = tl.program_id(1)
    rows = block * BM + tl.arange(0, BM)
    places = (head * N + rows[:, None]) * HEAD + tl.arange(0, HEAD)[None, :]
    queries = tl.load(q + places, rows[:, None] < N, 0.0)
    k += head // SHARING * N * HEAD
    v += head // SHARING * N * HEAD
    state = (
        tl.zeros((BM, HEAD), tl.float32),
        tl.zeros((BM,), tl.float32),
        tl.full((BM,), -1e30, tl.float32),
    )
    diagonal = block * BM // BN * BN
    state = attend(state, queries, k, v, rows, 0, diagonal, N, BN, False)
    total, mass, _ = attend(state, queries, k, v, rows, diagonal, (block + 1) * BM, N, BN, True)
    tl.store(out + places, total / mass[:, None], rows[:, None] < N)


@triton.jit
def row_variance(x, y, M, N, BM: tl.constexpr, BN: tl.constexpr, STAGES: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    sums = tl.zeros((BM, BN), tl.float32)
    squares = tl.zeros((BM, BN), tl.float32)
    for start in tl.range(0, N, BN, num_stages=STAGES):
        columns = start + tl.arange(0, BN)[None, :]
        inside = (rows[:, None] < M) & (columns < N)
        tile = tl.load(x + rows[:, None] * N + columns, inside, 0.0).to(tl.float32)
        sums += tile
        squares += tile * tile
    mean = tl.sum(sums, 1) / N
    tl.store(y + rows, tl.sum(squares, 1) / N - mean * mean, rows < M)


def expected_attention(a):
    keys, tiles = (tensor.repeat_interleave(SHARING.value, 0) for tensor in (a.k, a.v))
    scores = a.q @ keys.mT * HEAD.value**-0.5
    return (scores + torch.full_like(scores[0], -torch.inf).triu(1)).softmax(-1) @ tiles


CASES = [
    Case(
        matmul,
        {
            "BM": powers(32, 256),
            "BN": powers(32, 256),
            "BK": powers(32, 128),
            "BAND": [8],
            "num_warps": [4, 8],
            "num_stages": [2, 3, 4, 5],
        },
        ["BM * BN <= 128 * 32 * num_warps"],
        [(4096, 4096, 4096), (2048, 6144, 3072), (512, 4096, 1024)],
        lambda m, n, k: [values(m, k), values(k, n), output(m, n)],
        lambda a: (cdiv(a.M, a.BM) * cdiv(a.N, a.BN),),
        lambda a: a.a @ a.b,
    ),
    Case(
        causal_attention,
        {
            "BM": powers(16, 256),
            "BN": powers(16, 128),
            "BACK": [False, True],
            "num_warps": [2, 4, 8],
            "num_stages": [1, 2, 3, 4],
        },
        ["BM * (BN + 128) <= 160 * 32 * num_warps", "BN <= 32 * num_warps"],
        [(32, 2048), (16, 4096), (64, 512)],
        lambda h, n: [values(h, n, 128), *[values(h // 4, n, 128)] * 2, output(h, n, 128)],
        lambda a: (cdiv(a.N, a.BM), a.H),
        expected_attention,
    ),
    Case(
        row_variance,
        {
            "BM": powers(1, 32),
            "BN": powers(128, 8192),
            "STAGES": [1, 2, 4],
            "num_warps": powers(2, 16),
        },
        ["BM * BN <= 64 * 32 * num_warps"],
        [(4096, 16384), (16384, 2048), (512, 65536)],
        lambda m, n: [values(m, n), output(m, dtype=torch.float32)],
        lambda a: (cdiv(a.M, a.BM),),
        lambda a: a.x.var(1, unbiased=False),
    ),
]
