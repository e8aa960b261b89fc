#pragma once

#include <string>
#include <string_view>

namespace shortlist::kernels {

// Whether an OpenCL kernel has `reqd_work_group_size` in every config. It is false where a macro or
// an #if might decide that.
bool declares_work_group(const std::string& source, std::string_view kernel);

}  // namespace shortlist::kernels
