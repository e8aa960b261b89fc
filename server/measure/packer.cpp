#include "server/measure/packer.h"

#include <algorithm>

#include "kernels/program/packing.h"

namespace shortlist::server {

bool Packer::suits(const v1::Device& device, const v1::Plan& plan) {
  if (plan.program().backend() != v1::OPENCL) return false;
  // That pragma would hold for the members that follow.
  return (device.architecture().starts_with("sm_") ||
          device.platform().starts_with("Portable Computing Language")) &&
         plan.program().source().find("FP_CONTRACT") == std::string::npos;
}

std::vector<std::optional<Packer::Member>> Packer::place(std::span<const v1::Plan> plans) {
  std::erase_if(unfinished_, [&](const Member& member) {
    if (!member.pack->is_done()) return false;
    if (member.has_failed()) most_members_ /= 2;
    return true;
  });

  std::map<std::string, const v1::Plan*> unbuilt;
  for (const v1::Plan& plan : plans) {
    const std::string& id = plan.program().id();
    if (!members_.contains(id) && !store_.program(id)) unbuilt.emplace(id, &plan);
  }
  // No compile worker is left idle for the sake of larger packs.
  const size_t size =
      std::min(most_members_, (unbuilt.size() + compile_pool_.count() - 1) / compile_pool_.count());
  std::vector<const v1::Plan*> pack;
  for (const auto& [id, plan] : unbuilt) {
    pack.push_back(plan);
    if (pack.size() >= size) submit(std::exchange(pack, {}));
  }
  submit(pack);

  std::vector<std::optional<Member>> places;
  for (const v1::Plan& plan : plans) {
    const auto found = members_.find(plan.program().id());
    const bool is_packed = found != members_.end() && !found->second.has_failed();
    places.push_back(is_packed ? std::optional(found->second) : std::nullopt);
  }
  return places;
}

void Packer::submit(std::span<const v1::Plan* const> plans) {
  if (plans.size() < 2) return;
  v1::Program program = kernels::pack(plans);
  compile_pool_.identify(program);
  const auto build = compile_pool_.submit_pack(std::move(program), plans.size(), limits_);
  unfinished_.push_back({build});
  for (size_t i = 0; i < plans.size(); ++i) members_[plans[i]->program().id()] = {build, i};
}

}  // namespace shortlist::server
