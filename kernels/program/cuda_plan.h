#pragma once

// What a CUDA plan needs beyond an OpenCL one.

#include <string>
#include <vector>

#include "shortlist/v1/choice.pb.h"

namespace shortlist::kernels {

struct Macro {
  std::string name;
  std::string text;
};

// Drops those that a template in the source declares, as in `template <int TILE>`. As macros they
// would break it, so they reach it only through the arguments in a kernel's name. Throws BadInput
// if the preprocessor tests one of those.
void drop_template_parameters(const std::string& source, std::vector<Macro>& macros);

// Puts the macros' values into the kernels' template arguments, lists the program's names, and
// rounds each global size up to whole blocks.
void complete_cuda_plan(const std::vector<Macro>& macros, v1::Plan& plan);

// What the program's binary calls a kernel or a variable.
std::string lowered_name(const v1::Program& program, const std::string& name);

}  // namespace shortlist::kernels
