#pragma once

// What NVRTC must be given for a program to build as it would with nvcc.

#include <string>
#include <vector>

#include "shortlist/v1/choice.pb.h"

namespace shortlist::kernels::cuda {

struct CompilerInput {
  std::string source;
  std::vector<std::string> options;
};

// The program's macros go into its text, and are hidden from the toolkit's headers. As options,
// names such as T and N would break those headers, and the one that is built into NVRTC.
CompilerInput compiler_input(const v1::Program& program);

}  // namespace shortlist::kernels::cuda
