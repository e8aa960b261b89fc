#pragma once

#include <filesystem>
#include <string>

namespace shortlist::kernels {

// The text of a native spec, to be saved beside `source_file`, drafted from a kernel's signature.
// `kernel` may be empty if the file has just one. Throws BadInput if there is no such kernel.
std::string draft_spec(const std::filesystem::path& source_file, const std::string& kernel);

}  // namespace shortlist::kernels
