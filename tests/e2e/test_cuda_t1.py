"""Kernel Tuner's and KTT's CUDA specs, on the stand-in driver and on a GPU."""

import test_cuda
from harness import HERE, Shortlist, statuses

T1_SPECS = HERE / "t1_specs"

cli = test_cuda.cli


def test_a_kernel_tuner_spec_runs_as_written(cli: Shortlist) -> None:
    tuning = cli.json("tune", T1_SPECS / "smooth.json")
    outcomes = {
        (trial["config"]["tile"], trial["config"]["loop_unroll_factor_taps"]): trial["status"]
        for trial in tuning["trials"]
    }
    assert outcomes == dict.fromkeys([(1, 0), (1, 2), (3, 0), (3, 2)], "ok")
    (launch,) = tuning["plan"]["launches"]
    tile = tuning["config"]["tile"]
    assert launch["kernel"] == f"smooth<float, {tile}>"
    assert launch["global"][0] == {1: 7, 3: 3}[tile] * 32


def test_a_ktt_spec_runs_as_written(cli: Shortlist) -> None:
    tuning = cli.json("tune", T1_SPECS / "mirror.json")
    assert statuses(tuning, "BLOCK") == {32: "ok", 64: "ok", 128: "wrong_result"}
    (launch,) = tuning["plan"]["launches"]
    assert (launch["kernel"], launch["global"], launch["shared_bytes"]) == (
        "mirror<int>",
        [256],
        512,
    )
