import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import PACKAGE, Shortlist
from postgres import Postgres

sys.path.insert(0, str(PACKAGE))


@pytest.fixture
def cli() -> Iterator[Shortlist]:
    # Unlike pytest's own folders, this one is short enough for a socket's path.
    with tempfile.TemporaryDirectory(prefix="shortlist-") as folder:
        yield Shortlist(Path(folder))


@pytest.fixture
def database() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="shortlist-") as folder:
        server = Postgres(Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture
def client(cli: Shortlist) -> Iterator[Any]:
    """The Python package's, with a daemon."""
    import shortlist

    with cli.daemon():
        yield shortlist.Client(f"unix:{cli.socket}")


@pytest.fixture(scope="module")
def queue() -> Iterator[Any]:
    import pyopencl as cl

    # Intel's CPU runtime forgets a context that only its queue holds.
    context = cl.Context(dev_type=cl.device_type.CPU)
    yield cl.CommandQueue(context)
