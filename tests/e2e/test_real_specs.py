"""Loops over launches, and values that depend on the problem and the device."""

from harness import HERE, Shortlist, statuses

REAL = HERE / "real_specs"
TILES = REAL / "tiles.toml"


def test_a_bitonic_sort_is_one_launch_table(cli: Shortlist) -> None:
    assert statuses(cli.json("tune", REAL / "sort.toml"), "BUG") == {0: "ok", 1: "wrong_result"}


def test_a_scan_ends_in_the_apps_buffer_after_odd_and_even_rounds(cli: Shortlist) -> None:
    assert statuses(cli.json("tune", REAL / "scan.toml"), "RADIX") == {2: "ok", 3: "ok"}
    explained = cli.json("explain", REAL / "scan.toml", "--config", "RADIX=2")
    features = {feature["name"]: feature["value"] for feature in explained["features"]}
    assert features["launches"] == 9 + 1
    assert features["barriers"] == 0


def test_too_many_launches_are_refused(cli: Shortlist) -> None:
    cli.write("scan.cl", (REAL / "scan.cl").read_text())
    text = (REAL / "scan.toml").read_text()
    spec = cli.write("scan.toml", text.replace("RADIX**k", "k").replace("range(30)", "range(n)"))
    assert "over 4096 launches" in cli.error("tune", spec, "--problem", "n=5000")
    assert cli.stored_trials() == 0


def test_values_follow_the_problem_through_tuning_export_and_training(cli: Shortlist) -> None:
    assert cli.json("space", TILES, "--problem", "n=12")["valid"] == 4 * 2
    assert statuses(cli.json("tune", TILES), "TILE") == {3: "ok", 5: "ok"}
    assert statuses(cli.json("tune", TILES, "--problem", "n=14"), "TILE") == {2: "ok", 7: "ok"}
    assert "empty list of values for TILE" in cli.error("tune", TILES, "--problem", "n=11")
    exported = cli.run("export", "--format", "csv").stdout

    cli.env["SHORTLIST_HOME"] = str(cli.folder / "other")
    imported = cli.json("import", cli.write("timings.csv", exported), "--spec", TILES)
    assert imported["imported"] == len(exported.splitlines()) - 1 >= 4
    assert sorted(cli.run("export", "--format", "csv").stdout.splitlines()) == sorted(
        exported.splitlines()
    )
