"""Kernels that go wrong as users' kernels do. They crash and hang, so they run on PoCL only."""

import math

from harness import FAULTS, Shortlist, Word, statuses

import shortlist


def tune(name: str) -> list[Word]:
    return ["tune", FAULTS / f"{name}.json", "--top-k", 10, "--trial-timeout", 5]


def test_each_fault_gets_its_status_and_the_fast_right_config_wins(cli: Shortlist) -> None:
    tuning = cli.json(*tune("mixed"))
    assert statuses(tuning, "MODE") == {
        0: "ok",
        1: "crashed",
        2: "timed_out",
        3: "compile_failed",
        4: "wrong_result",
        5: "wrong_result",
        6: "wrong_result",
        7: "ok",
    }
    assert tuning["config"] == {"MODE": 7}
    for trial in tuning["trials"]:
        assert (trial["time_ms"] is None) == (trial["status"] != "ok") == bool(trial["message"])
    assert cli.stored_trials() == 8


def test_inputs_are_restored_before_every_run(cli: Shortlist) -> None:
    assert [trial["status"] for trial in cli.json(*tune("in_place"))["trials"]] == ["ok"] * 4


def test_a_missed_tail_is_a_wrong_result(cli: Shortlist) -> None:
    assert statuses(cli.json(*tune("tail")), "TILE") == {
        **dict.fromkeys([1, 2, 4, 8], "ok"),
        **dict.fromkeys([16, 32], "wrong_result"),
    }


def test_an_instant_kernel_has_times_that_training_can_use(cli: Shortlist) -> None:
    (cli.with_faults() / "instant").touch()
    trials = cli.json(*tune("instant"))["trials"]
    assert [trial["status"] for trial in trials] == ["ok"] * 3
    assert all(0 < trial["time_ms"] < math.inf for trial in trials)
    with cli.daemon():
        model = shortlist.Client(f"unix:{cli.socket}").train()
    assert (model.version, "instant" in model.kernels) == (1, True)


def test_a_device_whose_timer_stands_still_gets_a_credible_profile(cli: Shortlist) -> None:
    (cli.with_faults() / "instant").touch()
    device = next(device for device in cli.json("devices") if device["type"] == "cpu")
    # By that timer, both would be over a hundred million.
    assert 0 < device["memory_bandwidth_gbps"] < 1e5
    assert 0 < device["peak_gflops"] < 1e6


def test_a_huge_space_is_sampled(cli: Shortlist) -> None:
    assert cli.json("space", FAULTS / "huge_space.json")["cartesian"] == 4 * 10**24
    trials = cli.json(*tune("huge_space"))["trials"]
    # No other parameter changes the program or the launch.
    assert sorted(trial["config"]["GROUP"] for trial in trials) == [16, 32, 64, 128]
    assert {trial["status"] for trial in trials} == {"ok"}


def test_a_kernel_that_never_compiles_shows_the_compilers_message(cli: Shortlist) -> None:
    message = cli.error(*tune("nothing_compiles"), status=1)
    assert "this mode does not compile" in message
    assert "mixed.cl:3" in message


def test_an_empty_space_names_the_condition(cli: Shortlist) -> None:
    assert "GROUP % 48 == 0" in cli.error(*tune("empty_space"))


def test_a_missing_argument_is_counted(cli: Shortlist) -> None:
    message = cli.error(*tune("missing_argument"), status=1)
    assert "takes 3 arguments" in message
    assert "gives 2" in message


def test_a_huge_buffer_is_refused(cli: Shortlist) -> None:
    message = cli.error(*tune("huge_buffer"))
    assert "'out'" in message
    assert str(4 * 2**40) in message
    assert "limit" in message or "at most" in message
    assert cli.stored_trials() == 0
