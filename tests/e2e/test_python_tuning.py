"""The Python package's ways to tune, and the daemon that it starts."""

import contextlib
import itertools
import os
import pty
import signal
import subprocess
import sys
from typing import Any

import numpy as np
import pyopencl as cl
import pytest
from harness import PACKAGE, PATIENCE_SECONDS, SCALE, SPECS, Shortlist, wait_until
from pyopencl.array import to_device

import shortlist

PREAMBLE = """
import os, pathlib, sys, pyopencl as cl, shortlist
context = cl.Context(dev_type=cl.device_type.CPU)
queue = cl.CommandQueue(context)
client = shortlist.Client()
"""

# Each work-group leaves its sum, so outputs differ by config. Skipping elements is much faster.
PARTIAL_SUMS = """
__kernel void sums(__global float* partial, __global const float* x, int n) {
  float sum = 0;
  for (int i = get_group_id(0); i < n; i += GROUPS * SKIP) sum += x[i];
  partial[get_group_id(0)] = sum;
}"""


def start_app(cli: Shortlist, code: str, **options: Any) -> subprocess.Popen[str]:
    env = cli.env | {"PYTHONPATH": str(PACKAGE)}
    command = [sys.executable, "-c", PREAMBLE + code]
    return subprocess.Popen(
        command, env=env, cwd=cli.folder, text=True, stdout=subprocess.PIPE, **options
    )


def test_a_spec_file_gives_trials_and_a_readable_plan(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    plan = client.tune(queue, SCALE, {"n": np.int64(64)}, strategy="exhaustive")
    assert sorted(row["GROUP"] for row in plan.trials) == [1, 2, 4, 8, 16, 32]
    assert [row["GROUP"] for row in plan.trials if row["is_default"]] == [1]
    assert all(row["status"] == "ok" and row["time_ms"] > 0 for row in plan.trials)
    assert repr(plan).startswith(f"<Plan scale(GROUP={plan.config['GROUP']}): measured, ")
    again = client.tune(queue, str(SCALE), {"n": 64}, strategy="exhaustive")
    assert (again.origin, again.config, again.trials) == ("cached", plan.config, [])
    with pytest.raises(shortlist.BadInputError, match="missing.toml"):
        client.tune(queue, SPECS / "missing.toml")
    with pytest.raises(shortlist.BadInputError, match="above 0"):
        client.tune(queue, SCALE, seconds=float("nan"))


def test_conditions_may_be_functions(client: shortlist.Client) -> None:
    space = {"A": [1, 2, 3, -4], "B": [0, 0.5, 2], "kind": ["it's", "x"], "fast": [False, True]}
    limit = 2

    def valid(conditions: Any) -> set[tuple[Any, ...]]:
        found = set()
        with client.search("f", space, conditions=conditions, top_k=99, store=False) as search:
            while (config := search.ask()) is not None:
                found.add(tuple(config[name] for name in space))
                search.tell(1)
        return found

    everything = set(itertools.product(*space.values()))
    assert valid(lambda p: p["fast"] or (limit < p.A and p["kind"] != "x")) == {
        (a, b, kind, fast) for a, b, kind, fast in everything if fast or (a == 3 and kind != "x")
    }
    assert valid([lambda B, A, most=limit: most >= A / B, "not fast"]) == {
        (a, b, kind, fast) for a, b, kind, fast in everything if b and a / b <= 2 and not fast
    }
    with pytest.raises(shortlist.BadInputError, match="takes 'C'.*A, B"):
        valid(lambda A, C: A < C)
    with pytest.raises(KeyError, match="C"):
        valid(lambda p: p["C"])


def partial_sums(verify: Any) -> shortlist.Kernel:
    x = np.ones(1 << 20, np.float32)
    return shortlist.Kernel(
        "sums",
        PARTIAL_SUMS,
        parameters={"GROUPS": [1, 2], "SKIP": [1, 1024]},
        arguments=[np.zeros(2, np.float32), x, np.int32(x.size)],
        global_size="GROUPS",
        local_size=1,
        expected=[x.size],
        verify=verify,
    )


@pytest.mark.filterwarnings("error::shortlist.DoubtWarning")
def test_a_function_verifies(client: shortlist.Client, queue: cl.CommandQueue) -> None:
    kernel = partial_sums(lambda right, got, atol: abs(got[0].sum() - right[0]) < atol)
    plan = client.tune(queue, kernel)
    assert (plan.origin, plan.config["SKIP"], plan.doubts) == ("measured", 1, [])
    assert {(row["SKIP"], row["status"]) for row in plan.trials} == {
        (1, "ok"),
        (1024, "wrong_result"),
    }
    again = client.tune(queue, kernel)
    assert (again.origin, again.config) == ("cached", plan.config)
    with pytest.raises(shortlist.Error, match="rejects .* and every other"):
        client.tune(queue, partial_sums(lambda right, got: False))

    arrays = [to_device(queue, np.ones(size, np.float32)) for size in (2, 1 << 20)]
    with pytest.raises(shortlist.BadInputError, match="argument2 is a size.*1048576, not 5"):
        plan(queue, *arrays, 5)


def test_a_background_plan_runs_at_once_and_improves(
    cli: Shortlist, queue: cl.CommandQueue
) -> None:
    client = shortlist.Client(f"unix:{cli.socket}")
    plan = client.tune(queue, "reduce", {"n": 100}, top_k=2, background=True)
    other = cl.CommandQueue(queue.context)

    def expect_sums() -> None:
        for each in (queue, other):
            total = to_device(each, np.zeros(1, np.float32))
            plan(each, to_device(each, np.full(100, 2, np.float32)), total).wait()
            assert total.get() == 200

    assert (plan.origin, plan.wait_for_tuning(0.01)) == ("default", False)
    expect_sums()
    with cli.daemon():
        assert plan.wait_for_tuning(PATIENCE_SECONDS)
    assert (plan.origin, len(plan.trials) > 1) == ("measured", True)
    expect_sums()


def test_predict_and_pad(cli: Shortlist, client: shortlist.Client, queue: cl.CommandQueue) -> None:
    predictions = client.predict(queue, SCALE, {"n": 64}, top_k=3)
    listed = cli.json("predict", SCALE, "--problem", "n=64", "--top-k", 3)["shortlist"]
    assert [each.config for each in predictions] == [each["config"] for each in listed]
    assert cli.stored_trials() == 0
    padding = client.pad([(queue, "transpose", {"m": 33, "n": 9})], top_k=1)
    (outcome,) = padding.outcomes
    multiple = padding.multiple
    assert outcome.leading_dimensions["lda"] == -(-33 // multiple) * multiple
    assert outcome.time_ms > 0


def test_a_terminal_shows_progress_and_a_pipe_does_not(cli: Shortlist) -> None:
    code = f"client.tune(queue, {str(SCALE)!r}, top_k=2, force=True)"
    ours, theirs = pty.openpty()
    shown = b""
    with start_app(cli, code, stderr=theirs) as app, contextlib.suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert app.returncode == 0
    assert b"\r[" in shown and b", best " in shown
    assert "\n[" not in start_app(cli, code, stderr=subprocess.PIPE).communicate()[1]


def test_ctrl_c_ends_a_tuning_and_the_started_daemon_ends_with_the_app(cli: Shortlist) -> None:
    launched = cli.with_faults() / "endless"
    # It is for the daemon, and not for the app's own OpenCL.
    code = f"""
os.environ["OCL_ICD_VENDORS"] = {cli.env.pop("OCL_ICD_VENDORS")!r}
try:
    client.tune(queue, {str(SPECS / "endless.toml")!r}, trial_timeout_seconds=1000)
except KeyboardInterrupt:
    print(client.tune(queue, {str(SCALE)!r}, top_k=1).origin)
"""
    with start_app(cli, code) as app:
        wait_until(lambda: launched.exists() or app.poll() is not None)
        assert cli.workers()
        app.send_signal(signal.SIGINT)
        assert app.communicate(timeout=PATIENCE_SECONDS)[0] == "measured\n"
    wait_until(lambda: cli.workers() == [])


def test_a_forked_child_is_told_why_it_has_no_daemon(cli: Shortlist) -> None:
    code = """
def ask():
    try:
        print(client.search("app", {"X": [7]}).ask(), flush=True)
    except shortlist.UnavailableError as error:
        print(error, flush=True)
ask()
if os.fork() == 0:
    ask()
    os._exit(0)
os.wait()
ask()
"""
    first, child, last = start_app(cli, code).communicate(timeout=PATIENCE_SECONDS)[0].splitlines()
    assert first == last == "{'X': 7}"
    assert "forked" in child
