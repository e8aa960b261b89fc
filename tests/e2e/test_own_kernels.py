"""Each kind of argument, launch and reference that a spec can have.

In these kernels BUG = 1 spoils the result, so a test passes only if outputs are really compared.
"""

import re
import struct

from harness import Shortlist, statuses

CAUGHT = {0: "ok", 1: "wrong_result"}


def write_spec(cli: Shortlist, source: str, body: str, bugs: str = "[0, 1]") -> str:
    cli.write("kernel.cl", source)
    cli.write(
        "kernel.toml", f'format = 1\nsource = "kernel.cl"\n[parameters]\nBUG = {bugs}\n{body}'
    )
    return "kernel.toml"


def test_half_structs_and_files(cli: Shortlist) -> None:
    (cli.folder / "in.bin").write_bytes(struct.pack("<4e", 0.5, 1, 2, 4))
    (cli.folder / "out.bin").write_bytes(struct.pack("<4e", 4, 5, 7, 11))
    source = """
        typedef struct { float scale; int offset; } Affine;
        __kernel void affine(__global half* out, __global const half* in, Affine by) {
          int i = get_global_id(0);
          vstore_half(by.scale * vload_half(i, in) + by.offset + BUG, i, out);
        }"""
    body = f"""
        [arguments]
        out = {{ type = "half", size = 4, access = "out", expected = {{ file = "out.bin" }} }}
        in = {{ type = "half", size = 4, file = "in.bin" }}
        by = {{ type = "bytes", hex = "{struct.pack("<fi", 2, 3).hex()}" }}
        [[launch]]
        kernel = "affine"
        global = 4"""
    assert statuses(cli.json("tune", write_spec(cli, source, body)), "BUG") == CAUGHT

    (cli.folder / "in.bin").write_bytes(struct.pack("<3e", 0.5, 1, 2))
    assert "'in'" in cli.error("tune", "kernel.toml")


def test_images_samplers_and_local_memory(cli: Shortlist) -> None:
    source = """
        __kernel void shift(__write_only image2d_t out, __read_only image2d_t in, sampler_t wrap,
                            __local float4* row) {
          int x = get_local_id(0);
          row[x] = read_imagef(in, wrap, (float2)((x + 1.5f + BUG) / 4, 0.5f));
          barrier(CLK_LOCAL_MEM_FENCE);
          write_imagef(out, (int2)(3 - x, 0), row[3 - x]);
        }"""
    body = """
        [arguments]
        out = { type = "float4", image = [4, 1], access = "out", expected.value = "(i + 4) % 16" }
        in = { type = "float4", image = [4, 1], value = "i" }
        wrap = { sampler = { addressing = "repeat", normalized = true } }
        row = { type = "float4", local = 4 }
        [[launch]]
        kernel = "shift"
        global = 4
        local = 4"""
    assert statuses(cli.json("tune", write_spec(cli, source, body)), "BUG") == CAUGHT


SUMS = """
    __kernel void pairs(__global int* partial, __global const int* in) {
      int i = get_global_id(0);
      partial[i] = in[2 * i] + in[2 * i + 1];
    }
    __kernel void total(__global int* out, __global const int* in, int count) {
      int sum = BUG;
      for (int i = 0; i < count; ++i) sum += in[i];
      *out = sum;
    }"""
SUM = """
    [arguments]
    out = { type = "int", size = 1, access = "out" }
    in = { type = "int", size = 8, random = [1, 100] }
    count = { type = "int", value = 8 }
    [[launch]]
    kernel = "total"
    global = 1
"""


def write_reference(cli: Shortlist, start: int) -> str:
    cli.write(
        "reference.cl",
        f"""__kernel void plain(__global int* out, __global const int* in, int count) {{
              for (*out = {start}; count > 0;) *out += in[--count];
            }}""",
    )
    return """
        [reference]
        source = "reference.cl"
        [[reference.launch]]
        kernel = "plain"
        global = 1"""


def test_variants_with_several_launches_against_a_reference_kernel(cli: Shortlist) -> None:
    variants = """
        [variant.direct]
        [variant.staged.arguments]
        partial = { type = "int", size = 4, access = "scratch" }
        half_count = { type = "int", value = 4 }
        [[variant.staged.launch]]
        kernel = "pairs"
        global = 4
        arguments = ["partial", "in"]
        [[variant.staged.launch]]
        kernel = "total"
        global = 1
        arguments = ["out", "partial", "half_count"]"""
    spec = write_spec(cli, SUMS, SUM + variants + write_reference(cli, 0), bugs="[1, 0]")
    tuning = cli.json("tune", spec)
    found = {(t["config"]["variant"], t["config"]["BUG"]): t["status"] for t in tuning["trials"]}
    assert found == {(name, bug): CAUGHT[bug] for name in ("direct", "staged") for bug in CAUGHT}
    assert tuning["config"]["BUG"] == 0
    assert tuning["default_time_ms"] is None


def test_a_reference_that_nothing_agrees_with_is_the_suspect(cli: Shortlist) -> None:
    spec = write_spec(cli, SUMS, SUM + write_reference(cli, 1000))
    message = cli.error("tune", spec, status=1)
    assert "reference" in message
    assert "suspect" in message


def test_a_default_that_nothing_agrees_with_is_the_suspect(cli: Shortlist) -> None:
    spec = write_spec(cli, SUMS.replace("BUG", "BUG == 1"), SUM, bugs="[1, 0, 2, 3]")
    result = cli.run("tune", spec)
    assert "default" in result.stderr
    assert "suspect" in result.stderr
    assert result.stdout.count("wrong_result:") == 3


def test_a_kernels_text_cannot_control_the_terminal(cli: Shortlist) -> None:
    spec = write_spec(cli, f"#if BUG\n#error broken\n#endif\n{SUMS}", SUM)
    cli.write(spec, 'name = "a\\u001b[2J\\u009bb"\n' + (cli.folder / spec).read_text())
    report = cli.run("tune", spec).stdout
    assert report.startswith(r"a\x1b[2J\xc2\x9bb on ")
    # Compilers differ on whether the place comes first.
    assert re.search("compile_failed: .*error:.*broken", report)
    assert "speed-up  1.00x" in report
    as_json = cli.run("tune", spec, "--json").stdout
    assert r'"a\u001b[2J\u009bb"' in as_json
