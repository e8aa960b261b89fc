"""Timings that the caller measures: suggest, import and export, on a kernel that cannot be run."""

import contextlib
import csv
import json
import signal
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from harness import SPECS, Shortlist, Word, wait_until

CUDA = SPECS / "cuda.json"
GPU: list[Word] = ["--device-file", SPECS / "gpu.json"]
TIMINGS = "block_size_x,tile,time_ms\n32,1,4.5\n64,1,1.25\n64,2,0\n"


def suggest(cli: Shortlist, answer: Callable[[Any], Any], *words: Word) -> tuple[list[Any], Any]:
    """The configs that were asked for, and the best."""
    asked = []
    with cli.start("suggest", CUDA, *GPU, *words) as process:
        assert process.stdout is not None
        while "config" in (message := json.loads(process.stdout.readline())):
            asked.append(message["config"])
            print(json.dumps(answer(message["config"])), file=process.stdin, flush=True)
        assert process.stdout.read() == ""
    assert process.returncode == 0
    return asked, message["best"]


def made_up_time(config: Any) -> Any:
    if config["tile"] == 4:
        return {"failed": "out of registers"}
    return {"time_ms": 1 + abs(config["block_size_x"] * config["tile"] - 256) + config["tile"]}


@pytest.fixture(autouse=True)
def without_opencl(cli: Shortlist) -> None:
    (cli.folder / "vendors").mkdir()
    cli.env["OCL_ICD_VENDORS"] = str(cli.folder / "vendors")


def test_a_cuda_spec_is_counted_but_not_run(cli: Shortlist) -> None:
    count = cli.json("space", CUDA)
    assert (count["cartesian"], count["valid"]) == (12, 9)
    assert not cli.home.exists()
    del cli.env["OCL_ICD_VENDORS"]
    assert "CUDA" in cli.error("tune", CUDA)


def test_suggest_asks_for_each_config_once(cli: Shortlist) -> None:
    asked, best = suggest(cli, made_up_time, "--top-k", 100)
    assert len({json.dumps(config) for config in asked}) == len(asked) == cli.stored_trials() == 9
    assert (best["config"], best["time_ms"]) == ({"block_size_x": 256, "tile": 1}, 2)


def test_suggest_is_seeded_and_can_leave_the_store_alone(cli: Shortlist) -> None:
    words: list[Word] = ["--top-k", 4, "--strategy", "random", "--no-store", "--seed"]
    asked, best = suggest(cli, lambda _: {"failed": "no"}, *words, 7)
    assert (len(asked), best) == (4, None)
    assert suggest(cli, made_up_time, *words, 7)[0] == asked
    assert suggest(cli, made_up_time, *words, 8)[0] != asked
    assert cli.stored_trials() == 0


@pytest.mark.parametrize(
    "line", ['{"time_ms": 0}', '{"time_ms": NaN}', '{"time_ms": 1e999}', '{"time": 1}', "1.5", ""]
)
def test_a_bad_answer_loses_no_earlier_one(cli: Shortlist, line: str) -> None:
    answers = f'{{"time_ms": 2}}\r\n\n{{"failed": "no"}}\n{line}\n'
    message = cli.run("suggest", CUDA, *GPU, stdin=answers, status=2).stderr
    assert (f"not: {line}" if line else "the input ended") in message
    assert cli.stored_trials() == 2


def test_import_adds_a_file_once_and_a_bad_file_not_at_all(cli: Shortlist) -> None:
    words: list[Word] = ["import", cli.write("timings.csv", TIMINGS), "--spec", CUDA, *GPU]
    assert cli.json(*words) == {"imported": 3, "failed": 1, "best_ms": 1.25, "rows": 3}
    assert cli.json(*words)["imported"] == 0
    cli.write("timings.csv", TIMINGS + "128,1,3\n128,2,quick\n")
    assert "timings.csv: line 6" in cli.error(*words)
    assert cli.stored_trials() == 3


@pytest.mark.parametrize("form", ["t4", "csv"])
def test_export_then_import_loses_nothing(cli: Shortlist, form: str) -> None:
    # Enough for several messages each way.
    rows = "".join(f"{32 * (i % 4 + 1)},{i},{i + 0.1}\n" for i in range(3, 12_000))
    cli.run("import", cli.write("timings.csv", TIMINGS + rows), "--spec", CUDA, *GPU)
    suggest(cli, made_up_time, "--top-k", 2)
    exported = cli.write(f"exported.{form}", cli.run("export", "--format", form).stdout)
    assert cli.json("import", exported)["imported"] == 0

    cli.env["SHORTLIST_HOME"] = str(cli.folder / "other")
    assert cli.json("import", exported)["imported"] == cli.stored_trials() == 12_002
    again = cli.run("export", "--format", form).stdout
    assert again.splitlines() == exported.read_text().splitlines()


def test_an_exported_profile_serves_as_a_device_file(cli: Shortlist) -> None:
    def exported() -> list[dict[str, str]]:
        return list(csv.DictReader(cli.run("export", "--format", "csv").stdout.splitlines()))

    timings = cli.write("timings.csv", TIMINGS)
    card = {"name": "Card", "local_memory_bytes": 49152, "max_work_item_sizes": [64, 64, 64]}
    cli.run("import", timings, "--device-file", cli.write("card.json", json.dumps(card)))
    profile = cli.write("profile.json", exported()[0]["profile"])
    assert cli.json("import", timings, "--device-file", profile)["imported"] == 0


def has_nameless_file(pid: int, folder: Path) -> bool:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            target = descriptor.readlink()
            if target.parent == folder and target.name.endswith("(deleted)"):
                return True
    return False


def test_an_interrupted_import_stores_nothing(cli: Shortlist) -> None:
    # Enough that the daemon keeps the rows in a file.
    rows = "".join(f"{i},1,{'x' * 4000}\n" for i in range(5000))
    timings = cli.write("timings.csv", "A,time_ms,message\n" + rows)
    with cli.daemon("--no-retrain") as daemon:
        with contextlib.closing(sqlite3.connect(cli.home / "store.sqlite")) as store:
            store.execute("BEGIN IMMEDIATE")
            with cli.background("import", timings) as importing:
                wait_until(lambda: has_nameless_file(daemon.pid, cli.home))
            assert importing.returncode == -signal.SIGINT
        wait_until(lambda: not has_nameless_file(daemon.pid, cli.home))
        assert cli.stored_trials() == 0
        assert cli.json("import", timings)["imported"] == 5000


@pytest.mark.parametrize("words", [("report", "-o"), ("store", "backup")])
def test_ctrl_c_leaves_no_partial_file(cli: Shortlist, words: tuple[str, str]) -> None:
    folder = cli.folder / "out"
    folder.mkdir()
    with cli.daemon("--no-retrain") as daemon:
        daemon.send_signal(signal.SIGSTOP)
        try:
            with cli.background(*words, folder / "file") as writing:
                wait_until(lambda: has_nameless_file(writing.pid, folder))
        finally:
            daemon.send_signal(signal.SIGCONT)
    assert writing.returncode == -signal.SIGINT
    assert not list(folder.iterdir())


def test_a_store_that_fails_is_no_bad_input(cli: Shortlist) -> None:
    assert cli.stored_trials() == 0
    with contextlib.closing(sqlite3.connect(cli.home / "store.sqlite")) as store:
        store.executescript("ALTER TABLE models DROP COLUMN bytes; DROP TABLE trials")
    assert "store.sqlite failed" in cli.error("models", "activate", 1, status=1)
    assert "store.sqlite failed" in cli.error("import", cli.write("t.csv", TIMINGS), status=1)
