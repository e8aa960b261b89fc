#pragma once

#include <memory>
#include <string_view>

#include "kernels/analysis/parser/preprocess.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Reads the kernels that kKernelsMacro lists, and what they call. Without that list it reads every
// kernel, and a template's parameters become symbols. It adds to `needed_symbols` those whose
// values decided what was read, as in `if constexpr`. Throws AnalysisError.
std::unique_ptr<Program> parse_cuda(Preprocessed& text, const Macros& macros);

// Whether the compiler or the toolkit's headers may define a macro of this name, or act on one.
bool is_toolkit_macro(std::string_view name);

}  // namespace shortlist::kernels::analysis
