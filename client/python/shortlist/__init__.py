"""Tunes OpenCL kernels through a running shortlistd.

plan = shortlist.Client().tune(queue, "gemm", {"m": m, "n": n, "k": k})
plan(queue, a, b, c).wait()
"""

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
