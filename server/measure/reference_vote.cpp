#include "server/measure/reference_vote.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "kernels/base/records.h"
#include "server/worker/outputs.h"

namespace shortlist::server {
namespace {

using kernels::Config;
using Configs = std::vector<Config>;

// Each group costs a run of every config that is left. Where there are more, the outputs vary by
// chance or the tolerance is too tight, and no count would settle that.
constexpr size_t kMostGroups = 6;
constexpr std::string_view kRemedy =
    "Give the spec a [reference] or expected data, or widen the tolerance if the differences are "
    "rounding";

Configs with_status(const model::TrialsByConfig& trials, v1::Trial::Status status) {
  Configs configs;
  for (const auto& [config, trial] : trials) {
    if (trial.status() == status) configs.push_back(config);
  }
  return configs;
}

struct Grouping {
  // Each starts with the config that the rest were compared with. The reference's comes first.
  std::vector<Configs> groups;
  Configs ungrouped;

  std::string describe() const {
    std::vector<std::string> parts;
    parts.reserve(groups.size());
    for (const Configs& group : groups) {
      parts.push_back(fmt::format("{} like {}", group.size(), kernels::to_string(group.front())));
    }
    if (!ungrouped.empty()) parts.push_back(fmt::format("{} like none of those", ungrouped.size()));
    return fmt::format("by their outputs, there are {}", fmt::join(parts, "; "));
  }

  bool is_largest(const Configs& group) const {
    return ungrouped.size() < group.size() &&
           std::ranges::all_of(
               groups,
               [&](const auto& other) { return &other == &group || other.size() < group.size(); });
  }
};

// It leaves the measurer with any of the groups' references.
Grouping group_by_outputs(Measurer& measurer, Configs agreeing, Configs dissenters) {
  Grouping grouping{{std::move(agreeing)}, std::move(dissenters)};
  Configs& left = grouping.ungrouped;
  while (!left.empty() && grouping.groups.size() < kMostGroups) {
    Configs group{left.front()};
    left.erase(left.begin());
    // One that is wrong in itself, as by a stray write, has no vote.
    if (!measurer.adopt(group.front())) continue;
    std::erase_if(left, [&](const Config& config) {
      if (!measurer.passes(config)) return false;
      group.push_back(config);
      return true;
    });
    grouping.groups.push_back(std::move(group));
  }
  return grouping;
}

void adopt_again(Measurer& measurer, const Config& config) {
  if (measurer.reference_config() == config || measurer.adopt(config)) return;
  throw std::runtime_error(fmt::format("{} worked once and then failed, so it is no reference. {}",
                                       kernels::to_string(config), kRemedy));
}

}  // namespace

Vote vote_on_reference(Measurer& measurer, const model::TrialsByConfig& trials,
                       const std::function<void(const Config&)>& measure_again,
                       const RequestContext& caller) {
  const std::optional<Config> reference = measurer.reference_config();
  if (!reference) return {};
  const bool is_default = *reference == measurer.default_config().config;
  Configs agreeing = with_status(trials, v1::Trial::OK);
  std::erase(agreeing, *reference);
  agreeing.insert(agreeing.begin(), *reference);
  Configs dissenters = with_status(trials, v1::Trial::WRONG_RESULT);
  if (is_default && dissenters.size() < agreeing.size()) return {};

  caller.progress("grouping configs by their outputs", 0, 0);
  const Grouping grouping = group_by_outputs(measurer, agreeing, std::move(dissenters));
  const Configs& largest = *std::ranges::max_element(grouping.groups, {}, &Configs::size);
  const bool is_clear = grouping.is_largest(largest);
  const Configs& winners = is_default || !is_clear ? grouping.groups.front() : largest;
  adopt_again(measurer, winners.front());

  if (is_default) {
    if (is_clear && &largest == &winners) return {};
    return {fmt::format(
        "the default config is the reference, but as many configs or more disagree with it as "
        "agree, so the default is the suspect: {}. {}",
        grouping.describe(), kRemedy)};
  }
  const std::string lead = "the default config fails and the spec has no reference";
  if (grouping.groups.size() == 1) {
    if (agreeing.size() > 1) {
      caller.note(fmt::format("{}, so the configs are checked against each other", lead));
      return {};
    }
    return {fmt::format("{}, so nothing confirms the outputs of {}. Give the spec a [reference]",
                        lead, kernels::to_string(*reference))};
  }
  if (&winners != &grouping.groups.front()) {
    std::ranges::for_each(winners, measure_again);
    std::ranges::for_each(agreeing, measure_again);
  }
  return {fmt::format("{}, and the other configs disagree: {}. {}. {}", lead, grouping.describe(),
                      is_clear ? "The largest group is taken as right" : "No group is the largest",
                      kRemedy),
          !is_clear};
}

std::optional<std::string> doubt_without_vote(const kernels::Task& task,
                                              const Config& default_config,
                                              const model::TrialsByConfig& trials) {
  if (task.spec().has_reference() || std::ranges::all_of(outputs(task), has_expected_data)) {
    return std::nullopt;
  }
  const Configs agreeing = with_status(trials, v1::Trial::OK);
  const size_t dissenters = with_status(trials, v1::Trial::WRONG_RESULT).size();
  if (std::ranges::count(agreeing, default_config) > 0 && dissenters < agreeing.size()) {
    return std::nullopt;
  }
  return fmt::format(
      "the spec has no reference, and time ran out before the configs were compared: {} agree with "
      "this one, and {} disagree",
      agreeing.size() - std::min<size_t>(agreeing.size(), 1), dissenters);
}

}  // namespace shortlist::server
