#pragma once

#include "kernels/analysis/parser/preprocess.h"

namespace shortlist::kernels::analysis {

// The macros of an OpenCL 1.2 compiler that sources commonly test.
inline Macros predefined_macros(bool has_double, bool has_images) {
  Macros macros{{"__OPENCL_VERSION__", "120"},
                {"__OPENCL_C_VERSION__", "120"},
                {"CL_VERSION_1_0", "100"},
                {"CL_VERSION_1_1", "110"},
                {"CL_VERSION_1_2", "120"},
                {"CL_VERSION_2_0", "200"},
                {"CL_VERSION_3_0", "300"},
                {"__ENDIAN_LITTLE__", "1"},
                {"__kernel_exec(x, type)", "__kernel"}};
  if (has_double) macros.emplace("cl_khr_fp64", "1");
  if (has_images) macros.emplace("__IMAGE_SUPPORT__", "1");
  return macros;
}

}  // namespace shortlist::kernels::analysis
