#include "kernels/cuda/host_headers.h"

namespace shortlist::kernels::cuda {
namespace {

constexpr const char* kImplicit = R"(#pragma once
typedef unsigned short ushort; typedef unsigned uint;
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fffffff)
#else
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
)";

// The types are those of the toolkit's own headers. PyTorch installs NVRTC without those.
constexpr const char* kIntegers = R"(#pragma once
typedef signed char int8_t; typedef short int16_t; typedef int int32_t;
typedef signed long long int64_t; typedef unsigned char uint8_t; typedef unsigned short uint16_t;
typedef unsigned uint32_t; typedef unsigned long long uint64_t;
typedef long long intptr_t; typedef unsigned long long uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::uint8_t;
using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t;
using ::size_t; using ::ptrdiff_t;
}
#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/climits>
#include <cuda/std/cstddef>
#include <cuda/std/cstdint>
#else
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffU
#endif
#ifndef SIZE_MAX
#define SIZE_MAX 0xffffffffffffffffUL
#endif
)";

constexpr const char* kFloatLimits = R"(#pragma once
#define FLT_MAX 3.40282347e+38f
#define FLT_MIN 1.17549435e-38f
#define FLT_EPSILON 1.19209290e-7f
#define FLT_MANT_DIG 24
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16
#define DBL_MANT_DIG 53
)";

constexpr const char* kMath = R"(#pragma once
namespace std {
using ::abs; using ::fabs; using ::sqrt; using ::cbrt; using ::hypot; using ::pow; using ::exp;
using ::exp2; using ::expm1; using ::log; using ::log2; using ::log10; using ::log1p; using ::sin;
using ::cos; using ::tan; using ::asin; using ::acos; using ::atan; using ::atan2; using ::sinh;
using ::cosh; using ::tanh; using ::erf; using ::erfc; using ::floor; using ::ceil; using ::round;
using ::trunc; using ::rint; using ::fmin; using ::fmax; using ::fma; using ::fmod; using ::ldexp;
using ::copysign; using ::signbit; using ::isnan; using ::isinf; using ::isfinite;
template <class T> __device__ constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> __device__ constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
}
)";

constexpr const char* kNumericLimits = R"(#pragma once
#include <cuda/std/limits>
namespace std { using ::cuda::std::numeric_limits; }
)";

constexpr const char* kTypeTraits = R"(#pragma once
#include <cuda/std/type_traits>
namespace std {
using ::cuda::std::integral_constant; using ::cuda::std::true_type; using ::cuda::std::false_type;
using ::cuda::std::conditional; using ::cuda::std::conditional_t; using ::cuda::std::enable_if;
using ::cuda::std::enable_if_t; using ::cuda::std::is_same; using ::cuda::std::is_same_v;
using ::cuda::std::is_integral; using ::cuda::std::is_integral_v;
using ::cuda::std::is_floating_point; using ::cuda::std::is_floating_point_v;
using ::cuda::std::is_signed; using ::cuda::std::is_signed_v; using ::cuda::std::decay_t;
using ::cuda::std::remove_cv_t; using ::cuda::std::remove_reference_t;
}
)";

}  // namespace

const std::vector<std::pair<const char*, const char*>>& host_headers() {
  static const std::vector<std::pair<const char*, const char*>> headers = [] {
    std::vector<std::pair<const char*, const char*>> all{
        {"cuda_runtime.h", kImplicit}, {"stdint.h", kIntegers},
        {"float.h", kFloatLimits},     {"math.h", kMath},
        {"limits", kNumericLimits},    {"type_traits", kTypeTraits}};
    const auto add = [&](const char* text, std::initializer_list<const char*> names) {
      for (const char* name : names) all.emplace_back(name, text);
    };
    add("#include <stdint.h>\n", {"cstdint", "inttypes.h", "stddef.h", "cstddef", "stdlib.h",
                                  "cstdlib", "sys/types.h", "limits.h", "climits"});
    add("#include <float.h>\n", {"cfloat"});
    add("#include <math.h>\n", {"cmath", "algorithm"});
    // What a kernel uses of these is built into NVRTC.
    add("", {"stdio.h", "cstdio", "string.h", "cstring", "assert.h", "cassert", "stdbool.h",
             "cuda.h", "cuda_runtime_api.h", "device_launch_parameters.h"});
    return all;
  }();
  return headers;
}

}  // namespace shortlist::kernels::cuda
