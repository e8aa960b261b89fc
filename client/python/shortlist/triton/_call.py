"""One call of a kernel, which any config can complete."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from triton import Config
from triton.runtime.autotuner import Heuristics
from triton.runtime.jit import JITFunction, KernelInterface


@dataclass(frozen=True)
class Call:
    # What the decorator wraps: a jitted function, perhaps within `triton.heuristics`.
    fn: Any
    args: Sequence[Any]
    # With `grid` and `warmup`, as Triton's hooks see them.
    kwargs: Mapping[str, Any]

    @property
    def kernel(self) -> Any:
        """The jitted function."""
        kernel = self.fn
        while isinstance(kernel.fn, KernelInterface):
            kernel = kernel.fn
        return kernel

    @property
    def is_interpreted(self) -> bool:
        return not isinstance(self.kernel, JITFunction)

    def named(self, config: Config | None = None) -> dict[str, Any]:
        """The arguments as hooks get them."""
        tuned = config.all_kwargs() if config else {}
        return {**dict(zip(self.fn.arg_names, self.args, strict=False)), **self.kwargs, **tuned}

    def keywords(self, config: Config) -> dict[str, Any]:
        """Those that reach the jitted function, with what the heuristics add."""
        keywords = {**self.kwargs, **config.all_kwargs()}
        fn = self.fn
        while fn is not self.kernel:
            if isinstance(fn, Heuristics):
                for name, heuristic in fn.values.items():
                    keywords[name] = heuristic(self.named() | keywords)
            fn = fn.fn
        return keywords

    def launch(self, config: Config) -> None:
        self.fn.run(*self.args, **self.kwargs, **config.all_kwargs())

    def block_shapes(self, config: Config) -> dict[str, list[int]]:
        """Of the tensor descriptors. They are compiled in, and a config's hook may set them."""
        named = self.named(config)
        names = [name for name, value in named.items() if hasattr(value, "block_shape")]
        if names and config.pre_hook:
            config.pre_hook(named)
        return {name: list(named[name].block_shape) for name in names}

    def compile(self, config: Config, block_shapes: Mapping[str, list[int]]) -> Any:
        """It leaves the GPU alone."""
        for name, shape in block_shapes.items():
            self.named()[name].block_shape = shape
        return self.kernel.run(*self.args, **self.keywords(config) | {"warmup": True})
