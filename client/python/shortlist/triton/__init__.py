"""A drop-in for `triton.autotune`. It needs Triton and PyTorch."""

from ._autotuner import autotune

__all__ = ["autotune"]
