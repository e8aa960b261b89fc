"""What a release stored opens whole. The files in released/ never change.

Release 7cfa8d4 tuned specs-1/ on the device of fixed_device.c, swept faults/mixed.json, and trained
without the shipped timings. That gave trained-1.sqlite, less the binaries that no choice names, and
the model in it, model-1.model. trained-1.sql is a dump after `store move`. trained-1.csv,
trained-1.json and choices-1.h are what the release printed about that store. client-1.h is its C++
header.
"""

import csv
import grp
import io
import json
import os
import shutil
import stat
import subprocess
from pathlib import Path
from typing import Any

import pytest
from harness import HERE, SCALE, SPECS, Shortlist, free_port, make_certificate, metrics
from postgres import Postgres

RELEASED = HERE / "released"
FIRST_TRIALS = RELEASED / "trials-1.csv"
TRAINED_TRIALS = RELEASED / "trained-1.csv"
TRAINED = json.loads((RELEASED / "trained-1.json").read_text())
TRIAL_COUNTS = {FIRST_TRIALS: 6, TRAINED_TRIALS: 86}
SPIN = RELEASED / "specs-1/spin.toml"
SPEC_OF_KERNEL = {
    "every_key": RELEASED / "specs-1/every_key.toml",
    "fill": RELEASED / "specs-1/variants.toml",
    "spin": SPIN,
}


def expect_kept(then: Any, now: Any) -> None:
    """A later version may add fields, at any depth."""
    if isinstance(then, dict):
        for key, value in then.items():
            expect_kept(value, now[key])
    elif isinstance(then, list):
        for old, new in zip(then, now, strict=True):
            expect_kept(old, new)
    else:
        assert now == then


def rows_of(text: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = list(csv.DictReader(io.StringIO(text)))
    for row in rows:
        del row["shortlist_format"]
        row |= {name: json.loads(row[name] or "null") for name in ("profile", "spec")}
    return rows


def exported_rows(cli: Shortlist) -> list[dict[str, Any]]:
    return rows_of(cli.run("export", "--format", "csv").stdout)


def expect_trials(cli: Shortlist, released: Path) -> None:
    """Also that they still have their keys, by which an import knows them."""
    expect_kept(rows_of(released.read_text()), exported_rows(cli))
    assert cli.json("import", released)["imported"] == 0
    assert cli.stored_trials() == TRIAL_COUNTS[released]


def copy_store(cli: Shortlist, name: str) -> None:
    cli.home.mkdir()
    shutil.copyfile(RELEASED / name, cli.home / "store.sqlite")


def test_a_store(cli: Shortlist) -> None:
    copy_store(cli, "store-1.sqlite")
    expect_trials(cli, FIRST_TRIALS)
    (choice,) = cli.json("choices")
    assert (choice["kernel"], choice["problem"]) == ("scale", {"n": 1024})
    assert (choice["config"], choice["time_ms"]) == ({"GROUP": 32}, 0.002081)


@pytest.mark.parametrize("released", TRIAL_COUNTS, ids=lambda file: file.name)
def test_exported_trials(cli: Shortlist, released: Path) -> None:
    assert cli.json("import", released)["imported"] == TRIAL_COUNTS[released]
    expect_trials(cli, released)


def expect_the_trained_model(cli: Shortlist) -> None:
    _, listed = cli.json("models")
    status = cli.json("status")
    assert status["notes"] == []
    expect_kept([TRAINED["model"]] * 2, [listed, status["model"]])
    notes = cli.json("explain", SPIN)["notes"]
    assert any("has timings of this kernel: 4 group(s)" in note for note in notes), notes

    def leading_modes() -> set[int]:
        leaders = cli.json("predict", SPIN, "--top-k", 3)["shortlist"]
        return {entry["config"]["MODE"] for entry in leaders}

    assert leading_modes() == {3}
    cli.json("models", "rollback")
    assert leading_modes() != {3}


def expect_the_trained_store(cli: Shortlist, *options: str) -> None:
    shim = cli.folder / "fixed_device.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, RELEASED / "fixed_device.c"], check=True)
    cli.env["LD_PRELOAD"] = f"{shim} {cli.env.get('LD_PRELOAD', '')}"
    address = f"127.0.0.1:{free_port()}"
    with cli.daemon("--worker-env", "LD_PRELOAD", "--no-retrain", "--metrics", address, *options):
        assert "shortlist_model_version 1" in metrics(address)
        expect_kept(TRAINED["choices"], cli.json("choices"))
        for choice in TRAINED["choices"]:
            answer = cli.json("tune", SPEC_OF_KERNEL[choice["kernel"]])
            assert answer["origin"] == "cached"
            expect_kept({key: choice[key] for key in ("config", "time_ms", "estimate")}, answer)
        expect_trials(cli, TRAINED_TRIALS)
        expect_the_trained_model(cli)
        assert cli.json("import", FIRST_TRIALS)["imported"] == 6


def test_a_trained_store(cli: Shortlist) -> None:
    copy_store(cli, "trained-1.sqlite")
    expect_the_trained_store(cli)


def test_a_trained_database(cli: Shortlist, database: Postgres) -> None:
    database.restore(RELEASED / "trained-1.sql")
    expect_the_trained_store(cli, "--store", database.url)


def test_rollback_in_a_database_that_is_upgraded_node_by_node(
    cli: Shortlist, database: Postgres
) -> None:
    def rolled_back(times: int) -> list[int]:
        return [cli.json("models", "rollback")["version"] for _ in range(times)]

    database.restore(RELEASED / "trained-1.sql")
    copy = "INSERT INTO shortlist.models (record, bytes) SELECT record, bytes FROM shortlist.models"
    database.query(f"{copy}; {copy}; CREATE USER tuner; GRANT USAGE ON SCHEMA shortlist TO tuner")
    database.query("GRANT ALL ON ALL TABLES IN SCHEMA shortlist TO tuner")
    with cli.daemon("--no-retrain", "--store", database.url.replace("user=postgres", "user=tuner")):
        # The administrator owns the tables, and this user may add none.
        cli.json("models", "activate", 2)
        assert rolled_back(2) == [1, 0]

        database.query("GRANT CREATE ON SCHEMA shortlist TO tuner")
        for version in (2, 1):
            cli.json("models", "activate", version)
        # As a node that has not been upgraded does when it has trained twice.
        database.query("UPDATE shortlist.active_model SET version = 4")
        assert rolled_back(4) == [3, 1, 2, 0]
        assert "none was before it" in cli.error("models", "rollback")
    assert database.query("SELECT version FROM shortlist.format") == "1"


@pytest.mark.parametrize("kernel", ["every_key", "fill"])
def test_a_spec_means_what_it_did(cli: Shortlist, kernel: str) -> None:
    def outcomes(rows: list[dict[str, Any]]) -> set[tuple[str, ...]]:
        names = [name for name in now[0] if name.startswith(("problem.", "config."))]
        return {tuple(row[name] for name in (*names, "status")) for row in rows}

    cli.json("tune", SPEC_OF_KERNEL[kernel], "--strategy", "exhaustive")
    now = exported_rows(cli)
    then = [row for row in rows_of(TRAINED_TRIALS.read_text()) if row["kernel"] == kernel]
    expect_kept(then[0]["spec"], now[0]["spec"])
    assert outcomes(now) == outcomes(then)


def test_an_app_reads_the_same_from_an_old_header_and_a_new(cli: Shortlist) -> None:
    def printed(header: str) -> str:
        cli.write("choices.h", header)
        command = ["cc", "-std=c99", "-Wall", "-Werror", "-I.", RELEASED / "app-1.c"]
        subprocess.run(command, cwd=cli.folder, check=True)
        return subprocess.check_output([cli.folder / "a.out"], text=True)

    copy_store(cli, "trained-1.sqlite")
    then = printed((RELEASED / "choices-1.h").read_text())
    assert then.count("choice ") == len(TRAINED["choices"]) == 3
    assert printed(cli.run("export", "--format", "header").stdout) == then


def test_a_config_file(cli: Shortlist) -> None:
    address, metrics_address = (f"127.0.0.1:{free_port()}" for _ in range(2))
    text = (RELEASED / "shortlistd-1.toml").read_text()
    text = text.replace("TCP_ADDRESS", address).replace("METRICS_ADDRESS", metrics_address)
    config = cli.write("old.toml", text.replace("GROUP_NAME", grp.getgrgid(os.getgid()).gr_name))
    cli.folder.chmod(0o750)
    authority, _ = make_certificate(cli, "daemon")
    certificate, key = make_certificate(cli, "caller")
    token = cli.write("token", "a-token-of-some-length-0123456789")
    cli.env |= {
        "PASSED_ON": "yes",
        "SHORTLIST_SERVER": address,
        "SHORTLIST_CA_FILE": str(authority),
    }
    proofs = {
        "SHORTLIST_CERT_FILE": str(certificate),
        "SHORTLIST_KEY_FILE": str(key),
        "SHORTLIST_TOKEN_FILE": str(token),
    }
    with cli.daemon("--config", config):
        cli.error("status", status=1)
        cli.env |= proofs
        assert cli.json("status")["store"] == str(cli.folder / "kept.db")
        cli.env["SHORTLIST_SERVER"] = f"unix:{cli.folder / 'shared.sock'}"
        assert stat.S_IMODE((cli.folder / "shared.sock").stat().st_mode) == 0o660
        assert "0.75 s" in cli.error("tune", SPECS / "endless.toml", status=1)
        cli.json("tune", SCALE, "--top-k", 1, "--trial-timeout", 100)
        assert {
            b"PASSED_ON=yes" in Path(f"/proc/{worker}/environ").read_bytes()
            for worker in cli.workers()
        } == {True}
        assert "shortlist_queue_depth 0" in metrics(metrics_address)
    assert "tuned" in [json.loads(line)["event"] for line in cli.log.read_text().splitlines()]
