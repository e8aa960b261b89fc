"""The main job: predict, tune, cache, collect and train."""

import csv
import json
import shutil
from typing import Any

from harness import SMALL_GEMM, SPECS, Shortlist, statuses

SCALE = SPECS / "scale.toml"


def test_gemm_is_predicted_tuned_and_cached(cli: Shortlist) -> None:
    shortlist = cli.json("predict", *SMALL_GEMM, "--top-k", 3)["shortlist"]
    scores = [entry["score"] for entry in shortlist]
    assert len({json.dumps(entry["config"]) for entry in shortlist}) == 3
    assert scores == sorted(scores, reverse=True)
    assert cli.stored_trials() == 0

    tuning = cli.json("tune", *SMALL_GEMM, "--top-k", 1)
    assert tuning["origin"] == "measured"
    assert 0 < tuning["time_ms"] <= tuning["default_time_ms"]
    assert tuning["config"] in [trial["config"] for trial in tuning["trials"]]
    assert 1 <= len(tuning["trials"]) == cli.stored_trials() <= 2
    assert all(trial["status"] == "ok" and trial["time_ms"] > 0 for trial in tuning["trials"])
    assert tuning["plan"]["launches"][0]["global"]
    assert "-D" in tuning["plan"]["program"]["build_options"]
    assert not {"source", "binary"} & set(tuning["plan"]["program"])

    cached = cli.json("tune", *SMALL_GEMM, "--top-k", 1)
    assert (cached["origin"], cached["trials"]) == ("cached", [])
    assert (cached["config"], cached["time_ms"]) == (tuning["config"], tuning["time_ms"])
    assert "gemm" in cli.run("export", "--format", "header").stdout


def test_a_choice_remembers_its_budget(cli: Shortlist) -> None:
    def tune(*words: Any) -> Any:
        return cli.json("tune", SCALE, "--top-k", *words)

    first = statuses(tune(2), "GROUP")
    assert len(first) in (2, 3)
    assert tune(1)["origin"] == "cached"

    # A k larger than the space benchmarks the rest of the space, once.
    larger = tune(10**12)
    assert larger["origin"] == "measured"
    assert set(first) | set(statuses(larger, "GROUP")) == {1, 2, 4, 8, 16, 32}
    assert cli.stored_trials() == 6

    forced = tune(1, "--force")
    assert forced["origin"] == "measured"
    assert cli.stored_trials() == 6 + len(forced["trials"]) > 6


def test_an_edit_drops_the_choice_and_keeps_the_trials(cli: Shortlist) -> None:
    for name in ("scale.toml", "scale.cl", "factor.h"):
        shutil.copy(SPECS / name, cli.folder)
    tune = ("tune", "scale.toml", "--top-k", 1)
    trials = len(cli.json(*tune)["trials"])
    for name, old, new in (("factor.h", "2", "3"), ("scale.cl", "FACTOR *", "FACTOR +")):
        assert cli.json(*tune)["origin"] == "cached"
        cli.write(name, (cli.folder / name).read_text().replace(old, new))
        tuning = cli.json(*tune)
        assert tuning["origin"] == "measured"
        trials += len(tuning["trials"])
    assert cli.stored_trials() == trials


def test_shards_are_disjoint_and_resumable(cli: Shortlist) -> None:
    sweep = ("collect", SCALE, "--samples", 4, "--problem", "n=64", "--problem", "n=128")
    added = [cli.json(*sweep, "--shard", shard)["trials"] for shard in ("0/2", "1/2", "1/2")]
    assert added == [4, 4, 0]
    assert cli.json(*sweep)["trials"] == 0
    rows = list(csv.DictReader(cli.run("export", "--format", "csv").stdout.splitlines()))
    assert len(rows) == cli.stored_trials() == 8


def test_a_sweep_by_variant_gives_a_small_variant_its_share(cli: Shortlist) -> None:
    shutil.copy(SPECS / "scale.cl", cli.folder)
    variants = '\n[variant.many]\nparameters = { SPARE = "range(1000)" }\n[variant.few]\n'
    sweep = ("collect", cli.write("scale.toml", SCALE.read_text() + variants), "--samples", 4)
    assert "not both" in cli.error(*sweep, "--by-variant", "--guided")
    cli.run(*sweep, "--by-variant")
    rows = csv.DictReader(cli.run("export", "--format", "csv").stdout.splitlines())
    assert sorted(row["config.variant"] for row in rows) == ["few", "few", "many", "many"]


def test_a_running_daemon_swaps_models(cli: Shortlist) -> None:
    def scores() -> Any:
        return cli.json("predict", SCALE)["shortlist"]

    with cli.daemon():
        assert cli.json("collect", SCALE, "--samples", 6)["trials"] == 6
        shipped = scores()
        model = cli.json("train")
        assert (model["version"], model["active"]) == (1, True)
        assert cli.json("status")["model"]["version"] == 1
        trained = scores()
        assert trained != shipped

        assert cli.json("models", "rollback")["version"] == 0
        assert scores() == shipped
        assert cli.json("models", "activate", 1)["version"] == 1
        assert "7" in cli.error("models", "activate", 7)
    assert [(each["version"], each["active"]) for each in cli.json("models")] == [
        (0, False),
        (1, True),
    ]
    assert scores() == trained


def test_explain_names_the_pattern_and_the_features(cli: Shortlist) -> None:
    explanation = cli.json("explain", SCALE)
    assert explanation["pattern"] == "map"
    assert explanation["config"] == cli.json("predict", SCALE)["shortlist"][0]["config"]
    strengths = [abs(feature["effect"]) for feature in explanation["features"]]
    assert strengths[0] == max(strengths) > 0
    assert explanation["features"][0]["name"] in cli.run("explain", SCALE).stdout.split()


def test_an_app_launches_gemm_and_the_client_benchmark_runs(cli: Shortlist) -> None:
    assert "start shortlistd" in cli.run(33, 20, 17, program="example_gemm").stderr
    with cli.daemon():
        assert "The product is right." in cli.run(33, 20, 17, program="example_gemm").stdout
        # It fails unless the standard health service answers that the daemon is serving.
        figures = json.loads(cli.run(1, program="client_benchmark").stdout)
        assert figures["health_check_us"] > 0
        assert figures["launch_over_raw"] > 0
