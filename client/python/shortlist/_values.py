"""Between Python's and NumPy's values and the daemon's records."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import BadInputError
from ._rpc import Record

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
_NAMES = {np.dtype(code): name for name, code in _NUMBERS.items()}
_OTHERS = {np.dtype("c8"): "float2", np.dtype("c16"): "double2", np.dtype("?"): "uchar"}

# NumPy has no such type, so this one holds its bits.
BFLOAT16 = np.dtype([("bfloat16", "u2")])


def type_name(dtype: np.dtype[Any]) -> str:
    """The type as specs name it, or "bytes" for a struct."""
    if dtype == BFLOAT16 or dtype.name == "bfloat16":
        return "bfloat16"
    if name := _NAMES.get(dtype) or _OTHERS.get(dtype):
        return name
    if dtype.names and not dtype.hasobject:
        fields = {dtype[name] for name in dtype.names}
        count = len(dtype.names)
        if len(fields) == 1 and dtype[0] in _NAMES and count in (2, 4, 8, 16):
            return f"{_NAMES[dtype[0]]}{count}"
        return "bytes"
    raise BadInputError(f"a kernel has no type like {dtype}: convert the data with astype()")


def component_name(value: Any) -> str:  # noqa: ANN401
    """The type of the numbers in an array, a complex number or a record."""
    name = type_name(value.dtype)
    if name == "bytes" and len({value.dtype[field] for field in value.dtype.names}) == 1:
        name = type_name(value.dtype[0].base)
    return "bfloat16" if name == "bfloat16" else name.rstrip("0123456789")


def plain(value: Setting) -> Value:
    item = value.item() if isinstance(value, np.generic) else value
    if not isinstance(item, bool | int | float | str):
        raise BadInputError(f"{value!r} is not a number, a boolean or a string")
    return item


def to_real(number: float) -> float | str:
    """JSON has no infinity or NaN, so protobuf takes their names as text."""
    return float(number) if math.isfinite(number) else json.dumps(float(number))


def to_record(value: Setting) -> Record:
    item = plain(value)
    if isinstance(item, bool):
        return {"boolean": item}
    if isinstance(item, int):
        return {"integer": str(int(item))}
    if isinstance(item, float):
        return {"real": to_real(item)}
    return {"text": item}


def to_records(settings: Mapping[str, Setting]) -> dict[str, Record]:
    return {name: to_record(value) for name, value in settings.items()}


def _from_record(record: Record) -> Value:
    ((kind, value),) = record.items()
    converted: Value = {"boolean": bool, "integer": int, "real": float, "text": str}[kind](value)
    return converted


def from_records(records: Mapping[str, Record]) -> dict[str, Value]:
    return {name: _from_record(record) for name, record in sorted(records.items())}
