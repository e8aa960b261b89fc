#include "kernels/spec/loading/target.h"

#include "kernels/base/error.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::kernels {

const v1::Spec& spec_of(const v1::Target& target) {
  if (target.kernel_case() == v1::Target::KERNEL_NOT_SET) {
    throw BadInput("the request names no kernel: give a built-in's name or a spec");
  }
  return target.has_spec() ? target.spec() : built_in(target.built_in());
}

Task make_task(const v1::Target& target, const v1::Device& device) {
  v1::Group group;
  *group.mutable_spec() = spec_of(target);
  *group.mutable_problem() = target.problem();
  *group.mutable_device() = device;
  if (!v1::Cache_IsValid(target.cache())) {
    throw BadInput("the state of the cache is unknown to this daemon: upgrade it");
  }
  group.set_cache(target.cache());
  return Task(std::move(group));
}

Problem leading_dimensions(const v1::PadAdvice::Measurement& measurement) {
  Problem sizes;
  for (const auto& [key, size] : measurement.leading_dimensions()) {
    sizes[key] = static_cast<int64_t>(size);
  }
  return sizes;
}

}  // namespace shortlist::kernels
