#include "datasets/store/records.h"

#include <fmt/core.h>

#include <cmath>

namespace shortlist::datasets {

std::string encode_trial(const v1::Trial& trial) {
  if (trial.id().empty()) throw kernels::BadInput("a trial needs an id to be stored");
  if (trial.status() == v1::Trial::OK && !(std::isfinite(trial.time_ms()) && trial.time_ms() > 0)) {
    throw kernels::BadInput(
        fmt::format("trial {} is ok, so its time must be finite and above 0, not {}", trial.id(),
                    trial.time_ms()));
  }
  return encode(trial);
}

std::string encode_choice(v1::Choice choice) {
  choice.clear_id();
  if (choice.plan().has_program()) {
    choice.mutable_plan()->mutable_program()->clear_source();
    choice.mutable_plan()->mutable_program()->clear_binary();
  }
  return encode(choice);
}

std::string encode_group(v1::Group group) {
  group.clear_spec();
  return encode(group);
}

}  // namespace shortlist::datasets
