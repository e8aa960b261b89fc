"""What may become the choice, when it is made again, and the doubts that go with it."""

from pathlib import Path
from typing import Any

import pytest
from harness import Shortlist, statuses

# MODE 0 is the default. Each mask has a bit for each mode.
KERNEL = """
#if (FAILS >> MODE) & 1
#error this mode does not build
#endif
__kernel void twice(__global float* y, __global const float* x, int wrong, int slow, int spins) {
  const int i = get_global_id(0);
  if ((slow >> MODE) & 1 && i == 0) for (volatile int spin = 0; spin < spins; ++spin) {}
  y[i] = (wrong >> MODE) & 1 ? x[i] : 2 * x[i];
}
"""
SPEC = """
format = 1
source = "twice.cl"
conditions = ["MODE < modes"]

[problem]
modes = 4
fails = { default = 0, min = 0 }
wrong = { default = 0, min = 0 }
slow = { default = 0, min = 0 }
spins = 2000000

[parameters]
MODE = [0, 1, 2, 3]

[define]
FAILS = "fails"

[arguments]
y = { type = "float", size = 64, access = "out" }
x = { type = "float", size = 64 }
wrong = { type = "int", value = "wrong" }
slow = { type = "int", value = "slow" }
spins = { type = "int", value = "spins" }

[[launch]]
kernel = "twice"
global = 64
local = 64
"""
ALL = (0, 1, 2, 3)


@pytest.fixture
def spec(cli: Shortlist) -> Path:
    cli.write("twice.cl", KERNEL)
    return cli.write("twice.toml", SPEC)


def problem(**keys: int | tuple[int, ...]) -> tuple[str, str]:
    """A tuple of modes becomes their mask."""
    values = {k: sum(1 << m for m in v) if isinstance(v, tuple) else v for k, v in keys.items()}
    return "--problem", ",".join(f"{key}={value}" for key, value in values.items())


def all_but(mode: int) -> tuple[int, ...]:
    return tuple(other for other in ALL if other != mode)


def mode(choice: dict[str, Any]) -> int:
    return int(choice["config"]["MODE"])


def test_an_outvoted_default_is_in_doubt_wherever_it_is_given(cli: Shortlist, spec: Path) -> None:
    words = ("tune", spec, *problem(wrong=(0,)))
    choice = cli.json(*words)
    (doubt,) = choice["doubts"]
    assert mode(choice) == 0 and "1 like MODE=0; 3 like MODE=1" in doubt
    again = cli.run(*words)
    assert "(cached)" in again.stdout and "doubt" in again.stdout and doubt in again.stderr
    assert doubt in cli.run("choices").stdout
    assert cli.json("choices")[0]["doubts"] == [doubt]
    assert "so the default is the suspect" in cli.run("export", "--format", "header").stdout
    cli.run("report", "-o", "report.html")
    assert "so the default is the suspect" in (cli.folder / "report.html").read_text()


def test_a_default_that_most_agree_with_is_not_in_doubt(cli: Shortlist, spec: Path) -> None:
    choice = cli.json("tune", spec, *problem(wrong=(2,), slow=all_but(2)))
    assert statuses(choice, "MODE") == {0: "ok", 1: "ok", 2: "wrong_result", 3: "ok"}
    assert mode(choice) != 2 and choice["doubts"] == []


@pytest.mark.parametrize("wrong", [1, 2, 3])
def test_without_a_default_the_largest_group_is_right(
    cli: Shortlist, spec: Path, wrong: int
) -> None:
    words = problem(fails=(0,), wrong=(wrong,), slow=all_but(wrong))
    choice = cli.json("tune", spec, *words, "--strategy", "exhaustive")
    expected = dict.fromkeys(ALL, "ok") | {0: "compile_failed", wrong: "wrong_result"}
    assert statuses(choice, "MODE") == expected and mode(choice) != wrong
    assert "the other configs disagree" in choice["doubts"][0]
    # A later request judges by the same outputs.
    measured = cli.json("measure", spec, *words, "--config", f"MODE={wrong}")
    assert statuses(measured, "MODE") == {wrong: "wrong_result"}


def test_without_a_default_a_tie_is_refused(cli: Shortlist, spec: Path) -> None:
    error = cli.error("tune", spec, *problem(modes=3, fails=(0,), wrong=(1,)), status=1)
    assert "1 like MODE=1" in error and "1 like MODE=2" in error and "[reference]" in error
    assert cli.json("choices") == []


def test_without_a_default_one_config_is_not_enough(cli: Shortlist, spec: Path) -> None:
    alone = cli.json("tune", spec, *problem(modes=2, fails=(0,)))
    assert "nothing confirms the outputs of MODE=1" in alone["doubts"][0]
    assert cli.json("tune", spec, *problem(modes=3, fails=(0,)))["doubts"] == []


@pytest.mark.parametrize("wrong", [1, 2, 3])
def test_a_sweep_stores_the_largest_group_as_right(cli: Shortlist, spec: Path, wrong: int) -> None:
    words = problem(fails=(0,), wrong=(wrong,), slow=all_but(wrong))
    assert "configs disagree" in cli.run("collect", spec, *words, "--samples", 4).stderr
    assert mode(cli.json("tune", spec, *words)) != wrong


def test_imported_times_guide_and_never_decide(cli: Shortlist, spec: Path) -> None:
    words = problem(slow=all_but(2))
    assert mode(cli.json("tune", spec, *words)) == 2
    cli.write("timings.csv", cli.run("export", "--format", "csv").stdout)
    # Now the config that was fastest is wrong, and another is fastest.
    cli.write("twice.cl", KERNEL.replace("(wrong >>", "(4 >>").replace("(slow >>", "(9 >>"))
    cli.run("import", "timings.csv", "--spec", spec, *words)
    first = cli.json("tune", spec, *words, "--top-k", 1)
    assert statuses(first, "MODE") == {0: "ok", 2: "wrong_result"} and mode(first) == 0
    assert mode(cli.json("tune", spec, *words)) == 1


def test_imported_times_do_not_stand_in_at_a_deadline(cli: Shortlist, spec: Path) -> None:
    words = problem(slow=all_but(2))
    cli.run("tune", spec, *words)
    cli.write("timings.csv", cli.run("export", "--format", "csv").stdout)
    cli.write("twice.cl", KERNEL.replace("spin < spins", "spins > 0"))
    cli.run("import", "timings.csv", "--spec", spec, *words)
    with cli.daemon():
        choice = cli.json("tune", spec, *words, "--deadline", 3, "--trial-timeout", 1000)
    assert (mode(choice), choice["origin"], choice["time_ms"]) == (0, "default", None)


@pytest.mark.parametrize(
    "command", [("collect", "--samples", "4"), ("measure", "--config", "MODE=3")]
)
def test_a_faster_trial_takes_the_choice(
    cli: Shortlist, spec: Path, command: tuple[str, ...]
) -> None:
    words = problem(slow=all_but(3))
    tune = ("tune", spec, *words, "--top-k", 1, "--strategy", "exhaustive")
    assert mode(cli.json(*tune)) != 3
    assert "final round chose MODE=3" in cli.run(command[0], spec, *words, *command[1:]).stderr
    again = cli.json(*tune)
    assert (mode(again), again["origin"]) == (3, "cached")
    assert mode(cli.json("choices")[0]) == 3


def test_the_choice_keeps_its_place_once_its_trial_is_pruned(cli: Shortlist, spec: Path) -> None:
    words = problem(slow=all_but(1))
    assert mode(cli.json("tune", spec, *words, "--top-k", 1, "--strategy", "exhaustive")) == 1
    cli.run("store", "prune", "--older-than", 0)
    choice = cli.json("tune", spec, *words, "--top-k", 2, "--strategy", "random")
    assert mode(choice) == 1


def test_a_raised_limit_tries_again_what_failed_by_it(cli: Shortlist, spec: Path) -> None:
    # Some cores spin once a cycle, and even there a run must take several times the limit.
    words = ("tune", spec, *problem(modes=3, slow=(1,), spins=800_000_000))
    tight = cli.json(*words, "--trial-timeout", 0.05)
    assert statuses(tight, "MODE")[1] == "timed_out"
    assert tight["exceeded"] == [{"kind": "trial_seconds", "value": 0.05}]
    assert cli.json(*words, "--trial-timeout", 0.05)["origin"] == "cached"
    raised = cli.json(*words, "--trial-timeout", 100)
    assert statuses(raised, "MODE")[1] == "ok" and raised["exceeded"] == []
    assert cli.json(*words, "--trial-timeout", 200)["origin"] == "cached"


def test_a_sweep_tries_again_under_a_raised_limit(cli: Shortlist, spec: Path) -> None:
    words = ("collect", spec, *problem(modes=2), "--samples", 2, "--no-pack")
    cli.env["POCL_CACHE_DIR"] = str(cli.folder / "pocl")
    assert cli.json(*words, "--compile-timeout", 0.001) == {"trials": 2}
    assert cli.json(*words, "--compile-timeout", 0.001) == {"trials": 0}
    assert cli.json(*words) == {"trials": 2}
    assert cli.json(*words, "--compile-timeout", 1000) == {"trials": 0}


def test_measure_gives_a_trial_for_each_config_named(cli: Shortlist, spec: Path) -> None:
    words = ("measure", spec, *problem(wrong=(3,), fails=(1,)))
    named = [word for number in (3, 0, 2, 1) for word in ("--config", f"MODE={number}")]
    trials = cli.json(*words, *named)["trials"]
    assert [(mode(trial), trial["status"], trial["is_default"]) for trial in trials] == [
        (3, "wrong_result", False),
        (0, "ok", True),
        (2, "ok", False),
        (1, "compile_failed", False),
    ]
    assert trials[2]["time_ms"] > 0 and trials[0]["time_ms"] is None
    assert cli.stored_trials() == 4 and cli.json("choices") == []


def test_a_named_config_must_be_in_the_space(cli: Shortlist, spec: Path) -> None:
    for command in ("measure",), ("choices", "pin"):
        words = (*command, spec, *problem(modes=2), "--config")
        assert "the condition `MODE < modes`" in cli.error(*words, "MODE=3")
        assert "not a value of MODE" in cli.error(*words, "MODE=7")
        assert "did you mean 'MODE'" in cli.error(*words, "MOD=1")
    assert cli.stored_trials() == 0


def test_a_pinned_config_stays_until_a_tuning_is_forced(cli: Shortlist, spec: Path) -> None:
    words = (spec, *problem(slow=all_but(2), wrong=(3,)))
    assert "wrong_result" in cli.error("choices", "pin", *words, "--config", "MODE=3", status=1)
    assert cli.json("choices") == []
    pinned = cli.json("choices", "pin", *words, "--config", "MODE=1")
    assert mode(pinned) == 1 and pinned["time_ms"] > 0 and pinned["default_time_ms"] > 0

    cli.run("collect", *words, "--samples", 4)
    cached = cli.json("tune", *words, "--top-k", 50)
    assert (mode(cached), cached["origin"], cached["pinned"]) == (1, "cached", True)
    assert "pinned" in cli.run("choices").stdout
    forced = cli.json("tune", *words, "--force")
    assert (mode(forced), forced["pinned"]) == (2, False)


def test_the_table_shows_the_final_round(cli: Shortlist, spec: Path) -> None:
    words = ("tune", spec, *problem(slow=all_but(2)))
    rows = cli.run(*words).stdout.split("The final round")[1].splitlines()
    assert "chosen" in rows[2] and "MODE=2" in rows[2]
    assert "default" in rows[3] and "MODE=0" in rows[3]
    assert "The final round" not in cli.run(*words).stdout
