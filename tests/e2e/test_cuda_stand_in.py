"""What only the stand-in driver can show: exact times, faults, and machines that lack a part."""

from pathlib import Path

import cards
import pytest
from harness import CUDA_SPECS, SCALE, Shortlist, result, statuses

CHAIN = CUDA_SPECS / "chain.toml"
QUICKLY = ("measure", CHAIN, "--config", "STEPS=20")


@pytest.fixture(autouse=True)
def stand_in(cli: Shortlist) -> None:
    cli.with_cuda()


def cuda_warnings(cli: Shortlist) -> str:
    findings = [each for each in cli.json("doctor") if each["check"] == "CUDA"]
    return "\n".join(each["detail"] for each in findings if each["status"] == "warning")


def test_a_time_is_the_kernels_alone(cli: Shortlist) -> None:
    trials = cli.json(*QUICKLY, "--config", "STEPS=2000")["trials"]
    time_ns = {trial["config"]["STEPS"]: trial["time_ms"] * 1e6 for trial in trials}
    # A launch takes 2,000 ns, and each of 64 threads 1 ns an instruction. The loop adds a few to
    # every ten steps, and the rest of the kernel has under 30.
    for steps in (20, 2000):
        assert 2000 + 64 * steps < time_ns[steps] < 2000 + 64 * (1.5 * steps + 30)


def test_a_fault_costs_a_worker_and_no_more(cli: Shortlist) -> None:
    words = ("--strategy", "exhaustive", "--trial-timeout", 3)
    with cli.daemon() as daemon:
        tuning = cli.json("tune", CUDA_SPECS / "faults.toml", *words)
        assert statuses(tuning, "MODE") == {
            0: "ok",
            1: "crashed",
            2: "timed_out",
            3: "compile_failed",
            4: "wrong_result",
            5: "wrong_result",
            6: "crashed",
            7: "crashed",
            8: "launch_failed",
            9: "ok",
        }
        assert tuning["config"] == {"MODE": 9}
        messages = {trial["config"]["MODE"]: trial["message"] for trial in tuning["trials"]}
        assert "ILLEGAL_ADDRESS" in messages[1]
        assert "faults.cu(12)" in messages[3]
        assert "'y'" in messages[4]
        assert "'x'" in messages[5]
        assert "MISALIGNED_ADDRESS" in messages[6]
        assert cli.json(*QUICKLY)["trials"][0]["status"] == "ok"
        assert daemon.poll() is None
    assert cli.stored_trials() == 11


def test_a_buffer_that_the_device_cannot_hold_is_refused(cli: Shortlist) -> None:
    message = cli.error("tune", CHAIN, "--problem", f"n={2**25}")
    assert "'y'" in message
    assert str(2**27) in message
    assert cli.stored_trials() == 0


def test_a_device_is_picked_among_those_of_the_specs_back_end(cli: Shortlist) -> None:
    cli.env["CUDA_STAND_IN_DEVICES"] = "2"
    with cli.daemon():
        _, second = (each for each in cli.json("devices") if each.get("backend") == "cuda")
        assert (second["index"], second["pci_address"]) == (1, "0000:e1:00.0")
        for selector in (1, second["uuid"], "stand-in"):
            assert cli.json(*QUICKLY, "--device", selector)["trials"][0]["status"] == "ok"
        for selector in (2, "cpu"):
            assert "Stand-in GPU" in cli.error(*QUICKLY, "--device", selector)


def test_a_card_that_both_drivers_offer_has_one_queue(cli: Shortlist) -> None:
    cli.with_cards(cards.ACCELERATOR | cards.on_bus(7))
    cli.env |= {"CUDA_STAND_IN_DEVICES": "2", "CUDA_STAND_IN_PCI_BUS": "7"}
    with (
        cli.daemon(),
        cli.holding_the_device() as holder,
        cli.background(*QUICKLY, "--device", 0, "--json") as waiter,
    ):
        cli.await_queue(1)
        assert cli.json(*QUICKLY, "--device", 1)["trials"][0]["status"] == "ok"
        assert waiter.poll() is None
        holder.kill()
        assert result(waiter)["trials"][0]["status"] == "ok"


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("LD_LIBRARY_PATH", "{folder}", ("driver is missing", "libcuda.so.1", "LD_LIBRARY_PATH")),
        ("CUDA_STAND_IN_DEVICES", "0", ("CUDA_ERROR_NO_DEVICE", "nvidia-smi")),
        ("CUDA_STAND_IN_INIT_ERROR", "803", ("SYSTEM_DRIVER_MISMATCH", "cuda_driver/libcuda.so.1")),
        ("SHORTLIST_CUDA", "{folder}", ("NVRTC, is missing", "pip install", "under {folder}")),
    ],
)
def test_a_missing_part_is_named_and_opencl_still_works(
    cli: Shortlist, variable: str, value: str, words: tuple[str, ...]
) -> None:
    # The loader stops at this, even on a machine that has a driver.
    cli.write("libcuda.so.1", "")
    cli.env[variable] = value.format(folder=cli.folder)
    with cli.daemon():
        for message in (cuda_warnings(cli), cli.error("tune", CHAIN, status=1)):
            for word in words:
                assert word.format(folder=cli.folder) in message
        assert cli.json("predict", SCALE)["shortlist"]


def test_cuda_needs_no_opencl_driver_and_no_headers(cli: Shortlist) -> None:
    libraries = cli.folder / "bare/lib"
    libraries.mkdir(parents=True)
    for library in cli.nvrtc().parent.glob("libnvrtc*"):
        (libraries / library.name).symlink_to(library)
    cli.env |= {"SHORTLIST_CUDA": str(libraries), "OCL_ICD_VENDORS": str(libraries)}
    with cli.daemon():
        assert "headers are missing" in cuda_warnings(cli)
        assert cli.json(*QUICKLY)["trials"][0]["status"] == "ok"
        message = cli.error("tune", CUDA_SPECS / "types.toml", "--top-k", 1, status=1)
        assert "No headers of the CUDA toolkit" in message


def test_a_variable_that_the_spec_misnames_is_not_left_as_zeros(cli: Shortlist) -> None:
    source = "namespace c { __constant__ float w[4]; } __global__ void k(float* y) { *y = *c::w; }"
    cli.write("k.cu", source)
    spec = """source = "k.cu"
        parameters.UNUSED = [0]
        arguments.y = { type = "float", size = 1, access = "out" }
        arguments.w = { type = "float", size = 4, symbol = "NAME" }
        launch = [{ kernel = "k", grid = 1, block = 1 }]"""
    wrong = cli.write("wrong.toml", spec.replace("NAME", "w"))
    assert "full name, with its namespace" in cli.error("tune", wrong, status=1)
    assert cli.json("tune", cli.write("right.toml", spec.replace("NAME", "c::w")))["doubts"] == []


def test_arguments_are_checked_even_where_the_source_cannot_be_read(cli: Shortlist) -> None:
    cli.write("k.cu", "template <class... T> __global__ void k(int* y, T... a) { *y = (a + ...); }")
    spec = """source = "k.cu"
        parameters.UNUSED = [0]
        arguments.y = { type = "int", size = 1, access = "out", expected = { value = 1 } }
        arguments.a = { type = "GIVEN", value = 1 }
        launch = [{ kernel = "k<TAKEN>", grid = 1, block = 1 }]"""

    def tune(given: str, taken: str) -> tuple[str, Path]:
        return "tune", cli.write("k.toml", spec.replace("GIVEN", given).replace("TAKEN", taken))

    assert "'a' (double) has 8" in cli.error(*tune("double", "float"), status=1)
    assert "'a' (int) has 4" in cli.error(*tune("int", "long"), status=1)
    assert cli.json(*tune("int", "bool"))["origin"] == "measured"
