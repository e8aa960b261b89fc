#include "server/measure/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>

#include "kernels/base/records.h"
#include "server/worker/outputs.h"

namespace shortlist::server {

std::string describe(const v1::Trial& trial) {
  return fmt::format("{} ({}): {}", kernels::to_string(kernels::from_proto(trial.config())),
                     kernels::status_name(trial.status()), trial.message());
}

bool may_be_machines_fault(const v1::Trial& trial) {
  if (trial.status() == v1::Trial::CRASHED) return !trial.has_exceeded();
  // As in "tile.cl:12:5: error", "tile.cu(12): error", and ptxas's "uses too much shared data".
  static const std::regex diagnostic(R"(:\d+:\d+:|\(\d+\): |uses too much)");
  return trial.status() == v1::Trial::COMPILE_FAILED &&
         !std::regex_search(trial.message(), diagnostic);
}

std::string explain_failure(const kernels::Task& task, const kernels::Config& default_config,
                            const TrialsByConfig& trials) {
  std::map<std::string, size_t> counts;
  for (const auto& [config, trial] : trials) ++counts[kernels::status_name(trial.status())];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, status));
  std::string text = fmt::format("no config works ({}). The default config, {}",
                                 fmt::join(parts, ", "), describe(trials.at(default_config)));
  const bool has_data = std::ranges::all_of(outputs(task), has_expected_data);
  if (counts.contains(kernels::status_name(v1::Trial::WRONG_RESULT)) &&
      (has_data || task.spec().has_reference())) {
    text += fmt::format(
        "\nevery config disagrees with the {0}, so the {0} is the suspect: check it, or widen the "
        "tolerance",
        has_data ? "reference data" : "reference kernel");
  }
  return text;
}

}  // namespace shortlist::server
