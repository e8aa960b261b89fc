"""Follows docs/tutorial.md."""

import re
import subprocess
import textwrap

import pytest
from harness import BIN, PATIENCE_SECONDS, ROOT, Shortlist

OPENCL, CUDA = (ROOT / "docs/tutorial.md").read_text().split("\n## The same in CUDA\n")


def blocks(part: str, language: str) -> list[str]:
    found = re.findall(rf"^```{language}\n(.*?)^```", part, re.DOTALL | re.MULTILINE)
    assert found
    return found


def follow(cli: Shortlist, commands: list[str]) -> str:
    script = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + "".join(commands)
    result = subprocess.run(
        ["bash", "-euc", script],
        env=cli.env | {"PATH": f"{BIN}:{cli.env['PATH']}"},
        cwd=cli.folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "wrong_result" not in result.stdout
    return result.stdout


def test_its_commands_lead_to_its_output(cli: Shortlist) -> None:
    output = follow(cli, blocks(OPENCL, "sh"))
    assert blocks(OPENCL, "toml")[0] in output
    assert blocks(OPENCL, "text")[-1] in output


def test_its_cuda_kernel_tunes(cli: Shortlist) -> None:
    """The app is left out, since CUDA's runtime needs a real driver."""
    cli.with_cuda()
    follow(cli, blocks(CUDA, "sh")[:1])
    again = cli.json("tune", "smooth_cuda.toml", "--problem", "n=10000", "--top-k", 4)
    assert again["origin"] == "cached"


@pytest.mark.parametrize(
    ("part", "example"), [(OPENCL, "smooth.cpp"), (CUDA, "smooth_cuda.cu")], ids=["opencl", "cuda"]
)
def test_its_app_is_the_example(part: str, example: str) -> None:
    (lines,) = blocks(part, "cpp")
    assert textwrap.indent(lines, "    ") in (ROOT / "client/examples" / example).read_text()
