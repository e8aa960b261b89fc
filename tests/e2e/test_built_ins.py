"""The built-ins against their references, where tests/kernels/library/ cannot reach.

`-k on_gpu` picks the GPU suite, which skips without a device.
"""

import csv
import re
import shutil

import pytest
from harness import ROOT, Shortlist, has_gpu

AWKWARD = {
    "gemm": [
        "m=131,n=67,k=259,transpose=tn,ending=beta",
        "m=2100,n=70,k=134,transpose=nt,ending=add,offset_a=2",
        "m=36,n=200,k=7,ending=exp",
        "m=65,n=130,k=301,transpose=tt,precision=f64,inc_a=2,inc_c=3,offset_b=1",
        "m=3,n=1001,k=77",
    ],
    "gemm_batched": [
        "m=21,n=34,k=19,batch=70000,stride_b=0,ending=beta",
        "m=40,n=24,k=50,batch=9,transpose=tt,precision=f64",
    ],
    "scan": ["n=30000001", "n=100003,kind=exclusive,precision=f64"],
    "conv2d": [
        "width=333,height=77,filter_width=21,filter_height=2",
        "width=260,precision=f64",
        "width=90,height=50,filter_width=63,filter_height=1",
    ],
    "nbody": ["n=40001", "n=777,precision=f64"],
    "fft": ["n=1000,batch=7,direction=inverse", "n=60,batch=1001,precision=f64"],
}


def test_pairs_of_bodies_add_up_over_several_launches(cli: Shortlist) -> None:
    spec = shutil.copytree(ROOT / "kernels/library", cli.folder / "library") / "nbody/spec.toml"
    spec.write_text(spec.read_text().replace("2**28", "2**16"))
    config = "variant=paired,TX=32,VW=2,UNROLL=1"
    cli.run("choices", "pin", spec, "--problem", "n=600", "--config", config)
    choice = cli.json("tune", spec, "--problem", "n=600")
    kernels = [launch["kernel"] for launch in choice["plan"]["launches"]]
    assert kernels == ["nbody_pairs", "nbody_pairs", "nbody_join"]
    (trial,) = cli.json("measure", spec, "--problem", "n=600", "--config", config)["trials"]
    assert trial["status"] == "ok"


def test_bodies_pull_at_distances_whose_cube_is_no_float(cli: Shortlist) -> None:
    spec = shutil.copytree(ROOT / "kernels/library", cli.folder / "library") / "nbody/spec.toml"
    # Masses and distances of about 1e16 give each pair an acceleration of about 1e-16.
    far = spec.read_text().replace("random = [0, 1]", "random = [0, 1e16]")
    spec.write_text(re.sub('absolute = ".*?"', "absolute = 1e-16", far))
    configs = [f"--config=variant={name},TX=32,VW=2" for name in ("direct", "staged", "paired")]
    trials = cli.json("measure", spec, "--problem", "n=100", *configs)["trials"]
    assert [trial["status"] for trial in trials] == ["ok"] * 3


def test_only_a_users_spec_gets_a_note_about_its_defaults(cli: Shortlist) -> None:
    words = ("--problem", "m=64,n=64,k=4,batch=2", "--top-k", 1)
    assert "defaults" not in cli.run("tune", "gemm_batched", *words).stderr
    library = shutil.copytree(ROOT / "kernels/library", cli.folder / "library")
    with (library / "gemm_batched/small.cl").open("a") as source:
        source.write("#define EDITED\n")
    edited = cli.run("tune", library / "gemm_batched/spec.toml", *words)
    assert "the spec's defaults break" in edited.stderr


@pytest.mark.skipif(not has_gpu(), reason="there is no NVIDIA GPU")
def test_every_variant_is_right_on_gpu(cli: Shortlist) -> None:
    del cli.env["SHORTLIST_DEVICE"]
    with cli.daemon("--no-retrain"):
        for kernel, problems in AWKWARD.items():
            words = (f"--problem={problem}" for problem in problems)
            cli.run("collect", kernel, "--samples", 60, "--by-variant", *words)
        exported = cli.run("export", "--format", "csv").stdout
    csv.field_size_limit(len(exported))
    rows = list(csv.DictReader(exported.splitlines()))
    assert {row["kernel"] for row in rows} == set(AWKWARD)
    assert [(row["kernel"], row["message"]) for row in rows if row["status"] != "ok"] == []
