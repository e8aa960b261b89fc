#pragma once

// Reading what compilers print.

#include <string>
#include <string_view>

#include "shortlist/v1/trial.pb.h"

namespace shortlist::worker {

// The registers and spills in the log of a build with -cl-nv-verbose. Other logs give nothing.
v1::CompilerReport read_report(std::string_view log);

// Those and the memory of the most demanding kernel, from what ptxas prints with -v.
v1::CompilerReport read_cuda_report(std::string_view log);

// The lines of an OpenCL log that are about functions whose names start with `prefix`.
std::string lines_about(std::string_view log, std::string_view prefix);

// The log from its first error on, as at most 4,000 bytes of valid UTF-8.
std::string tidy_log(std::string_view log);

}  // namespace shortlist::worker
