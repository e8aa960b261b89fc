"""Judges configs with a Python function, which the daemon cannot call.

The daemon times configs without comparing their outputs. They are then run here, fastest first,
until one passes, and that one is pinned as the choice.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native
from ._arrays import from_bfloat16
from ._errors import BadInputError, Error
from ._kernel import Kernel, Local
from ._plan import Plan
from ._queues import Handle, Queue, handle_of
from ._rpc import Record
from ._values import BFLOAT16, from_records

# What Kernel Tuner gives its `verify` by default.
_DEFAULT_ATOL = 1e-6


class _CudaCopy:
    """An array's contents in a CUDA device's memory."""

    def __init__(self, stream: Handle, array: np.ndarray[Any, Any]) -> None:
        self._array = array
        self._memory, address = _native.copy_to_cuda(stream, array.tobytes(order="A"))
        self.__cuda_array_interface__ = array.__array_interface__ | {"data": (address, False)}

    def get(self) -> np.ndarray[Any, Any]:
        flat = np.frombuffer(_native.copy_from_cuda(self._memory), self._array.dtype)
        return flat.reshape(
            self._array.shape, order="F" if np.isfortran(self._array) else "C"
        ).copy()


def _results(plan: Plan, queue: Queue, kernel: Kernel) -> list[Any]:
    """Each argument after a launch on the kernel's own data."""
    handle = handle_of(queue)

    def to_device(value: Any) -> Any:  # noqa: ANN401
        if not isinstance(value, np.ndarray) or value.ndim == 0:
            return value
        if handle.is_cuda:
            return _CudaCopy(handle, value)
        import pyopencl.array

        return pyopencl.array.to_device(queue, value)

    given = [to_device(value) for value in kernel._arguments]
    event = plan(queue, *(value for value in given if not isinstance(value, Local)))
    if event is not None:
        event.wait()
    results = [value.get() if hasattr(value, "get") else value for value in given]
    return [
        from_bfloat16(value) if isinstance(value, np.ndarray) and value.dtype == BFLOAT16 else value
        for value in results
    ]


def passes(plan: Plan, queue: Queue, kernel: Kernel) -> bool:
    assert kernel._verify is not None
    takes = inspect.signature(kernel._verify).parameters
    atol = {"atol": _DEFAULT_ATOL if kernel._atol is None else kernel._atol}
    results = _results(plan, queue, kernel)
    verdict = kernel._verify(kernel._expected, results, **(atol if "atol" in takes else {}))
    if verdict is None:
        raise BadInputError("`verify` returned None: it must return whether the results are right")
    return bool(verdict)


def first_to_pass(
    rejected: Plan, pin: Callable[[Record], Plan], test: Callable[[Plan], bool]
) -> Plan:
    """The plan that it returns has the rejected one's trials, with the failures marked."""
    first, trials = rejected.config, rejected._finished_trials()
    timed = [each["trial"] for each in trials if each["trial"]["status"] == "OK"]
    timed.sort(key=lambda t: (from_records(t.get("config", {})) != first, t["time_ms"]))
    for trial in timed:
        config = trial.get("config", {})
        if from_records(config) != first and test(plan := pin(config)):
            plan._reviewed = trials
            return plan
        del trial["time_ms"]
        trial |= {"status": "WRONG_RESULT", "message": "`verify` rejected it"}
    raise Error(f"`verify` rejects {first}, and every other config that was timed")
