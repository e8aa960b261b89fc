"""What `explain --config` shows, against counts worked out on paper."""

import itertools
import re
from pathlib import Path

import pytest
from harness import SCALE, SPECS, Shortlist, Word

SOURCE = """
kernel void stage(global float* y, global const float* x, local float* extra) {
  const int l = get_local_id(0);
  extra[l] = x[get_global_id(0)];
#if TILE > 64
  local float tile[TILE][PITCH];
  for (int step = 0; step < TILE / 32; ++step) {
    tile[l][0] = extra[l];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#endif
  if (SYNC) barrier(CLK_LOCAL_MEM_FENCE);
  y[get_global_id(0)] = extra[l];
}
kernel void finish(global float* y) {
  barrier(CLK_GLOBAL_MEM_FENCE);
  y[get_global_id(0)] += 1;
}
"""
SPEC = """
format = 1
source = "stage.cl"
conditions = ["TILE < 256 or SYNC"]
[parameters]
TILE = [64, 128, 256]
PITCH = [32, 33]
SYNC = [false, true]
[arguments]
y = { type = "float", size = 4096, access = "out" }
x = { type = "float", size = 4096 }
extra = { type = "float", local = 64 }
[[launch]]
kernel = "stage"
global = 4096
local = 64
[[launch]]
kernel = "finish"
global = 4096
local = 64
arguments = ["y"]
"""


def words(cli: Shortlist) -> tuple[str | Path, ...]:
    cli.write("stage.cl", SOURCE)
    return (
        "explain",
        cli.write("stage.toml", SPEC),
        "--device-file",
        SPECS / "gpu.json",
        "--config",
    )


def test_counts_follow_switches_and_thresholds_over_every_launch(cli: Shortlist) -> None:
    with cli.daemon():
        for tile, pitch, sync in itertools.product((64, 128, 256), (32, 33), (0, 1)):
            found = cli.json(*words(cli), f"TILE={tile},PITCH={pitch},SYNC={sync}")
            assert found["config"] == {"TILE": tile, "PITCH": pitch, "SYNC": bool(sync)}
            values = {feature["name"]: feature.get("value") for feature in found["features"]}
            steps = tile // 32 if tile > 64 else 0
            assert values["local_bytes"] == 256 + (4 * tile * pitch if steps else 0)
            assert values["barriers"] == steps + sync + 1
            assert values["bank_conflicts"] == (31 * steps if pitch == 32 else 0)
            assert values["global_segments"] == 4


def test_a_config_is_completed_or_refused_by_name(cli: Shortlist) -> None:
    found = cli.run(*words(cli), "TILE=256", "--json")
    assert '"PITCH":32' in found.stdout.replace(" ", "")
    assert "never picked" in found.stderr
    assert "did you mean 'TILE'" in cli.error(*words(cli), "TILES=64")
    assert "'65' is not a value of TILE" in cli.error(*words(cli), "TILE=65")
    assert "a config is KEY=VALUE" in cli.error(*words(cli), "TILE")
    direct = cli.json("explain", "transpose", "--config", "variant=direct")
    assert direct["config"]["variant"] == "direct"


def test_the_features_that_mattered_lead_in_words(cli: Shortlist) -> None:
    asked: list[Word] = [
        "explain",
        SCALE,
        "--device-file",
        SPECS / "gpu.json",
        "--problem",
        "n=1048576",
    ]
    with cli.daemon():
        for group, verdict in ((1, "hurts"), (32, "helps")):
            shown = cli.run(*asked, "--config", f"GROUP={group}")
            found = cli.json(*asked, "--config", f"GROUP={group}")
            lead, _, table = shown.stdout.partition("effect  feature")
            sentences = re.findall(
                r"^- (\w+) \((.+)\) is (\S+), (.+), which (helps|hurts)\.$", lead, re.M
            )
            assert 1 <= len(sentences) <= 4
            assert sentences[0][-1] == verdict
            assert "which" not in shown.stderr
            features = {feature["name"]: feature for feature in found["features"]}
            assert sentences[0][0] == found["features"][0]["name"]
            for name, meaning, value, _, helps in sentences:
                assert meaning.lower().startswith(features[name]["meaning"].lower())
                assert float(value) == pytest.approx(features[name]["value"], rel=0.01)
                assert (helps == "helps") == (features[name]["effect"] > 0)
            assert all(f" {name} " in table for name in features)
