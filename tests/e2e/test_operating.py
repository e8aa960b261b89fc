"""Settings, logs, metrics and the commands that look after an installation."""

import csv
import io
import json
import subprocess

import pytest
from harness import BIN, SCALE, Shortlist, free_port, metrics, wait_until


def test_settings_come_from_a_file_and_the_command_line_wins(cli: Shortlist) -> None:
    cli.home.mkdir()
    text = "\ufeffformat = 1\r\nstore = 'kept.db'\r\nlog_format = 'json'\r\n"
    (cli.home / "shortlistd.toml").write_text(text)
    with cli.daemon():
        assert cli.json("status")["store"] == str(cli.home / "kept.db")
        cli.json("tune", SCALE, "--top-k", 1)
    events = [json.loads(line) for line in cli.log.read_text().splitlines()]
    assert [event["kernel"] for event in events if event["event"] == "tuned"] == ["scale"]
    with cli.daemon("--store", "other.db"):
        assert cli.stored_trials() == 0
    assert cli.stored_trials() > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("wrokers = 2", "no such setting"),
        ("workers = 0", "workers"),
        ("store = “a”", "straight quotes"),
        ("[daemon]\nworkers = 2", "top level"),
    ],
)
def test_a_wrong_setting_is_named(cli: Shortlist, text: str, cause: str) -> None:
    cli.configure(text)
    for message in (cli.run(program="shortlistd", status=2).stderr, cli.error("status")):
        assert "shortlistd.toml:2" in message
        assert cause in message


def test_metrics_count_what_happened(cli: Shortlist) -> None:
    address = f"127.0.0.1:{free_port()}"
    with cli.daemon("--metrics", address):
        trials = len(cli.json("tune", SCALE)["trials"])
        cli.json("tune", SCALE)
        lines = metrics(address)
    for line in (
        'requests_total{code="OK",method="Tune"} 2',
        'cache_lookups_total{result="hit"} 1',
        f'trials_total{{status="ok"}} {trials}',
        "tuning_seconds_count 1",
        "queue_depth 0",
        "model_version 0",
    ):
        assert f"shortlist_{line}" in lines


def test_an_idle_daemon_retrains_once_the_store_has_grown(cli: Shortlist) -> None:
    with cli.daemon("--check-seconds", 0.2):
        sizes = [word for n in range(1, 19) for word in ("--problem", f"n={32 * n}")]
        assert cli.json("collect", SCALE, "--samples", 6, *sizes)["trials"] == 108
        wait_until(lambda: "a new model is" in cli.log.read_text())
        assert "scale" in cli.json("models")[1]["kernels"]


def test_choices_are_listed_and_forgotten(cli: Shortlist) -> None:
    with cli.daemon():
        for size in (32, 64, 96):
            cli.json("tune", SCALE, "--problem", f"n={size}", "--top-k", 1)
        trials = cli.stored_trials()
        choices = cli.json("choices")
        assert [choice["problem"]["n"] for choice in choices] == [32, 64, 96]
        assert choices[0]["id"][:10] in cli.run("choices", "list").stdout
        assert cli.json("choices", "list", "--kernel", "gemm") == []
        assert "which" in cli.error("choices", "forget")
        assert "0 choices" in cli.error("choices", "forget", choices[0]["id"], "nothing")
        assert cli.json("choices", "forget", choices[0]["id"][:10]) == {"forgotten": 1}
        assert cli.json("choices", "forget", "--kernel", "gemm") == {"forgotten": 0}
        assert cli.json("choices", "forget", "--all") == {"forgotten": 2}
        assert cli.stored_trials() == trials
        assert cli.json("tune", SCALE, "--problem", "n=32", "--top-k", 1)["origin"] == "measured"


def test_a_live_store_is_backed_up_and_pruned(cli: Shortlist) -> None:
    with cli.daemon():
        trials = len(cli.json("tune", SCALE)["trials"])
        cli.json("store", "backup", "copy.db")
        assert "exists" in cli.error("store", "backup", "copy.db")
        assert "cannot write" in cli.error("store", "backup", "no/such/folder.db")
        assert cli.json("store", "prune", "--older-than", 1) == {"pruned": 0}
        assert cli.json("store", "prune", "--older-than", 0, "--kernel", "gemm") == {"pruned": 0}
        assert cli.json("store", "prune", "--older-than", 0) == {"pruned": trials}
        assert cli.stored_trials() == 0
        assert cli.json("tune", SCALE)["origin"] == "cached"
    with cli.daemon("--store", "copy.db"):
        assert cli.stored_trials() == trials
        assert cli.json("tune", SCALE)["origin"] == "cached"


def test_the_doctor_says_how_to_mend_things(cli: Shortlist) -> None:
    with cli.daemon():
        healthy = {found["check"] for found in cli.json("doctor") if found["status"] == "ok"}
    assert healthy == {"ICD file", "daemon", "device", "CUDA", "store", "model"}
    cli.env["OCL_ICD_VENDORS"] = str(cli.folder)
    cli.write("gone.icd", "libgone.so\n")
    findings = json.loads(cli.run("doctor", "--json", status=1).stdout)
    by_check = {found["check"]: found for found in findings}
    assert "libgone.so" in by_check["ICD file"]["detail"]
    assert (by_check["daemon"]["status"], by_check["device"]["status"]) == ("warning", "failed")
    assert all(found["remedy"] for found in findings if found["status"] != "ok")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("tu", ["tune"]),
        ("tune ge", ["gemm", "gemm_batched", "gemv"]),
        ("tune gemm --tr", ["--trial-timeout"]),
        ("store ba", ["backup"]),
        ("export --format ''", ["t4", "csv", "header"]),
    ],
)
def test_bash_completes(cli: Shortlist, words: str, expected: list[str]) -> None:
    script = cli.run("completion", "bash").stdout + (
        f"COMP_WORDS=(shortlist {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
        '_shortlist; echo "${COMPREPLY[@]}"'
    )
    env = cli.env | {"PATH": f"{BIN}:{cli.env['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True).split() == expected


def test_packed_configs_get_the_statuses_that_they_get_alone(cli: Shortlist) -> None:
    cli.write(
        "some.cl",
        """__kernel void some(__global int* out) {
#if MODE == 5
  not OpenCL;
#endif
  out[get_global_id(0)] = MODE == 9 ? 0 : 7;
}""",
    )
    spec = cli.write(
        "some.toml",
        """format = 1
source = "some.cl"
parameters.MODE = "range(12)"
arguments.out = { type = "int", size = 8, access = "out" }
launch = [{ kernel = "some", global = 8, local = 4 }]""",
    )
    # With a worker for each config, none would be packed.
    cli.configure("workers = 2")
    assert cli.json("collect", spec, "--samples", 12)["trials"] == 12
    rows = list(csv.DictReader(io.StringIO(cli.run("export", "--format", "csv").stdout)))
    failed = {row["config.MODE"]: row["status"] for row in rows if row["status"] != "ok"}
    assert failed == {"5": "compile_failed", "9": "wrong_result"}
    # Only a config that is built alone has a compile time.
    assert any(row["status"] == "ok" and not row["compile_ms"] for row in rows)
