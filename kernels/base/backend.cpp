#include "kernels/base/backend.h"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "kernels/base/error.h"

namespace shortlist::kernels {

std::string backend_name(v1::Backend backend) {
  return boost::to_lower_copy(v1::Backend_Name(backend));
}

std::string backend_title(v1::Backend backend) {
  return backend == v1::OPENCL ? "OpenCL" : v1::Backend_Name(backend);
}

v1::Backend parse_backend(std::string_view name) {
  v1::Backend backend = v1::OPENCL;
  if (v1::Backend_Parse(boost::to_upper_copy(std::string(name)), &backend)) return backend;
  throw BadInput(fmt::format("'{:.80}' is no back end; there are opencl and cuda", name));
}

v1::Backend backend_of(const v1::Device& device) {
  return device.backend().empty() ? v1::OPENCL : parse_backend(device.backend());
}

}  // namespace shortlist::kernels
