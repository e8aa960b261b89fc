"""The Python package, against a daemon."""

import re
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest
from harness import PACKAGE, ROOT, SCALE, Shortlist
from pyopencl import cltypes
from pyopencl.array import to_device

import shortlist

REVERSE = """
typedef struct { float factor; int shift; } Change;
__kernel void reverse(__global float* data, __local float* tile, Change change, int extra) {
  tile[get_local_id(0)] = data[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = change.factor * tile[get_local_id(0) ^ MASK] + change.shift + extra;
}"""
CHANGE = np.array((2, 1), [("factor", "f4"), ("shift", "i4")])[()]


def test_a_kernel_is_verified_cached_and_launched(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    data = np.asfortranarray(np.arange(64, dtype=np.float32).reshape(4, 16))
    swapped = data[[1, 0, 3, 2]]
    kernel = shortlist.Kernel(
        "reverse",
        REVERSE,
        parameters={"GROUP": np.array([4, 8]), "MASK": [3, 1]},
        arguments=[data, shortlist.Local(np.float32, "GROUP"), CHANGE, np.int32(0)],
        expected=[2 * swapped + 1, None, None, None],
        problem={"n": data.size},
        global_size="n",
        local_size="GROUP",
    )
    plan = client.tune(queue, kernel)
    assert (plan.origin, plan.config["MASK"], plan.default_time_ms) == ("measured", 1, None)
    assert client.tune(queue, kernel).origin == "cached"

    # PoCL compiles at the first launch, which would hold the next one up by itself.
    plan(queue, to_device(queue, data), CHANGE, 10).wait()
    on_device = to_device(queue, data)
    gate = cl.UserEvent(queue.context)
    event = plan(queue, on_device, CHANGE, 10, wait_for=[gate])
    queue.flush()
    time.sleep(0.2)
    assert event.command_execution_status != cl.command_execution_status.COMPLETE
    gate.set_status(cl.command_execution_status.COMPLETE)
    np.testing.assert_array_equal(on_device.get(), 2 * swapped + 11)

    for arguments, cause in (
        ((on_device,), "not 1 more"),
        ((data, CHANGE, 0), "not a ndarray"),
        ((to_device(queue, data[0].copy()), CHANGE, 0), "needs 256"),
        ((on_device, CHANGE, 1.5), "cannot hold"),
        ((on_device, CHANGE, 2**31), "cannot hold"),
        ((on_device, 1, 0), "takes a scalar"),
        ((to_device(queue, data.astype(np.float64)), CHANGE, 0), "dtype float64.*takes float"),
        ((to_device(queue, data.astype(np.int32)), CHANGE, 0), "dtype int32"),
        ((to_device(queue, np.ones(65, np.float32)), CHANGE, 0), "260 bytes.*needs 256"),
        ((to_device(queue, np.ones(128, np.float32))[::2], CHANGE, 0), "gaps"),
        ((to_device(queue, np.ones(128, np.float32))[64:], CHANGE, 0), "offset"),
        ((to_device(queue, data.copy("C")), CHANGE, 0), "4 x 16 in C's order.*Fortran's"),
        ((to_device(queue, data.T.copy("F")), CHANGE, 0), "is 16 x 4"),
    ):
        with pytest.raises(shortlist.BadInputError, match=cause):
            plan(queue, *arguments)


def test_a_batch_may_share_an_operand_and_end_with_a_gap(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    a, b = np.arange(30, dtype=np.float32).reshape(5, 2, 3), np.float32([[1, 2]])
    problem = {"m": 3, "n": 1, "k": 2, "batch": 5, "stride_b": 0, "stride_c": 4}
    plan = client.tune(queue, "gemm_batched", problem, top_k=1)
    c = to_device(queue, np.full((5, 4), 7, np.float32))
    plan(queue, to_device(queue, a), to_device(queue, b), c, alpha=2).wait()
    np.testing.assert_array_equal(c.get(), np.c_[2 * (b @ a)[:, 0], np.full(5, 7)])


def test_a_built_in_takes_scalars_by_name(client: shortlist.Client, queue: cl.CommandQueue) -> None:
    a, b = (np.arange(n * 7, dtype=np.float32).reshape((-1, 7)) % 5 for n in (9, 6))
    plan = client.tune(queue, "gemm", {"m": 9, "n": 6, "k": 7}, top_k=1)
    c = to_device(queue, np.zeros((9, 6), np.float32, order="F"))
    plan(queue, to_device(queue, np.asfortranarray(a)), to_device(queue, b), c, alpha=3).wait()
    np.testing.assert_array_equal(c.get(), 3 * a @ b.T)
    with pytest.raises(shortlist.BadInputError, match="gemm"):
        client.tune(queue, "gemmm")

    # A scalar holds for its own launch alone, and any queue of the context serves.
    for other in (queue, cl.CommandQueue(queue.context), queue):
        operands = to_device(other, np.asfortranarray(a)), to_device(other, b), c
        plan(other, *operands).wait()
        np.testing.assert_array_equal(c.get(), a @ b.T)
        plan(other, *operands, alpha=np.float32(2), m=9).wait()
        np.testing.assert_array_equal(c.get(), 2 * a @ b.T)
    for scalars, cause in (({"m": 8}, "m is a size.*tuned for 9, not 8"), ({"alfa": 1}, "alpha")):
        with pytest.raises(shortlist.BadInputError, match=cause):
            plan(queue, *operands, **scalars)
    other = cl.Context([queue.device])
    with pytest.raises(shortlist.BadInputError, match="another context"):
        plan(cl.CommandQueue(other), *operands)


def test_a_leading_dimension_lets_an_array_be_larger(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    padded = np.asfortranarray(np.arange(24, dtype=np.float32).reshape(8, 3))
    plan = client.tune(queue, "transpose", {"m": 5, "n": 3, "lda": 8}, top_k=1)
    result = to_device(queue, np.zeros((3, 5), np.float32, order="F"))
    plan(queue, to_device(queue, padded), result).wait()
    np.testing.assert_array_equal(result.get(), padded[:5].T)


def test_a_plan_follows_its_arrays_and_keeps_none_alive(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    plan = client.tune(queue, SCALE, {"n": 64}, top_k=1)

    def scale(value: int) -> set[float]:
        # Each pair is likely to take the addresses of one that has gone.
        result, source = (to_device(queue, np.full(64, value, np.float32)) for _ in range(2))
        plan(queue, result, source).wait()
        references.append(weakref.ref(source))
        return set(result.get().tolist())

    references: list[weakref.ref[object]] = []
    (factor,) = scale(1)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scale, range(100))) == [{factor * value} for value in range(100)]
    assert factor > 1
    assert not any(reference() is not None for reference in references)


def test_a_client_keeps_its_answers_when_the_daemon_is_gone(
    cli: Shortlist, queue: cl.CommandQueue
) -> None:
    client = shortlist.Client(f"unix:{cli.socket}")
    with cli.daemon():
        first = client.tune(queue, "reduce", {"n": 100}, top_k=1)
    for force in (False, True):
        plan = client.tune(queue, "reduce", {"n": 100}, top_k=1, force=force)
        assert (plan.origin, plan.config) == ("cached", first.config)
        assert any("not tuned" in note for note in plan.notes) == force
    total = to_device(queue, np.zeros(1, np.float32))
    plan(queue, to_device(queue, np.full(100, 2, np.float32)), total).wait()
    assert total.get() == 200


def test_without_a_daemon_the_default_config_runs(cli: Shortlist, queue: cl.CommandQueue) -> None:
    client = shortlist.Client(f"unix:{cli.socket}")
    with pytest.warns(shortlist.NotTunedWarning, match="reduce is not tuned: no daemon") as caught:
        plan = client.tune(queue, "reduce", {"n": 101})
    assert caught.pop(shortlist.NotTunedWarning).filename == __file__
    assert (plan.origin, plan.time_ms, plan.trials) == ("default", None, [])
    total = to_device(queue, np.zeros(1, np.float32))
    plan(queue, to_device(queue, np.full(101, 2, np.float32)), total).wait()
    assert total.get() == 202


def hosted(queue: cl.CommandQueue, offset_bytes: int) -> cl.Buffer:
    """512 ones in the app's memory, which start that far past a multiple of 128."""
    whole = np.ones(1024, np.float32)
    start = (-whole.ctypes.data % 128 + offset_bytes) // 4
    return cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=whole[start:][:512])


def contents(queue: cl.CommandQueue, buffer: cl.Buffer) -> set[float]:
    first = np.empty(64, np.float32)
    cl.enqueue_copy(queue, first, buffer)
    return set(first.tolist())


def add_by_eights(last_words: str) -> shortlist.Kernel:
    source = f"""__kernel void add(__global float* y, __global const float* x) {{
      ((__global float8*)y)[get_global_id(0)] += vload8(get_global_id(0), x); {last_words}
    }}"""
    ones = np.ones(64, np.float32)
    return shortlist.Kernel(
        "add", source, parameters={}, arguments=[ones, ones], global_size=8, local_size=1
    )


# The analysis cannot read a `goto`, and then the plan does not know what it needs.
@pytest.mark.parametrize("last_words", ["", "goto end; end:;"])
def test_misaligned_host_memory_gives_right_results(
    client: shortlist.Client, queue: cl.CommandQueue, last_words: str
) -> None:
    plan = client.tune(queue, add_by_eights(last_words))
    x, whole = hosted(queue, 4), hosted(queue, 8)
    for y in (hosted(queue, 32), hosted(queue, 16), whole.get_sub_region(1024, 1024), x):
        plan(queue, y, x, wait_for=[plan(queue, y, x)]).wait()
        assert contents(queue, y) == {4 if y is x else 3}


def test_doubts_are_raised_as_warnings(
    cli: Shortlist, client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    kernel = shortlist.Kernel(
        "twice",
        "__kernel void twice(__global float* x) { x[get_global_id(0)] *= MODE == 0 ? 1 : 2; }",
        parameters={"MODE": [0, 1, 2, 3]},
        arguments=[np.ones(8, np.float32)],
        global_size=8,
    )
    other = shortlist.Client(f"unix:{cli.socket}")
    for asker, origin in ((client, "measured"), (client, "cached"), (other, "cached")):
        with pytest.warns(shortlist.DoubtWarning, match="disagree") as caught:
            plan = asker.tune(queue, kernel)
        assert caught.pop(shortlist.DoubtWarning).filename == __file__
        assert plan.origin == origin
        assert {plan.notes.count(doubt) for doubt in plan.doubts} == {1}


def test_an_array_that_is_only_read_is_no_cause_for_doubt(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    plan = client.tune(queue, add_by_eights(""))
    assert (plan.doubts, plan.notes) == ([], [])
    with pytest.warns(shortlist.DoubtWarning, match="as it was filled"):
        client.tune(queue, add_by_eights("((__global float8*)y)[get_global_id(0)] = 1;"))


def test_mistakes_are_named(cli: Shortlist, queue: cl.CommandQueue) -> None:
    with pytest.raises(shortlist.UnavailableError, match="start shortlistd"):
        shortlist.Client(f"unix:{cli.socket}").tune(queue, "gemm", fallback=False)
    with pytest.raises(shortlist.BadInputError, match="queue or a CUDA stream, not a str"):
        shortlist.Client().tune("gemm", "gemm")
    for parameters, arguments, cause in (
        ({"A": 4}, [], "needs a list"),
        ({"A": [4]}, [5], "np.int32"),
        ({"A": [4]}, [np.array(["text"])], "no type like"),
    ):
        with pytest.raises(shortlist.BadInputError, match=cause):
            shortlist.Kernel("f", "", parameters=parameters, arguments=arguments, global_size=1)


def test_ask_and_tell(cli: Shortlist, client: shortlist.Client) -> None:
    asked = []
    space = {"X": range(1, 6), "fast": [False, True]}
    with client.search("app", space, conditions=["X != 4"], top_k=20, device="A100") as search:
        with pytest.raises(shortlist.BadInputError, match="ask"):
            search.tell(1)
        while (config := search.ask()) is not None:
            asked.append((config["X"], config["fast"]))
            with pytest.raises(shortlist.BadInputError, match="finite"):
                search.tell(float("nan"))
            if config["X"] == 1:
                search.fail("too small")
            else:
                search.tell(config["X"] * (1 if config["fast"] else 10))
    assert sorted(asked) == [(x, fast) for x in (1, 2, 3, 5) for fast in (False, True)]
    assert search.best == shortlist.Best({"X": 2, "fast": True}, 2)
    with client.search("left early", space) as search:
        search.ask()
        search.tell(1)
    assert cli.stored_trials() == 9


def test_the_examples_run_and_the_docs_quote_them(cli: Shortlist) -> None:
    env = cli.env | {"PYTHONPATH": str(PACKAGE)}
    for name, words in (("add", "The sum is right"), ("ask_and_tell", "Best(config={'block'")):
        command = [sys.executable, ROOT / f"client/examples/{name}.py"]
        assert words in subprocess.check_output(command, env=env, text=True)
    # Each had to start a daemon.
    assert cli.stored_trials() > 6
    example = (ROOT / "client/examples/add.py").read_text()
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert [block in example for block in blocks if "shortlist.Kernel(" in block] == [True]


def scaling(**options: object) -> shortlist.Kernel:
    """It leaves its input as zeros."""
    source = """__kernel void scale(__global float* y, __global float* x, float2 by) {
      y[get_global_id(0)] = by.x * x[get_global_id(0)];
      x[get_global_id(0)] = 0;
    }"""
    x = np.arange(8, dtype=np.float32)
    usual = {"parameters": {"registers": [4, 8]}, "global_size": 8, "local_size": "registers"}
    usual |= {"arguments": [0 * x, x, np.complex64(2)], "expected": [2 * x, None, None]}
    return shortlist.Kernel("scale", source, **(usual | options))


def test_an_array_with_no_expected_contents_may_be_a_workspace(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    trials = client.tune(queue, scaling(), force=True).trials
    # The parameter has the name of one of the trial's own columns.
    assert {trial["config.registers"]: trial["status"] for trial in trials} == {4: "ok", 8: "ok"}


def test_a_vector_takes_only_its_own_kind_of_number(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    plan = client.tune(queue, scaling())
    y = to_device(queue, np.zeros(8, np.float32))
    for right in (np.array([3, 0], "f4"), np.complex64(3), cltypes.make_float2(3, 0)):
        plan(queue, y, to_device(queue, np.ones(8, np.float32)), right)
        assert y.get()[0] == 3
    for wrong in (np.float64(3), np.int64(3), np.array([3, 0], "i4")):
        with pytest.raises(shortlist.BadInputError, match="float2"):
            plan(queue, y, y, wrong)


def test_kernel_tuners_habits_get_a_message(
    client: shortlist.Client, queue: cl.CommandQueue
) -> None:
    with pytest.raises(shortlist.BadInputError, match="cannot be a function"):
        scaling(global_size=lambda config: 8)
    with pytest.raises(shortlist.BadInputError, match="returned None"):
        client.tune(queue, scaling(verify=lambda expected, results: None))
