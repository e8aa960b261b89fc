"""Follows docs/tutorial.md."""

import re
import subprocess
import textwrap

from harness import BIN, PATIENCE_SECONDS, ROOT, Shortlist

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


def blocks(language: str) -> list[str]:
    found = re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.DOTALL | re.MULTILINE)
    assert found
    return found


def test_its_commands_lead_to_its_output(cli: Shortlist) -> None:
    script = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + "".join(blocks("sh"))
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
    assert blocks("toml")[0] in result.stdout
    assert blocks("text")[-1] in result.stdout


def test_its_app_is_the_example() -> None:
    (lines,) = blocks("cpp")
    assert textwrap.indent(lines, "    ") in (ROOT / "client/examples/smooth.cpp").read_text()
