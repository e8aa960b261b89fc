"""Mesa's Rusticl, and the GPU drivers of AMD, Intel and Mesa as the test ICD imitates them."""

import subprocess
import sys
from typing import Any

import cards
import pytest
from harness import PACKAGE, ROOT, SCALE, Shortlist, statuses
from pyopencl import device_info as ask

W6600 = cards.amd("gfx1032", "AMD Radeon PRO W6600", 14)
CAPACITY = (
    "compute_units",
    "subgroup_size",
    "max_work_items_per_compute_unit",
    "registers_per_compute_unit",
)

FILL = """
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void declared(__global int* out) { out[get_global_id(0)] = UNITS; }

__kernel void plain(__global int* out) { out[get_global_id(0)] = UNITS; }
"""
FILL_SPEC = """
format = 1
source = "fill.cl"
parameters = {{ GROUP = [256, 1024, 2048], UNITS = "[device.compute_units]" }}
arguments = {{ out = {{ type = "int", size = 2048, access = "out" }} }}
launch = [{{ kernel = "{}", global = 2048, local = "GROUP" }}]
"""


def fill_spec(cli: Shortlist, kernel: str) -> str:
    cli.write("fill.cl", FILL)
    return str(cli.write(f"{kernel}.toml", FILL_SPEC.format(kernel)))


def list_in_kernel(cli: Shortlist, *gpus: tuple[int, int] | None) -> None:
    """Writes the kernel's list: a CPU, then GPUs by domain and bus. None is another job's."""
    cli.env["HSA_MODEL_TOPOLOGY"] = str(cli.folder)
    texts = [gpu and f"simd_count 8\nlocation_id {gpu[1] << 8}\ndomain {gpu[0]}\n" for gpu in gpus]
    for number, text in enumerate(["cpu_cores_count 2\nsimd_count 0\n", *texts]):
        (cli.folder / f"nodes/{number}").mkdir(parents=True)
        cli.write(f"nodes/{number}/properties", text or "")


def fields(cli: Shortlist, *names: str) -> list[tuple[Any, ...]]:
    devices = [device for device in cli.json("devices") if "backend" not in device]
    return [tuple(device.get(name) for name in names) for device in devices]


def test_amds_compute_units_are_those_of_its_data_sheets(cli: Shortlist) -> None:
    # As with GPU_ENABLE_WGP_MODE=0.
    unpaired = cards.amd("gfx1100", "", 4) | {ask.SIMD_PER_COMPUTE_UNIT_AMD: cards.uints(2)}
    cli.with_cards(W6600, cards.amd("gfx90a:sramecc+:xnack-", "AMD Instinct", 11), unpaired)
    assert fields(cli, "name", "architecture", "reported_compute_units", *CAPACITY) == [
        ("AMD Radeon PRO W6600", "gfx1032", 14, 28, 32, 1024, 65536),
        ("AMD Instinct", "gfx90a", None, 11, 64, 2048, 131072),
        ("gfx1100", "gfx1100", None, 4, 32, 1024, 98304),
    ]


def test_intels_compute_units_are_subslices(cli: Shortlist) -> None:
    cli.with_cards(
        cards.intel("Intel(R) UHD Graphics 620", 23, 8, 7, 8, 16, 32),
        cards.intel("Intel(R) Iris(R) Xe Graphics", 96, 16, 7, 8, 16, 32),
        cards.intel("Intel(R) Arc(TM) A380 Graphics", 128, 8, 8, 8, 16, 32),
        cards.intel("Intel(R) Arc(TM) 140V GPU", 64, 8, 8, 16, 32),
    )
    assert fields(cli, "reported_compute_units", *CAPACITY) == [
        (23, 3, 16, 896, 57344),
        (96, 6, 16, 1792, 114688),
        (128, 8, 16, 2048, 131072),
        (64, 8, 32, 2048, 131072),
    ]


def test_rusticls_devices_have_subgroups_and_share_no_uuid(cli: Shortlist) -> None:
    cli.with_cards(cards.rusticl("Mali-G610 (Panfrost)", 4, 16))
    assert fields(cli, "subgroup_size", "uuid") == [(16, None)]


def test_on_amd_only_a_declared_work_group_may_pass_256(cli: Shortlist) -> None:
    cli.with_cards(W6600)
    assert statuses(cli.json("tune", fill_spec(cli, "plain")), "GROUP") == {256: "ok"}
    tuning = cli.json("tune", fill_spec(cli, "declared"))
    assert statuses(tuning, "GROUP") == {256: "ok", 1024: "ok"}


def test_what_was_stored_under_the_drivers_count_is_still_found(cli: Shortlist) -> None:
    # Without these answers the profile is the first release's, which did not ask.
    cli.with_cards(W6600 | {ask.SIMD_WIDTH_AMD: b"", cards.MAX_WORK_GROUP_SIZE_AMD: b""})
    spec = fill_spec(cli, "declared")
    old = cli.json("tune", spec)
    ((units, gflops),) = fields(cli, "compute_units", "peak_gflops")
    assert (units, old["config"]["UNITS"]) == (14, 14)

    cli.with_cards(W6600 | {ask.TOPOLOGY_AMD: b""})
    assert fields(cli, "compute_units", "peak_gflops", "pci_address") == [(28, gflops, None)]
    new = cli.json("tune", spec)
    assert (new["origin"], new["config"]) == ("cached", old["config"])
    # This config joins a group whose stored profile does not allow it.
    cli.json("choices", "pin", spec, "--config", "GROUP=1024,UNITS=14")
    assert "GROUP=1024" in cli.run("export", "--format", "header").stdout


@pytest.mark.parametrize(
    ("variables", "domains"),
    [
        ({}, ["0001", "0003", "0004"]),
        ({"ROCR_VISIBLE_DEVICES": "2,0"}, ["0004", "0001"]),
        ({"ROCR_VISIBLE_DEVICES": "1,2", "GPU_DEVICE_ORDINAL": "0"}, ["0003"]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-1a2b"}, [None]),
        ({"HSA_MODEL_TOPOLOGY": "/nonexistent"}, [None, None]),
    ],
)
def test_amds_cards_are_told_apart_by_their_pci_domain(
    cli: Shortlist, variables: dict[str, str], domains: list[str | None]
) -> None:
    list_in_kernel(cli, (1, 3), None, (3, 3), (4, 3))
    cli.with_cards(*[cards.amd("gfx942", "AMD Instinct MI300A", 1)] * len(domains))
    cli.env |= variables
    assert fields(cli, "pci_address") == [(domain and f"{domain}:03:00.0",) for domain in domains]


def test_rusticl_tunes_once_it_is_told_to_list_its_device(cli: Shortlist) -> None:
    command = [ROOT / "scripts/with-driver", "rusticl", "printenv", "OCL_ICD_VENDORS"]
    cli.env["OCL_ICD_VENDORS"] = subprocess.check_output(command, text=True).strip()
    cli.env["RUSTICL_ENABLE"] = ""
    assert "Set RUSTICL_ENABLE" in cli.error("tune", SCALE, status=1)
    cli.env |= {"RUSTICL_ENABLE": "llvmpipe", "LP_CL": "1"}
    tuning = cli.json("tune", SCALE, "--top-k", 1)
    assert tuning["device"].startswith("llvmpipe")
    assert {trial["status"] for trial in tuning["trials"]} == {"ok"}
    # Debian 12's has no timers. No launch is waited for in under a microsecond.
    assert tuning["time_ms"] > 1e-3


def test_an_app_that_has_released_its_context_is_told_to_keep_it(cli: Shortlist) -> None:
    (cli.with_faults() / "released").touch()
    ended = subprocess.run(
        [sys.executable, ROOT / "client/examples/add.py"],
        env=cli.env | {"PYTHONPATH": str(PACKAGE)},
        capture_output=True,
        text=True,
    )
    assert "keep the context for as long as the queue" in ended.stderr
