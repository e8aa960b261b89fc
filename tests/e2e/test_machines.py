"""Drivers and nodes that are unlike ours, and that no config is to blame for."""

import csv
import fcntl
import io
import os
import signal
import time
from pathlib import Path

import cards
import pytest
from harness import SCALE, SPECS, Shortlist, result, wait_until


def all_ok(tuning: dict) -> bool:
    return {trial["status"] for trial in tuning["trials"]} == {"ok"}


def test_runs_are_timed_on_the_host_where_the_timers_read_nothing(cli: Shortlist) -> None:
    (cli.with_faults() / "instant").touch()
    ended = cli.run("tune", SCALE, "--top-k", 1)
    assert "timed on the host" in ended.stderr
    # No launch is waited for in under a microsecond.
    assert cli.json("tune", SCALE, "--top-k", 1)["time_ms"] > 1e-3


def test_working_timers_get_no_note(cli: Shortlist) -> None:
    assert "host" not in cli.run("tune", SCALE, "--top-k", 1).stderr


@pytest.fixture
def exclusive(cli: Shortlist) -> Path:
    """PoCL as an NVIDIA card in exclusive-process mode. Whoever locks the file has the card."""
    faults = cli.with_cards(cards.nvidia(bus=7) | cards.ACCELERATOR)
    cli.with_cuda()
    cli.env |= {"CUDA_STAND_IN_PCI_BUS": "7", "CUDA_STAND_IN_COMPUTE_MODE": "3"}
    (faults / "exclusive").touch()
    return faults / "exclusive"


def test_an_exclusive_card_is_tuned_on_and_then_left_to_the_app(
    cli: Shortlist, exclusive: Path
) -> None:
    tune = ("tune", SCALE, "--top-k", 3)
    with cli.daemon(), exclusive.open() as card:
        assert "exclusive-process" in cli.run("doctor").stdout
        assert all_ok(cli.json(*tune))
        fcntl.flock(card, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert cli.json(*tune)["origin"] == "cached"
        stored = cli.stored_trials()
        assert "before the app starts" in cli.error(*tune, "--problem", "n=64", status=1)
        assert cli.stored_trials() == stored


def test_a_driver_that_cannot_build_has_no_config_blamed(cli: Shortlist) -> None:
    broken = cli.with_faults() / "no_cache"
    cli.json("tune", SCALE, "--top-k", 1)
    stored = cli.stored_trials()
    broken.touch()
    assert "cache folder" in cli.error("tune", SCALE, status=1)
    assert cli.stored_trials() == stored
    broken.unlink()
    assert all_ok(cli.json("tune", SCALE))


def test_a_frozen_worker_is_replaced_and_no_config_is_blamed(cli: Shortlist) -> None:
    freeze = cli.with_faults() / "freeze"
    with cli.daemon():
        cli.json("tune", SCALE)
        freeze.touch()
        assert all_ok(cli.json("tune", SCALE, "--force", "--trial-timeout", 1))
        assert not freeze.exists()


def test_a_suspend_counts_against_no_limit(cli: Shortlist) -> None:
    faults = cli.with_faults()
    endless = ("tune", SPECS / "endless.toml", "--trial-timeout", 2)
    with cli.daemon() as daemon, cli.background(*endless) as client:
        wait_until((faults / "endless").exists)
        job = [daemon.pid, *cli.workers()]
        for process in job:
            os.kill(process, signal.SIGSTOP)
        time.sleep(3)
        resumed_ms = 1e3 * time.time()
        for process in job:
            os.kill(process, signal.SIGCONT)
        client.wait()
        first = next(csv.DictReader(io.StringIO(cli.run("export", "--format", "csv").stdout)))
    assert first["status"] == "timed_out"
    assert int(first["unix_ms"]) - resumed_ms > 500


def test_a_frozen_embedded_daemon_is_given_up_on(cli: Shortlist) -> None:
    with cli.background("tune", SPECS / "endless.toml", "--deadline", 3) as command:
        wait_until(lambda: bool(cli.workers()))
        daemon = int(Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text())
        os.kill(daemon, signal.SIGSTOP)
        assert command.wait(60) == 1
    wait_until(lambda: cli.workers() == [])


def test_a_disturbed_final_round_is_held_again(cli: Shortlist) -> None:
    busy = cli.with_faults() / "busy"
    tune = ("tune", SCALE, "--top-k", 1)
    busy.touch()
    assert "disturbed the final round" in cli.run(*tune).stderr
    busy.unlink()
    assert cli.json(*tune)["origin"] == "measured"
    assert cli.json(*tune)["origin"] == "cached"


def test_workers_get_the_drivers_variables_and_no_secrets(cli: Shortlist) -> None:
    wanted = ["OverrideDefaultFP64Settings", "IGC_EnableDPEmulation", "CL_CONFIG_USE_VECTORIZER"]
    wanted += ["DRI_PRIME", "CLVK_LOG", "HSA_OVERRIDE_GFX_VERSION", "__NV_PRIME_RENDER_OFFLOAD"]
    unwanted = ["PGPASSWORD", "NVIDIA_API_KEY", "GithubToken", "EDITOR"]
    cli.env |= dict.fromkeys(wanted + unwanted, "1")
    with cli.daemon():
        wait_until(lambda: " ready " in cli.log.read_text())
        variables = Path(f"/proc/{cli.workers()[0]}/environ").read_text().split("\0")
    assert [name for name in wanted + unwanted if f"{name}=1" in variables] == wanted


def test_only_compiling_workers_get_a_light_context(cli: Shortlist) -> None:
    cli.env["CUDA_DEVICE_MAX_CONNECTIONS"] = "8"

    def channels(worker: int) -> str:
        variables = Path(f"/proc/{worker}/environ").read_text().split("\0")
        return next(v for v in variables if v.startswith("CUDA_DEVICE_MAX_CONNECTIONS="))[-1]

    with cli.daemon("--workers", 1):
        wait_until(lambda: " ready " in cli.log.read_text())
        assert sorted(map(channels, cli.workers())) == ["1", "8"]


def test_the_services_socket_does_not_hide_the_files_listen(cli: Shortlist) -> None:
    cli.configure('listen = "unix:own.sock"')
    with cli.daemon("--socket", cli.folder / "service.sock"):
        for socket in (cli.home / "own.sock", cli.folder / "service.sock"):
            with cli.background("--server", f"unix:{socket}", "status", "--json") as asked:
                assert result(asked)["home"] == str(cli.home)
