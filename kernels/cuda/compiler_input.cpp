#include "kernels/cuda/compiler_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "kernels/spec/cuda_rules.h"
#include "kernels/spec/includes.h"

namespace shortlist::kernels::cuda {
namespace {

// Whether it is one of the switches that the toolkit's headers read.
bool is_for_toolkit(const std::string& macro) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"_", "NDEBUG", "CUDA_", "CCCL_", "CUB_", "THRUST_", "LIBCU"});
  return std::ranges::any_of(kStarts, [&](auto start) { return macro.starts_with(start); });
}

constexpr const char* kIntegers = R"(#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t;
typedef signed long long int64_t; typedef unsigned char uint8_t; typedef unsigned short uint16_t;
typedef unsigned uint32_t; typedef unsigned long long uint64_t;
typedef long long intptr_t; typedef unsigned long long uintptr_t;
typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::uint8_t;
using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t;
using ::size_t; using ::ptrdiff_t;
}
#include <shortlist_limits>
)";

constexpr const char* kLimits = R"(#pragma once
#include <cuda/std/climits>
#include <cuda/std/cfloat>
#include <cuda/std/cstdint>
)";

constexpr const char* kMath = R"(#pragma once
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#endif
#ifndef NAN
#define NAN __int_as_float(0x7fffffff)
#endif
#ifndef M_PI
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LN2 0.693147180559945309417
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
#endif
namespace std {
using ::abs; using ::fabs; using ::sqrt; using ::exp; using ::exp2; using ::log; using ::log2;
using ::pow; using ::sin; using ::cos; using ::tan; using ::tanh; using ::atan2; using ::erf;
using ::floor; using ::ceil; using ::round; using ::fmin; using ::fmax; using ::fma; using ::fmod;
using ::isnan; using ::isinf; using ::min; using ::max;
}
)";

}  // namespace

CompilerInput compiler_input(const v1::Program& program) {
  CompilerInput input;
  std::string hide;
  std::string show;
  std::istringstream options(program.build_options());
  for (std::string option; options >> option;) {
    if (!option.starts_with("-D")) {
      if (!is_ignored_cuda_option(option)) input.options.push_back(option);
      continue;
    }
    const size_t equals = option.find('=');
    const std::string name = option.substr(2, option.find_first_of("=(") - 2);
    input.source += fmt::format("#undef {}\n#define {} {}\n", name, option.substr(2, equals - 2),
                                equals == std::string::npos ? "1" : option.substr(equals + 1));
    if (is_for_toolkit(name)) continue;
    hide += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
    show += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  }
  input.source += "#line 1\n";
  std::istringstream lines(program.source());
  for (std::string line; std::getline(lines, line);) {
    input.source +=
        is_toolkit_include(line) ? fmt::format("{}{}\n{}", hide, line, show) : line + "\n";
  }
  return input;
}

const std::vector<std::pair<const char*, const char*>>& host_headers() {
  static const std::vector<std::pair<const char*, const char*>> headers = [] {
    std::vector<std::pair<const char*, const char*>> all{{"shortlist_integers", kIntegers},
                                                         {"shortlist_limits", kLimits},
                                                         {"shortlist_math", kMath}};
    const auto add = [&](const char* text, std::initializer_list<const char*> names) {
      for (const char* name : names) all.emplace_back(name, text);
    };
    add("#include <shortlist_integers>\n", {"stdint.h", "cstdint", "inttypes.h", "stddef.h",
                                            "cstddef", "stdlib.h", "cstdlib", "sys/types.h"});
    add("#include <shortlist_limits>\n", {"limits.h", "climits", "float.h", "cfloat"});
    add("#include <shortlist_math>\n", {"math.h", "cmath", "algorithm"});
    // What a kernel uses of these is built into NVRTC.
    add("", {"stdio.h", "cstdio", "string.h", "cstring", "assert.h", "cassert", "stdbool.h",
             "cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"});
    return all;
  }();
  return headers;
}

}  // namespace shortlist::kernels::cuda
