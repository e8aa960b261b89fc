"""The decorator, and what a call of the decorated kernel does."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import triton
from triton import Config, knobs

from ._call import Call
from ._search import Search, Settings
from ._space import Condition, list_configs
from ._verifier import Checks, Reference


class Autotuner(triton.runtime.Autotuner):  # type: ignore[misc]
    """Triton's own class, with its attributes and its pruning, but another search."""

    def __init__(self, fn: Any, settings: Settings, **arguments: Any) -> None:
        super().__init__(fn, fn.arg_names, **arguments)
        self._settings = settings
        self._names = frozenset(fn.arg_names)
        # Unlike `cache_results`, it holds for the interpreter too.
        self.lasts = bool(arguments["cache_results"] or knobs.autotuning.cache)

    @property
    def has_do_bench(self) -> bool:
        return self._do_bench is not None

    def run(self, *args: Any, **kwargs: Any) -> Any:
        config = self.configs[0]
        if len(self.configs) > 1:
            # The same key as Triton's, made with less copying.
            named = dict(zip(self.arg_names, args))  # noqa: B905
            for name in kwargs:
                if name in self._names:
                    named[name] = kwargs[name]
            parts = [named[name] for name in self.keys if name in named]
            key = (*parts, *[str(arg.dtype) for arg in named.values() if hasattr(arg, "dtype")])
            config = self.cache.get(key)
            if config is None:
                config = self._tune(key, Call(self.fn, args, kwargs))
        self.best_config = config
        if config.pre_hook is not None:
            config.pre_hook(Call(self.fn, args, kwargs).named(config))
        return self.fn.run(*args, **kwargs, **config.all_kwargs())

    def _tune(self, key: tuple[Any, ...], call: Call) -> Config:
        self.nargs: dict[str, Any] | None = dict(zip(self.arg_names, call.args, strict=False))
        try:
            configs = self.prune_configs(call.kwargs)
            if not configs:
                raise ValueError("`prune_configs_by` left no config; its `top_k` is too small")
            if given := {name for c in configs for name in c.kwargs if name in call.kwargs}:
                raise ValueError(
                    f"Conflicting meta-parameters: {', '.join(sorted(given))}. "
                    "The configs set them, so the call may not."
                )
            # Triton compiles only what is launched, so there is nothing to time.
            if call.kwargs.get("warmup"):
                return configs[0]
            start = time.perf_counter()
            outcome = Search(self, call, configs, self._settings).run()
        finally:
            self.nargs = None
        self.cache[key] = outcome.best
        self.configs_timings = outcome.timings
        if not outcome.is_cached:
            self.bench_time = time.perf_counter() - start
            if knobs.autotuning.print:
                print(
                    f"Triton autotuning for function {self.base_fn.__name__},\n"
                    f"with key as {key},\nfinished after {self.bench_time:.2f}s,\n"
                    f"best config selected: {outcome.best};"
                )
        return outcome.best


def autotune(
    configs: Iterable[Config] | Mapping[str, Iterable[Any]],
    key: Sequence[str],
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., object] | None = None,
    post_hook: Callable[..., object] | None = None,
    warmup: int | None = None,
    rep: int | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., Any] | None = None,
    cache_results: bool = True,
    *,
    conditions: Condition | Iterable[Condition] = (),
    reference: Reference | None = None,
    outputs: Collection[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    top_k: int | None = None,
    seconds: float | None = None,
    server: str | None = None,
) -> Callable[[Any], Autotuner]:
    """Tunes a `@triton.jit` kernel. The arguments before `*` are those of `triton.autotune`.

    configs: a list of `triton.Config`, or a dict from each parameter to a list of its values.
    cache_results: whether choices last across processes. Unlike Triton's, they do by default.
    conditions: functions of parameters, or expressions, that a config must make true.
    reference: from a dict of the kernel's arguments, a dict of its outputs' right values.
    outputs: the names of the tensors to compare. By default, all.
    rtol, atol: as in `torch.isclose`. By default they follow from the types and the values.
    top_k, seconds: how many configs to try besides the first, and for how long.
    server: the daemon's address, as for `shortlist.Client`.
    """
    budget = {"top_k": top_k, "seconds": seconds}
    for name, limit in budget.items():
        if limit is not None and not 0 < limit < float("inf"):
            raise ValueError(f"`{name}` must be a number above 0, not {limit}")
    settings = Settings(
        Checks(reference, [outputs] if isinstance(outputs, str) else outputs, rtol, atol),
        {name: limit for name, limit in budget.items() if limit is not None},
        server,
    )
    listed = list_configs(configs, conditions)
    return lambda fn: Autotuner(
        fn,
        settings,
        configs=listed,
        key=key,
        prune_configs_by=prune_configs_by,
        reset_to_zero=reset_to_zero,
        restore_value=restore_value,
        pre_hook=pre_hook,
        post_hook=post_hook,
        warmup=warmup,
        rep=rep,
        use_cuda_graph=use_cuda_graph,
        do_bench=do_bench,
        cache_results=cache_results,
    )
