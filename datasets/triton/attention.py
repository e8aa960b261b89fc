"""Kernels of attention's kind. The tensors are [head, token, feature]."""

import torch
import triton
import triton.language as tl
from cases import Case, output, powers, values
from triton import cdiv

NARROW = tl.constexpr(64)
WIDE = tl.constexpr(128)


@triton.jit
def load_tokens(tensor, head, tokens, count, WIDTH: tl.constexpr):
    features = tl.arange(0, WIDTH)[None, :]
    rows = tokens[:, None]
    return tl.load(tensor + (head * count + rows) * WIDTH + features, rows < count, 0.0)


@triton.jit
def store_tokens(tensor, head, tokens, count, tile, WIDTH: tl.constexpr):
    features = tl.arange(0, WIDTH)[None, :]
    rows = tokens[:, None]
    tl.store(tensor + (head * count + rows) * WIDTH + features, tile, rows < count)


@triton.jit
def cross_attention(q, k, v, bias, out, H, M, N, BM: tl.constexpr, BN: tl.constexpr):
    head = tl.program_id(1)
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    queries = load_tokens(q, head, rows, M, NARROW)
    peak = tl.full((BM,), -1e30, tl.float32)
    mass = tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, NARROW), tl.float32)
    for start in range(0, N, BN):
        columns = start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.trans(load_tokens(k, head, columns, N, NARROW))) * 0.125
        scores += tl.load(bias + columns, columns < N, float("-inf"))[None, :]
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - higher[:, None])
        fade = tl.exp(peak - higher)
        mass = mass * fade + tl.sum(weights, 1)
        tile = load_tokens(v, head, columns, N, NARROW)
        total = tl.dot(weights.to(tl.float16), tile, total * fade[:, None])
        peak = higher
    store_tokens(out, head, rows, M, total / mass[:, None], NARROW)


@triton.jit
def sigmoid_window(q, k, v, out, H, N, WINDOW, BM: tl.constexpr, BN: tl.constexpr):
    head = tl.program_id(1)
    first = tl.program_id(0) * BM
    rows = first + tl.arange(0, BM)
    queries = load_tokens(q, head, rows, N, WIDE)
    total = tl.zeros((BM, WIDE), tl.float32)
    for start in range(tl.maximum(first - WINDOW, 0) // BN * BN, first + BM, BN):
        columns = start + tl.arange(0, BN)
        scores = tl.dot(queries, tl.trans(load_tokens(k, head, columns, N, WIDE)))
        behind = rows[:, None] - columns[None, :]
        weights = tl.where((behind >= 0) & (behind < WINDOW), tl.sigmoid(scores), 0.0)
        total = tl.dot(weights.to(tl.float16), load_tokens(v, head, columns, N, WIDE), total)
    store_tokens(out, head, rows, N, total, WIDE)


@triton.jit
def key_gradient(q, k, v, slope, out, H, M, N, BM: tl.constexpr, BN: tl.constexpr):
    """Of attention whose weights are the scores' exponentials."""
    head = tl.program_id(1)
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    keys = load_tokens(k, head, columns, N, NARROW)
    tile = load_tokens(v, head, columns, N, NARROW)
    total = tl.zeros((BN, NARROW), tl.float32)
    for start in range(0, M, BM):
        rows = start + tl.arange(0, BM)
        queries = load_tokens(q, head, rows, M, NARROW)
        weights = tl.exp(tl.dot(keys, tl.trans(queries)) * 0.125)
        slopes = tl.dot(tile, tl.trans(load_tokens(slope, head, rows, M, NARROW)))
        total = tl.dot((weights * slopes).to(tl.float16), queries, total)
    store_tokens(out, head, columns, N, total, NARROW)


@triton.jit
def decode_scores(q, k, out, H, N, BN: tl.constexpr, STEPS: tl.constexpr):
    head = tl.program_id(1)
    query = tl.load(q + head * WIDE + tl.arange(0, WIDE)).to(tl.float32)
    for step in range(STEPS):
        columns = (tl.program_id(0) * STEPS + step) * BN + tl.arange(0, BN)
        scores = tl.sum(load_tokens(k, head, columns, N, WIDE) * query[None, :], 1)
        tl.store(out + head * N + columns, scores, columns < N)


TILES = {
    "BM": powers(16, 256),
    "BN": powers(16, 256),
    "num_warps": [2, 4, 8, 16],
    "num_stages": [1, 2, 3, 4],
}

CASES = [
    Case(
        cross_attention,
        TILES,
        ["BM * (BN + 64) <= 256 * 32 * num_warps"],
        [(32, 2048, 1536), (64, 4096, 80), (16, 256, 4096)],
        lambda h, m, n: [
            values(h, m, 64),
            values(h, n, 64),
            values(h, n, 64),
            values(n),
            output(h, m, 64),
        ],
        lambda a: (cdiv(a.M, a.BM), a.H),
        lambda a: (a.q @ a.k.mT * 0.125 + a.bias).softmax(-1) @ a.v,
    ),
    Case(
        sigmoid_window,
        TILES,
        ["BM * (BN + 128) <= 256 * 32 * num_warps"],
        [(16, 4096, 1024), (48, 2048, 128), (16, 512, 512)],
        lambda h, n, _: [*[values(h, n, 128)] * 3, output(h, n, 128)],
        lambda a: (cdiv(a.N, a.BM), a.H),
        lambda a: (a.q @ a.k.mT).sigmoid().tril().triu(1 - a.WINDOW) @ a.v,
    ),
    Case(
        key_gradient,
        TILES,
        ["BN * (2 * BM + 64) <= 256 * 32 * num_warps"],
        [(32, 1536, 2048), (96, 512, 512), (16, 4096, 384)],
        lambda h, m, n: [
            values(h, m, 64),
            values(h, n, 64),
            values(h, n, 64),
            values(h, m, 64),
            output(h, n, 64),
        ],
        lambda a: (cdiv(a.N, a.BN), a.H),
        lambda a: ((a.k @ a.q.mT * 0.125).exp() * (a.v @ a.slope.mT)) @ a.q,
    ),
    Case(
        decode_scores,
        {"BN": powers(2, 256), "STEPS": powers(1, 64), "num_warps": powers(1, 16)},
        ["BN <= 64 * num_warps"],
        [(128, 4096), (32, 2048), (1024, 320)],
        lambda h, n: [values(h, 128), values(h, n, 128), output(h, n)],
        lambda a: (cdiv(a.N, a.BN * a.STEPS), a.H),
        lambda a: torch.einsum("hd,hnd->hn", a.q, a.k),
    ),
]
