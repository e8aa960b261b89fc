"""Keeps the caller's tensors as they were, and compares what configs leave in them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from ._call import Call

# Comparisons go in pieces of this many elements, which bounds their temporary memory.
PIECE = 1 << 25
# A sum that nearly cancels is as inexact as its neighbours, of which it has this many.
STRETCH = 256
# By the bytes of a float. Configs sum in different orders, and round what they have summed so far.
# Single precision allows for `tl.dot`, which by default keeps 10 bits of each factor.
TOLERANCES = {8: 1e-9, 4: 2e-3, 2: 1e-2, 1: 0.15}
# It has three bits fewer than float16.
BFLOAT16_TOLERANCE = 4e-2

Reference = Callable[[dict[str, Any]], Mapping[str, Any]]


@dataclass(frozen=True)
class Checks:
    """The decorator's arguments of these names."""

    reference: Reference | None = None
    outputs: Collection[str] | None = None
    rtol: float | None = None
    atol: float | None = None


def find_tensors(name: str, value: object) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, tuple):
        for item in value:
            yield from find_tensors(name, item)
    elif isinstance(base := getattr(value, "base", None), torch.Tensor):
        # A tensor descriptor, or what `triton.reinterpret` gives.
        yield name, base


def span(tensor: torch.Tensor) -> int:
    """The elements from its first to its last, with any gaps."""
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return 1 + sum((size - 1) * stride for size, stride in steps) if tensor.numel() else 0


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    try:
        return tensor.clone()
    except torch.cuda.OutOfMemoryError:
        return tensor.cpu()


def _pieces(got: torch.Tensor, other: torch.Tensor) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    for piece, kept in zip(got.split(PIECE), other.split(PIECE), strict=True):
        yield piece, kept.to(piece.device)


def _is_same(got: torch.Tensor, other: torch.Tensor) -> bool:
    bits = {1: torch.uint8, 2: torch.int16, 4: torch.int32}.get(got.element_size(), torch.int64)
    return all(torch.equal(a.view(bits), b.view(bits)) for a, b in _pieces(got, other))


def _wide(tensor: torch.Tensor) -> torch.dtype:
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 8
    return torch.float32 if is_narrow else torch.float64


def _stretches(piece: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.pad(piece, (0, -len(piece) % STRETCH)).view(-1, STRETCH)


def _tolerance(tensor: torch.Tensor) -> float:
    if not tensor.is_floating_point():
        return 0
    if tensor.dtype == torch.bfloat16:
        return BFLOAT16_TOLERANCE
    return TOLERANCES[tensor.element_size()]


class _Memory:
    """What a tensor argument points to."""

    def __init__(self, name: str, tensor: torch.Tensor) -> None:
        self.name = name
        self.tensor = tensor
        # Unlike a view, it can be written without autograd's noticing.
        self.flat = tensor.new_empty(0).set_(
            tensor.untyped_storage(), tensor.storage_offset(), (span(tensor),), (1,)
        )
        self.original = _copy(self.flat)
        self.is_poisoned = False
        # Absent for an input.
        self.expected: torch.Tensor | None = None
        # For each stretch of what is expected, the size of the terms that were probably summed.
        self.scales = torch.empty(0)

    def overlaps(self, other: "_Memory") -> bool:
        first, second = sorted((self.flat, other.flat), key=torch.Tensor.data_ptr)
        return bool(second.data_ptr() < first.data_ptr() + first.numel() * first.element_size())

    def expect(self, values: torch.Tensor) -> None:
        self.expected = _copy(values.reshape(-1))
        if not values.is_floating_point():
            return
        peaks = []
        for piece in self.expected.split(PIECE):
            sizes = piece.to(_wide(piece)).abs()
            # Masks are often filled with infinity, or the largest number that there is.
            sizes.masked_fill_(~(sizes < torch.finfo(piece.dtype).max / 2), 0)
            peaks.append(_stretches(sizes).amax(1))
        self.scales = torch.cat(peaks)


class Verifier:
    def __init__(self, call: Call, checks: Checks) -> None:
        self._checks = checks
        self._memories = [
            _Memory(*found)
            for name, value in call.named().items()
            for found in find_tensors(name, value)
            if found[1].numel()
        ]
        tensors = {name for name, value in call.named().items() if any(find_tensors(name, value))}
        self._check_names("outputs", checks.outputs or (), tensors)
        # A result is no more exact than the inputs, but 8-bit ones are widened before any sum.
        self._least_tolerance = max(
            (
                _tolerance(memory.flat)
                for memory in self._memories
                if memory.flat.element_size() > 1
            ),
            default=0,
        )
        self._has_expected = checks.reference is not None
        if checks.reference is not None:
            try:
                with torch.no_grad():
                    self._expect(checks.reference(call.named()), tensors)
            finally:
                self.restore()

    def poison(self, write_only: Collection[str]) -> None:
        """Names the arguments that no config reads."""
        for memory in self._memories:
            # A fresh tensor often holds the last call's results, which would hide a missed element.
            memory.is_poisoned = (
                memory.name in write_only
                and memory.flat.is_floating_point()
                and sum(map(memory.overlaps, self._memories)) == 1
            )

    def restore(self) -> None:
        for memory in self._memories:
            memory.flat.copy_(memory.original)

    def prepare(self) -> None:
        """For the run that is checked."""
        self.restore()
        for memory in self._memories:
            if memory.is_poisoned:
                memory.flat.fill_(float("nan"))

    def disagreement(self) -> str:
        """Empty if the run was right. With no reference, the first run is right by definition."""
        outputs = self._checks.outputs
        compared = [
            memory for memory in self._memories if outputs is None or memory.name in outputs
        ]
        if not self._has_expected:
            self._has_expected = True
            for memory in compared:
                if memory.is_poisoned or not _is_same(memory.flat, memory.original):
                    memory.expect(memory.flat)
            return ""
        for memory in compared:
            if memory.expected is not None:
                got = memory.tensor.detach() if self._checks.reference else memory.flat
                if difference := self._difference(memory, got.reshape(-1), memory.expected):
                    return difference
            elif not self._checks.reference and not _is_same(memory.flat, memory.original):
                # It may be an output that already held the first config's results.
                memory.expect(memory.original)
                if difference := self._difference(memory, memory.flat, memory.original):
                    return difference
        return ""

    @staticmethod
    def _check_names(what: str, names: Collection[str], tensors: Collection[str]) -> None:
        for name in names:
            if name not in tensors:
                raise ValueError(
                    f"`{what}` names '{name}', but the kernel's tensors are {sorted(tensors)}"
                )

    def _expect(self, expected: object, tensors: Collection[str]) -> None:
        if not isinstance(expected, Mapping) or not expected:
            raise TypeError("`reference` must return a dict from outputs' names to their values")
        self._check_names("reference", expected, tensors)
        for memory in self._memories:
            if memory.name not in expected:
                continue
            values = torch.as_tensor(expected[memory.name], device=memory.tensor.device)
            if values.squeeze().shape != memory.tensor.squeeze().shape:
                raise ValueError(
                    f"`reference` gave '{memory.name}' the shape {tuple(values.shape)}, "
                    f"but it has {tuple(memory.tensor.shape)}"
                )
            memory.expect(values.detach().to(memory.tensor.dtype))

    def _difference(self, memory: _Memory, got: torch.Tensor, expected: torch.Tensor) -> str:
        is_float = got.is_floating_point()
        rtol, atol = self._checks.rtol, self._checks.atol
        if rtol is None:
            rtol = max(_tolerance(got), self._least_tolerance) if is_float else 0
        for number, (ours, theirs) in enumerate(_pieces(got, expected)):
            if is_float or rtol or atol:
                ours, theirs = ours.to(_wide(ours)), theirs.to(_wide(ours))
                excess = (ours - theirs).abs() - rtol * theirs.abs()
                if atol is None and is_float:
                    scales = memory.scales.split(PIECE // STRETCH)[number].to(ours.device)
                    excess = (_stretches(excess) - rtol * scales[:, None]).view(-1)[: len(ours)]
                is_right = (excess <= (atol or 0)) | (ours == theirs)
                is_right |= ours.isnan() & theirs.isnan()
            else:
                is_right = ours == theirs
            if not is_right.all():
                at = int(is_right.to(torch.uint8).argmin())
                return (
                    f"element {number * PIECE + at} of '{memory.name}' is {ours[at].item():.6g}, "
                    f"not {theirs[at].item():.6g}"
                )
        return ""
