"""From a condition that is a Python function to an expression, which the daemon can evaluate.

The function is called on every combination of the parameters that it reads, and the expression
lists those that pass. So it may call anything, and its source need not be at hand.
"""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from ._errors import BadInputError
from ._values import Value

Space = Mapping[str, Sequence[Value]]
Condition = str | Callable[..., object]

# A few seconds of calls.
_MOST_COMBINATIONS = 2_000_000


class _Unlisted(BaseException):
    """A function read a parameter that is not being varied yet. Its handlers must not see this."""


class _Config(Mapping[str, Value]):
    """What a function of one argument gets. Its parameters are items, and attributes too."""

    def __init__(self, space: Space, known: dict[str, Value]) -> None:
        self._space = space
        self._known = known

    def __getitem__(self, name: str) -> Value:
        if name not in self._known and name in self._space:
            raise _Unlisted(name)
        if name not in self._known:
            raise KeyError(f"{name!r} is no parameter; only a string condition can use the problem")
        return self._known[name]

    def __getattr__(self, name: str) -> Value:
        if name not in self._space:
            raise AttributeError(f"there is no parameter {name!r}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._space)

    def __len__(self) -> int:
        return len(self._space)


def _table(test: Callable[[dict[str, Value]], object], space: Space, names: list[str]) -> bytes:
    """Whether each combination passes, with the last name changing fastest."""
    if math.prod(len(space[name]) for name in names) > _MOST_COMBINATIONS:
        raise BadInputError(
            f"a condition reads {', '.join(names)}, which have too many combinations to call it "
            "on: split it into several, or give it as a string"
        )

    def passes(values: tuple[Value, ...]) -> bool:
        try:
            return bool(test(dict(zip(names, values, strict=True))))
        except ArithmeticError:
            # As in an expression.
            return False

    return bytes(map(passes, itertools.product(*(space[name] for name in names))))


def _expression(table: bytes, space: Space, names: list[str]) -> str:
    if all(table) or not any(table):
        return str(all(table))
    name, *rest = names
    step = len(table) // len(space[name])
    alike: dict[bytes, list[Value]] = {}
    for index, value in enumerate(space[name]):
        alike.setdefault(table[index * step :][:step], []).append(value)
    if len(alike) == 1:
        return _expression(table[:step], space, rest)
    terms = [
        f"{name} in {values!r}" + ("" if all(part) else f" and {_expression(part, space, rest)}")
        for part, values in alike.items()
        if any(part)
    ]
    return _either(terms)


def _either(terms: list[str]) -> str:
    # By halves, since the daemon bounds an expression's depth.
    half = len(terms) // 2
    return f"({_either(terms[:half])} or {_either(terms[half:])})" if half else terms[0]


def to_expression(condition: Condition, space: Space) -> str:
    if not callable(condition):
        return str(condition)
    takes = inspect.signature(condition).parameters.values()
    names = [argument.name for argument in takes if argument.name in space]
    others = [a.name for a in takes if a.name not in space and a.default is a.empty]
    if not others:
        table = _table(lambda known: condition(**known), space, names)
        return _expression(table, space, names)
    if names or len(others) > 1:
        raise BadInputError(
            f"a condition takes {others[0]!r}, and the parameters are {', '.join(space)}"
        )
    while True:
        try:
            table = _table(lambda known: condition(_Config(space, known)), space, names)
        except _Unlisted as unlisted:
            names.append(unlisted.args[0])
        else:
            return _expression(table, space, names)
