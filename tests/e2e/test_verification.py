"""What no config may get away with, and the keys with which a spec says what is right.

In these kernels BUG = 0 is right and any other value is wrong.
"""

from typing import Any

import pytest
from harness import Shortlist, statuses

CAUGHT = {0: "ok", 1: "wrong_result"}


def spec(cli: Shortlist, source: str, body: str, parameters: str = "BUG = [0, 1]") -> str:
    cli.write("kernel.cl", source)
    cli.write(
        "kernel.toml", f'format = 1\nsource = "kernel.cl"\n[parameters]\n{parameters}\n{body}'
    )
    return "kernel.toml"


def message(tuning: dict[str, Any], bug: int) -> str:
    return str(next(t["message"] for t in tuning["trials"] if t["config"]["BUG"] == bug))


def assert_only_bugs_fail(tuning: dict[str, Any], trials: int) -> None:
    assert len(tuning["trials"]) == trials
    for trial in tuning["trials"]:
        assert trial["status"] == CAUGHT[trial["config"]["BUG"]], trial


MAP = """
    [arguments]
    y = { type = "float", size = 256, access = "out" }
    x = { type = "float", size = 256 }
    [[launch]]
    kernel = "map"
    global = 256
    local = 64
"""


def mapping(statements: str) -> str:
    return f"""
        __kernel void map(__global float* y, __global float* x) {{
          const int i = get_global_id(0);
          {statements}
        }}"""


def test_a_config_that_changes_an_input_is_wrong(cli: Shortlist) -> None:
    source = mapping("y[i] = 2 * x[i]; if (BUG && i >= 77) x[i] = y[i];")
    tuning = cli.json("tune", spec(cli, source, MAP))
    assert statuses(tuning, "BUG") == CAUGHT
    assert "x[77]" in message(tuning, 1)


def test_an_unmarked_output_is_named(cli: Shortlist) -> None:
    refusal = cli.error("tune", spec(cli, mapping("y[i] = 1; x[i] = BUG;"), MAP), status=1)
    assert "'x'" in refusal
    assert "out, in_out or scratch" in refusal


def test_images_are_verified_as_buffers_are(cli: Shortlist) -> None:
    source = """
        __kernel void paint(__write_only image2d_t out, __write_only image2d_t kept) {
          const int x = get_global_id(0);
          if (BUG != 1 || x != 2) write_imagei(out, (int2)(x, 0), (int4)(-1));
          if (BUG == 2) write_imagei(kept, (int2)(1, 1), (int4)(99));
        }"""
    body = """
        [arguments]
        out = { type = "int4", image = [3, 1], access = "out" }
        kept = { type = "int4", image = [3, 2] }
        [[launch]]
        kernel = "paint"
        global = 3"""
    tuning = cli.json("tune", spec(cli, source, body, "BUG = [0, 1, 2]"))
    assert statuses(tuning, "BUG") == CAUGHT | {2: "wrong_result"}
    assert "out[8]" in message(tuning, 1)
    assert "kept[16]" in message(tuning, 2)


def test_a_default_that_writes_nothing_is_no_reference(cli: Shortlist) -> None:
    source = mapping("if (!BUG) y[i] = 2 * x[i];")
    tuning = cli.json("tune", spec(cli, source, MAP, "BUG = [1, 0]"))
    assert statuses(tuning, "BUG") == CAUGHT
    assert "'y' unwritten" in message(tuning, 1)


def test_a_reference_that_writes_nothing_is_refused(cli: Shortlist) -> None:
    source = mapping("y[i] = x[i];") + "__kernel void idle(__global float* y, __global float* x) {}"
    body = MAP + '[[reference.launch]]\nkernel = "idle"\nglobal = 1'
    refusal = cli.error("tune", spec(cli, source, body, "BUG = [0]"), status=1)
    assert "reference" in refusal
    assert "'y' unwritten" in refusal


def test_a_sentinel_does_not_widen_the_tolerance(cli: Shortlist) -> None:
    source = mapping("y[i] = i % 4 ? FLT_MAX : 1 + x[i] + BUG * 0.01f;")
    assert statuses(cli.json("tune", spec(cli, source, MAP)), "BUG") == CAUGHT


def test_sorted_keys_and_row_pointers(cli: Shortlist) -> None:
    source = """
        __kernel void inspect(__global int* rises, __global int* spans, __global const int* keys,
                              __global const int* starts, __global const int* lengths) {
          const int i = get_global_id(0);
          rises[i] = keys[i] <= keys[i + 1];
          spans[i] = starts[i + 1] - starts[i] + BUG;
        }"""
    body = """
        [arguments]
        rises = { type = "int", size = 32, access = "out", expected.value = 1 }
        spans = { type = "int", size = 32, access = "out", expected.copy_of = "lengths" }
        keys = { type = "int", size = 33, random = [-1000, 1000], then = "sort" }
        starts = { type = "int", size = 33, copy_of = "lengths", then = "prefix_sum" }
        lengths = { type = "int", size = 32, random = [0, 9] }
        [[launch]]
        kernel = "inspect"
        global = 32"""
    assert statuses(cli.json("tune", spec(cli, source, body)), "BUG") == CAUGHT


SET_UP = """
    [setup]
    source = "setup.cl"
    [[setup.launch]]
    kernel = "make"
    global = 256
"""


def test_every_config_starts_from_what_the_set_up_leaves(cli: Shortlist) -> None:
    cli.write("setup.cl", mapping("x[i] = i; y[i] = 1;").replace("map", "make"))
    body = MAP.replace('"out"', '"out", expected.value = "2 * i + 1"') + SET_UP
    source = mapping("y[i] += 2 * x[i] + BUG;")
    assert statuses(cli.json("tune", spec(cli, source, body)), "BUG") == CAUGHT


@pytest.mark.parametrize(
    ("statement", "cause"), [("not OpenCL;", "setup.cl:4"), ("x[i + 1] = 0;", "outside 'x'")]
)
def test_a_failed_set_up_is_bad_input(cli: Shortlist, statement: str, cause: str) -> None:
    cli.write("setup.cl", mapping(statement).replace("map", "make"))
    refusal = cli.error("tune", spec(cli, mapping("y[i] = x[i];"), MAP + SET_UP, "BUG = [0]"))
    assert "set-up" in refusal
    assert cause in refusal


def test_padding_that_compare_excludes_may_hold_anything(cli: Shortlist) -> None:
    source = mapping("if (i % 16 < 13 - BUG) y[i] = x[i]; else if (SPILL) y[i] = i;")
    body = MAP.replace('"out"', '"out", compare = "i % 16 < 13"')
    assert_only_bugs_fail(
        cli.json("tune", spec(cli, source, body, "BUG = [0, 1]\nSPILL = [0, 1]")), 4
    )


def test_partial_sums_are_compared_by_their_total(cli: Shortlist) -> None:
    source = """
        __kernel void sums(__global int* partial, __global const int* x) {
          int sum = 0;
          for (int i = get_global_id(0); i < 64 - BUG; i += PARTS) sum += x[i];
          partial[get_global_id(0)] = sum;
        }
        __kernel void add_up(__global int* total, __global const int* partial) {
          *total = 0;
          for (int i = 0; i < PARTS; ++i) *total += partial[i];
        }"""
    body = """
        [arguments]
        partial = { type = "int", size = "PARTS", access = "scratch" }
        x = { type = "int", size = 64, random = [1, 100] }
        [[launch]]
        kernel = "sums"
        global = "PARTS"
        [check.arguments]
        total = { type = "int", size = 1, access = "out" }
        [[check.launch]]
        kernel = "add_up"
        global = 1
        arguments = ["total", "partial"]"""
    assert_only_bugs_fail(
        cli.json("tune", spec(cli, source, body, "BUG = [0, 1]\nPARTS = [2, 8]")), 4
    )


def test_an_unordered_list_is_compared_by_its_members(cli: Shortlist) -> None:
    source = """
        __kernel void pick(__global int* list, __global int* count, __global const int* x) {
          const int i = BACKWARDS ? 63 - get_global_id(0) : get_global_id(0);
          if (x[i] > 7) list[atomic_inc(count)] = i ^ BUG;
        }"""
    cli.write(
        "check.cl",
        """
        __kernel void tally(__global int* seen, __global const int* list, __global const int* n) {
          for (int i = 0; i < *n; ++i) ++seen[list[i]];
        }
        __kernel void plain(__global int* seen, __global int* count, __global const int* x) {
          for (int i = 0; i < 64; ++i) *count += seen[i] = x[i] > 7;
        }""",
    )
    body = """
        [arguments]
        list = { type = "int", size = 64, access = "out", compare = false }
        count = { type = "int", size = 1, access = "in_out", value = 0 }
        x = { type = "int", size = 64 }
        [[launch]]
        kernel = "pick"
        global = 64
        [check]
        source = "check.cl"
        arguments.seen = { type = "int", size = 64, access = "out", value = 0 }
        launch = [{ kernel = "tally", global = 1, arguments = ["seen", "list", "count"] }]
        [reference]
        source = "check.cl"
        launch = [{ kernel = "plain", global = 1, arguments = ["seen", "count", "x"] }]"""
    tuning = cli.json("tune", spec(cli, source, body, "BUG = [0, 1]\nBACKWARDS = [0, 1]"))
    assert_only_bugs_fail(tuning, 4)
    assert "seen[" in message(tuning, 1)


EXTREME = """
    __kernel void start(__global float* best) { best[0] = SIGN * -1e9f; }
    __kernel void find(__global float* y, __global float* best, __global const float* x) {
      for (int i = 0; i < 64; ++i) best[0] = SIGN > 0 ? fmax(best[0], x[i]) : fmin(best[0], x[i]);
      y[0] = best[0];
    }"""


# The 400,000 floats are too many for each trial to be run from every poison.
@pytest.mark.parametrize(("sign", "size"), [(1, 1), (-1, 1), (1, 400_000)])
def test_a_config_that_needs_nan_to_start_from_is_wrong(
    cli: Shortlist, sign: int, size: int
) -> None:
    body = f"""
        [define]
        SIGN = {sign}
        [arguments]
        y = {{ type = "float", size = 1, access = "out" }}
        best = {{ type = "float", size = {size}, access = "scratch" }}
        x = {{ type = "float", size = 64 }}
        [[launch]]
        kernel = "start"
        global = 1
        arguments = ["best"]
        when = "not BUG"
        [[launch]]
        kernel = "find"
        global = 1"""
    file = spec(cli, EXTREME, body)
    tuning = cli.json("tune", file)
    assert statuses(tuning, "BUG") == CAUGHT
    assert "reads one before writing it" in message(tuning, 1)
    assert statuses(cli.json("measure", file, "--config", "BUG=1"), "BUG") == {1: "wrong_result"}


def test_a_reference_that_reads_unwritten_scratch_is_refused(cli: Shortlist) -> None:
    source = """__kernel void diffuse(__global float* now, __global float* next) {
      const int i = get_global_id(0);
      if (i > 0 && i < 15) next[i] = (now[i - 1] + now[i + 1]) / 2;
    }"""
    body = """
        [arguments]
        now = { type = "float", size = 16, access = "in_out" }
        next = { type = "float", size = 16, access = "scratch" }
        [[launch]]
        for = { round = "range(2)" }
        swap = ["now", "next"]
        kernel = "diffuse"
        global = 16"""
    assert "still unwritten" in cli.error("tune", spec(cli, source, body, "BUG = [0]"), status=1)


@pytest.mark.parametrize("value", ["x[i] > 2", "x[i] + INFINITY"])
def test_a_reference_that_shows_nothing_is_doubted(cli: Shortlist, value: str) -> None:
    (doubt,) = cli.json("tune", spec(cli, mapping(f"y[i] = {value};"), MAP, "BUG = [0]"))["doubts"]
    assert "'y' is 0" in doubt


def test_expected_data_that_is_never_compared_is_doubted(cli: Shortlist) -> None:
    body = MAP.replace('"out"', '"out", expected = { value = 1 }, compare = "i < 0"')
    (doubt,) = cli.json("tune", spec(cli, mapping(""), body, "BUG = [0]"))["doubts"]
    assert "'y' is not verified" in doubt


@pytest.mark.parametrize(
    "later", [("collect", "--samples", 3), ("measure", "--config", "P=1", "--config", "P=2")]
)
def test_a_doubt_that_comes_later_reaches_the_choice(
    cli: Shortlist, later: tuple[Any, ...]
) -> None:
    file = spec(cli, mapping("y[i] = x[i] + (P > 0);"), MAP, "P = [0, 1, 2]")
    assert cli.json("choices", "pin", file, "--config", "P=0")["doubts"] == []
    for _ in range(2):
        cli.json(later[0], file, *later[1:])
    (doubt,) = cli.json("tune", file)["doubts"]
    assert "the default is the suspect" in doubt
