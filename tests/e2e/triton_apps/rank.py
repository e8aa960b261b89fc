"""One rank of a job. It calls its kernel once it has read a line."""

import json
import time

import stand_in  # noqa: F401

# isort: split
import torch
import triton
import triton.language as tl

import shortlist

timed = []
blocks = []


def bench(launch: object, quantiles: object) -> float:
    timed.append(blocks[-1])
    # Long enough for the other ranks to ask meanwhile.
    time.sleep(0.2)
    return 1 + abs(blocks[-1] - 64)


@shortlist.triton.autotune(
    {"BLOCK": [16, 32, 64, 128, 256]},
    ["n"],
    pre_hook=lambda args, reset_only=False: blocks.append(args["BLOCK"]),
    do_bench=bench,
)
@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + places, 2 * tl.load(x + places, places < n), places < n)


print("ready", flush=True)
input()
x = torch.ones(100)
double[lambda meta: (triton.cdiv(100, meta["BLOCK"]),)](x, 100)
assert x.tolist() == [2] * 100
print(json.dumps({"block": double.best_config.kwargs["BLOCK"], "timed": len(timed)}))
