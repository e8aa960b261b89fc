#pragma once

#include <CL/opencl.hpp>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "server/worker/worker.pb.h"

namespace shortlist::worker {

// "clEnqueueNDRangeKernel: CL_INVALID_WORK_GROUP_SIZE (-54)".
std::string describe(const cl::Error& error);

// From the start of one finished command to the end of another. It is always above 0.
double elapsed_ms(const cl::Event& first, const cl::Event& last);

// Tells the daemon what the worker is about to do.
using Announce = std::function<void(Step::Kind kind, size_t plan, size_t runs)>;

// One device with its own context, and an in-order queue that records times.
struct Context {
  explicit Context(const cl::Device& chosen);

  // These throw cl::BuildError.
  cl::Program compile(const std::string& source, const std::string& options) const;
  // From the binary or, if the driver will not have it, from the source.
  cl::Program load(const v1::Program& program) const;
  // One of the worker's own .cl files. It is built once for these options.
  const cl::Program& embedded(std::string_view file, const std::string& options = "") const;

  cl::Device device;
  cl::Context context;
  cl::CommandQueue queue;

 private:
  mutable std::map<std::string, cl::Program> embedded_;
};

// Compiles, and answers with the binary, the compile time and the compiler's reports.
void build(const Context& context, const Build& request, Response& response);

// False if a build failed through the driver's fault, such as a lost context.
bool is_programs_fault(const cl::BuildError& error);

// The compiler's messages, cut to a length that suits a trial.
std::string build_log(const cl::BuildError& error);

}  // namespace shortlist::worker
