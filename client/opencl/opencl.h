#pragma once

// The library's use of OpenCL. It does without CL/opencl.hpp, whose inline code depends on macros
// and would clash with the copy in an app that sets them otherwise.

#include <CL/cl.h>

#include <memory>
#include <type_traits>

#include "shortlist/v1/choice.pb.h"

namespace shortlist::client {

[[noreturn]] void throw_opencl_error(cl_int status, std::string_view what);

inline void check(cl_int status, std::string_view what) {
  if (status != CL_SUCCESS) throw_opencl_error(status, what);
}

struct Release {
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { clReleaseMemObject(memory); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
  void operator()(cl_sampler sampler) const { clReleaseSampler(sampler); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Calls a clCreate function, with the arguments before its last.
template <typename Function, typename... Arguments>
auto create(std::string_view what, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(arguments..., &status);
  check(status, what);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

template <typename Info>
Info memory_info(decltype(clGetMemObjectInfo)* query, cl_mem memory, cl_uint name) {
  Info info{};
  check(query(memory, name, sizeof(Info), static_cast<void*>(&info), nullptr),
        "looking at a buffer or image");
  return info;
}

// OpenCL takes no other pointer for an empty list.
template <typename List>
auto data_or_null(const List& list) {
  return list.empty() ? nullptr : list.data();
}

// The app's queue.
struct CommandQueue {
  explicit CommandQueue(cl_command_queue queue);

  Owned<cl_command_queue> handle;
  cl_context context = nullptr;
  cl_device_id device = nullptr;
  bool out_of_order = false;
  // Whether kernels may work on the app's memory in place. Other devices get a copy of it.
  bool shares_memory = false;
};

// For one device alone. It uses the binary, unless there is none or the driver rejects it.
Owned<cl_program> build_program(cl_context context, cl_device_id device,
                                const v1::Program& program);

}  // namespace shortlist::client
