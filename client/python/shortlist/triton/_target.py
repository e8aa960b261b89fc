"""A kernel, its configs and its device as the daemon's API has them."""

import functools
import inspect
import math
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import triton
from triton import Config
from triton.runtime import driver

from ._call import Call
from ._hints import WARP_SIZE, Estimates
from ._verifier import find_tensors, span

Json = dict[str, Any]
Value = bool | int | float | str
# The model knows a Triton kernel by it.
PLATFORM = "Triton"
INT64_MAX = 2**63 - 1
# Single-precision operations of a compute unit in a cycle, on recent GPUs.
OPERATIONS_PER_CYCLE = 256
# The driver keeps this much of a compute unit's shared memory for each block.
RESERVED_SHARED_BYTES = 1024


@functools.cache
def _gpu_profile(ordinal: int) -> Json:
    figures = driver.active.utils.get_device_properties(ordinal)
    card = driver.active.get_device_interface().get_device_properties(ordinal)
    target = driver.active.get_current_target()
    is_nvidia = target.backend == "cuda"
    units, clock_mhz = figures["multiprocessor_count"], figures["sm_clock_rate"] // 1000
    # It has no `local_memory_bytes`, which would rule configs out by an estimate.
    return {
        "name": card.name,
        "vendor": "NVIDIA Corporation" if is_nvidia else target.backend,
        "type": "gpu",
        "architecture": f"sm_{target.arch}" if is_nvidia else str(target.arch),
        "compute_units": units,
        "clock_mhz": clock_mhz,
        "subgroup_size": target.warp_size,
        "max_work_items_per_compute_unit": card.max_threads_per_multi_processor,
        "local_memory_per_compute_unit_bytes": figures["max_shared_mem"] + RESERVED_SHARED_BYTES,
        "registers_per_compute_unit": figures["max_num_regs"],
        "l2_cache_bytes": card.L2_cache_size,
        # Two transfers in a cycle, with the clock in kHz and the width in bits.
        "memory_bandwidth_gbps": 2 * figures["mem_clock_rate"] * figures["mem_bus_width"] / 8e6,
        "peak_gflops": units * clock_mhz * OPERATIONS_PER_CYCLE / 1e3,
    }


def device_profile(call: Call) -> Json:
    """Triton's version stands for the driver, so that a new compiler gets new choices."""
    profile = {"name": "Triton's interpreter", "type": "cpu"}
    if not call.is_interpreted:
        profile = _gpu_profile(driver.active.get_current_device())
    version = f"{PLATFORM} {triton.__version__}"
    return {**profile, "platform": PLATFORM, "backend": "cuda", "driver": version}


def _plain(value: Any) -> Value:
    """What stands for a value in the API. It is the same in every process."""
    value = getattr(value, "value", value)
    if isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral) and abs(int(value)) < INT64_MAX:
        return int(value)
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    text = getattr(value, "__qualname__", None) or str(getattr(value, "shape", value))
    return re.sub(r"[^\w.,+-]+", "_", re.sub(r" at 0x\w+", "", text), flags=re.ASCII)


def _to_json(value: Value) -> Json:
    kinds = {bool: "boolean", int: "integer", float: "real", str: "text"}
    return {kinds[type(value)]: value}


def _from_json(value: Json) -> Value:
    ((kind, content),) = value.items()
    result: Value = int(content) if kind == "integer" else content
    return result


def _lookup(codes: Sequence[int], first: int = 0) -> str:
    """An expression that finds `_code` among the sorted codes by bisection."""
    if len(codes) == 1:
        return str(first)
    half = len(codes) // 2
    below, above = _lookup(codes[:half], first), _lookup(codes[half:], first + half)
    return f"({below} if _code < {codes[half]} else {above})"


class Target:
    """A spec whose valid configs are exactly those given. Its figures are tables of them."""

    def __init__(
        self, call: Call, configs: Sequence[Config], key: Sequence[str], device: Json
    ) -> None:
        self._call = call
        self._device = device
        rows = [{**config.all_kwargs(), "pre_hook": config.pre_hook} for config in configs]
        names = dict.fromkeys(name for row in rows for name in row if row[name] is not None)
        if len({_plain(config.pre_hook) for config in configs}) == 1:
            names.pop("pre_hook", None)
        self._rows = [{name: _plain(row.get(name)) for name in names} for row in rows]
        self._axes = {name: list(dict.fromkeys(row[name] for row in self._rows)) for name in names}
        # Of configs that look the same, the first stands for all.
        self._indexes: dict[tuple[Value, ...], int] = {}
        for index, row in enumerate(self._rows):
            self._indexes.setdefault(tuple(row.values()), index)
        named = call.named()
        self._problem = {name: _plain(named[name]) for name in key if name in named}
        tensors = (named[name] for name in call.kernel.arg_names if name in named)
        self._problem["_dtypes"] = ",".join(str(t.dtype) for t in tensors if hasattr(t, "dtype"))

    def index(self, config: Mapping[str, Json]) -> int:
        return self._indexes[tuple(_from_json(config[name]) for name in self._axes)]

    def config(self, index: int) -> Json:
        return {name: _to_json(value) for name, value in self._rows[index].items()}

    def to_json(self, estimates: Estimates | None = None) -> Json:
        """A choice is found without the estimates, which change with arguments outside the key."""
        kernel = self._call.kernel
        variant, order = self._variant()
        spec = {
            "name": kernel.__name__,
            # It covers the functions that the kernel calls.
            "source": inspect.getsource(kernel.fn)
            if self._call.is_interpreted
            else kernel.cache_key,
            "backend": "CUDA",
            "cannot_run": "it is a Triton kernel, which its own process builds and times",
            "problem": [
                {"name": name, "default_value": repr(type(value)())}
                | ({"minimum": str(-INT64_MAX)} if type(value) is int else {})
                for name, value in self._problem.items()
            ],
            "variants": [variant],
        }
        if estimates is not None:
            self._add_estimates(spec, estimates, order)
        problem = {name: _to_json(value) for name, value in self._problem.items()}
        return {"spec": spec, "problem": problem, "device_profile": self._device}

    def _variant(self) -> tuple[Json, list[int]]:
        """A config's code has a digit for each parameter. Also gives the configs by their codes."""
        codes = dict.fromkeys(self._indexes.values(), 0)
        parameters, definitions, conditions = [], [], []
        code, combinations = "0", 1
        for number, (name, values) in enumerate(self._axes.items()):
            listed, first = [*map(_to_json, values)], _to_json(values[0])
            parameters.append({"name": name, "values": listed, "default_value": first})
            if len(values) == 1:
                continue
            digits = {value: digit for digit, value in enumerate(values)}
            for index in codes:
                codes[index] = codes[index] * len(values) + digits[self._rows[index][name]]
            terms = " + ".join(
                f"{digit} * ({name} == {value!r})" for value, digit in digits.items()
            )
            expression = f"{code} * {len(values)} + {terms}"
            code = f"_code{number}"
            definitions.append({"name": code, "expression": expression})
            # A test after each digit spares the solver most of a sparse list's combinations.
            combinations *= len(values)
            if len(allowed := sorted(set(codes.values()))) < combinations:
                conditions.append(f"{code} in {allowed}")
            combinations = len(allowed)
        definitions.append({"name": "_code", "expression": code})
        definitions.append({"name": "_row", "expression": _lookup(sorted(codes.values()))})
        variant = {"parameters": parameters, "definitions": definitions, "conditions": conditions}
        return variant, sorted(codes, key=codes.__getitem__)

    def _add_estimates(self, spec: Json, estimates: Estimates, order: Sequence[int]) -> None:
        def table(column: Sequence[float]) -> str:
            if len(set(column)) == 1:
                return f"{column[0]:.4g}"
            return f"[{','.join(f'{column[index]:.4g}' for index in order)}][_row]"

        def sizes(axis: int) -> str:
            return f"{[max(estimates.grids[index][axis], 1) for index in order]}[_row]"

        warps = "num_warps" if "num_warps" in self._axes else "4"
        threads = f"{warps} * {self._device.get('subgroup_size', WARP_SIZE)}"
        variant = spec["variants"][0]
        variant["hints"] = {name: table(column) for name, column in estimates.hints.items()}
        variant["launches"] = [
            {
                "kernel": spec["name"],
                "global": [f"{sizes(0)} * {threads}", sizes(1), sizes(2)],
                "local": [threads, "1", "1"],
            }
        ]
        footprint = sum(
            span(tensor) * tensor.element_size()
            for name, value in self._call.named().items()
            for _, tensor in find_tensors(name, value)
        )
        buffer = {"name": "_tensors", "kind": "BUFFER", "type": "uchar"}
        spec["arguments"] = [buffer | {"size": [str(max(footprint, 1))]}]
