"""Where work is enqueued: a PyOpenCL queue or a CUDA stream."""

import sys
from typing import Any, NamedTuple

from ._errors import BadInputError

Queue = Any
"""A PyOpenCL queue, or a CUDA stream: CuPy's, PyTorch's, one with __cuda_stream__, or a handle."""


class Handle(NamedTuple):
    """The extension reads the fields by position."""

    is_cuda: bool
    address: int
    # A CUDA device, where the stream says which. Otherwise its context does.
    device: int | None = None


def handle_of(queue: Queue) -> Handle:
    if hasattr(queue, "cuda_stream"):
        return Handle(True, queue.cuda_stream, queue.device_index)
    if isinstance(queue, getattr(sys.modules.get("pyopencl"), "CommandQueue", ())):
        return Handle(False, queue.int_ptr)
    if hasattr(queue, "ptr") and hasattr(queue, "device_id"):
        # CuPy's default streams are on whichever device is current.
        return Handle(True, queue.ptr, queue.device_id if queue.device_id >= 0 else None)
    if hasattr(queue, "__cuda_stream__"):
        return Handle(True, queue.__cuda_stream__()[1])
    if type(queue) is int:
        return Handle(True, queue)
    raise BadInputError(
        f"the first argument is a PyOpenCL queue or a CUDA stream, not a {type(queue).__name__}"
    )
