"""What a launch through a Python plan costs the host, beside PyOpenCL's and CuPy's own calls.

It checks the results first. Run it with the package installed: `opencl` needs PyOpenCL, and `cuda`
needs a GPU, CuPy and PyTorch.
"""

import argparse
import statistics
import sys
import timeit
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

import shortlist

N = 1024
# Few enough that no driver's queue fills, which would time the device in place of the host.
BATCH = 200
ROUNDS = 300

OPENCL = """
__kernel void add(__global float* c, __global const float* a, __global const float* b, int n) {
  const int i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}"""
CUDA = """
extern "C" __global__ void add(float* c, const float* a, const float* b, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}"""
SCALE_BFLOAT16 = """
#include <cuda_bf16.h>
__global__ void scale(__nv_bfloat16* x, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = __float2bfloat16(factor * __bfloat162float(x[i]));
}"""

A, B = np.random.default_rng(0).random((2, N), dtype=np.float32)


def add(source: str, **more: Any) -> shortlist.Kernel:
    return shortlist.Kernel(
        "add",
        source,
        parameters={"BLOCK": [128, 256]},
        arguments=[0 * A, A, B, np.int32(N)],
        expected=[A + B, None, None, None],
        global_size=N,
        local_size="BLOCK",
        **more,
    )


def compare(statements: dict[str, str], names: dict[str, Any], finish: Callable[[], Any]) -> None:
    """The first is the peer. They take turns, so that a drift touches all alike."""
    timers = {label: timeit.Timer(code, globals=names) for label, code in statements.items()}
    times: dict[str, list[float]] = {label: [] for label in timers}
    for _ in range(ROUNDS):
        for label, timer in timers.items():
            times[label].append(1e6 * timer.timeit(BATCH) / BATCH)
            finish()
    medians = {label: statistics.median(each) for label, each in times.items()}
    for label, median in medians.items():
        print(f"  {label:44} {median:6.2f} us {median / next(iter(medians.values())):6.2f}x")


def expect_refusal(cause: str, launch: Callable[[], object]) -> None:
    try:
        launch()
    except shortlist.BadInputError as error:
        assert cause in str(error), error
    else:
        raise AssertionError(f"nothing was refused for: {cause}")


def opencl() -> None:
    import pyopencl as cl
    from pyopencl.array import to_device

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    device = max(devices, key=lambda each: bool(each.type & cl.device_type.GPU))
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    plan = shortlist.Client().tune(queue, add(OPENCL), fallback=False)
    print(device.name, plan)
    c, a, b = (to_device(queue, each) for each in (0 * A, A, B))
    plan(queue, c, a, b, N).wait()
    np.testing.assert_array_equal(c.get(), A + B)
    # New buffers may get the handles of freed ones.
    for value in range(200):
        total, same = (to_device(queue, np.full(N, value, np.float32)) for _ in range(2))
        plan(queue, total.data, same.data, same.data, N).wait()
        assert (total.get() == 2 * value).all()
        del total, same

    kernel = cl.Kernel(cl.Program(queue.context, OPENCL).build(), "add")
    kernel.set_args(c.data, a.data, b.data, np.int32(N))
    names = {"queue": queue, "plan": plan, "kernel": kernel, "a": a, "b": b, "c": c, "n": N}
    names |= {"enqueue": cl.enqueue_nd_range_kernel, "size": (N,), "group": (plan.config["BLOCK"],)}
    names |= {"raw_a": a.data, "raw_b": b.data, "raw_c": c.data}
    statements = {
        "PyOpenCL's enqueue, with the arguments set": "enqueue(queue, kernel, size, group)",
        "a plan, with arrays": "plan(queue, c, a, b, n)",
        "a plan, with buffers": "plan(queue, raw_c, raw_a, raw_b, n)",
    }
    compare(statements, names, queue.finish)


def only(protocol: str, array: Any) -> object:
    """The array, with no other way in than that one."""
    names = [protocol, "__dlpack_device__"] if protocol == "__dlpack__" else [protocol]
    return type("Foreign", (), {n: property(lambda _, n=n: getattr(array, n)) for n in names})()


def check_cupy(plan: shortlist.Plan) -> None:
    import cupy

    busy = cupy.ones((4096, 4096), np.float32)
    own, other = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    for stream in (cupy.cuda.Stream.null, own):
        with stream:
            # The sum is wrong unless the launch waits its turn behind the product.
            c, a, b = cupy.zeros(N, np.float32), cupy.asarray(0 * A), cupy.asarray(B)
            a += cupy.asarray(A) * ((busy @ busy)[0, 0] / 4096)
            plan(stream, c, a, b, N)
            np.testing.assert_array_equal(c.get(), A + B)
    for protocol in ("__dlpack__", "__cuda_array_interface__"):
        with own:
            c, a, late = cupy.zeros(N, np.float32), cupy.asarray(0 * A), cupy.asarray(A)
            a += late * ((busy @ busy)[0, 0] / 4096)
            plan(other, *(only(protocol, each) for each in (c, a, b)), N)
        np.testing.assert_array_equal(c.get(stream=other), A + B)
    with own:
        c.fill(0)
        own.begin_capture()
        plan(own, c, a, b, N)
        graph = own.end_capture()
        assert not c.get().any()
        graph.launch(own)
        np.testing.assert_array_equal(c.get(), A + B)
    expect_refusal("float64", lambda: plan(own, c, a.astype(np.float64), b, N))
    expect_refusal("gaps", lambda: plan(own, c, cupy.zeros(2 * N, np.float32)[::2], b, N))
    expect_refusal("needs 4096", lambda: plan(own, c, a[1:], b, N))
    print("  CuPy: right on default and other streams, by both protocols, and in a graph")


def check_torch(client: shortlist.Client, plan: shortlist.Plan) -> None:
    import torch

    busy = torch.ones((4096, 4096), device="cuda")
    torch.cuda.synchronize()
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            c, a, late, b = (torch.from_numpy(each).cuda() for each in (0 * A, 0 * A, A, B))
            a += late * ((busy @ busy)[0, 0] / 4096)
            plan(stream, c, a, b, N)
            np.testing.assert_array_equal(c.cpu().numpy(), A + B)
    expect_refusal("torch.float16", lambda: plan(stream, c, a.half(), b, N))
    expect_refusal("on the host", lambda: plan(stream, c, a.cpu(), b, N))

    stream = torch.cuda.current_stream()
    x = torch.arange(256, device="cuda").reshape(16, 16).bfloat16()
    kernel = shortlist.Kernel(
        "scale",
        SCALE_BFLOAT16,
        parameters={"BLOCK": [32, 64]},
        arguments=[x, np.float32(2)],
        expected=[2 * x, None],
        global_size=x.numel(),
        local_size="BLOCK",
    )
    scale, right = client.tune(stream, kernel, fallback=False), 8 * x
    scale(stream, x, 4)
    scale(stream, only("__dlpack__", x), 2)
    assert torch.equal(x, right)
    expect_refusal("Fortran", lambda: scale(stream, x.T, 2))
    print("  PyTorch: right on default and other streams, and with bfloat16")


def cuda() -> None:
    import cupy
    import torch

    client, stream = shortlist.Client(), cupy.cuda.get_current_stream()
    plan = client.tune(stream, add(CUDA), fallback=False)
    print(torch.cuda.get_device_name(), plan)
    c, a, b = (cupy.asarray(each) for each in (0 * A, A, B))
    block = plan.config["BLOCK"]
    names = {"stream": stream, "plan": plan, "a": a, "b": b, "c": c, "n": np.int32(N)}
    names |= {"kernel": cupy.RawKernel(CUDA, "add"), "grid": (N // block,), "block": (block,)}
    names |= {f"torch_{name}": torch.as_tensor(names[name], device="cuda") for name in "abc"}
    names |= {"torch_stream": torch.cuda.current_stream()}
    statements = {
        "CuPy's raw kernel": "kernel(grid, block, (c, a, b, n))",
        "a plan, with CuPy's arrays": "plan(stream, c, a, b, n)",
        "a plan, with PyTorch's tensors": "plan(torch_stream, torch_c, torch_a, torch_b, n)",
    }
    compare(statements, names, stream.synchronize)

    check_cupy(plan)
    check_torch(client, plan)
    verified = client.tune(stream, add(CUDA, verify=lambda right, got: (right[0] == got[0]).all()))
    print("  with a verifying function:", verified)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backends", nargs="+", choices=["opencl", "cuda"])
    failed = False
    for backend in parser.parse_args().backends:
        try:
            {"opencl": opencl, "cuda": cuda}[backend]()
        except Exception:
            traceback.print_exc()
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
