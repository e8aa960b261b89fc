"""Between Python's and NumPy's values and the daemon's records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import BadInputError
from .v1 import spec_pb2

Value = bool | int | float | str
Setting = Value | np.bool_ | np.integer[Any] | np.floating[Any]

_NUMBERS = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
    "half": "f2",
    "float": "f4",
    "double": "f8",
}
DTYPES = {name: np.dtype(code) for name, code in _NUMBERS.items()}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_NAMES |= {np.dtype("c8"): "float2", np.dtype("c16"): "double2", np.dtype("?"): "uchar"}


def type_name(dtype: np.dtype[Any]) -> str:
    """The OpenCL C type, or "bytes" for a struct."""
    if dtype in _NAMES:
        return _NAMES[dtype]
    if dtype.names and not dtype.hasobject:
        fields = {dtype[name] for name in dtype.names}
        count = len(dtype.names)
        if len(fields) == 1 and dtype[0] in DTYPES.values() and count in (2, 4, 8, 16):
            return f"{_NAMES[dtype[0]]}{count}"
        return "bytes"
    raise BadInputError(f"OpenCL has no type like {dtype}: convert the data with astype()")


def plain(value: Setting) -> Value:
    item = value.item() if isinstance(value, np.generic) else value
    if not isinstance(item, bool | int | float | str):
        raise BadInputError(f"{value!r} is not a number, a boolean or a string")
    return item


def to_record(value: Setting) -> spec_pb2.Value:
    item = plain(value)
    if isinstance(item, bool):
        return spec_pb2.Value(boolean=item)
    if isinstance(item, int):
        return spec_pb2.Value(integer=item)
    if isinstance(item, float):
        return spec_pb2.Value(real=item)
    return spec_pb2.Value(text=item)


def to_records(settings: Mapping[str, Setting]) -> dict[str, spec_pb2.Value]:
    return {name: to_record(value) for name, value in settings.items()}


def from_records(records: Mapping[str, spec_pb2.Value]) -> dict[str, Value]:
    return {name: record.ListFields()[0][1] for name, record in sorted(records.items())}
