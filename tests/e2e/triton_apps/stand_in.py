"""Lets Triton run with no GPU. Import it first.

With TRITON_INTERPRET=1 that needs only PyTorch. Otherwise this is Triton's driver: kernels are
built for an H100 by the real compiler, run by the interpreter, and take the time that `cost` says.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

# PyPI's PyTorch brings gigabytes of CUDA libraries. Debian's has none.
sys.path.append("/usr/lib/python3/dist-packages")

import torch  # noqa: E402
import triton  # noqa: E402
from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.runtime import interpreter  # noqa: E402

if not hasattr(torch.Tensor, "untyped_storage"):
    torch.Tensor.untyped_storage = lambda tensor: tensor.storage().untyped()

APP = os.getpid()
SHARED_BYTES = 232448


class Driver:
    def __init__(self) -> None:
        self.utils = self
        # Milliseconds, from a launch's arguments and options.
        self.cost: Callable[[dict[str, Any]], float] = lambda _: 1
        self.clock_ms = 0.0
        self.launches: list[dict[str, Any]] = []

    def get_current_device(self) -> int:
        assert os.getpid() == APP, "CUDA does not work in a fork"
        return 0

    def get_current_stream(self, _: int) -> int:
        return self.get_current_device()

    def get_current_target(self) -> GPUTarget:
        self.get_current_device()
        return GPUTarget("cuda", 90, 32)

    def get_device_interface(self) -> SimpleNamespace:
        card = SimpleNamespace(
            name="Stand-in", max_threads_per_multi_processor=2048, L2_cache_size=50 << 20
        )
        return SimpleNamespace(Event=Event, get_device_properties=lambda _: card)

    def get_device_properties(self, _: int) -> dict[str, int]:
        return {
            "max_shared_mem": SHARED_BYTES,
            "max_num_regs": 65536,
            "multiprocessor_count": 132,
            "sm_clock_rate": 1_980_000,
            "mem_clock_rate": 2_619_000,
            "mem_bus_width": 5120,
        }

    def get_empty_cache_for_benchmark(self) -> list[int]:
        return []

    def clear_cache(self, _: object) -> None:
        self.clock_ms += 0.1

    def load_binary(self, name: str, cubin: bytes, *_: int) -> tuple[str, str, int, int, int]:
        with tempfile.NamedTemporaryFile() as file:
            file.write(cubin)
            file.flush()
            words = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
            usage = dict(re.findall(r"(\w+):(\d+)", subprocess.check_output(words, text=True)))
        return name, name, int(usage["REG"]), int(usage["STACK"]) // 4, 1024

    def launcher_cls(self, source: Any, metadata: Any) -> Callable[..., None]:
        def launch(*words: Any) -> None:
            # After the grid come the stream, the function, two kinds of metadata and two hooks.
            named = dict(zip(source.fn.arg_names, words[9:], strict=True))
            interpret(source.fn, words[:3], named)
            self.launches.append(named | metadata._asdict())
            self.clock_ms += self.cost(self.launches[-1])

        return launch


class Event:
    def __init__(self, enable_timing: bool) -> None:
        assert enable_timing

    def record(self) -> None:
        self.ms = gpu.clock_ms

    def synchronize(self) -> None:
        assert self.ms <= gpu.clock_ms

    def elapsed_time(self, end: "Event") -> float:
        return end.ms - self.ms


def interpret(kernel: Any, grid: tuple[int, ...], named: dict[str, Any]) -> None:
    """It leaves the language as the compiler needs it."""

    def call(function: Any, *args: Any, **kwargs: Any) -> Any:
        patches = interpreter._patch_lang(function.fn)
        try:
            return interpreter.InterpretedFunction(function.fn).rewrite()(*args, **kwargs)
        finally:
            patches.restore()

    refusal, triton.JITFunction.__call__ = triton.JITFunction.__call__, call
    try:
        interpreter.InterpretedFunction(kernel.fn).run(grid=grid, warmup=False, **named)
    finally:
        triton.JITFunction.__call__ = refusal


gpu = Driver()
if not triton.knobs.runtime.interpret:
    triton.runtime.driver.set_active(gpu)
