"""Other libraries' times in milliseconds: CLBlast and clFFT, and cuBLAS and cuFFT through PyTorch.

Each is the median of five batches of back-to-back calls. PyTorch's are replayed from a CUDA graph,
so that Python costs them nothing.
"""

import ctypes as c
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl

BATCH_MS = 20


def batch_ms(call: Callable[[], object], finish: Callable[[], object], most: int = 200) -> float:
    def once(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        finish()
        return (time.perf_counter() - start) * 1e3 / count

    once(1)
    count = max(1, min(most, int(BATCH_MS / once(1))))
    return statistics.median(once(count) for _ in range(5))


@functools.cache
def queue() -> cl.CommandQueue:
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    return cl.CommandQueue(cl.Context([min(devices, key=lambda d: d.type != cl.device_type.GPU)]))


def buffer(count: int, dtype: Any) -> cl.Buffer:
    # Random, since a GPU draws less power on constant data and so runs faster.
    data = np.resize(np.random.default_rng(0).uniform(-1, 1, 1000003).astype(dtype), count)
    return cl.Buffer(queue().context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)


def handle(thing: Any) -> c.c_void_p:
    return c.c_void_p(thing.int_ptr)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a peer failed with status {status}")


def clblast_gemm(m: int, n: int, k: int, transpose: str, precision: str = "f32") -> float:
    library = c.CDLL("libclblast.so.1")
    single = precision == "f32"
    function = library.CLBlastSgemm if single else library.CLBlastDgemm
    real = c.c_float if single else c.c_double
    a, b, out = (buffer(size, real) for size in (m * k, k * n, m * n))
    column_major, flags, size = 102, {"n": 111, "t": 112}, c.c_size_t
    arguments = [column_major, *(flags[letter] for letter in transpose), size(m), size(n), size(k)]
    arguments += [real(1), handle(a), size(0), size(m if transpose[0] == "n" else k)]
    arguments += [handle(b), size(0), size(k if transpose[1] == "n" else n)]
    arguments += [real(0), handle(out), size(0), size(m), c.byref(handle(queue())), None]
    return batch_ms(lambda: check(function(*arguments)), queue().finish)


def clfft(n: int, batch: int) -> float:
    library = c.CDLL("libclFFT.so.2")
    check(library.clfftSetup(None))
    plan, line, size = c.c_size_t(), c.byref(handle(queue())), c.c_size_t
    context, out_of_place, forward = handle(queue().context), 2, -1
    check(library.clfftCreateDefaultPlan(c.byref(plan), context, 1, c.byref(size(n))))
    check(library.clfftSetResultLocation(plan, out_of_place))
    check(library.clfftSetPlanBatchSize(plan, size(batch)))
    check(library.clfftSetPlanDistance(plan, size(n), size(n)))
    check(library.clfftBakePlan(plan, 1, line, None, None))
    buffers = [buffer(2 * n * batch, np.float32) for _ in range(2)]
    arguments = [
        plan,
        forward,
        1,
        line,
        0,
        None,
        None,
        *(c.byref(handle(b)) for b in buffers),
        None,
    ]
    return batch_ms(lambda: check(library.clfftEnqueueTransform(*arguments)), queue().finish)


def copy_gbps(size: int) -> float:
    """Of the driver's own copy, reads plus writes."""
    source, target = buffer(size // 4, np.float32), buffer(size // 4, np.float32)
    return 2e-6 * size / batch_ms(lambda: cl.enqueue_copy(queue(), target, source), queue().finish)


def graph_ms(call: Callable[[], object]) -> float:
    import torch

    count = max(1, min(100, int(2 / batch_ms(call, torch.cuda.synchronize, most=1))))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(count):
            call()
    return batch_ms(graph.replay, torch.cuda.synchronize) / count


def cublas_gemm(m: int, n: int, k: int, transpose: str, precision: str = "f32") -> float:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    dtype = torch.float32 if precision == "f32" else torch.float64

    def matrix(rows: int, columns: int, letter: str) -> Any:
        shape = (rows, columns) if letter == "n" else (columns, rows)
        stored = torch.rand(shape, dtype=dtype, device="cuda") * 2 - 1
        return stored if letter == "n" else stored.T

    # PyTorch is row-major, so it is given the transposed product.
    a, b, out = matrix(k, m, transpose[0]), matrix(n, k, transpose[1]), matrix(n, m, "n")
    return graph_ms(lambda: torch.mm(b, a, out=out))


def cufft(n: int, batch: int) -> float:
    import torch

    x = torch.randn(batch, n, dtype=torch.complex64, device="cuda")
    return graph_ms(lambda: torch.fft.fft(x))
