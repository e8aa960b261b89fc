"""The one method by which a built-in and its peers are timed, and the data that they all get.

A batch of calls is queued behind a kernel that only waits, for longer than the host needs to queue
them. So the device runs them back to back, whatever a call costs the host. A call's time is the
host's time for the whole, less that of the wait alone, over the number of calls. No event, graph or
device timer is used, since those differ between OpenCL and CUDA by more than a small kernel takes.
"""

import functools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

BATCHES = 5
BATCH_MS = 20
# With a few launches to a call, this many fit a driver's queue.
MOST_CALLS = 200
# A prime, so that the data does not repeat with a matrix's rows.
PATTERN_LENGTH = 1000003
# Of an output's last values, which show whether two sides computed the same.
SAMPLE_LENGTH = 4096

SOURCE = """
__kernel void wait(__global uint* result, uint steps) {
  uint x = steps;
  for (uint i = 0; i < steps; ++i) x = (x ^ x >> 7) * 2654435761u;
  *result = x;
}

__kernel void copy(__global float4* to, __global const float4* from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}"""


@dataclass(frozen=True)
class Stream:
    # Starts a kernel that waits for this many steps, of any fixed length.
    wait: Callable[[int], object]
    finish: Callable[[], object]

    def run_ms(self, steps: int, call: Callable[[], object], count: int) -> tuple[float, float]:
        """The times until the calls were queued, and until they had run."""
        start = time.perf_counter()
        self.wait(steps)
        for _ in range(count):
            call()
        queued = time.perf_counter()
        self.finish()
        return 1e3 * (queued - start), 1e3 * (time.perf_counter() - start)

    def wait_ms(self, steps: int) -> float:
        return min(self.run_ms(steps, self.finish, 0)[1] for _ in range(2))

    @functools.cached_property
    def steps_per_ms(self) -> float:
        return 2**20 / self.wait_ms(2**20)

    def call_ms(self, call: Callable[[], object]) -> float:
        # The first call may compile.
        self.run_ms(0, call, 1)
        count = max(1, min(MOST_CALLS, int(BATCH_MS / self.run_ms(0, call, 1)[1])))
        queueing_ms = self.run_ms(0, call, count)[0]
        steps = int(2 * min(queueing_ms, BATCH_MS) * self.steps_per_ms)
        times = []
        for _ in range(BATCHES):
            alone_ms = self.wait_ms(steps)
            times.append((self.run_ms(steps, call, count)[1] - alone_ms) / count)
        return statistics.median(times)


@dataclass(frozen=True)
class Timed:
    ms: float
    sample: Any

    def speed_over(self, peer: "Timed") -> float:
        # Far above rounding, and far below what a wrong layout gives.
        bound = 1e-3 * np.abs(peer.sample).max()
        np.testing.assert_allclose(self.sample, peer.sample, rtol=0, atol=bound)
        return peer.ms / self.ms


@functools.cache
def pattern(dtype: Any) -> Any:
    """What every buffer repeats. Random, since a GPU runs faster on constant data."""
    return np.random.default_rng(0).uniform(-1, 1, PATTERN_LENGTH).astype(dtype)


@functools.cache
def queue() -> cl.CommandQueue:
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    return cl.CommandQueue(cl.Context([min(devices, key=lambda d: d.type != cl.device_type.GPU)]))


@functools.cache
def own_kernel(name: str) -> cl.Kernel:
    return cl.Kernel(cl.Program(queue().context, SOURCE).build(), name)


def buffer(count: int, dtype: Any) -> cl.Buffer:
    first = pattern(dtype)[:count]
    size = count * first.itemsize
    result = cl.Buffer(queue().context, cl.mem_flags.READ_WRITE, size)
    cl.enqueue_copy(queue(), result, first)
    filled = first.nbytes
    while filled < size:
        more = min(filled, size - filled)
        cl.enqueue_copy(queue(), result, result, byte_count=more, dst_offset=filled)
        filled += more
    return result


@functools.cache
def opencl_stream() -> Stream:
    result = buffer(1, np.float32)

    def wait(steps: int) -> None:
        own_kernel("wait")(queue(), (1,), (1,), result, np.uint32(steps))
        queue().flush()

    return Stream(wait, queue().finish)


def time_opencl(call: Callable[[], object], output: cl.Buffer, dtype: Any) -> Timed:
    ms = opencl_stream().call_ms(call)
    sample = np.empty(min(SAMPLE_LENGTH, output.size // np.dtype(dtype).itemsize), dtype)
    cl.enqueue_copy(queue(), sample, output, src_offset=output.size - sample.nbytes)
    return Timed(ms, sample)
