"""Follows one program of a kernel, to count its work without compiling it.

The kernel's own Python runs, with `triton.language` replaced by the class below. A loop's body runs
once, and counts for all of its rounds.
"""

import functools
import math
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import triton.language as tl
from triton.runtime.jit import KernelInterface, mangle_type

from ._tiles import Counts, Dot, Tile

# For a loop whose bounds come from memory.
UNKNOWN_ROUNDS = 8
# A function such as `exp` takes about as long as this many additions.
SPECIAL_COST = 4
# An atomic operation reads and writes, and others may have to wait for it.
ATOMIC_COST = 4
REDUCTIONS = {"sum", "max", "min", "argmax", "argmin", "xor_sum", "reduce", "reduce_or"}
SCANS = {"cumsum", "cumprod", "associative_scan", "sort", "softmax", "flip"}
# These do no work, and give their first argument.
HINTS = {"multiple_of", "max_contiguous", "max_constancy", "constexpr", "assume", "debug_barrier"}
HINTS |= {"static_assert", "static_print", "device_assert", "device_print"}


class _Descriptor:
    """A tensor descriptor."""

    def __init__(self, language: "_Language", pointers: Tile) -> None:
        self._language = language
        self._pointers = pointers
        self.dtype = pointers.element
        self.block_shape = pointers.shape

    def load(self, *_: object) -> Tile:
        return self._language.load(self._pointers)

    def store(self, *_: object) -> None:
        self._language.store(self._pointers)


class _Module:
    def __init__(self, language: "_Language", module: types.ModuleType) -> None:
        self._language = language
        self._module = module

    def __getattr__(self, name: str) -> Any:
        value = self._language.convert(getattr(self._module, name))
        setattr(self, name, value)
        return value


class _Language:
    def __init__(self) -> None:
        self._converted: dict[object, Any] = {}
        self.begin(())

    def begin(self, grid: Sequence[int]) -> None:
        self._grid = grid
        self._loops = 0
        self.counts = Counts(self.builtin)
        self._scalar = Tile(self.counts)

    def convert(self, value: Any) -> Any:
        """What stands in for a global or a constant argument."""
        if isinstance(value, tl.constexpr):
            return self.convert(value.value)
        if isinstance(value, types.ModuleType):
            return _Module(self, value)
        function = value.fn if isinstance(value, KernelInterface) else value
        if not callable(function) or isinstance(value, tl.dtype):
            return value
        module = getattr(function, "__module__", None) or ""
        if module.startswith("triton.language"):
            return self.builtin(function.__name__)
        if function is value:
            return value
        # It is converted when it is called, since it may call itself.
        return lambda *args, **kwargs: self.function(function)(*args, **kwargs)

    def function(self, function: Any) -> Any:
        if function not in self._converted:
            names = {"range": self.range, "min": self.minimum, "max": self.maximum}
            scope: dict[str, Any] = {**names, "print": lambda *_: None}
            for name in function.__code__.co_names:
                if name in function.__globals__:
                    scope[name] = self.convert(function.__globals__[name])
            cells = [self.convert(cell.cell_contents) for cell in function.__closure__ or ()]
            defaults = tuple(map(self.convert, function.__defaults__ or ()))
            self._converted[function] = types.FunctionType(
                function.__code__, scope, None, defaults, tuple(map(types.CellType, cells))
            )
        return self._converted[function]

    def argument(self, name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(self.argument(name, item) for item in value)
        if hasattr(value, "block_shape"):
            base = self.argument(name, value.base)
            return self.make_tensor_descriptor(base, value.shape, value.strides, value.block_shape)
        if hasattr(value, "data_ptr"):
            element = tl.str_to_ty(mangle_type(value), None).element_ty
            return Tile(self.counts, element=element, argument=name)
        if isinstance(value, int | float):
            element = tl.float32 if isinstance(value, float) else tl.int32
            return Tile(self.counts, element=element, value=value)
        return self.convert(value)

    def builtin(self, name: str) -> Callable[..., Any]:
        if name in HINTS:
            return lambda first=None, *_, **__: first
        if name in REDUCTIONS:
            return self._reduce
        if name in SCANS:
            return self._scan
        if name.startswith("atomic_"):
            return self._atomic
        own: Callable[..., Any] = getattr(self, name, self._elementwise)
        return own

    def _elementwise(self, *args: object, cost: float = SPECIAL_COST, **kwargs: object) -> Tile:
        tiles = [value for value in (*args, *kwargs.values()) if isinstance(value, Tile)]
        largest = max(tiles, key=lambda tile: tile.size, default=self._scalar)
        self.counts.work(cost * largest.size)
        return largest.unknown(largest.shape)

    def _reduce(self, tile: Any, axis: int | None = None, *_: object, **options: object) -> Any:
        if isinstance(tile, tuple):
            return tuple(self._reduce(item, axis, **options) for item in tile)
        self.counts.work(tile.size)
        self.counts.reductions += self.counts.weight
        rank = len(tile.shape)
        shape = [1 if axis in (None, i, i - rank) else size for i, size in enumerate(tile.shape)]
        if not options.get("keep_dims"):
            shape = [size for i, size in enumerate(shape) if axis not in (None, i, i - rank)]
        result = tile.unknown(shape)
        return (result, result) if options.get("return_indices") else result

    def _scan(self, tile: Any, *_: object, **__: object) -> Any:
        if isinstance(tile, tuple):
            return tuple(map(self._scan, tile))
        self.counts.reductions += self.counts.weight
        return self._elementwise(tile)

    def _atomic(self, pointer: Tile, *_: object, mask: object = None, **__: object) -> Tile:
        self.counts.access(pointer, mask, ATOMIC_COST)
        self.counts.read.add(pointer.argument or "?")
        result = pointer.unknown(pointer.shape)
        # A lock is free.
        result.value = 0
        return result

    # The rest have the names and arguments that they have in `triton.language`.

    def program_id(self, axis: int) -> Tile:
        # Where the work varies along the grid, the middle program does about the mean.
        return Tile(self.counts, value=(self._grid[axis] - 1) / 2)

    def num_programs(self, axis: int) -> Tile:
        return Tile(self.counts, value=self._grid[axis])

    def range(self, *bounds: Any, num_stages: int | None = None, **options: Any) -> Iterator[Tile]:
        values = [self._scalar.of(bound).value for bound in bounds]
        start, end = values[:2] if len(values) > 1 else (0, values[0])
        step = values[2] if len(values) > 2 else self._scalar.of(options.get("step", 1)).value
        rounds, middle = UNKNOWN_ROUNDS, None
        if None not in (start, end, step):
            rounds = max(0, math.ceil((end - start) / step))
            middle = start + step * (rounds - 1) / 2
        counts = self.counts
        outer = counts.weight, counts.stages, counts.loop
        self._loops += 1
        counts.weight, counts.stages, counts.loop = counts.weight * rounds, num_stages, self._loops
        yield Tile(counts, value=middle)
        counts.weight, counts.stages, counts.loop = outer

    def static_range(self, *bounds: int) -> Sequence[int]:
        return range(*bounds)

    def arange(self, start: int, end: int) -> Tile:
        return Tile(self.counts, (end - start,), value=start, strides=(int(end - start > 1),))

    def full(self, shape: Sequence[int], value: object, dtype: Any) -> Tile:
        tile = Tile(self.counts, tuple(shape), dtype, None, (0,) * len(shape))
        self.counts.accumulator_bytes += tile.size * tile.element_bytes
        return tile

    def zeros(self, shape: Sequence[int], dtype: Any) -> Tile:
        return self.full(shape, 0, dtype)

    def cdiv(self, x: Any, div: Any) -> Any:
        return (x + div - 1) // div

    def _extreme(self, function: Any, *values: Any) -> Any:
        if not any(isinstance(value, Tile) for value in values):
            return function(*values)
        return functools.reduce(functools.partial(self._scalar.combine, function), values)

    def minimum(self, *values: Any, **_: object) -> Any:
        return self._extreme(min, *values)

    def maximum(self, *values: Any, **_: object) -> Any:
        return self._extreme(max, *values)

    def where(self, condition: Any, x: Any, y: Any) -> Any:
        if self._scalar.of(condition).size == 1:
            return x if condition else y
        # An index keeps its strides, as when it is clamped.
        either = self._scalar.combine(min, x, y)
        return either if either.size >= condition.size else either.unknown(condition.shape)

    def cast(self, input: Any, dtype: Any, *_: object, **__: object) -> Tile:
        return self._scalar.of(input).to(dtype)

    def trans(self, input: Tile, *dims: Any) -> Tile:
        if not dims:
            return input.T
        order = dims[0] if isinstance(dims[0], Sequence) else dims
        shape = tuple(input.shape[i] for i in order)
        return replace(input, shape=shape, strides=tuple(input.strides[i] for i in order))

    def reshape(self, input: Tile, *shape: Any, **_: object) -> Tile:
        tile = input.unknown(shape[0] if isinstance(shape[0], Sequence) else shape)
        return replace(tile, argument=input.argument, loaded_in=input.loaded_in)

    permute = trans
    view = broadcast_to = reshape

    def expand_dims(self, input: Tile, axis: int) -> Tile:
        return input[(slice(None),) * (axis % (len(input.shape) + 1)) + (None,)]

    def join(self, a: Tile, b: Tile) -> Tile:
        return a.unknown((*a.shape, 2))

    def split(self, a: Tile) -> tuple[Tile, Tile]:
        return a.unknown(a.shape[:-1]), a.unknown(a.shape[:-1])

    def swizzle2d(self, i: Tile, j: Tile, *_: object) -> tuple[Tile, Tile]:
        return i, j

    def make_block_ptr(
        self, base: Tile, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any
    ) -> Tile:
        steps = tuple(base.of(stride).value for stride in strides)
        return replace(base, shape=tuple(block_shape), strides=steps)

    def advance(self, base: Tile, offsets: object) -> Tile:
        return base

    def make_tensor_descriptor(
        self, base: Tile, shape: Any, strides: Any, block_shape: Any, **_: object
    ) -> _Descriptor:
        return _Descriptor(self, self.make_block_ptr(base, shape, strides, (), block_shape, ()))

    def load(self, pointer: Tile, mask: object = None, *_: object, **__: object) -> Tile:
        counts = self.counts
        counts.access(pointer, mask)
        counts.read.add(pointer.argument or "?")
        counts.rounds[counts.loop] = counts.weight
        tile = pointer.unknown(pointer.shape)
        tile.strides = tuple(0 if stride == 0 else None for stride in pointer.strides)
        if counts.stages is None:
            tile.loaded_in = counts.loop
        else:
            counts.shared_bytes += (counts.stages - 1) * tile.size * tile.element_bytes
        return tile

    def store(
        self, pointer: Tile, value: object = None, mask: object = None, *_: object, **__: object
    ) -> None:
        self.counts.access(pointer, mask)
        self.counts.written.add(pointer.argument or "?")

    def dot(self, input: Tile, other: Tile, acc: Tile | None = None, **options: Any) -> Tile:
        counts = self.counts
        *batch, rows, depth = input.shape
        is_exact = options.get("input_precision") == "ieee" or options.get("allow_tf32") is False
        counts.dots.append(
            Dot(
                rows * math.prod(batch),
                other.shape[-1],
                depth,
                input.element_bytes,
                counts.weight,
                is_tensor_core=input.element_bytes < 4 or not is_exact,
            )
        )
        for operand in (input, other):
            size = operand.size * operand.element_bytes
            if operand.loaded_in == counts.loop != 0:
                counts.operand_bytes[counts.loop] = counts.operand_bytes.get(counts.loop, 0) + size
            elif operand.loaded_in is not None:
                counts.shared_bytes += size
            operand.loaded_in = None
        shape = (*batch, rows, other.shape[-1])
        if acc is not None:
            return replace(acc, strides=(None,) * len(shape))
        return input.unknown(shape, tl.float32)


class Tracer:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._language = _Language()
        annotations = kernel.fn.__annotations__
        self._constants = {name for name, kind in annotations.items() if "constexpr" in str(kind)}

    def trace(self, arguments: Mapping[str, Any], grid: Sequence[int]) -> Counts | None:
        """None if the kernel uses something that has no stand-in, or is wrong."""
        language = self._language
        language.begin(grid)
        try:
            language.function(self._kernel.fn)(
                **{
                    name: language.convert(value)
                    if name in self._constants
                    else language.argument(name, value)
                    for name, value in arguments.items()
                }
            )
        except Exception:
            return None
        return language.counts
