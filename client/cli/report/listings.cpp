#include "client/cli/report/listings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "kernels/base/records.h"

namespace shortlist::cli {
namespace {

using kernels::Json;

// These keep a page quick to open, whatever the store holds.
constexpr size_t kMostChoices = 500;
constexpr size_t kMostConfigs = 100;

std::string describe(const kernels::SettingsProto& settings) {
  return kernels::to_string(kernels::from_proto(settings));
}

bool needs_a_look(const v1::Choice& choice) {
  return !choice.doubts().empty() || choice.challenged();
}

// Each config's latest trial, one that was verified here before any other. The fastest is first.
std::vector<const v1::Trial*> trials_that_count(const v1::Timings& timings) {
  const auto standing = [](const v1::Trial* trial) {
    return std::pair(kernels::is_first_hand(*trial), trial->unix_ms());
  };
  std::map<std::string, const v1::Trial*> by_config;
  for (const v1::Trial& trial : timings.trials()) {
    const v1::Trial*& held = by_config[describe(trial.config())];
    if (held == nullptr || standing(&trial) >= standing(held)) held = &trial;
  }
  std::vector<const v1::Trial*> trials;
  trials.reserve(by_config.size());
  for (const auto& [config, trial] : by_config) trials.push_back(trial);
  std::ranges::stable_sort(trials, {}, [](const v1::Trial* trial) {
    return trial->has_time_ms() ? trial->time_ms() : HUGE_VAL;
  });
  return trials;
}

}  // namespace

Json choice_rows(std::span<const v1::Choice> choices) {
  std::vector<const v1::Choice*> ordered;
  ordered.reserve(choices.size());
  for (const v1::Choice& choice : choices) ordered.push_back(&choice);
  std::ranges::stable_sort(ordered, std::greater(), [](const v1::Choice* choice) {
    return std::tuple(needs_a_look(*choice), choice->pinned(), choice->unix_ms());
  });
  Json rows = Json::array();
  for (const v1::Choice* choice : ordered) {
    if (rows.size() >= kMostChoices && !needs_a_look(*choice)) break;
    rows.push_back({{"kernel", choice->kernel()},
                    {"device", choice->device()},
                    {"problem", describe(choice->problem())},
                    {"config", describe(choice->config())},
                    {"time_ms", choice->has_time_ms() ? Json(choice->time_ms()) : Json()},
                    {"expected_launches", choice->expected_launches()},
                    {"cold", choice->cache() == v1::COLD},
                    {"for_energy", choice->objective() == v1::ENERGY},
                    {"pinned", choice->pinned()},
                    {"challenged", choice->challenged()},
                    {"doubts", std::vector(choice->doubts().begin(), choice->doubts().end())}});
  }
  return {{"count", choices.size()}, {"rows", std::move(rows)}};
}

Json config_rows(const v1::Timings& timings, std::span<const v1::Choice> choices) {
  std::set<std::string> chosen;
  for (const v1::Choice& choice : choices) chosen.insert(describe(choice.config()));
  const std::vector<const v1::Trial*> trials = trials_that_count(timings);
  Json rows = Json::array();
  for (const v1::Trial* trial : trials) {
    const std::string config = describe(trial->config());
    if (rows.size() >= kMostConfigs && !chosen.contains(config)) continue;
    rows.push_back({{"config", config},
                    {"status", kernels::status_name(trial->status())},
                    {"time_ms", trial->has_time_ms() ? Json(trial->time_ms()) : Json()},
                    {"chosen", chosen.contains(config)},
                    {"first_hand", kernels::is_first_hand(*trial)},
                    {"disturbed", trial->disturbed()}});
  }
  return {{"count", trials.size()}, {"rows", std::move(rows)}};
}

}  // namespace shortlist::cli
