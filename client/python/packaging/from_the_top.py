"""A build back end that builds the project at the top of the repository."""

import os
from pathlib import Path

from hatchling.build import build_wheel

__all__ = ["build_wheel"]

os.chdir(Path(__file__).resolve().parents[3])
