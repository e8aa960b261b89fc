"""Runs the built programs as a user would, on PoCL and in a home of their own."""

import contextlib
import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BIN = Path(os.environ.get("SHORTLIST_BIN", ROOT / "build/bin")).resolve()
FAULTS = HERE / "faults"
SPECS = HERE / "specs"
SMALL_GEMM = ("gemm", "--problem", "m=33,n=20,k=17")
# Only so that a hang ends.
PATIENCE_SECONDS = 300

Word = str | int | Path


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def statuses(tuning: dict[str, Any], parameter: str) -> dict[Any, str]:
    """Each trial's status, by its value of a parameter that no two trials share."""
    found = {trial["config"][parameter]: trial["status"] for trial in tuning["trials"]}
    assert len(found) == len(tuning["trials"])
    return found


class Shortlist:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        self.socket = self.home / "shortlistd.sock"
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("SHORTLIST_")
        }
        self.env |= {"SHORTLIST_HOME": str(self.home), "SHORTLIST_DEVICE": "cpu"}

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def start(
        self, *words: Word, program: str = "shortlist", stderr: int | None = None
    ) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [str(word) for word in (BIN / program, *words)],
            env=self.env,
            cwd=self.folder,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )

    def run(
        self, *words: Word, status: int = 0, stdin: str = "", program: str = "shortlist"
    ) -> subprocess.CompletedProcess[str]:
        with self.start(*words, program=program, stderr=subprocess.PIPE) as process:
            try:
                stdout, stderr = process.communicate(stdin, PATIENCE_SECONDS)
            finally:
                process.kill()
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def json(self, *words: Word) -> Any:
        return json.loads(self.run(*words, "--json").stdout)

    def error(self, *words: Word, status: int = 2) -> str:
        result = self.run(*words, "--json", status=status)
        assert result.stdout == ""
        return result.stderr

    def stored_trials(self) -> int:
        return int(self.json("status")["trials"])

    def daemon_listens(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    @contextlib.contextmanager
    def daemon(self) -> Iterator[subprocess.Popen[str]]:
        with self.start(program="shortlistd") as process:
            try:
                wait_until(lambda: self.daemon_listens() or process.poll() is not None)
                assert process.poll() is None
                yield process
            finally:
                process.terminate()
