"""Timing what the app will see: a cold cache, launches without gaps, and energy."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import CUDA_SPECS, SCALE, SPECS, Shortlist

BLOCKS = CUDA_SPECS / "blocks.toml"
ENERGY = ("--objective", "energy")
COLD = ("--cache", "cold")


@pytest.fixture
def launches(cli: Shortlist) -> Iterator[Path]:
    log = cli.with_faults() / "launches"
    with cli.daemon():
        # So that the probe's kernels stay out of the log.
        cli.json("devices")
        log.touch()
        yield log


def take_names(log: Path) -> list[str]:
    names = [line.split()[1] for line in log.read_text().splitlines()]
    log.write_text("")
    return names


def before_each(name: str, names: list[str]) -> list[str]:
    return [before for before, each in zip(["", *names], names, strict=False) if each == name]


def test_a_cold_cache_is_flushed_before_each_timed_run(cli: Shortlist, launches: Path) -> None:
    cli.json("measure", SCALE, "--config", "GROUP=4")
    assert "sweep" not in take_names(launches)
    (trial,) = cli.json("measure", SCALE, "--config", "GROUP=4", *COLD)["trials"]
    assert before_each("scale", take_names(launches)).count("sweep") >= len(trial["times_ms"]) > 0


def test_the_flush_is_no_part_of_a_time(cli: Shortlist) -> None:
    cli.with_cuda()
    with cli.daemon():
        (warm,) = cli.json("measure", BLOCKS, "--config", "BLOCK=8")["trials"]
        (cold,) = cli.json("measure", BLOCKS, "--config", "BLOCK=8", *COLD)["trials"]
    assert cold["time_ms"] == warm["time_ms"]


def test_warm_and_cold_are_stored_apart(cli: Shortlist) -> None:
    tune = ("tune", SCALE, "--top-k", 1)
    with cli.daemon():
        warm, cold = cli.json(*tune), cli.json(*tune, *COLD)
        assert (warm["origin"], warm["cache"]) == ("measured", "warm")
        assert (cold["origin"], cold["cache"]) == ("measured", "cold")
        assert len(cold["trials"]) == len(warm["trials"]) == 2
        assert warm["group_id"] != cold["group_id"]
        for words, earlier in (("--cache", "warm"), warm), (COLD, cold):
            again = cli.json(*tune, *words)
            assert (again["origin"], again["time_ms"]) == ("cached", earlier["time_ms"])
        assert cli.run("choices").stdout.count("cold cache") == 1

        for words, group in ((), 4), (COLD, 8):
            cli.json("choices", "pin", SCALE, "--config", f"GROUP={group}", *words)
        for words, group in ((), 4), (COLD, 8):
            header = cli.run("export", "--format", "header", *words)
            assert f"GROUP={group}" in header.stdout
            assert f"GROUP={12 - group}" not in header.stdout
            assert "left out" in header.stderr


def test_the_device_is_held_while_several_launches_are_enqueued(
    cli: Shortlist, launches: Path
) -> None:
    cli.json("measure", SCALE, "--config", "GROUP=4")
    assert "delay" not in take_names(launches)
    text = SCALE.read_text().replace("scale.cl", str(SPECS / "scale.cl"))
    twice = cli.write("twice.toml", text + text[text.index("[[launch]]") :])
    (trial,) = cli.json("measure", twice, "--config", "GROUP=4")["trials"]
    before = before_each("scale", take_names(launches))
    assert before[::2].count("delay") >= len(trial["times_ms"]) > 0
    assert set(before[1::2]) == {"scale"}


def test_energy_picks_another_config_than_time(cli: Shortlist) -> None:
    cli.with_cuda()
    with cli.daemon():
        assert cli.json("tune", BLOCKS)["config"] == {"BLOCK": 64}
        tuning = cli.json("tune", BLOCKS, *ENERGY)
        assert (tuning["origin"], tuning["objective"]) == ("measured", "energy")
        assert tuning["config"] == {"BLOCK": 8}
        # The stand-in counts a millijoule for each thread of a block.
        for field, block in ("energy_j", 8), ("default_energy_j", 32), ("fastest_energy_j", 64):
            assert block / 1.4 < 1e3 * tuning[field] < block * 1.4
        assert "; the fastest config takes " in cli.run("tune", BLOCKS, *ENERGY).stdout

        # A faster config says nothing against it.
        cli.json("measure", BLOCKS, "--config", "BLOCK=64")
        for words, block in (ENERGY, 8), ((), 64):
            stored = cli.json("tune", BLOCKS, *words)
            assert (stored["origin"], stored["config"]) == ("cached", {"BLOCK": block})


def test_a_device_without_a_counter_is_refused(cli: Shortlist) -> None:
    assert "only NVIDIA's GPUs have a counter" in cli.error("tune", SCALE, *ENERGY)
    assert "cannot go with" in cli.error("tune", SCALE, *ENERGY, "--expected-launches", 5)
    assert "time, energy" in cli.error("tune", SCALE, "--objective", "power").replace(" or", ",")
    cli.with_cuda()
    cli.env["CUDA_STAND_IN_NO_ENERGY"] = "1"
    assert "NVML has no counter" in cli.error("measure", BLOCKS, "--config", "BLOCK=8", *ENERGY)
    assert cli.stored_trials() == 0


def exported(cli: Shortlist) -> list[dict[str, Any]]:
    return list(csv.DictReader(io.StringIO(cli.run("export", "--format", "csv").stdout)))


def test_an_export_keeps_the_cache_and_the_energy(cli: Shortlist) -> None:
    cli.with_cuda()
    with cli.daemon():
        cli.json("measure", BLOCKS, "--config", "BLOCK=8")
        assert [row["shortlist_format"] for row in exported(cli)] == ["1"]
        (trial,) = cli.json("measure", BLOCKS, "--config", "BLOCK=8", *COLD, *ENERGY)["trials"]
        rows = exported(cli)
        files = {kind: cli.run("export", "--format", kind).stdout for kind in ("csv", "t4")}
    assert [(row["shortlist_format"], row["cache"], row["energy_j"]) for row in rows] == [
        ("2", "warm", ""),
        ("2", "cold", repr(trial["energy_j"])),
    ]
    assert json.loads(files["t4"])["metadata"]["shortlist"]["format"] == 2
    for kind, text in files.items():
        cli.env["SHORTLIST_HOME"] = str(cli.folder / kind)
        cli.json("import", cli.write(f"trials.{kind}", text))
        assert exported(cli) == rows


def test_a_column_called_cache_is_a_parameter_in_other_files(cli: Shortlist) -> None:
    cli.json("import", cli.write("own.csv", "cache,time_ms\n1,2.5\n"))
    assert [row["config.cache"] for row in exported(cli)] == ["1"]
