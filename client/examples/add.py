"""Tunes a kernel on NumPy arrays, and launches it with PyOpenCL."""

import numpy as np
import pyopencl as cl
from pyopencl.array import to_device

import shortlist

SOURCE = """
__kernel void add(__global float* c, __global const float* a, __global const float* b, int n) {
  const int first = get_group_id(0) * block_size_x * tile + get_local_id(0);
  for (int i = first; i < min(n, first + block_size_x * tile); i += block_size_x)
    c[i] = a[i] + b[i];
}"""

n = 1_000_000
a, b = np.random.default_rng(0).random((2, n), dtype=np.float32)
c = np.zeros_like(a)
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)

kernel = shortlist.Kernel(
    "add",
    SOURCE,
    parameters={"block_size_x": [32, 64, 128, 256], "tile": [1, 2, 4, 8]},
    conditions=[lambda block_size_x, tile: block_size_x * tile <= 1024],
    arguments=[c, a, b, np.int32(n)],
    expected=[a + b, None, None, None],
    global_size=f"round_up(ceil_div({n}, tile), block_size_x)",
    local_size="block_size_x",
)
plan = shortlist.Client().tune(queue, kernel, top_k=4)
print(plan)

total = to_device(queue, c)
plan(queue, total, to_device(queue, a), to_device(queue, b), n).wait()
if not np.array_equal(total.get(), a + b):
    raise SystemExit("The sum is wrong.")
print("The sum is right.")
