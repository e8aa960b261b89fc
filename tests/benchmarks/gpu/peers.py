"""A built-in's plan and its peers, each called as an app calls it, and timed by timing.py.

The peers are CLBlast, clFFT, a copy, and through PyTorch cuBLAS and cuFFT.
"""

import ctypes as c
import functools
import math
import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl
from product import BIN, Product, text
from timing import SAMPLE_LENGTH, Stream, Timed, buffer, own_kernel, pattern, queue, time_opencl

TORCH_DEVICE = "cuda"
# From shortlist/c.h: the size of the first release's options, and SHORTLIST_CACHED.
OPTIONS_BYTES = 72
CACHED = 2


@dataclass(frozen=True)
class Gemm:
    """Dense and column-major."""

    m: int
    n: int
    k: int
    transpose: str
    batch: int = 1
    precision: str = "f32"

    @property
    def dtype(self) -> Any:
        return np.float32 if self.precision == "f32" else np.float64

    @property
    def counts(self) -> list[int]:
        """The elements of A, B and C."""
        return [self.batch * size for size in (self.m * self.k, self.k * self.n, self.m * self.n)]


def handle(thing: Any) -> c.c_void_p:
    return c.c_void_p(thing.int_ptr)


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"a peer failed with status {status}")


@functools.cache
def client_library() -> c.CDLL:
    """The C API, because Python's makes an event for each launch. It may be built or installed."""
    files = BIN.parent.rglob("libshortlist.so.0")
    library = c.CDLL(str(min(files, key=lambda file: len(file.parts))))
    library.shortlist_last_error.restype = c.c_char_p
    return library


def built_in(
    product: Product,
    kernel: str,
    problem: dict[str, Any],
    counts: Sequence[int],
    top_k: int | None,
    dtype: Any = np.float32,
) -> tuple[Timed, dict[str, Any]]:
    """Tunes, and times the plan on buffers of these sizes. Also returns figures of the tuning."""
    choice = product.tune(kernel, problem, *(["--top-k", top_k] if top_k else []))
    library = client_library()

    def call(function: Any, *arguments: object) -> None:
        if function(*arguments) != 0:
            raise RuntimeError(library.shortlist_last_error().decode())

    os.environ["SHORTLIST_HOME"] = product.env["SHORTLIST_HOME"]
    client, loaded, plan = c.c_void_p(), c.c_void_p(), c.c_void_p()
    call(library.shortlist_client_create, None, c.byref(client))
    call(library.shortlist_kernel_load, kernel.encode(), c.byref(loaded))
    # The first fields of shortlist_options are its size, its flags and top_k. The rest are 0.
    options = (c.c_uint32 * (OPTIONS_BYTES // 4))(OPTIONS_BYTES, 0, top_k or 0)
    sizes = text(problem).encode()
    call(library.shortlist_tune, client, handle(queue()), loaded, sizes, options, c.byref(plan))
    if library.shortlist_plan_origin(plan) != CACHED:
        raise RuntimeError("the plan is not the choice that was just tuned")
    buffers = [buffer(count, dtype) for count in counts]
    memories = (c.c_void_p * len(buffers))(*map(handle, buffers))
    launch = (library.shortlist_plan_launch, plan, len(buffers), memories, 0, None, None)
    timed = time_opencl(lambda: call(*launch), buffers[-1], dtype)
    library.shortlist_plan_release(plan)
    library.shortlist_kernel_release(loaded)
    library.shortlist_client_release(client)
    return timed, {
        "ms": timed.ms,
        "ms_in_tuning": choice["time_ms"],
        "seconds": choice["seconds"],
        "config": text(choice["config"]),
    }


def clblast_here(file: str, gemm: Gemm) -> Timed:
    single, batched = gemm.precision == "f32", gemm.batch > 1
    name = f"CLBlast{'S' if single else 'D'}gemm{'StridedBatched' if batched else ''}"
    function = getattr(c.CDLL(file), name)
    real, size = c.c_float if single else c.c_double, c.c_size_t
    a, b, out = (buffer(count, gemm.dtype) for count in gemm.counts)

    def matrix(memory: cl.Buffer, rows: int, columns: int, letter: str = "n") -> list[Any]:
        layout = [handle(memory), size(0), size(rows if letter == "n" else columns)]
        return layout + [size(rows * columns)] * batched

    column_major, flags = 102, {"n": 111, "t": 112}
    arguments: list[Any] = [column_major, *(flags[letter] for letter in gemm.transpose)]
    arguments += [size(gemm.m), size(gemm.n), size(gemm.k), real(1)]
    arguments += matrix(a, gemm.m, gemm.k, gemm.transpose[0])
    arguments += matrix(b, gemm.k, gemm.n, gemm.transpose[1])
    arguments += [real(0), *matrix(out, gemm.m, gemm.n), *[size(gemm.batch)] * batched]
    arguments += [c.byref(handle(queue())), None]
    return time_opencl(lambda: check(function(*arguments)), out, gemm.dtype)


def clblast(file: str) -> Callable[[Gemm], Timed]:
    """Each library gets a process. Two versions in one would share their caches of kernels and of
    tuned parameters, which are symbols that the loader makes unique."""
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    return lambda gemm: process.submit(clblast_here, file, gemm).result()


def clfft(n: int, batch: int) -> Timed:
    library = c.CDLL("libclFFT.so.2")
    check(library.clfftSetup(None))
    plan, line, size = c.c_size_t(), c.byref(handle(queue())), c.c_size_t
    context, out_of_place, forward = handle(queue().context), 2, -1
    check(library.clfftCreateDefaultPlan(c.byref(plan), context, 1, c.byref(size(n))))
    check(library.clfftSetResultLocation(plan, out_of_place))
    check(library.clfftSetPlanBatchSize(plan, size(batch)))
    check(library.clfftSetPlanDistance(plan, size(n), size(n)))
    check(library.clfftBakePlan(plan, 1, line, None, None))
    x, y = (buffer(2 * n * batch, np.float32) for _ in range(2))
    arguments = [
        plan,
        forward,
        1,
        line,
        0,
        None,
        None,
        c.byref(handle(x)),
        c.byref(handle(y)),
        None,
    ]
    timed = time_opencl(lambda: check(library.clfftEnqueueTransform(*arguments)), y, np.float32)
    check(library.clfftTeardown())
    return timed


def copy_gbps(count: int) -> float:
    """Reads plus writes of that many floats, by the faster of the driver's copy and a kernel."""
    source, target = buffer(count, np.float32), buffer(count, np.float32)
    copies: list[Callable[[], object]] = [
        lambda: cl.enqueue_copy(queue(), target, source),
        lambda: own_kernel("copy")(queue(), (count // 4,), (256,), target, source),
    ]
    return 8e-6 * count / min(time_opencl(copy, target, np.float32).ms for copy in copies)


@functools.cache
def torch_stream() -> Stream:
    import torch

    return Stream(torch.cuda._sleep, torch.cuda.synchronize)


def tensor(count: int, dtype: Any) -> Any:
    """With the contents of buffer()."""
    import torch

    first = torch.from_numpy(pattern(dtype)).to(TORCH_DEVICE)
    return first.repeat(math.ceil(count / len(first)))[:count]


def time_torch(call: Callable[[], Any]) -> Timed:
    ms = torch_stream().call_ms(call)
    output = call().flatten()[-SAMPLE_LENGTH:].cpu().numpy()
    return Timed(ms, output.view(output.real.dtype)[-SAMPLE_LENGTH:])


def cublas(gemm: Gemm) -> Timed:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False

    # PyTorch is row-major, so it is given the transposed product.
    def transposed(rows: int, columns: int, letter: str = "n") -> Any:
        flat = tensor(gemm.batch * rows * columns, gemm.dtype)
        stored = flat.view(-1, columns, rows) if letter == "n" else flat.view(-1, rows, columns).mT
        return stored if gemm.batch > 1 else stored[0]

    a = transposed(gemm.m, gemm.k, gemm.transpose[0])
    b = transposed(gemm.k, gemm.n, gemm.transpose[1])
    out = transposed(gemm.m, gemm.n)
    # bmm is cuBLAS's strided batched call.
    multiply = torch.bmm if gemm.batch > 1 else torch.mm
    return time_torch(lambda: multiply(b, a, out=out))


def cufft(n: int, batch: int) -> Timed:
    import torch

    x = torch.view_as_complex(tensor(2 * n * batch, np.float32).view(batch, n, 2))
    return time_torch(lambda: torch.fft.fft(x))
