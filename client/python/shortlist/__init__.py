"""Tunes OpenCL, CUDA and Triton kernels, and launches what was chosen.

plan = shortlist.Client().tune(queue, "gemm", {"m": m, "n": n, "k": k})
plan(queue, a, b, c).wait()
"""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._client import Client
from ._errors import BadInputError, DoubtWarning, Error, NotTunedWarning, UnavailableError
from ._kernel import Kernel, Local
from ._plan import Plan
from ._results import Model, Padding, Prediction
from ._search import Best, Search

__version__ = _native.VERSION

__all__ = [
    "BadInputError",
    "Best",
    "Client",
    "DoubtWarning",
    "Error",
    "Kernel",
    "Local",
    "Model",
    "NotTunedWarning",
    "Padding",
    "Plan",
    "Prediction",
    "Search",
    "UnavailableError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Triton is an extra, and slow to import.
        if name == "triton":
            return importlib.import_module(".triton", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
