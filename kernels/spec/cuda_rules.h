#pragma once

// What a CUDA spec may have, and what only a CUDA spec may have.

#include <string>
#include <string_view>

#include "shortlist/v1/spec.pb.h"

namespace shortlist::kernels {

// Throws SpecError, for a spec of either back end.
void check_cuda_rules(const v1::Spec& spec);

// Whether it is an option of nvcc's that NVRTC has no use for. The device decides the architecture.
bool is_ignored_cuda_option(const std::string& option);

// The source with spaces in place of its toolkit includes.
std::string without_toolkit_includes(std::string_view source);

// Whether the text has the name as a whole word.
bool mentions(std::string_view text, std::string_view name);

}  // namespace shortlist::kernels
