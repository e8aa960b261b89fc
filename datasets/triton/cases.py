"""What a kernel needs in order to be measured."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch


@dataclass(frozen=True)
class Tensor:
    shape: Sequence[int]
    dtype: torch.dtype = torch.float16
    # It starts as zeros. Any other has random values.
    is_output: bool = False

    def make(self, device: str) -> torch.Tensor:
        tensor = torch.zeros(self.shape, dtype=self.dtype, device=device)
        if self.is_output or device == "meta":
            return tensor
        return tensor.normal_(0, 0.5) if tensor.is_floating_point() else tensor.random_(0, 100)


def output(*shape: int, dtype: torch.dtype = torch.float16) -> Tensor:
    return Tensor(shape, dtype, is_output=True)


def values(*shape: int, dtype: torch.dtype = torch.float16) -> Tensor:
    return Tensor(shape, dtype)


@dataclass(frozen=True)
class Case:
    """The kernel takes its tensors, then its sizes, then its parameters."""

    kernel: Any
    # As `shortlist.triton.autotune` takes them.
    space: Mapping[str, Sequence[Any]]
    conditions: Sequence[str]
    problems: Sequence[Sequence[int]]
    # From a problem's sizes.
    tensors: Callable[..., Sequence[Tensor]]
    # These get the kernel's arguments as attributes. `expected` gives the last tensor's values.
    programs: Callable[[Any], Sequence[int]]
    expected: Callable[[Any], torch.Tensor]

    @property
    def name(self) -> str:
        return str(self.kernel.__name__)

    @property
    def key(self) -> list[str]:
        first = len(self.tensors(*self.problems[0]))
        return list(self.kernel.arg_names[first : first + len(self.problems[0])])

    def arguments(self, problem: Sequence[int], device: str) -> list[Any]:
        return [*(tensor.make(device) for tensor in self.tensors(*problem)), *problem]

    def grid(self, arguments: Mapping[str, Any]) -> Sequence[int]:
        return self.programs(SimpleNamespace(**arguments))

    def reference(self, arguments: Mapping[str, Any]) -> dict[str, torch.Tensor]:
        """In single precision."""
        tensors = {
            name: value.float()
            for name, value in arguments.items()
            if isinstance(value, torch.Tensor)
        }
        return {list(tensors)[-1]: self.expected(SimpleNamespace(**{**arguments, **tensors}))}


def powers(least: int, most: int) -> list[int]:
    return [1 << bits for bits in range(least.bit_length() - 1, most.bit_length())]
