"""Several clients of one daemon."""

import contextlib
import json
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import cards
from harness import SCALE, Shortlist, Word, free_port, metrics, result, wait_until

from shortlist._rpc import Connection


def tune(size: int, *words: Word) -> list[Word]:
    return ["tune", SCALE, "--problem", f"n={size}", "--top-k", 2, *words]


def test_identical_requests_become_one_tuning(cli: Shortlist) -> None:
    cli.with_faults()
    address = f"127.0.0.1:{free_port()}"
    # There is room for only one of them to wait.
    with cli.daemon("--max-queue", 1, "--metrics", address), contextlib.ExitStack() as stack:
        with cli.holding_the_device():
            clients = [stack.enter_context(cli.background(*tune(64, "--json"))) for _ in range(4)]
            all_have_asked = 'shortlist_cache_lookups_total{result="miss"} 5'
            wait_until(lambda: all_have_asked in metrics(address))
            cli.await_queue(1)
            assert "shortlist_queue_depth 1" in metrics(address)
        answers = [result(client) for client in clients]
        assert sorted(answer["origin"] for answer in answers) == ["cached"] * 3 + ["measured"]
        assert len({json.dumps(answer["config"]) for answer in answers}) == 1
        assert cli.stored_trials() == sum(len(answer["trials"]) for answer in answers)


def test_only_benchmarks_wait_and_only_so_many(cli: Shortlist) -> None:
    cli.with_faults()
    with cli.daemon("--max-queue", 1):
        cli.json(*tune(64))
        with cli.holding_the_device() as holder, cli.background(*tune(128, "--json")) as waiter:
            cli.await_queue(1)
            assert cli.json(*tune(64))["origin"] == "cached"
            assert cli.json("predict", SCALE)["shortlist"]
            assert "queue is full" in cli.error(*tune(256), status=1)
            # A client that is killed frees the device.
            holder.kill()
            assert result(waiter)["origin"] == "measured"


def test_answers_stay_right_while_others_tune(cli: Shortlist) -> None:
    """ThreadSanitizer needs calls that really overlap, as these do."""

    def tune_reduce(size: int, *words: Word) -> None:
        cli.json("tune", "reduce", "--problem", f"n={size}", "--top-k", 1, *words)

    def look_up(size: int) -> set[int]:
        target = {
            "built_in": "reduce",
            "problem": {"n": {"integer": size}},
            "device_selector": "cpu",
        }
        request = {"target": target, "omit_program": True, "search": {"budget": {"top_k": 1}}}
        answered = set()
        daemon = Connection(f"unix:{cli.socket}")
        while not answered or not all(tuning.done() for tuning in tunings):
            answered.add(
                int(daemon.call("GetChoice", request)["choice"]["problem"]["n"]["integer"])
            )
            daemon.call("GetStatus", {})
        return answered

    with cli.daemon(), ThreadPoolExecutor(12) as pool:
        tune_reduce(10)
        tune_reduce(20)
        tunings = [pool.submit(tune_reduce, size, "--force") for size in (10, 20, 30, 30)]
        assert list(pool.map(look_up, [10, 20] * 4)) == [{10}, {20}] * 4
        for tuning in tunings:
            tuning.result()


def test_two_devices_tune_at_the_same_time(cli: Shortlist) -> None:
    cli.with_cards(cards.ACCELERATOR, cards.ACCELERATOR)
    with cli.daemon(), cli.holding_the_device("--device", 0):
        assert cli.json(*tune(64, "--device", 1))["origin"] == "measured"


def test_a_deadline_returns_the_best_so_far(cli: Shortlist) -> None:
    cli.with_faults()
    with cli.daemon():
        earlier = cli.json(*tune(64))
        with cli.holding_the_device():
            untimed = cli.run(*tune(128, "--deadline", 4, "--json"))
            assert "best so far" in untimed.stderr
            answer = json.loads(untimed.stdout)
            assert (answer["origin"], answer["time_ms"]) == ("default", None)
            assert answer["config"] == {"GROUP": 1}
            more = cli.json("tune", SCALE, "--problem", "n=64", "--top-k", 6, "--deadline", 4)
            assert (more["origin"], more["config"]) == ("cached", earlier["config"])


def test_sigterm_drains(cli: Shortlist) -> None:
    cli.with_faults()
    with (
        cli.daemon("--drain-seconds", 1000) as daemon,
        cli.holding_the_device() as holder,
        cli.background(*tune(64, "--json")) as waiter,
    ):
        cli.await_queue(1)
        daemon.terminate()
        while "draining" not in cli.log.read_text():
            assert daemon.poll() is None
        cli.error("--server", f"unix:{cli.socket}", *tune(128), status=1)
        holder.send_signal(signal.SIGINT)
        assert result(waiter)["origin"] == "measured"
        assert daemon.wait() == 0
    assert cli.workers() == []


def test_commands_share_a_home_that_has_no_daemon(cli: Shortlist) -> None:
    with contextlib.ExitStack() as stack:
        commands = [
            stack.enter_context(cli.background(*tune(size, "--json"))) for size in (32, 64, 96, 96)
        ]
        answers = [result(command) for command in commands]
    assert all(answer["time_ms"] > 0 for answer in answers)
    assert cli.stored_trials() == sum(len(answer["trials"]) for answer in answers)
    assert cli.json("status")["choices"] == 3
    with contextlib.closing(sqlite3.connect(cli.home / "store.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_disturbed_timings_are_marked(cli: Shortlist) -> None:
    (cli.with_faults() / "busy").touch()
    tuning = cli.json(*tune(64))
    assert any(trial["disturbed"] for trial in tuning["trials"])
    assert tuning["origin"] == "measured"
