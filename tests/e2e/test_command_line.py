"""The CLI itself: bad input, finding a daemon, and the terminal."""

import json
import os
import pty
import signal
import socket
from pathlib import Path

import pytest
from harness import FAULTS, SPECS, Shortlist, wait_until

SCALE = SPECS / "scale.toml"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", ["name a command"]),
        ("tuen gemm", ["'tuen'", "did you mean 'tune'"]),
        ("tune gemm --topk 3", ["--topk", "did you mean '--top-k'"]),
        ("tune", ["KERNEL", "--help"]),
        ("tune gem", ["'gem'", "gemm"]),
        ("tune gemm --device abacus", ["abacus", "0  cpu"]),
        ("tune gemm --problem mm=4", ["'mm'", "'m'"]),
        ("tune gemm --problem m=0", ["m", "at least 1"]),
        ("tune gemm --problem k=-5", ["-5", "at least 1"]),
        ("tune gemm --problem m=big", ["'big'"]),
        ("tune gemm --problem m=1000000,n=1000000", ["too large", "split it"]),
        ("tune fft --problem n=1001", ["2, 3 and 5", "pad the data"]),
        ("tune gemm --problem m=4,m=8", ["'m' twice"]),
        ("tune gemm --problem m=4 --problem m=8", ["'m' twice"]),
        ("tune gemm --problem m=1,024", ["KEY=VALUE", "'024'"]),
        ("tune gemm --problem m=4;n=4", ["KEY=VALUE"]),
        ("tune gemm --problem m=\udcff", ["UTF-8", r"\xff"]),
        ("tune gemm --top-k 0", ["--top-k", "1 or more"]),
        ("tune gemm --top-k -1", ["--top-k", "1 or more"]),
        ("tune gemm --trial-timeout nan", ["--trial-timeout", "above 0"]),
        ("tune gemm --strategy randon", ["randon", "random"]),
        ("collect gemm --samples 4 --shard 2/2", ["--shard", "COUNT - 1"]),
        ("predict gemm --device-file absent.json", ["absent.json"]),
        ("import absent.csv", ["absent.csv"]),
        ("export --format xml", ["t4, csv, header"]),
    ],
)
def test_bad_input_gets_its_cause_and_remedy(
    cli: Shortlist, command: str, words: list[str]
) -> None:
    message = cli.error(*command.split())
    assert [word for word in words if word not in message] == [], message


def test_no_platform_gets_a_remedy(cli: Shortlist) -> None:
    (cli.folder / "vendors").mkdir()
    cli.env["OCL_ICD_VENDORS"] = str(cli.folder / "vendors")
    message = cli.error("tune", "gemm", status=1)
    assert "OpenCL" in message
    assert "install" in message.lower()


def test_every_command_has_an_example(cli: Shortlist) -> None:
    listing = cli.run("--help").stdout.split("Subcommands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert "tune" in commands
    for command in commands:
        assert f"Example:\n  shortlist {command}" in cli.run(command, "--help").stdout


def test_kernels_and_space_need_no_daemon(cli: Shortlist) -> None:
    assert "gemm" in [kernel["name"] for kernel in json.loads(cli.run("--json", "kernels").stdout)]
    count = cli.json("space", "gemm")
    assert 10_000 <= count["valid"] < count["cartesian"]
    assert not cli.home.exists()


def test_a_listed_device_serves_as_a_device_file(cli: Shortlist) -> None:
    device = next(device for device in cli.json("devices") if device["type"] == "cpu")
    assert device["name"] in cli.run("devices").stdout
    file = cli.write("device.json", json.dumps(device))
    assert cli.json("predict", SCALE, "--device-file", file) == cli.json("predict", SCALE)
    cli.write("device.json", json.dumps(device | {"max_work_group_size": 4}))
    shortlist = cli.json("predict", SCALE, "--device-file", file)["shortlist"]
    assert {entry["config"]["GROUP"] for entry in shortlist} == {1, 2, 4}


def test_init_never_overwrites(cli: Shortlist) -> None:
    source = cli.write("in_place.cl", (FAULTS / "in_place.cl").read_text())
    spec = cli.write("in_place.toml", "mine")
    assert "exists already" in cli.error("init", source)
    assert spec.read_text() == "mine"
    (cli.folder / "specs").mkdir()
    cli.run("init", source, "-o", "specs/draft.toml")
    assert cli.json("tune", "specs/draft.toml", "--top-k", 1)["origin"] == "measured"


def test_a_named_daemon_is_used_or_else_nothing(cli: Shortlist) -> None:
    address = f"unix:{cli.socket}"
    assert "start shortlistd" in cli.error("status", "--server", address, status=1)
    with cli.daemon():
        cli.env["SHORTLIST_HOME"] = str(cli.folder / "other")
        assert cli.json("--server", address, "status")["home"] == str(cli.home)
        cli.env["SHORTLIST_SERVER"] = address
        assert cli.json("status")["home"] == str(cli.home)


def test_a_stale_socket_or_no_socket_means_no_daemon(cli: Shortlist) -> None:
    cli.home.mkdir()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(cli.socket))
    assert cli.stored_trials() == 0
    cli.env["SHORTLIST_HOME"] = str(cli.folder / ("long" * 40))
    assert cli.stored_trials() == 0


def test_an_embedded_daemon_that_cannot_start_says_why(cli: Shortlist) -> None:
    cli.write("home", "a file")
    assert str(cli.home) in cli.error("status", status=1)


def children(pid: int) -> list[int]:
    """Those of any of its threads."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found


def test_ctrl_c_stops_a_hung_tuning_and_leaves_no_process(cli: Shortlist) -> None:
    words = ("tune", FAULTS / "mixed.json", "--strategy", "exhaustive", "--trial-timeout", 200)
    with cli.start(*words) as process:
        wait_until(lambda: bool(children(process.pid)))
        (daemon,) = children(process.pid)
        wait_until(lambda: cli.stored_trials() > 0)
        workers = children(daemon)
        process.send_signal(signal.SIGINT)
        assert process.wait(100) == -signal.SIGINT
    assert workers
    assert [pid for pid in (daemon, *workers) if Path(f"/proc/{pid}").exists()] == []


def on_terminal(cli: Shortlist, *words: str | int | Path) -> str:
    """What the command writes to stderr, if that is a terminal."""
    screen, line = pty.openpty()
    shown = b""
    with cli.start(*words, stderr=line), os.fdopen(screen, "rb", buffering=0) as reader:
        os.close(line)
        try:
            while chunk := reader.read(4096):
                shown += chunk
        except OSError:
            pass  # This is how a terminal says that its other end has closed.
    return shown.decode()


def test_progress_and_colour_are_for_terminals_only(cli: Shortlist) -> None:
    cli.env |= {"TERM": "xterm", "NO_COLOR": ""}
    tune = ("tune", SCALE, "--top-k", 4, "--force")
    piped = cli.run(*tune).stderr
    assert "\x1b" not in piped
    assert "[#" not in piped
    assert "[#" in on_terminal(cli, *tune)
    assert on_terminal(cli, "tuen").startswith("\x1b[1;31merror")
    cli.env["NO_COLOR"] = "1"
    assert on_terminal(cli, "tuen").startswith("error")
