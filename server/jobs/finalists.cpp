#include "server/jobs/finalists.h"

#include <map>

#include "kernels/base/records.h"

namespace shortlist::server {
namespace {

using kernels::Config;
using kernels::is_ok;

// A config that is further than this behind the best is not behind by bad luck.
constexpr double kFinalistMargin = 1.25;
// Each takes a second.
constexpr size_t kEnergyShortlist = 6;
// A slower config would have to draw under two thirds of the fastest one's power.
constexpr double kEnergyMargin = 1.5;

// Those that work.
std::multimap<double, const Config*> by_cost(const model::Objective& objective,
                                             const model::TrialsByConfig& trials) {
  model::Cost cost(objective);
  std::multimap<double, const Config*> ranked;
  for (const auto& [config, trial] : trials) {
    if (is_ok(trial)) ranked.emplace(cost(trial), &config);
  }
  return ranked;
}

}  // namespace

std::vector<Config> energy_shortlist(const model::TrialsByConfig& trials) {
  const auto by_time = by_cost({}, trials);
  std::vector<Config> configs;
  size_t place = 0;
  for (const auto& [time_ms, config] : by_time) {
    if (++place > kEnergyShortlist || time_ms > by_time.begin()->first * kEnergyMargin) break;
    if (!trials.at(*config).has_energy_j()) configs.push_back(*config);
  }
  return configs;
}

std::vector<Config> finalists(const model::Objective& objective,
                              const model::TrialsByConfig& trials, const Config& default_config,
                              const Config& incumbent) {
  auto ranked = by_cost(objective, trials);
  if (ranked.empty()) return {};
  const Config* fastest = objective.is_energy() ? by_cost({}, trials).begin()->second : nullptr;
  std::erase_if(ranked, [&](const auto& entry) {
    const Config* config = entry.second;
    return *config == default_config ||
           (!objective.can_judge(trials.at(*config)) && config != fastest && *config != incumbent);
  });
  std::vector<Config> configs;
  for (const auto& [cost, config] : ranked) {
    const bool leads =
        configs.size() < kFinalists && cost <= ranked.begin()->first * kFinalistMargin;
    if (leads || *config == incumbent || config == fastest) configs.push_back(*config);
  }
  if (is_ok(trials.at(default_config))) configs.push_back(default_config);
  return configs;
}

}  // namespace shortlist::server
