"""What the extension asks about an array, where it has no faster way or has not met the type."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import BadInputError
from ._queues import Handle
from ._values import BFLOAT16, type_name

# DLPack's device types for memory that a CUDA kernel can use.
_CUDA, _CUDA_MANAGED = 2, 13
# What both protocols call the default stream, since 0 would be ambiguous.
_LEGACY_STREAM = 1
# The classes that the extension reads by itself, by its name for each.
_KNOWN = {
    "buffer": ("pyopencl", "MemoryObjectHolder"),
    "pyopencl": ("pyopencl.array", "Array"),
    "cupy": ("cupy", "ndarray"),
    "torch": ("torch", "Tensor"),
}


def library_of(value: object) -> str:
    """A key of _KNOWN, or "". A library that has not been imported cannot have made the value."""
    for library, (module, name) in _KNOWN.items():
        if isinstance(value, getattr(sys.modules.get(module), name, ())):
            return library
    return ""


def describe_type(dtype: Any) -> tuple[str, int]:  # noqa: ANN401
    """The name that specs have for a NumPy, PyTorch or DLPack type, or "", and its bytes."""
    try:
        if not isinstance(dtype, np.dtype):
            name = str(dtype).removeprefix("torch.")
            dtype = BFLOAT16 if name == "bfloat16" else np.dtype(name)
        return type_name(dtype), dtype.itemsize
    except (TypeError, BadInputError):
        return "", getattr(dtype, "itemsize", 0)


class View(NamedTuple):
    """An array in a CUDA device's memory. The extension reads the fields by position."""

    address: int
    device: int | None
    dtype: object
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    strides_are_bytes: bool
    is_read_only: bool
    owner: object


def view(name: str, value: Any, handle: Handle) -> View:  # noqa: ANN401
    """Work that is enqueued on the stream afterwards waits for the work that makes the array."""
    stream = handle.address or _LEGACY_STREAM
    kind, device = value.__dlpack_device__() if hasattr(value, "__dlpack_device__") else (None, 0)
    if kind in (_CUDA, _CUDA_MANAGED):
        capsule = value.__dlpack__(stream=stream)
        address, dtype, shape, strides = _native.read_dlpack(capsule)
        device = device if kind == _CUDA else None
        return View(address, device, dtype, shape, strides, False, False, capsule)
    interface = getattr(value, "__cuda_array_interface__", None)
    if interface is None or interface.get("mask") is not None:
        raise BadInputError(
            f"{name} takes an array on the GPU, with DLPack or the CUDA array interface and no "
            f"mask, not a {type(value).__name__}"
        )
    if (producer := interface.get("stream")) not in (None, stream):
        _native.order_streams(producer, handle)
    address, is_read_only = interface["data"]
    typestr, strides = interface["typestr"], interface.get("strides")
    element = np.dtype(interface.get("descr", typestr) if "V" in typestr else typestr)
    strides = strides and tuple(strides)
    shape = tuple(interface["shape"])
    return View(address, None, element, shape, strides, True, is_read_only, value)


def to_host(value: Any) -> Any:  # noqa: ANN401
    """A NumPy array for a PyOpenCL, CuPy or PyTorch one. Anything else stays as it is."""
    library = library_of(value)
    if library == "pyopencl":
        return value.get()
    if library == "cupy":
        return value.get(order="A")
    if library != "torch":
        return value
    tensor = value.detach().cpu()
    torch = sys.modules["torch"]
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(BFLOAT16)
    return tensor.numpy()


def to_bfloat16(values: NDArray[Any]) -> NDArray[Any]:
    """It cuts the last places off, which is within any tolerance that suits the type."""
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)


def from_bfloat16(values: NDArray[Any]) -> NDArray[np.float32]:
    return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
