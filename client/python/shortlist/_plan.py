"""Launches a choice on a PyOpenCL queue."""

import contextlib
import threading
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import pyopencl as cl
import pyopencl.array

from ._errors import BadInputError, DoubtWarning
from ._host_memory import AlignedCopies, misaligned, shares_memory
from ._values import DTYPES, Value, from_records
from .v1 import choice_pb2
from .v1.spec_pb2 import Argument

Origin = Literal["measured", "cached", "predicted", "default"]


class Answer(NamedTuple):
    """A choice, built for one device in one context. Plans share it."""

    choice: choice_pb2.Choice
    program: cl.Program
    origin: Origin
    notes: tuple[str, ...]

    @classmethod
    def build(cls, queue: cl.CommandQueue, choice: choice_pb2.Choice, notes: list[str]) -> "Answer":
        program = _build(queue, choice.plan.program)
        choice.plan.ClearField("program")
        origin = cast(Origin, choice_pb2.Choice.Origin.Name(choice.origin).lower())
        doubts = [doubt for doubt in choice.doubts if doubt not in notes]
        return cls(choice, program, origin, (*notes, *doubts))


def _build(queue: cl.CommandQueue, program: choice_pb2.Program) -> cl.Program:
    devices = [queue.device]
    if program.binary:
        with contextlib.suppress(cl.Error):
            built = cl.Program(queue.context, devices, [program.binary])
            built.build(program.build_options, devices)
            return built
    built = cl.Program(queue.context, program.source)
    built.build(program.build_options, devices)
    return built


def _scalar(argument: choice_pb2.PlanArgument, value: object) -> bytes:
    dtype = DTYPES.get(argument.type)
    if dtype is not None and isinstance(value, int | float | np.number):
        converted = np.array(value).astype(dtype)
        if dtype.kind != "f" and converted != value:
            raise BadInputError(f"{argument.name} is {argument.type}, which cannot hold {value}")
        return converted.tobytes()
    if isinstance(value, np.ndarray | np.generic) and value.nbytes == len(argument.value):
        return value.tobytes()
    raise BadInputError(f"{argument.name} takes a scalar of type {argument.type}, not {value!r}")


def _buffer(argument: choice_pb2.PlanArgument, value: object) -> cl.MemoryObjectHolder:
    if isinstance(value, pyopencl.array.Array):
        if value.offset or not value.flags.forc:
            raise BadInputError(f"{argument.name} is a view with an offset or gaps: copy it")
        value = value.data
    if not isinstance(value, cl.MemoryObjectHolder):
        raise BadInputError(
            f"{argument.name} takes a pyopencl Buffer or Array, not a {type(value).__name__}"
        )
    if value.size < argument.size_bytes:
        raise BadInputError(
            f"{argument.name} has {value.size} bytes, and this problem needs {argument.size_bytes}"
        )
    return value


class Plan:
    """A tuned kernel for one device of one context. It is safe to share among threads.

    Call it like a PyOpenCL kernel, less the sizes and any local memory. For a built-in, give its
    buffers in order, and any scalars that are to change by name.
    """

    config: dict[str, Value]
    origin: Origin
    time_ms: float | None
    default_time_ms: float | None
    notes: list[str]
    doubts: list[str]

    def __init__(self, queue: cl.CommandQueue, answer: Answer, built_in: bool) -> None:
        choice, program, self.origin, notes = answer
        self.config = from_records(choice.config)
        self.time_ms = choice.time_ms or None
        self.default_time_ms = choice.default_time_ms or None
        self.notes = list(notes)
        self.doubts = list(choice.doubts)
        for doubt in self.doubts:
            # It is blamed on the caller of Client.tune.
            warnings.warn(f"{choice.kernel}: {doubt}", DoubtWarning, stacklevel=3)
        self._place = (queue.context, queue.device)
        self._plan = choice.plan
        self._kernels = [cl.Kernel(program, launch.kernel) for launch in choice.plan.launches]
        self._own: list[Any] = []
        self._positional: list[int] = []
        self._scalars: dict[str, int] = {}
        self._has_scratch = False
        for index, argument in enumerate(choice.plan.arguments):
            self._own.append(argument.value)
            if argument.kind == Argument.LOCAL:
                self._own[index] = cl.LocalMemory(argument.size_bytes)
            elif argument.access == Argument.SCRATCH:
                flags = cl.mem_flags.READ_WRITE
                self._own[index] = cl.Buffer(queue.context, flags, argument.size_bytes)
                self._has_scratch = True
            elif argument.kind == Argument.SCALAR and built_in:
                self._scalars[argument.name] = index
            else:
                self._positional.append(index)
        self._may_be_hosted = [
            (index, choice.plan.arguments[index])
            for index in (self._positional if shares_memory(queue.device) else ())
            if choice.plan.arguments[index].kind == Argument.BUFFER
        ]
        self._lock = threading.Lock()
        self._scratch_free: list[cl.Event] = []

    def _bind(self, arguments: Sequence[object], scalars: dict[str, object]) -> list[Any]:
        if len(arguments) != len(self._positional):
            names = ", ".join(self._plan.arguments[index].name for index in self._positional)
            raise BadInputError(f"the plan takes a queue and {names}, not {len(arguments)} more")
        if unknown := scalars.keys() - self._scalars.keys():
            raise BadInputError(f"there is no scalar {min(unknown)!r}, only {[*self._scalars]}")
        given = dict(zip(self._positional, arguments, strict=True))
        given |= {self._scalars[name]: value for name, value in scalars.items()}
        values = self._own.copy()
        for index, value in given.items():
            argument = self._plan.arguments[index]
            convert = _scalar if argument.kind == Argument.SCALAR else _buffer
            values[index] = convert(argument, value)
        return values

    def __call__(
        self,
        queue: cl.CommandQueue,
        *arguments: object,
        wait_for: Sequence[cl.Event] | None = None,
        **scalars: object,
    ) -> cl.Event:
        """Enqueues the work to start after `wait_for`, and returns the event of its end."""
        if (queue.context, queue.device) != self._place:
            raise BadInputError("the plan was made for another context or device")
        values = self._bind(arguments, scalars)
        if suspects := misaligned(self._may_be_hosted, values):
            copies = AlignedCopies(queue, suspects, wait_for or ())
            launched = self._launch(queue, copies.in_place_of(values), copies.filled)
            written = [values[i] for i, held in self._may_be_hosted if held.access != Argument.IN]
            return copies.write_back(written, launched)
        return self._launch(queue, values, wait_for or ())

    def _launch(
        self, queue: cl.CommandQueue, values: Sequence[Any], wait_for: Sequence[cl.Event]
    ) -> cl.Event:
        with self._lock:
            before = [*wait_for, *self._scratch_free]
            for kernel, launch in zip(self._kernels, self._plan.launches, strict=True):
                for position, index in enumerate(launch.arguments):
                    kernel.set_arg(position, values[index])
                sizes = tuple(getattr(launch, "global")), tuple(launch.local) or None
                before = [cl.enqueue_nd_range_kernel(queue, kernel, *sizes, wait_for=before)]
                if self._has_scratch:
                    self._scratch_free = before
        return before[0] if self._kernels else cl.enqueue_marker(queue, wait_for=before)
