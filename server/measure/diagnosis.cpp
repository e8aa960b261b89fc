#include "server/measure/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/base/records.h"
#include "server/worker/outputs.h"

namespace shortlist::server {

std::string describe(const v1::Trial& trial) {
  return fmt::format("{} ({}): {}", kernels::to_string(kernels::from_proto(trial.config())),
                     kernels::status_name(trial.status()), trial.message());
}

std::string explain_failure(const kernels::Config& default_config, const TrialsByConfig& trials) {
  std::map<std::string, size_t> counts;
  for (const auto& [config, trial] : trials) ++counts[kernels::status_name(trial.status())];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, status));
  return fmt::format("no config works ({}). The default config, {}", fmt::join(parts, ", "),
                     describe(trials.at(default_config)));
}

std::optional<std::string> suspect_reference(const kernels::Task& task,
                                             const kernels::Config& default_config,
                                             const TrialsByConfig& trials) {
  const bool has_data = std::ranges::all_of(outputs(task), has_expected_data);
  const bool is_default = !has_data && !task.spec().has_reference();
  bool any_disagrees = false;
  for (const auto& [config, trial] : trials) {
    if (is_default && config == default_config) {
      // Then it was never the reference.
      if (trial.status() != v1::Trial::OK) return std::nullopt;
    } else if (trial.status() == v1::Trial::OK) {
      return std::nullopt;
    } else if (trial.status() == v1::Trial::WRONG_RESULT) {
      any_disagrees = true;
    }
  }
  if (!any_disagrees) return std::nullopt;
  if (is_default) {
    return fmt::format(
        "every other config disagrees with the default config ({}), which is the reference, so the "
        "default is the suspect: check it, give the spec a reference, or widen the tolerance",
        kernels::to_string(default_config));
  }
  return fmt::format(
      "every config disagrees with the {0}, so the {0} is the suspect: check it, or widen the "
      "tolerance",
      has_data ? "reference data" : "reference kernel");
}

}  // namespace shortlist::server
