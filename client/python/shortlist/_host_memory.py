"""Buffers that live in the app's memory, which may be less aligned than a kernel's loads need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from .v1.choice_pb2 import PlanArgument

# Of double16, the largest type of OpenCL C.
_LARGEST_ALIGNMENT = 128


def shares_memory(device: cl.Device) -> bool:
    """Whether kernels may work on the app's memory in place. Other devices get a copy of it."""
    try:
        return bool(device.type & cl.device_type.CPU or device.host_unified_memory)
    except cl.Error:
        # A driver of OpenCL 2 or later need not answer.
        return False


def misaligned(
    buffers: Sequence[tuple[int, PlanArgument]], values: Sequence[Any]
) -> list[cl.Buffer]:
    """Those of the buffers that are less aligned than the plan needs, or may need."""
    return [
        buffer
        for index, argument in buffers
        if (buffer := values[index]).flags & cl.mem_flags.USE_HOST_PTR
        and buffer.get_host_array((1,), np.uint8).ctypes.data
        % (argument.alignment_bytes or _LARGEST_ALIGNMENT)
    ]


class AlignedCopies:
    """Stands in for misaligned buffers during one launch, which must wait for `filled`."""

    def __init__(
        self,
        queue: cl.CommandQueue,
        buffers: Sequence[cl.Buffer],
        wait_for: Sequence[cl.Event],
    ) -> None:
        self._queue = queue
        self._copies = {
            buffer: cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, buffer.size)
            for buffer in set(buffers)
        }
        self.filled: list[cl.Event] = [
            cl.enqueue_copy(queue, copy, buffer, wait_for=wait_for)
            for buffer, copy in self._copies.items()
        ]

    def in_place_of(self, values: Sequence[Any]) -> list[Any]:
        return [
            self._copies.get(value, value) if isinstance(value, cl.Buffer) else value
            for value in values
        ]

    def write_back(self, written: Sequence[cl.Buffer], last: cl.Event) -> cl.Event:
        for buffer in self._copies.keys() & written:
            last = cl.enqueue_copy(self._queue, buffer, self._copies[buffer], wait_for=[last])
        return last
