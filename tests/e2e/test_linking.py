"""What an app needs, and does not need, in order to use the library."""

import subprocess
import sys

from harness import BIN, HERE, PATIENCE_SECONDS, ROOT, Shortlist, Word

LIBRARY = BIN.parent / "client/libshortlist.so"
INCLUDE = f"-I{ROOT}/client/include"

CUDA_APP = """#include <shortlist/shortlist.h>
#include <iostream>
int main() {
  const auto spec = shortlist::Spec::cuda("__global__ void f() {}").cuda_launch({"f", {1}, {1}});
  try {
    shortlist::Client().tune_cuda(0, spec).launch({});
    std::cout << "launched";
  } catch (const shortlist::Error& error) {
    std::cout << static_cast<int>(error.code()) << ' ' << error.what();
  }
}"""

# PyOpenCL's functions are not among the process's global ones.
HIDDEN_OPENCL = """import ctypes, sys, numpy, pyopencl as cl
assert not hasattr(ctypes.CDLL(None), "clSetKernelArg")
library, Pointer = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p
context = cl.Context(dev_type=cl.device_type.CPU)
queue = cl.CommandQueue(context)
x, total = numpy.full(100, 2, "f"), numpy.zeros(1, "f")
buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in (x, total)]
client, kernel, plan = Pointer(), Pointer(), Pointer()
library.shortlist_client_create(None, ctypes.byref(client))
library.shortlist_kernel_load(b"reduce", ctypes.byref(kernel))
library.shortlist_tune(client, Pointer(queue.int_ptr), kernel, b"n=100", None, ctypes.byref(plan))
handles = (Pointer * 2)(*(buffer.int_ptr for buffer in buffers))
status = library.shortlist_plan_launch(plan, 2, handles, 0, None, None)
cl.enqueue_copy(queue, total, buffers[1])
print(status, total[0])
"""


# Whatever lies after the released options would ask for energy, which a CPU device refuses.
RELEASED_APP = """#include "client-1.h"
#include <iostream>
int main() {
  cl_context context = clCreateContextFromType(nullptr, CL_DEVICE_TYPE_CPU, 0, 0, nullptr);
  cl_device_id device;
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  struct { shortlist::TuneOptions options; int after[4] = {1, 1, 1, 1}; } held;
  held.options.top_k = 1;
  const shortlist::Client client;
  std::cout << static_cast<int>(client.tune(queue, "reduce", {{"n", 99}}, held.options).origin());
  try {
    client.pad({}, held.options);
  } catch (const std::exception& error) {
    std::cout << ' ' << error.what();
  }
}"""


def run(cli: Shortlist, *words: Word) -> str:
    command = [str(word) for word in words]
    return subprocess.check_output(
        command, env=cli.env, cwd=cli.folder, text=True, timeout=PATIENCE_SECONDS
    )


def test_the_c_header_needs_only_the_compilers_own(cli: Shortlist) -> None:
    cli.write("app.c", "#include <shortlist/c.h>\n")
    own = run(cli, "cc", "-print-file-name=include").strip()
    bare = ["-nostdinc", "-ffreestanding", "-isystem", own, "-std=c99", "-pedantic-errors"]
    assert "shortlist_tune_cuda" in run(cli, "cc", *bare, INCLUDE, "-E", "app.c")
    run(cli, "cc", *bare, INCLUDE, "-Werror", "-fsyntax-only", "app.c")


def test_a_cuda_app_needs_no_opencl(cli: Shortlist) -> None:
    cli.write("app.cpp", CUDA_APP)
    linking = [LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}"]
    run(cli, "c++", "-std=c++17", "-DSHORTLIST_NO_OPENCL", INCLUDE, "-MD", "app.cpp", *linking)
    (headers,) = cli.folder.glob("*.d")
    assert "/CL/" not in headers.read_text()
    assert "OpenCL" not in run(cli, "ldd", "a.out")
    cli.with_cuda()
    assert run(cli, "./a.out") == "launched"
    cli.env["CUDA_STAND_IN_DEVICES"] = "0"
    assert run(cli, "./a.out").startswith("5 NVIDIA's driver")


def test_a_binary_that_was_built_with_the_released_options_runs(cli: Shortlist) -> None:
    cli.write("app.cpp", RELEASED_APP)
    headers = [INCLUDE, f"-I{HERE}/released", "-DCL_TARGET_OPENCL_VERSION=120"]
    linking = [LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}", "-lOpenCL"]
    run(cli, "c++", "-std=c++17", *headers, "app.cpp", *linking)
    with cli.daemon():
        assert run(cli, "./a.out").startswith("1 padding advice takes 1 to")


def test_it_launches_on_the_queue_of_an_opencl_that_it_cannot_see(cli: Shortlist) -> None:
    assert run(cli, sys.executable, "-c", HIDDEN_OPENCL, LIBRARY).split() == ["0", "200.0"]
