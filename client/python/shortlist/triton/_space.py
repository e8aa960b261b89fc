"""A whole space of configs, from lists and conditions."""

import inspect
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from triton import Config

Condition = Callable[..., object] | str
# Config takes these apart from the kernel's own arguments.
OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def _as_test(condition: Condition, names: Iterable[str]) -> Callable[[dict[str, Any]], object]:
    if isinstance(condition, str):
        code = compile(condition.strip(), f"the condition `{condition}`", "eval")
        return lambda values: eval(code, dict(values))
    parameters = inspect.signature(condition).parameters
    wanted = [name for name in parameters if name in names]
    if len(parameters) == 1 and not wanted:
        return condition
    for name, parameter in parameters.items():
        if name not in wanted and parameter.default is parameter.empty:
            raise ValueError(f"a condition takes '{name}', but the parameters are {sorted(names)}")
    return lambda values: condition(**{name: values[name] for name in wanted})


def list_configs(
    configs: Mapping[str, Iterable[Any]] | Iterable[Config] | None,
    conditions: Condition | Iterable[Condition],
) -> list[Config]:
    if isinstance(configs, Mapping):
        for name, values in configs.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise TypeError(f"'{name}' needs a list of values, not {values!r}")
        listed = []
        for values in itertools.product(*configs.values()):
            kwargs = dict(zip(configs, values, strict=True))
            options = {name: kwargs.pop(name) for name in OPTIONS if name in kwargs}
            listed.append(Config(kwargs, **options))
        if not listed:
            raise ValueError("a parameter has an empty list of values")
    else:
        listed = list(configs or ())
    if isinstance(conditions, str) or callable(conditions):
        conditions = [conditions]
    names = {*OPTIONS, *(name for config in listed for name in config.kwargs)}
    for condition in conditions:
        test = _as_test(condition, names)
        listed = [config for config in listed if test(dict.fromkeys(names) | config.all_kwargs())]
        if not listed:
            raise ValueError("no config meets the conditions")
    return listed
