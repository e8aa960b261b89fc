"""From a source string, parameters and arrays to a spec."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._arrays import to_bfloat16, to_host
from ._conditions import Condition, to_expression
from ._errors import BadInputError
from ._rpc import Record
from ._values import BFLOAT16, Setting, Value, plain, to_record, type_name

Sizes = int | str | Sequence[int | str]
Parameters = Mapping[str, Iterable[Setting]]
Conditions = Condition | Sequence[Condition]
Layout = tuple[tuple[int, ...], bool] | bool
"""An array's shape and whether it is in Fortran's order, or whether a scalar is a size."""


@dataclass(frozen=True)
class Local:
    """A __local argument. Its number of elements may be an expression of the parameters."""

    dtype: DTypeLike
    size: int | str


def _listed(items: Sizes) -> list[str]:
    if callable(items):
        raise BadInputError('a size cannot be a function: give an expression, such as "n // TILE"')
    return [str(item) for item in ([items] if isinstance(items, str | int | np.integer) else items)]


def make_space(
    name: str, parameters: Parameters, conditions: Conditions, problem: Mapping[str, Setting]
) -> Record:
    """A spec with no source. Each parameter's first value is its default."""
    space: dict[str, list[Value]] = {}
    for key, values in parameters.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        space[key] = [plain(value) for value in values] if is_list else []
        if not space[key]:
            raise BadInputError(f"the parameter '{key}' needs a list of one value or more")
    listed = [conditions] if isinstance(conditions, str) or callable(conditions) else conditions
    variant = {
        "conditions": [to_expression(condition, space) for condition in listed],
        "parameters": [
            {
                "name": key,
                "values": [*map(to_record, values)],
                "default_value": to_record(values[0]),
            }
            for key, values in space.items()
        ],
    }
    keys = [{"name": key, "default_value": repr(plain(value))} for key, value in problem.items()]
    return {"name": name, "problem": keys, "variants": [variant]}


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0


def _layouts(arguments: Sequence[Any], problem: Mapping[str, Setting]) -> tuple[Layout, ...]:
    arrays = [value for value in arguments if _is_array(value)]
    sizes = {size for array in arrays for size in (*array.shape, array.size)} | {*problem.values()}

    def layout(value: Any) -> Layout:  # noqa: ANN401
        if _is_array(value):
            return value.shape, bool(np.isfortran(value))
        # A 0 or a 1 is more likely to be a flag or an offset.
        is_integer = not isinstance(value, Local) and value.dtype.kind in "iu"
        return is_integer and int(value) > 1 and int(value) in sizes

    return tuple(map(layout, arguments))


class Kernel:
    """A kernel of your own, in OpenCL C or CUDA, with the data to tune it on.

    `arguments` are in the kernel's order: arrays, NumPy scalars and Local. They are copied. Sizes,
    in work-items or threads, are Python expressions of the parameters and the problem's keys. So is
    `shared_bytes`, CUDA's dynamic shared memory. A condition is such an expression, or a function
    of some parameters or of a dict of them.

    `expected` has, for each argument, its right contents afterwards or None. Without it every array
    must end as the default config leaves it. `verify(expected, results)` takes the place of either
    comparison, and says whether the arguments' contents after a launch are right.
    """

    def __init__(
        self,
        name: str,
        source: str,
        *,
        parameters: Parameters,
        arguments: Sequence[Any],
        global_size: Sizes,
        local_size: Sizes = (),
        problem: Mapping[str, Setting] | None = None,
        conditions: Conditions = (),
        expected: Sequence[Any] | None = None,
        atol: float | None = None,
        rtol: float | None = None,
        build_options: Sequence[str] = (),
        shared_bytes: int | str = "",
        verify: Callable[..., object] | None = None,
    ) -> None:
        if not isinstance(source, str):
            raise BadInputError("`source` is the kernel's text: for a file, pass path.read_text()")
        arguments = [to_host(value) for value in arguments]
        expected = None if expected is None else [to_host(value) for value in expected]
        if expected is not None and len(expected) != len(arguments) and verify is None:
            raise BadInputError("`expected` needs an entry for each argument: None if it has none")
        self._blobs: dict[str, bytes] = {}
        described = [self._describe(f"argument{i}", value) for i, value in enumerate(arguments)]
        bounds = {"absolute": atol, "relative": rtol}
        tolerance = {key: repr(float(bound)) for key, bound in bounds.items() if bound is not None}
        for index, argument in enumerate(described):
            right = None if expected is None or verify else expected[index]
            if right is not None:
                argument["expected"] = self._expect(argument["name"], arguments[index], right)
            if argument.get("kind") == "BUFFER" and verify:
                argument |= {"access": "IN_OUT", "compare": "False"}
            elif argument.get("kind") == "BUFFER" and (expected is None or right is not None):
                argument |= {"access": "IN_OUT", "tolerance": tolerance}

        # A CUDA kernel's name may have a namespace and template arguments.
        title = name.partition("<")[0].rpartition("::")[2]
        self._spec = make_space(title, parameters, conditions, problem or {}) | {
            "source": source.removeprefix("\ufeff"),
            "build_options": _listed(build_options),
            "arguments": described,
        }
        launch = {
            "kernel": name,
            "global": _listed(global_size),
            "local": _listed(local_size),
            "arguments": [argument["name"] for argument in described],
            "shared_bytes": str(shared_bytes),
        }
        self._spec["variants"][0]["launches"] = [launch]
        self._layouts = _layouts(arguments, problem or {})
        self._unmarked_arrays = sum(map(_is_array, arguments)) if expected is None else 0
        self._definitions: dict[bool, _native.Definition] = {}
        self._verify, self._atol = verify, atol
        # What `verify` needs.
        self._expected = expected if verify else None
        self._arguments = [self._kept(value) for value in arguments] if verify else []

    def __repr__(self) -> str:
        names = [parameter["name"] for parameter in self._spec["variants"][0]["parameters"]]
        return f"<Kernel {self._spec['name']} with the parameters {', '.join(names)}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_definitions": {}}

    def _define(self, is_cuda: bool) -> "_native.Definition":
        """It refers to this object's data, which must outlast any call that it is given to."""
        if is_cuda not in self._definitions:
            spec = self._spec | {"backend": "CUDA" if is_cuda else "OPENCL"}
            self._definitions[is_cuda] = _native.define_kernel(json.dumps(spec), self._blobs)
        return self._definitions[is_cuda]

    def _allow_write(self, error: str) -> bool:
        """An array with no expected contents is an input, until it turns out to be a workspace."""
        for argument in self._spec["arguments"]:
            if "access" not in argument and f"changes the input '{argument['name']}'" in error:
                argument |= {"access": "IN_OUT", "compare": "False"}
                self._definitions.clear()
                return True
        return False

    @staticmethod
    def _kept(value: object) -> object:
        return value.copy(order="A") if isinstance(value, np.ndarray) else value

    def _blob(self, array: NDArray[Any]) -> Record:
        # In the order of memory, which is how PyOpenCL and CuPy copy an array.
        data = array.tobytes(order="A")
        name = hashlib.sha256(data).hexdigest()
        self._blobs[name] = data
        return {"blob": name}

    def _describe(self, name: str, value: object) -> Record:
        if isinstance(value, Local):
            dtype = np.dtype(value.dtype)
            element = type_name(dtype)
            size = f"({value.size}) * {dtype.itemsize if element == 'bytes' else 1}"
            return {"name": name, "kind": "LOCAL", "type": element, "size": [size]}
        if not isinstance(value, np.ndarray | np.generic):
            raise BadInputError(
                f"{name} is a {type(value).__name__}: give an array, a scalar with a type such as "
                "np.int32(n), or shortlist.Local"
            )
        argument = {"name": name, "type": type_name(value.dtype)}
        if isinstance(value, np.generic) or value.ndim == 0:
            return argument | {"fill": {"raw": base64.b64encode(value.tobytes()).decode()}}
        size = str(value.nbytes if argument["type"] == "bytes" else value.size)
        return argument | {"kind": "BUFFER", "size": [size], "fill": self._blob(value)}

    def _expect(self, name: str, value: object, right: Any) -> Record:  # noqa: ANN401
        if not isinstance(value, np.ndarray) or np.size(right) != value.size:
            raise BadInputError(f"{name} is not an array of the size that is expected")
        right = np.reshape(right, value.shape)
        laid_out = np.empty_like(value, order="A")
        laid_out[...] = to_bfloat16(right) if value.dtype == BFLOAT16 != right.dtype else right
        return self._blob(laid_out)
