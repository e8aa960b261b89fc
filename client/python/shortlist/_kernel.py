"""From a source string, parameters and arrays to a spec."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import BadInputError
from ._values import Setting, plain, to_record, type_name
from .v1 import spec_pb2

Sizes = int | str | Sequence[int | str]
Parameters = Mapping[str, Iterable[Setting]]


@dataclass(frozen=True)
class Local:
    """A __local argument. Its number of elements may be an expression of the parameters."""

    dtype: DTypeLike
    size: int | str


def _listed(items: Sizes) -> list[str]:
    return [str(item) for item in ([items] if isinstance(items, str | int | np.integer) else items)]


def make_space(
    name: str, parameters: Parameters, conditions: Sequence[str], problem: Mapping[str, Setting]
) -> spec_pb2.Spec:
    """A spec with no source. Each parameter's first value is its default."""
    spec = spec_pb2.Spec(name=name)
    for key, value in problem.items():
        spec.problem.add(name=key, default_value=repr(plain(value)))
    variant = spec.variants.add(conditions=_listed(conditions))
    for key, values in parameters.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        records = [to_record(value) for value in values] if is_list else []
        if not records:
            raise BadInputError(f"the parameter '{key}' needs a list of one value or more")
        variant.parameters.add(name=key, values=records, default_value=records[0])
    return spec


class Kernel:
    """A kernel of your own, with the data to tune it on.

    `arguments` are in the kernel's order: arrays, NumPy scalars and Local. They are copied. Sizes,
    in work-items, and conditions are Python expressions of the parameters and the problem's keys.
    `expected` has, for each argument, its right contents afterwards or None. Without it every array
    must end as the default config leaves it.
    """

    def __init__(
        self,
        name: str,
        source: str,
        *,
        parameters: Parameters,
        arguments: Sequence[NDArray[Any] | np.generic | Local],
        global_size: Sizes,
        local_size: Sizes = (),
        problem: Mapping[str, Setting] | None = None,
        conditions: Sequence[str] = (),
        expected: Sequence[ArrayLike | None] | None = None,
        atol: float | None = None,
        rtol: float | None = None,
        build_options: Sequence[str] = (),
    ) -> None:
        if expected is not None and len(expected) != len(arguments):
            raise BadInputError("`expected` needs an entry for each argument: None if it has none")
        self._blobs: dict[str, bytes] = {}
        self._spec = make_space(name, parameters, conditions, problem or {})
        self._spec.source = source.removeprefix("\ufeff")
        self._spec.build_options.extend(_listed(build_options))
        for index, value in enumerate(arguments):
            argument = self._spec.arguments.add(name=f"argument{index}")
            self._describe(argument, value)
            right = None if expected is None else expected[index]
            if right is not None:
                self._expect(argument, value, right)
            if argument.kind == argument.BUFFER and (expected is None or right is not None):
                argument.access = argument.IN_OUT
                argument.tolerance.absolute = "" if atol is None else repr(float(atol))
                argument.tolerance.relative = "" if rtol is None else repr(float(rtol))
        names = [argument.name for argument in self._spec.arguments]
        launch = self._spec.variants[0].launches.add(
            kernel=name, local=_listed(local_size), arguments=names
        )
        getattr(launch, "global").extend(_listed(global_size))

    def _blob(self, array: NDArray[Any]) -> str:
        # In the order of memory, which is how PyOpenCL copies an array.
        data = array.tobytes(order="A")
        name = hashlib.sha256(data).hexdigest()
        self._blobs[name] = data
        return name

    def _describe(self, argument: spec_pb2.Argument, value: object) -> None:
        if isinstance(value, Local):
            dtype = np.dtype(value.dtype)
            argument.kind, argument.type = argument.LOCAL, type_name(dtype)
            scale = dtype.itemsize if argument.type == "bytes" else 1
            argument.size.append(f"({value.size}) * {scale}")
        elif isinstance(value, np.ndarray) and value.ndim > 0:
            argument.kind, argument.type = argument.BUFFER, type_name(value.dtype)
            argument.size.append(str(value.nbytes if argument.type == "bytes" else value.size))
            argument.fill.blob = self._blob(value)
        elif isinstance(value, np.ndarray | np.generic):
            argument.type, argument.fill.raw = type_name(value.dtype), value.tobytes()
        else:
            raise BadInputError(
                f"{argument.name} is a {type(value).__name__}: give a NumPy array, a scalar with a "
                "type such as np.int32(n), or shortlist.Local"
            )

    def _expect(self, argument: spec_pb2.Argument, value: object, right: ArrayLike) -> None:
        if not isinstance(value, np.ndarray) or np.size(right) != value.size:
            raise BadInputError(f"{argument.name} is not an array of the size that is expected")
        laid_out = np.empty_like(value, order="A")
        laid_out[...] = np.reshape(right, value.shape)
        argument.expected.blob = self._blob(laid_out)
