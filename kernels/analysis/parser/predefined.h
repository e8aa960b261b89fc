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

// Ampere's `__CUDA_ARCH__`, for a device that is not known. It has all that the analysis counts.
inline constexpr const char* kUsualCudaArchitecture = "800";

// Those of NVRTC, less `__CUDA_ARCH__`, which depends on the device.
inline Macros predefined_cuda_macros() {
  return {{"__CUDACC__", "1"},
          {"__CUDACC_RTC__", "1"},
          {"__cplusplus", "201703L"},
          {"true", "1"},
          {"false", "0"}};
}

}  // namespace shortlist::kernels::analysis
