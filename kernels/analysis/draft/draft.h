#pragma once

#include <filesystem>
#include <string>

namespace shortlist::kernels {

// The text of a native spec, to be saved beside `source_file`, drafted from the source. It is CUDA
// if the file ends in .cu or .cuh. A comment that starts with "Check" marks each guess. If `kernel`
// is empty, the draft launches all the file's kernels in order. Throws BadInput if there is no such
// kernel.
std::string draft_spec(const std::filesystem::path& source_file, const std::string& kernel);

}  // namespace shortlist::kernels
