import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from harness import BIN, Shortlist
from postgres import Postgres

sys.path.insert(0, str(BIN.parent / "python"))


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
