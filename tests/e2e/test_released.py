"""What a release stored opens whole. The files in released/ never change."""

import csv
import io
import shutil

from harness import HERE, Shortlist

STORE = HERE / "released/store-1.sqlite"
TRIALS = HERE / "released/trials-1.csv"


def expect_the_released_trials(cli: Shortlist) -> None:
    now = csv.DictReader(io.StringIO(cli.run("export", "--format", "csv").stdout))
    then = list(csv.DictReader(io.StringIO(TRIALS.read_text())))
    assert len(then) == 6
    for old, new in zip(then, now, strict=True):
        del old["shortlist_format"]
        assert old.items() <= new.items()


def test_a_store(cli: Shortlist) -> None:
    cli.home.mkdir()
    shutil.copy(STORE, cli.home / "store.sqlite")
    expect_the_released_trials(cli)
    (choice,) = cli.json("choices")
    assert (choice["kernel"], choice["problem"]) == ("scale", {"n": 1024})
    assert choice["time_ms"] > 0


def test_exported_trials(cli: Shortlist) -> None:
    assert cli.json("import", TRIALS)["imported"] == 6
    expect_the_released_trials(cli)
