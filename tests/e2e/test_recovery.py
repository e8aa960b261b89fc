"""The daemon, its workers, the driver and the disk fail, and nothing is lost."""

import contextlib
import os
import random
import signal
import sqlite3
import threading
import time
from collections.abc import Iterator

import cards
import grpc
import pytest
from harness import HERE, SCALE, SPECS, Shortlist, free_port, result, wait_until

import shortlist
from shortlist.v1 import calls_pb2, spec_pb2, trial_pb2


def query(cli: Shortlist, sql: str) -> list[tuple]:
    with contextlib.closing(sqlite3.connect(cli.home / "store.sqlite")) as store, store:
        return store.execute(sql).fetchall()


def finished_trials(cli: Shortlist, size: int) -> Iterator[trial_pb2.Trial]:
    """Those that the daemon reports for a tuning, until it ends or dies."""
    target = calls_pb2.Target(
        built_in="reduce", problem={"n": spec_pb2.Value(integer=size)}, device_selector="cpu"
    )
    request = calls_pb2.TuneRequest(target=target, force=True)
    request.search.budget.top_k = 3
    request.search.strategy = "random"
    options = [("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"unix:{cli.socket}", options) as channel:
        call = channel.unary_stream("/shortlist.v1.Tuner/Tune")
        try:
            for data in call(request.SerializeToString()):
                if (event := calls_pb2.TuneResponse.FromString(data)).HasField("trial"):
                    yield event.trial.trial
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.UNAVAILABLE, error


def test_a_hundred_sigkills_lose_no_finished_trial(cli: Shortlist) -> None:
    with cli.daemon():
        reported = [trial.id for trial in finished_trials(cli, 1000)]
    # With the programs built, this is how long a tuning takes.
    with cli.daemon():
        start = time.monotonic()
        reported += [trial.id for trial in finished_trials(cli, 1000)]
        seconds = time.monotonic() - start
    moments = random.Random(1)
    cut_short = 0
    for round_number in range(100):
        with cli.daemon() as daemon:
            # Every other kill is among the trials, which are a small part of the time.
            early = round_number % 2 == 0
            killer = threading.Timer(moments.uniform(0, seconds if early else 0.01), daemon.kill)
            if early:
                killer.start()
            ids = []
            # It tunes on until it is killed.
            while daemon.poll() is None:
                for trial in finished_trials(cli, 1000):
                    ids.append(trial.id)
                    if killer.ident is None:
                        killer.start()
            killer.join()
        reported += ids
        cut_short += len(ids) % 4 != 0
        wait_until(lambda: cli.workers() == [])
    assert cut_short > 0
    assert query(cli, "PRAGMA integrity_check") == [("ok",)]
    stored = [trial_pb2.Trial.FromString(row[0]) for row in query(cli, "SELECT record FROM trials")]
    assert set(reported) <= {row[0] for row in query(cli, "SELECT id FROM trials")}
    assert {trial.status for trial in stored} == {trial_pb2.Trial.OK}
    assert cli.stored_trials() == len(stored)


def test_no_worker_outlives_a_daemon_that_is_killed_during_a_kernel(cli: Shortlist) -> None:
    cli.with_faults()
    with cli.daemon() as daemon, cli.holding_the_device() as client:
        assert cli.workers()
        daemon.kill()
        assert client.wait() == 1
        wait_until(lambda: cli.workers() == [])


def test_killed_workers_are_replaced_and_no_config_is_blamed(cli: Shortlist) -> None:
    with cli.daemon():
        cli.json("tune", SCALE)
        assert cli.workers()
        for worker in cli.workers():
            os.kill(worker, signal.SIGKILL)
        trials = cli.json("tune", SCALE, "--problem", "n=64")["trials"]
        assert [trial["status"] for trial in trials] == ["ok"] * 6


def test_a_lost_context_is_replaced_and_no_config_is_blamed(cli: Shortlist) -> None:
    lose = cli.with_faults() / "lose"
    with cli.daemon():
        cli.json("tune", SCALE)
        lose.touch()
        trials = cli.json("tune", SCALE, "--problem", "n=64")["trials"]
        assert not lose.exists()
        assert [trial["status"] for trial in trials] == ["ok"] * 6


def test_a_full_disk_is_reported_and_survived(cli: Shortlist) -> None:
    full = cli.with_full_disk()
    with cli.daemon():
        before = len(cli.json("tune", SCALE)["trials"])
        full.touch()
        assert "full" in cli.error("tune", SCALE, "--problem", "n=64", status=1)
        assert cli.json("tune", SCALE)["origin"] == "cached"
        assert cli.stored_trials() == before
        full.unlink()
        assert cli.json("tune", SCALE, "--problem", "n=64")["origin"] == "measured"
    assert query(cli, "PRAGMA integrity_check") == [("ok",)]


def test_a_damaged_or_newer_store_is_reported_and_left_alone(cli: Shortlist) -> None:
    cli.json("tune", SCALE, "--top-k", 1)
    file = cli.home / "store.sqlite"
    query(cli, "PRAGMA user_version = 99")
    newer = file.read_bytes()
    for contents, cause in ((newer, "newer"), (b"\xff" * 100 + newer[100:], "damaged")):
        file.write_bytes(contents)
        assert cause in cli.run(program="shortlistd", status=1).stderr
        assert cause in cli.error("tune", SCALE, status=1)
        assert cause in cli.run("doctor", status=1).stdout
        assert file.read_bytes() == contents


def test_after_a_change_of_driver_a_choice_is_only_a_hint(cli: Shortlist) -> None:
    cli.with_faults()
    # No model can guess its best config.
    tune = ("tune", HERE / "released/specs-1/spin.toml", "--top-k")
    old = min(cli.json(*tune, 18)["trials"], key=lambda trial: trial["time_ms"])
    cli.with_cards(cards.NEW_DRIVER)
    new = cli.json(*tune, 1)
    assert new["origin"] == "measured"
    assert old["config"] in [trial["config"] for trial in new["trials"]]


def test_a_running_daemon_notices_a_change_of_driver(cli: Shortlist) -> None:
    cli.with_faults()
    with cli.daemon("--check-seconds", 0.2, "--no-retrain"):
        cli.json("tune", SCALE, "--top-k", 1)
        cli.with_cards(cards.NEW_DRIVER)
        wait_until(lambda: "the devices have changed" in cli.log.read_text())
        assert cli.json("tune", SCALE, "--top-k", 1)["origin"] == "measured"


def test_a_second_daemon_is_refused(cli: Shortlist) -> None:
    metrics = ("--metrics", f"127.0.0.1:{free_port()}")
    with cli.daemon(*metrics):
        assert "another daemon" in cli.run(program="shortlistd", status=1).stderr
        (cli.folder / "other").mkdir()
        other = Shortlist(cli.folder / "other")
        same_socket = other.run("--listen", f"unix:{cli.socket}", program="shortlistd", status=1)
        assert "another daemon" in same_socket.stderr
        assert metrics[1] in other.run(*metrics, program="shortlistd", status=1).stderr
        assert cli.json("--server", f"unix:{cli.socket}", "status")["home"] == str(cli.home)


def test_a_home_may_be_too_long_for_a_socket(
    cli: Shortlist, monkeypatch: pytest.MonkeyPatch
) -> None:
    cli.home = cli.folder / ("long" * 40)
    cli.env["SHORTLIST_HOME"] = str(cli.home)
    monkeypatch.setenv("SHORTLIST_HOME", str(cli.home))
    with cli.daemon():
        cli.json("tune", SCALE, "--top-k", 1)
        assert "tuned" in cli.log.read_text()
        with shortlist.Client().search("app", {"X": [7]}) as search:
            assert search.ask() == {"X": 7}


def test_each_limit_is_named_when_it_is_met(cli: Shortlist) -> None:
    with cli.daemon():
        slow = ("tune", SPECS / "endless.toml")
        assert "--compile-timeout" in cli.error(*slow, "--compile-timeout", 0.001, status=1)
        assert "--worker-memory" in cli.error(*slow, "--worker-memory", 1, status=1)
        assert "--trial-timeout" in cli.error(*slow, "--trial-timeout", 0.1, status=1)
        # Raising the limit is all that it takes.
        cli.error("tune", SCALE, "--compile-timeout", 0.001, status=1)
        with cli.background("tune", SCALE, "--json") as again:
            assert {trial["status"] for trial in result(again)["trials"]} == {"ok"}
