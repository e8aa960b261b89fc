#include "kernels/program/copy_kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/expression/element_type.h"

namespace shortlist::kernels {
namespace {

// The driver picks a work-group size that divides the global size, so that must have a good one.
constexpr uint64_t kGranule = 256;

// Its names have a prefix, since the spec's macros apply to it too.
constexpr const char* kOpenClSource = R"(

__kernel void shortlist_copy_{0}(__global void* shortlist_to, __global const void* shortlist_from,
                                 ulong shortlist_count) {{
  const size_t shortlist_i = get_global_id(0);
  if (shortlist_i < shortlist_count)
    ((__global {0}*)shortlist_to)[shortlist_i] = ((__global const {0}*)shortlist_from)[shortlist_i];
}}
)";
constexpr const char* kCudaSource = R"(
extern "C" __global__ void shortlist_copy_{0}({1}* shortlist_to, const {1}* shortlist_from,
                                              unsigned long long shortlist_count) {{
  const size_t shortlist_i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (shortlist_i < shortlist_count) shortlist_to[shortlist_i] = shortlist_from[shortlist_i];
}}
)";

}  // namespace

void append_copy(int to, int from, v1::Plan& plan) {
  // An app's buffer need be aligned to no more than its components.
  const size_t width =
      parse_type(plan.arguments(to).type()).value_or(ElementType()).component_bytes;
  const std::string word = ElementType{ElementType::Kind::kUnsigned, width}.component_name();
  const std::string kernel = "shortlist_copy_" + word;
  const bool is_cuda = plan.program().backend() == v1::CUDA;
  if (std::ranges::count(plan.launches(), kernel, &v1::PlanLaunch::kernel) == 0) {
    plan.mutable_program()->mutable_source()->append(
        is_cuda ? fmt::format(kCudaSource, word, "unsigned " + word.substr(1))
                : fmt::format(kOpenClSource, word));
  }
  const uint64_t count =
      std::min(plan.arguments(to).size_bytes(), plan.arguments(from).size_bytes()) / width;
  v1::PlanArgument& scalar = *plan.add_arguments();
  scalar.set_name(fmt::format("shortlist_count[{}]", to));
  scalar.set_type("ulong");
  scalar.set_value(&count, sizeof count);

  v1::PlanLaunch& launch = *plan.add_launches();
  launch.set_kernel(kernel);
  launch.add_global((count / kGranule + 1) * kGranule);
  if (is_cuda) launch.add_local(kGranule);
  for (const int index : {to, from, plan.arguments_size() - 1}) launch.add_arguments(index);
}

}  // namespace shortlist::kernels
