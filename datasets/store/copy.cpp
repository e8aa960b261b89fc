#include <algorithm>

#include "datasets/store/store.h"

namespace shortlist::datasets {

Copied copy_store(Store& from, Store& to) {
  Copied copied;
  for (const GroupSummary& group : from.groups(std::nullopt)) {
    const v1::Timings timings = from.timings(group.id);
    copied.trials += to.add_timings({&timings, 1});
  }
  for (const v1::Choice& choice : from.choices()) {
    if (to.choice(choice.id())) continue;
    to.put_choice(choice.id(), choice);
    ++copied.choices;
  }
  const std::vector<v1::ModelInfo> known = to.models();
  for (const v1::ModelInfo& model : from.models()) {
    const auto is_same = [&](const v1::ModelInfo& other) {
      return other.unix_ms() == model.unix_ms() && other.trials() == model.trials();
    };
    if (std::ranges::any_of(known, is_same)) continue;
    const uint32_t version = to.add_model(model, from.model_bytes(model.version()).value());
    if (model.active() && to.active_model() == 0) to.activate_model(version);
    ++copied.models;
  }
  return copied;
}

}  // namespace shortlist::datasets
