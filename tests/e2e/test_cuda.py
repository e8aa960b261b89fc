"""CUDA kernels through the daemon and the command line, on the stand-in driver and on a GPU.

`-k on_gpu` picks the GPU suite, which skips without a device. No kernel here faults or hangs.
"""

import csv
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import CUDA_SPECS, SCALE, Shortlist, has_gpu, result, statuses

CHAIN = CUDA_SPECS / "chain.toml"
FASTEST = {"STEPS": 20}
# Each of these has two right configs, and two in which BUG is 1.
WITH_BUGS = sorted(spec.stem for spec in CUDA_SPECS.glob("*.toml") if "BUG" in spec.read_text())
STAND_IN_NAME = "Stand-in GPU"


@pytest.fixture(scope="module", params=["on_stand_in", "on_gpu"])
def cli(request: pytest.FixtureRequest) -> Iterator[Shortlist]:
    """The tests share a daemon, so each has a spec or a problem of its own."""
    with tempfile.TemporaryDirectory(prefix="shortlist-") as folder:
        shortlist = Shortlist(Path(folder))
        if request.param == "on_stand_in":
            shortlist.with_cuda()
        elif has_gpu():
            del shortlist.env["SHORTLIST_DEVICE"]
        else:
            pytest.skip("there is no NVIDIA GPU")
        with shortlist.daemon():
            yield shortlist


@pytest.fixture(scope="module")
def device(cli: Shortlist) -> Any:
    return next(device for device in cli.json("devices") if device.get("backend") == "cuda")


def test_the_device_is_listed_and_probed(cli: Shortlist, device: Any) -> None:
    assert (device["type"], device["subgroup_size"]) == ("gpu", 32)
    assert device["architecture"].startswith("sm_")
    assert device["local_memory_bytes"] > 48 * 1024
    assert 0 < device["memory_bandwidth_gbps"] < 1e5
    assert 0 < device["peak_gflops"] < 1e6
    assert device["name"] in cli.run("devices").stdout


def test_doctor_names_the_driver_the_compiler_and_the_headers(cli: Shortlist) -> None:
    found = [each for each in cli.json("doctor") if each["check"] == "CUDA"]
    assert [each["status"] for each in found] == ["ok"] * 3
    for each, part in zip(found, ("libcuda.so", "libnvrtc.so", "include"), strict=True):
        assert part in each["detail"]


def test_the_fastest_config_is_chosen_and_cached(cli: Shortlist) -> None:
    tuning = cli.json("tune", CHAIN, "--top-k", 4)
    assert statuses(tuning, "STEPS") == dict.fromkeys([20, 2000, 3000, 4000], "ok")
    assert (tuning["origin"], tuning["config"], tuning["doubts"]) == ("measured", FASTEST, [])
    assert 0 < tuning["time_ms"] < tuning["default_time_ms"]
    program, (launch,) = tuning["plan"]["program"], tuning["plan"]["launches"]
    assert (program["backend"], program["build_options"]) == ("cuda", "-DSTEPS=20")
    assert 0 < program["report"]["registers"] < 256
    assert (launch["kernel"], launch["global"], launch["local"]) == ("chain", [64], [32])

    cached = cli.json("tune", CHAIN, "--top-k", 4)
    assert (cached["origin"], cached["trials"]) == ("cached", [])
    assert (cached["config"], cached["time_ms"]) == (FASTEST, tuning["time_ms"])
    assert "STEPS" in cli.run("export", "--format", "header").stdout


def test_a_named_config_is_measured_and_pinned(cli: Shortlist) -> None:
    target = (CHAIN, "--problem", "n=32", "--config", "STEPS=2000")
    (trial,) = cli.json("measure", *target)["trials"]
    assert (trial["config"], trial["status"]) == ({"STEPS": 2000}, "ok")
    cli.json("choices", "pin", *target)
    tuning = cli.json("tune", *target[:3])
    assert (tuning["config"], tuning["pinned"]) == ({"STEPS": 2000}, True)


def test_configs_are_ranked_and_explained_without_a_trial(cli: Shortlist, device: Any) -> None:
    trials = cli.stored_trials()
    target = (CHAIN, "--problem", "n=1048576")
    shortlist = cli.json("predict", *target)["shortlist"]
    assert sorted(entry["config"]["STEPS"] for entry in shortlist) == [20, 2000, 3000, 4000]
    saved = cli.write("device.json", json.dumps(device))
    assert cli.json("predict", *target, "--device-file", saved)["shortlist"] == shortlist
    explanation = cli.json("explain", *target)
    assert explanation["config"] == shortlist[0]["config"]
    values = {feature["name"]: feature.get("value") for feature in explanation["features"]}
    assert values["group_size"] == 32
    assert cli.stored_trials() == trials


def test_collected_trials_reach_another_store(cli: Shortlist, tmp_path: Path) -> None:
    sweep = ("collect", CHAIN, "--samples", 3, "--problem", "n=96", "--problem", "n=128")
    assert [cli.json(*sweep)["trials"] for _ in range(2)] == [6, 0]
    exported = cli.run("export", "--format", "csv").stdout
    assert len(list(csv.DictReader(exported.splitlines()))) == cli.stored_trials()
    other = Shortlist(tmp_path)
    for form in ("t4", "csv"):
        file = other.write(f"trials.{form}", cli.run("export", "--format", form).stdout)
        other.json("import", file)
        assert other.stored_trials() == cli.stored_trials()
    assert sorted(other.run("export", "--format", "csv").stdout.splitlines()) == sorted(
        exported.splitlines()
    )


@pytest.mark.parametrize("name", WITH_BUGS)
def test_right_configs_pass_and_wrong_ones_fail(cli: Shortlist, device: Any, name: str) -> None:
    if name == "tensor_cores" and device["name"] == STAND_IN_NAME:
        pytest.skip("the stand-in has no tensor cores")
    if name == "cluster" and int(device["architecture"].removeprefix("sm_")) < 90:
        pytest.skip("this GPU has no clusters")
    tuning = cli.json("tune", CUDA_SPECS / f"{name}.toml", "--strategy", "exhaustive")
    found = sorted((trial["config"]["BUG"], trial["status"]) for trial in tuning["trials"])
    assert found == [(0, "ok")] * 2 + [(1, "wrong_result")] * 2, tuning["trials"]
    assert tuning["config"]["BUG"] == 0


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("chain", 'zero = { type = "float", value = 0 }', "", "takes 4 arguments"),
        ("chain", 'kernel = "chain"', 'kernel = "chains"', '"chains" is undefined'),
        ("symbols", "size = 4,", "size = 5,", "the variable 'weights' holds 16"),
        ("templates", '"-std=c++20"', '"-std=c++17"', "affine.cuh(4)"),
    ],
)
def test_a_spec_that_does_not_fit_its_kernel_says_how(
    cli: Shortlist, name: str, old: str, new: str, message: str
) -> None:
    text = (CUDA_SPECS / f"{name}.toml").read_text().replace(old, new)
    spec = cli.write("edited.toml", text.replace('source = "', f'source = "{CUDA_SPECS}/'))
    assert message in cli.error("tune", spec, "--top-k", 1, status=1)


def test_one_daemon_tunes_opencl_and_cuda_side_by_side(cli: Shortlist) -> None:
    if all(device.get("backend") == "cuda" for device in cli.json("devices")):
        pytest.skip("there is no OpenCL device")
    with cli.background("tune", SCALE, "--top-k", 1, "--json") as other:
        cuda = cli.json("tune", CHAIN, "--problem", "n=160", "--top-k", 1)
        opencl = result(other)
    for tuning, backend in ((opencl, "opencl"), (cuda, "cuda")):
        assert (tuning["origin"], tuning["plan"]["program"]["backend"]) == ("measured", backend)
