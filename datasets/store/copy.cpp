#include <algorithm>
#include <map>
#include <set>

#include "datasets/store/store.h"
#include "kernels/base/identity.h"

namespace shortlist::datasets {

Copied copy_store(Store& from, Store& to) {
  Copied copied;
  std::set<std::string> group_ids;
  for (const GroupSummary& group : from.groups(std::nullopt)) {
    const v1::Timings timings = from.timings(group.id);
    copied.trials += to.add_timings({&timings, 1});
    const std::string device_id = kernels::device_id(timings.group().device());
    const std::optional<v1::Device> probed = from.device(device_id);
    if (probed && !to.device(device_id)) to.put_device(*probed);
    group_ids.insert(group.id);
  }
  for (const v1::Choice& choice : from.choices()) {
    if (to.choice(choice.id())) continue;
    // A choice needs its group even if the trials have been pruned.
    if (group_ids.insert(choice.group_id()).second) {
      const v1::Timings timings = from.timings(choice.group_id());
      if (timings.has_group()) copied.trials += to.add_timings({&timings, 1});
    }
    if (const auto program = from.program(choice.plan().program().id())) to.put_program(*program);
    to.put_choice(choice.id(), choice);
    ++copied.choices;
  }
  std::vector<uint32_t> activations = from.activations();
  const std::vector<v1::ModelInfo> known = to.models();
  std::map<uint32_t, uint32_t> new_versions{{0, 0}};
  for (const v1::ModelInfo& model : from.models()) {
    const auto same = std::ranges::find_if(known, [&](const v1::ModelInfo& other) {
      return other.unix_ms() == model.unix_ms() && other.trials() == model.trials();
    });
    if (same != known.end()) {
      new_versions[model.version()] = same->version();
      continue;
    }
    new_versions[model.version()] = to.add_model(model, from.model_bytes(model.version()).value());
    ++copied.models;
  }
  if (copied.models > 0 && to.active_model() == 0) {
    for (uint32_t& version : activations) version = new_versions.at(version);
    to.set_activations(activations);
  }
  return copied;
}

}  // namespace shortlist::datasets
