"""One tuning or sweep on several identical devices, and workers at rest."""

import json
from pathlib import Path

import cards
import pytest
from harness import SCALE, Shortlist, statuses, wait_until

WHOLE = ("--strategy", "exhaustive")


@pytest.fixture
def faults(cli: Shortlist) -> Path:
    """Two CPU devices, which say that they have cores of their own."""
    folder = cli.with_cards(*(cards.nvidia(bus) | cards.ACCELERATOR for bus in (1, 2)))
    (folder / "launches").touch()
    return folder


def runners(faults: Path, kernel: str) -> int:
    lines = (line.split() for line in (faults / "launches").read_text().splitlines())
    return len({process for process, name in lines if name == kernel})


def test_a_sweep_uses_them_all_if_asked(cli: Shortlist, faults: Path) -> None:
    with cli.daemon("--workers", 4):
        assert cli.json("collect", SCALE, "--samples", 6)["trials"] == 6
        assert runners(faults, "scale") == 1
        sweep = ("collect", SCALE, "--problem", "n=64", "--problem", "n=96", "--samples", 6)
        ended = cli.run(*sweep, "--all-devices", "--json")
        assert json.loads(ended.stdout)["trials"] == 12
        assert "devices 0, 1 share the work" in ended.stderr
        assert runners(faults, "scale") == 2
        assert cli.stored_trials() == 18


def test_a_tuning_keeps_its_budget(cli: Shortlist, faults: Path) -> None:
    with cli.daemon("--workers", 4):
        tuning = cli.json("tune", SCALE, "--top-k", 3, "--all-devices")
        assert list(statuses(tuning, "GROUP").values()) == ["ok"] * 4
        assert runners(faults, "scale") == 2
        assert cli.json("tune", SCALE, "--top-k", 3)["origin"] == "cached"


def test_all_judge_by_one_reference(cli: Shortlist, faults: Path) -> None:
    cli.write("k.cl", "__kernel void k(__global int* y) { y[get_global_id(0)] = max(MODE, 5); }")
    spec = cli.write(
        "k.toml",
        'format = 1\nsource = "k.cl"\n[parameters]\nMODE = [0, 1, 2, 3, 4, 6, 7, 8, 9]\n'
        '[arguments]\ny = { type = "int", size = 8, access = "out" }\n'
        '[[launch]]\nkernel = "k"\nglobal = 8\nlocal = 1\n',
    )
    with cli.daemon("--workers", 4):
        found = statuses(cli.json("tune", spec, *WHOLE, "--all-devices"), "MODE")
    assert runners(faults, "k") == 2
    assert found == {mode: "ok" if mode < 5 else "wrong_result" for mode in found}
    assert len(found) == 9


def test_one_that_cannot_be_opened_is_left_out(cli: Shortlist, faults: Path) -> None:
    (faults / "one_card").touch()
    with cli.daemon("--workers", 4):
        ended = cli.run("tune", SCALE, *WHOLE, "--all-devices", "--json")
    assert "device 1 is left out: clCreateContext" in ended.stderr
    assert list(statuses(json.loads(ended.stdout), "GROUP").values()) == ["ok"] * 6


def test_one_that_is_busy_is_not_waited_for(cli: Shortlist, faults: Path) -> None:
    with cli.daemon(), cli.holding_the_device("--device", 1):
        ended = cli.run("tune", SCALE, "--top-k", 2, "--all-devices")
    assert "no other identical GPU is free" in ended.stderr
    assert runners(faults, "scale") == 1


def test_compiling_workers_end_when_idle_and_come_back(cli: Shortlist) -> None:
    with cli.daemon("--workers", 2, "--idle-timeout", 0.5):
        for size in 64, 128:
            tuning = cli.json("tune", SCALE, "--problem", f"n={size}", "--top-k", size // 32)
            assert {trial["status"] for trial in tuning["trials"]} == {"ok"}
            # The one that runs kernels stays.
            wait_until(lambda: len(cli.workers()) == 1)
