// The command that writes a page of charts.

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/new_file.h"
#include "client/cli/report/listings.h"
#include "client/cli/report/summary.h"
#include "client/cli/terminal.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "shortlist/error.h"

namespace shortlist::cli {

// The build defines these.
const std::map<std::string_view, std::string_view>& report_files();
const std::map<std::string_view, std::string_view>& chart_files();

namespace {

constexpr int kMostFeatures = 10;

// What moves the model's first pick for this group.
Json strongest_features(const client::Connection& daemon, const v1::Group& group) {
  v1::ExplainRequest request;
  *request.mutable_target()->mutable_spec() = group.spec();
  *request.mutable_target()->mutable_problem() = group.problem();
  *request.mutable_target()->mutable_device_profile() = group.device();
  Json features = Json::array();
  try {
    const v1::Explanation explanation = daemon.explain(request);
    for (const v1::FeatureEffect& feature :
         explanation.features() | std::views::take(kMostFeatures)) {
      features.push_back(
          {{"name", feature.name()}, {"value", feature.effect()}, {"label", feature.meaning()}});
    }
  } catch (const Error& error) {
    if (error.code() == Error::Code::kUnavailable) throw;
    print_note(fmt::format("{} has no features to show: {}", group.spec().name(), error.what()));
  }
  return features;
}

Json gather(const client::Connection& daemon, const std::string& kernel) {
  const std::vector<v1::Timings> timings = daemon.export_timings(kernel);
  std::map<std::pair<std::string, std::string>, std::vector<const v1::Timings*>> subjects;
  for (const v1::Timings& one : timings) {
    subjects[{one.group().spec().name(), one.group().device().name()}].push_back(&one);
  }
  std::vector<v1::Choice> choices;
  ChoicesByGroup choices_by_group;
  for (const v1::ListChoicesResponse& listed : daemon.list_choices_with_groups(kernel)) {
    choices.push_back(listed.choice());
    choices_by_group[kernels::group_id(listed.group())].push_back(listed.choice());
  }
  Json sections = Json::array();
  ProgressBar bar;
  v1::Progress progress;
  progress.set_stage("summarising");
  progress.set_total(subjects.size());
  for (const auto& [name, groups] : subjects) {
    progress.set_done(sections.size());
    bar.show(progress);
    sections.push_back(summarise(groups, choices_by_group));
    sections.back()["features"] = strongest_features(daemon, groups.back()->group());
  }
  return {{"made", format_date(kernels::unix_ms_now())},
          {"speed_ups", speed_ups(choices)},
          {"choices", choice_rows(choices)},
          {"models", record_to_json(daemon.list_models())["models"]},
          {"sections", std::move(sections)}};
}

}  // namespace

void report(const Options& options, Daemon& daemon) {
  NewFile file(options.output, static_cast<std::filesystem::perms>(0666));
  const Json data = gather(daemon.connect(), options.kernel);
  file.write(report_files().at("page.html"));
  // With no '<' in it, nothing in the data can end its element.
  file.write(fmt::format(
      "<script id=\"data\" "
      "type=\"application/json\">{}</script>\n<script>{}</script>\n<script>{}</script>\n",
      boost::replace_all_copy(data.dump(-1, ' ', true, Json::error_handler_t::replace), "<",
                              "\\u003c"),
      chart_files().at("chart.min.js"), report_files().at("page.js")));
  file.finish();
  if (options.json) {
    print_json({{"report", printable(options.output)}});
  } else {
    print_line("Wrote " + options.output);
  }
}

}  // namespace shortlist::cli
