"""`shortlist.triton.autotune`. Triton picks its mode at import, so each app is a process."""

import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import pytest
from harness import BIN, HERE, PATIENCE_SECONDS, ROOT, Shortlist

APPS = HERE / "triton_apps"


@pytest.fixture(scope="module")
def packages() -> str:
    words = ["bash", "-c", "source scripts/common.sh; triton_tools"]
    return subprocess.check_output(words, cwd=ROOT, text=True).strip()


@pytest.fixture
def app(cli: Shortlist, packages: str) -> Iterator[Any]:
    """Starts a Python program of triton_apps."""
    started = []

    def start(*words: str, interpret: bool = False) -> subprocess.Popen[str]:
        env = cli.env | {
            "PYTHONPATH": f"{packages}:{BIN.parent / 'python'}:{ROOT / 'datasets/triton'}",
            "TRITON_CACHE_DIR": str(cli.folder / "triton"),
            "TRITON_INTERPRET": str(int(interpret)),
            "OMP_NUM_THREADS": "1",
            "SHORTLIST_BIN": str(BIN),
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(
            subprocess.Popen([sys.executable, *words], env=env, cwd=APPS, text=True, **pipes)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def output(process: subprocess.Popen[str]) -> str:
    text, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 0, text
    return text


@pytest.mark.parametrize("file", ["interpreted.py", "compiled.py"])
def test_in_one_process(cli: Shortlist, app: Any, file: str) -> None:
    with cli.daemon():
        output(
            app(
                "-m",
                "pytest",
                "-qp",
                "no:cacheprovider",
                "--noconftest",
                file,
                interpret=file == "interpreted.py",
            )
        )


def test_ranks_tune_once_and_the_choice_lasts(cli: Shortlist, app: Any) -> None:
    # No daemon runs, so each has its own.
    ranks = [app("rank.py", interpret=True) for _ in range(3)]
    for rank in ranks:
        assert rank.stdout.readline() == "ready\n"
    for rank in ranks:
        rank.stdin.write("\n")
        rank.stdin.flush()
    results = [json.loads(output(rank).splitlines()[-1]) for rank in ranks]
    assert [result["block"] for result in results] == [64] * 3
    assert sorted(result["timed"] for result in results) == [0, 0, 5]
    assert cli.stored_trials() == 5

    later = app("rank.py", interpret=True)
    later.stdin.write("\n")
    assert json.loads(output(later).splitlines()[-1]) == {"block": 64, "timed": 0}

    (choice,) = cli.json("choices")
    assert (choice["kernel"], choice["config"]["BLOCK"]) == ("double", 64)
    assert "double" in cli.run("export", "--format", "csv").stdout
    assert "no choice is stored" in cli.run("export", "--format", "header").stderr
    cli.run("report", "-o", "report.html")
