"""Stand-ins for a kernel's values, which count the work that is done on them."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

import triton.language as tl

# A load or a store moves whole sectors of this many bytes.
SECTOR_BYTES = 32
# Of a kernel, with its loops run once. Only a `while` loop can reach it.
MOST_OPERATIONS = 50_000


@dataclass(frozen=True)
class Dot:
    rows: int
    columns: int
    depth: int
    element_bytes: float
    # How often a program does it.
    count: float
    is_tensor_core: bool


@dataclass
class Counts:
    """What one program does."""

    # Gives the stand-in for a function of `triton.language`.
    builtin: Callable[[str], Callable[..., Any]]
    # Of the code that is being followed: how often it runs, its loop, and that one's `num_stages`.
    weight: float = 1
    loop: int = 0
    stages: int | None = None
    followed: int = 0

    # Elements worked on, and the same with each loop's body counted once.
    operations: float = 0
    code_operations: float = 0
    # Operations that every thread takes part in, however small the tile.
    instructions: float = 0
    reductions: float = 0
    dots: list[Dot] = field(default_factory=list)
    traffic_bytes: float = 0
    # The access that moves the most: its bytes in all, and those that lie side by side.
    heaviest: tuple[float, float] = (0, 0)
    # By loop: its rounds that wait for memory, and the bytes that it loads for `tl.dot`.
    rounds: dict[int, float] = field(default_factory=dict)
    operand_bytes: dict[int, float] = field(default_factory=dict)
    # Shared memory that does not depend on the config's `num_stages`.
    shared_bytes: float = 0
    # Tiles that are made to be summed into, and the largest of any other that is not an index.
    accumulator_bytes: float = 0
    largest_bytes: float = 0
    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)

    def work(self, elements: float) -> None:
        self.followed += 1
        if self.followed > MOST_OPERATIONS:
            raise OverflowError("the kernel's loops do not end")
        self.operations += self.weight * elements
        self.code_operations += elements
        self.instructions += self.weight

    def access(self, pointers: "Tile", mask: object, cost: float = 1) -> None:
        element = pointers.element_bytes
        steps = zip(pointers.shape, pointers.strides, strict=True)
        distinct = [(size, stride) for size, stride in steps if stride != 0]
        run = 1
        for size, stride in sorted(distinct, key=lambda step: abs(step[1] or math.inf)):
            run *= size if stride is not None and abs(stride) == run else 1
        runs = math.prod(size for size, _ in distinct) / run
        share = mask.share if isinstance(mask, Tile) else 1
        moved = cost * self.weight * share * runs * max(run * element, SECTOR_BYTES)
        self.traffic_bytes += moved
        self.heaviest = max(self.heaviest, (moved, run * element))
        self.work(pointers.size * element / 4)


def _operator(function: Callable[[Any, Any], Any], is_swapped: bool = False) -> Any:
    def apply(tile: "Tile", other: object) -> "Tile":
        operands = (other, tile) if is_swapped else (tile, other)
        return tile.combine(function, *operands)

    return apply


@dataclass(eq=False, slots=True)
class Tile:
    """A tensor or a scalar. For a pointer, the type and the strides are of what it points to."""

    counts: Counts
    shape: tuple[int, ...] = ()
    element: Any = tl.int32
    # Of its first element, and from one element to the next in each dimension. None is unknown.
    value: Any = None
    strides: tuple[float | None, ...] = ()
    # The argument that it points into.
    argument: str | None = None
    # Of a mask: how much of it is true.
    share: float = 1
    # The loop that loaded it, unless it has been an operand of `tl.dot` already.
    loaded_in: int | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def element_bytes(self) -> float:
        return float(max(self.element.primitive_bitwidth, 8) / 8)

    @property
    def dtype(self) -> Any:
        return tl.pointer_type(self.element) if self.argument else self.element

    @property
    def type(self) -> Any:
        return self.dtype

    @property
    def T(self) -> "Tile":
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    def unknown(self, shape: Any, element: Any = None) -> "Tile":
        shape = tuple(map(int, shape))
        strides = tuple(None if size > 1 else 0 for size in shape)
        tile = Tile(self.counts, shape, element or self.element, None, strides)
        if tile.element.is_floating():
            self.counts.largest_bytes = max(
                self.counts.largest_bytes, tile.size * tile.element_bytes
            )
        return tile

    def of(self, value: object) -> "Tile":
        if isinstance(value, Tile):
            return value
        return Tile(self.counts, value=value, element=tl.int1)

    def to(self, dtype: Any, *_: object, **__: object) -> "Tile":
        self.counts.work(self.size)
        if dtype.is_ptr():
            return replace(self, element=dtype.element_ty, argument=self.argument or "?")
        if dtype.is_floating() and self.shape:
            return replace(self.unknown(self.shape, dtype), loaded_in=self.loaded_in)
        return replace(self, element=dtype)

    def combine(self, function: Callable[[Any, Any], Any], first: object, second: object) -> "Tile":
        a, b = self.of(first), self.of(second)
        steps = [list(zip(tile.shape, tile.strides, strict=True))[::-1] for tile in (a, b)]
        pairs = list(zip_longest(*steps, fillvalue=(1, 0)))[::-1]
        shape = tuple(max(x[0], y[0]) for x, y in pairs)
        ruling = max(
            a,
            b,
            key=lambda t: (bool(t.argument), t.element.is_floating(), t.element.primitive_bitwidth),
        )
        result = self.unknown(shape, tl.int1 if ruling.argument else ruling.element)
        result.element, result.argument = ruling.element, ruling.argument
        result.loaded_in = a.loaded_in if a.loaded_in is not None else b.loaded_in
        # The compiler folds most arithmetic on indexes into addresses, or takes it out of loops.
        is_index = ruling.argument or not ruling.element.is_floating()
        self.counts.work(result.size / 8 if is_index else result.size)
        if a.value is not None and b.value is not None:
            try:
                result.value = function(a.value, b.value)
            except (ArithmeticError, TypeError):
                result.value = None
        result.strides = tuple(_stride(function, a, b, x[1], y[1]) for x, y in pairs)
        if function is operator.and_:
            result.share = a.share * b.share
        elif function is operator.lt and a.value is not None and b.value is not None:
            extent = sum(size * (stride or 0) for size, stride in steps[0])
            if extent > 0 and not b.shape:
                result.share = min(1, (b.value - a.value) / extent if b.value > a.value else 1)
        return result

    def __getattr__(self, name: str) -> Any:
        """As in `tile.sum(1)`."""
        if not hasattr(tl, name):
            raise AttributeError(name)
        return functools.partial(self.counts.builtin(name), self)

    def __getitem__(self, index: object) -> "Tile":
        steps = list(zip(self.shape, self.strides, strict=True))
        for place, item in enumerate(index if isinstance(index, tuple) else (index,)):
            if item is None:
                steps.insert(place, (1, 0))
        return replace(self, shape=tuple(s for s, _ in steps), strides=tuple(s for _, s in steps))

    def __bool__(self) -> bool:
        return self.value is None or bool(self.value)

    def __neg__(self) -> "Tile":
        return self.combine(operator.sub, 0, self)

    def __invert__(self) -> "Tile":
        return self.unknown(self.shape)

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, True)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv), _operator(operator.floordiv, True)
    __mod__, __rmod__ = _operator(operator.mod), _operator(operator.mod, True)
    __and__, __rand__ = _operator(operator.and_), _operator(operator.and_, True)
    __or__, __ror__ = _operator(operator.or_), _operator(operator.or_, True)
    __xor__, __rxor__ = _operator(operator.xor), _operator(operator.xor, True)
    __lshift__, __rlshift__ = _operator(operator.lshift), _operator(operator.lshift, True)
    __rshift__, __rrshift__ = _operator(operator.rshift), _operator(operator.rshift, True)
    __lt__, __gt__ = _operator(operator.lt), _operator(operator.lt, True)
    __le__, __ge__ = _operator(operator.le), _operator(operator.le, True)
    __eq__, __ne__ = _operator(operator.eq), _operator(operator.ne)


def _stride(function: object, a: Tile, b: Tile, x: float | None, y: float | None) -> float | None:
    if x is None or y is None:
        return None
    if x == y == 0:
        return 0
    if function in (operator.add, operator.sub):
        return x + y if function is operator.add else x - y
    if function is operator.mul:
        scale, stride = (a, y) if x == 0 else (b, x)
        return stride * scale.value if scale.size == 1 and scale.value is not None else None
    # Indexes are wrapped or clamped only at the edges of a problem.
    return x if function in (operator.mod, min, max) and y == 0 else None
