// The command that says why the model ranks a config as it does.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "kernels/base/records.h"

namespace shortlist::cli {
namespace {

// The daemon sends its sentence about a feature as a note that starts "NAME (".
bool is_about_a_feature(const std::string& note, const v1::Explanation& explanation) {
  return std::ranges::any_of(explanation.features(), [&](const v1::FeatureEffect& feature) {
    return note.starts_with(feature.name() + " (");
  });
}

void print_features(const v1::Explanation& explanation) {
  constexpr auto kRight = Table::Align::kRight;
  Table table({{"effect", kRight}, {"feature"}, {"value", kRight}, {"unit"}, {"meaning"}});
  for (const v1::FeatureEffect& feature : explanation.features()) {
    table.add({fmt::format("{:+.3f}", feature.effect()), feature.name(),
               feature.has_value() ? fmt::format("{:.5g}", feature.value()) : "missing",
               feature.unit(), feature.meaning()});
  }
  table.print();
  print_line("\nAn effect above 0 ranks this config as faster than an average one of its space.");
}

}  // namespace

void explain(const Options& options, Daemon& daemon) {
  v1::ExplainRequest request;
  *request.mutable_target() = load_subject(options, merged_problem(options)).target;
  *request.mutable_config() = kernels::to_proto(options.config);
  const v1::Explanation explanation = daemon.connect().explain(request);
  std::vector<std::string> reasons;
  for (const std::string& note : explanation.notes()) {
    if (is_about_a_feature(note, explanation)) {
      reasons.push_back(note);
    } else {
      print_note(note);
    }
  }
  if (options.json) {
    print_json(record_to_json(explanation));
    return;
  }
  print_line((options.config.empty() ? "first pick  " : "config      ") +
             kernels::to_string(kernels::from_proto(explanation.config())));
  print_line("pattern     " + (explanation.pattern().empty() ? "unknown" : explanation.pattern()));
  print_line();
  print_line(reasons.empty() ? "No feature sets this config apart from a typical one of its space."
                             : "What mattered most to the model:");
  for (const std::string& reason : reasons) print_line("- " + reason);
  print_line();
  print_features(explanation);
}

}  // namespace shortlist::cli
