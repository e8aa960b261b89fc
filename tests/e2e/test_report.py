import json
import re
import sqlite3
import subprocess
from contextlib import closing
from html import unescape

import pytest
from harness import FAULTS, SCALE, SPECS, Shortlist

MARKUP = "</script><img src=x onerror=document.title='owned'><!--"


def render(cli: Shortlist) -> str:
    """The page once its scripts have run, less the scripts."""
    cli.json("report", "-o", "report.html")
    browser = subprocess.run(
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr"]
        + ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={cli.folder}/browser"]
        + ["--dump-dom", (cli.folder / "report.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=300,
    )
    assert "CONSOLE" not in browser.stderr
    return re.sub(r"<script.*?</script>", "", browser.stdout, flags=re.DOTALL)


def table_rows(page: str) -> list[list[str]]:
    rows = [
        re.findall(r"<td[^>]*>(.*?)</td>", row) for row in re.findall(r"<tr[^>]*>(.*?)</tr>", page)
    ]
    return [[unescape(re.sub(r"<.*?>", "", cell)) for cell in row] for row in rows if row]


def test_an_empty_store_gives_a_page_that_says_so(cli: Shortlist) -> None:
    assert "Nothing has been tuned yet" in render(cli)


def test_charts_are_drawn_and_markup_stays_text(cli: Shortlist) -> None:
    text = SCALE.read_text().replace('"scale.cl"', f'"{SPECS}/scale.cl"\nname = "{MARKUP}"')
    with cli.daemon():
        for size in (64, 128):
            cli.json("tune", cli.write("marked.toml", text), "--problem", f"n={size}")
        cli.error("tune", FAULTS / "nothing_compiles.json", status=1)
        page = render(cli)
    assert "<img" not in page
    assert "<title>Shortlist report</title>" in page
    assert any(MARKUP in unescape(title) for title in re.findall(r"<h2.*?</h2>", page))
    assert "this mode does not compile" in page
    # Chart.js gives a canvas its size when it draws.
    assert set(re.findall(r'<canvas[^>]* aria-label="([^"]+)"[^>]* width=', page)) == {
        "Speed-up",
        "Best so far",
        "Predicted against measured",
        "Speed against problem size",
        "Parameters that matter",
        "Features that matter",
    }


def test_the_numbers_are_those_of_the_trials(cli: Shortlist) -> None:
    # A triples the time, and B does nothing.
    spec = cli.write(
        "two.toml",
        f"""format = 1
source = "{SPECS}/scale.cl"
parameters = {{ A = [0, 1], B = [0, 1, 2] }}
arguments.out = {{ type = "float", size = 250000, access = "out" }}
launch = [{{ kernel = "scale", global = 1 }}]""",
    )
    rows = [f"{a},{b},{1 + 2 * a}" for a in (1, 0) for b in range(3)]
    timings = cli.write("times.csv", "\n".join(["A,B,time_ms", *rows]))
    cli.json("import", timings, "--spec", spec, "--device-file", SPECS / "gpu.json")
    cli.json("report", "-o", "report.html")
    data = re.search(r'application/json">(.*?)</script>', (cli.folder / "report.html").read_text())
    (section,) = json.loads(data[1])["sections"]
    weights = {item["name"]: item["value"] for item in section["parameters"]}
    assert weights == pytest.approx({"A": 1, "B": 0})
    steps = [(step["x"], round(step["y"], 3)) for step in section["best_so_far"][0]["data"]]
    assert steps == [(1, 0.333), (4, 1), (6, 1)]
    assert [(point["x"], point["y"]) for point in section["speeds"]["points"]] == [(1, 1)]


def test_configs_and_doubts_are_listed_and_spread_times_get_a_log_axis(cli: Shortlist) -> None:
    tuned = cli.json("tune", SCALE, "--top-k", 1)
    # Choice's fields 14, 15 and 17: a doubt, pinned and challenged.
    marks = b"\x72" + bytes([len(MARKUP)]) + MARKUP.encode() + b"\x78\x01\x88\x01\x01"
    with closing(sqlite3.connect(cli.home / "store.sqlite")) as store, store:
        (record,) = store.execute("SELECT record FROM choices").fetchone()
        store.execute("UPDATE choices SET record = ?", [record + marks])
    for kernel, slowest in (("wide", 300), ("narrow", 3)):
        rows = f"kernel,A,time_ms\n{kernel},1,{slowest}\n{kernel},2,failed\n{kernel},3,1.5\n"
        cli.json("import", cli.write("times.csv", rows))
    page = render(cli)
    assert "<img" not in page
    overview, narrow, scale, wide = page.split("<h2")

    chosen = f"GROUP={tuned['config']['GROUP']}"
    ((_, _, problem, config, remarks),) = table_rows(overview)
    assert (problem, config) == ("n=1024", chosen)
    assert (
        remarks
        == f"Pinned by a user.In doubt: {MARKUP}A later trial speaks against it: tune it again."
    )
    assert f"In doubt: {MARKUP}" in unescape(scale)
    expected = {f"GROUP={trial['config']['GROUP']}": "" for trial in tuned["trials"]} | {
        chosen: "chosen"
    }
    assert {
        row[1]: row[2].removesuffix("disturbed").strip(", ") for row in table_rows(scale)
    } == expected
    assert [row[1:] for row in table_rows(wide)] == [
        [f"A={a}", "not verified here"] for a in (3, 1, 2)
    ]
    assert [row[0] for row in table_rows(wide)[:2]] == ["1.5 ms", "300 ms"]
    assert "share of the best, log scale" in wide
    assert "log scale" not in narrow
