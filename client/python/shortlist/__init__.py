"""Tunes OpenCL kernels through a running shortlistd.

plan = shortlist.Client().tune(queue, "gemm", {"m": m, "n": n, "k": k})
plan(queue, a, b, c).wait()
"""

import importlib
from typing import TYPE_CHECKING

from ._client import Client
from ._errors import BadInputError, DoubtWarning, Error, UnavailableError
from ._kernel import Kernel, Local
from ._plan import Plan
from ._search import Best, Search

__all__ = [
    "BadInputError",
    "Best",
    "Client",
    "DoubtWarning",
    "Error",
    "Kernel",
    "Local",
    "Plan",
    "Search",
    "UnavailableError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Triton is an extra, and slow to import.
        if name == "triton":
            return importlib.import_module(".triton", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
