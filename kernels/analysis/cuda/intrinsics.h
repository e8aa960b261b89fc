#pragma once

// The types and functions that CUDA has without a declaration.

#include <optional>
#include <string_view>

#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Null if there is none of that name.
const Type* cuda_type(std::string_view name);

// What a call is lowered to, which is what its twin in OpenCL would be.
struct Intrinsic {
  enum class Form {
    kBuiltin,
    kOperator,  // of its two arguments
    kLoad,      // from its first
    kStore,     // of its second to its first
    kCast,      // of its arguments to the built-in's type
    kFirst      // its first, as it is
  };
  Form form = Form::kBuiltin;
  Builtin builtin;
  Operator op = Operator::kNone;
  // Whether the first argument is a mask of lanes, which is left out.
  bool takes_mask = false;
};

std::optional<Intrinsic> find_intrinsic(std::string_view name);

}  // namespace shortlist::kernels::analysis
