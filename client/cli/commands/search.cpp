// The commands that rank and time configs.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"

namespace shortlist::cli {
namespace {

constexpr auto kRight = Table::Align::kRight;

std::string describe(const kernels::SettingsProto& settings) {
  return kernels::to_string(kernels::from_proto(settings));
}

// The line that says most: a build log may start with warnings.
std::string_view gist(std::string_view message) {
  const size_t error = message.find("error");
  const size_t start = error != std::string_view::npos ? message.rfind('\n', error) + 1
                                                       : message.find_first_not_of("\r\n");
  message.remove_prefix(std::min(start, message.size()));
  return message.substr(0, message.find_first_of("\r\n"));
}

// Predicted and measured speeds are each a share of the best of their kind.
void print_trials(const std::vector<v1::FinishedTrial>& trials, const v1::Choice& choice) {
  double best_ms = INFINITY;
  for (const v1::FinishedTrial& finished : trials) {
    if (finished.trial().has_time_ms()) best_ms = std::min(best_ms, finished.trial().time_ms());
  }
  Table table({{"#", kRight},
               {"predicted", kRight},
               {"measured", kRight},
               {"time", kRight},
               {""},
               {"config"}});
  std::vector<std::string> failures;
  for (size_t i = 0; i < trials.size(); ++i) {
    const v1::Trial& trial = trials[i].trial();
    const bool ok = trial.status() == v1::Trial::OK;
    const std::string status = kernels::status_name(trial.status());
    std::string role = trials[i].is_default() ? "default" : "";
    if (describe(trial.config()) == describe(choice.config())) {
      role += role.empty() ? "chosen" : ", chosen";
    }
    table.add({std::to_string(i + 1),
               trial.has_score() ? fmt::format("{:.2f}", trial.score()) : "-",
               ok ? fmt::format("{:.2f}", best_ms / trial.time_ms()) : "-",
               ok ? format_time(trial.time_ms()) : status, role, describe(trial.config())});
    if (!ok) failures.push_back(fmt::format("#{} {}: {}", i + 1, status, gist(trial.message())));
  }
  table.print();
  print_line();
  for (const std::string& failure : failures) print_line(failure);
  if (!failures.empty()) print_line();
}

void print_choice(const v1::Choice& choice) {
  print_line("config    " + describe(choice.config()));
  if (choice.has_time_ms()) {
    print_line(fmt::format("time      {}{}", format_time(choice.time_ms()),
                           choice.origin() == v1::Choice::CACHED ? " (cached)" : ""));
    print_line(choice.has_default_time_ms()
                   ? fmt::format("speed-up  {:.2f}x over the default's {}",
                                 choice.default_time_ms() / choice.time_ms(),
                                 format_time(choice.default_time_ms()))
                   : "speed-up  unknown, since the default config failed");
  }
  if (choice.has_estimate()) {
    print_line(fmt::format("estimate  {:.0f}% of the optimum's speed, and likely {:.0f}% or more",
                           100 * choice.estimate().expected_share(),
                           100 * choice.estimate().low_share()));
  }
}

Json tuning_to_json(const std::vector<v1::FinishedTrial>& trials, const v1::Choice& choice) {
  Json json = record_to_json(choice);
  if (choice.plan().has_program()) json["plan"]["program"].erase("source");
  json["trials"] = Json::array();
  for (const v1::FinishedTrial& finished : trials) {
    Json trial = record_to_json(finished.trial());
    trial["score"] = finished.trial().has_score() ? Json(finished.trial().score()) : Json();
    trial["is_default"] = finished.is_default();
    json["trials"].push_back(std::move(trial));
  }
  return json;
}

// The caller's next line that is not blank.
v1::SuggestRequest read_answer() {
  std::string line;
  while (line.find_first_not_of(" \t\r") == std::string::npos) {
    if (!std::getline(std::cin, line)) {
      throw kernels::BadInput("the input ended before the last config was answered");
    }
  }
  Json answer = Json::parse(line, nullptr, /*allow_exceptions=*/false);
  v1::SuggestRequest request;
  if (answer.is_object()) {
    const Json time_ms = std::move(answer["time_ms"]);
    const Json failed = std::move(answer["failed"]);
    if (time_ms.is_number() && time_ms > 0 && failed.is_null()) {
      request.set_time_ms(time_ms.get<double>());
    } else if (failed.is_string() && time_ms.is_null()) {
      request.set_failed(failed.get<std::string>());
    }
  }
  if (request.step_case() == v1::SuggestRequest::STEP_NOT_SET) {
    throw kernels::BadInput(fmt::format(
        R"(an answer is {{"time_ms": 1.25}}, with a finite time above 0, or {{"failed": "why"}}, )"
        "not: {}",
        line.substr(0, 200)));
  }
  return request;
}

}  // namespace

void predict(const Options& options, Daemon& daemon) {
  v1::PredictRequest request;
  *request.mutable_target() = load_subject(options, merged_problem(options)).target;
  if (options.search.budget().has_top_k()) request.set_top_k(options.search.budget().top_k());
  const v1::PredictResponse response = daemon.connect().predict(request);
  print_notes(response.notes());
  if (options.json) {
    print_json(record_to_json(response));
    return;
  }
  Table table({{"#", kRight}, {"predicted", kRight}, {"config"}});
  int rank = 0;
  for (const v1::Prediction& prediction : response.shortlist()) {
    table.add({std::to_string(++rank), fmt::format("{:.3f}", prediction.score()),
               describe(prediction.config())});
  }
  table.print();
}

void tune(const Options& options, Daemon& daemon) {
  const Subject subject = load_subject(options, merged_problem(options));
  v1::TuneRequest request;
  *request.mutable_target() = subject.target;
  *request.mutable_search() = options.search;
  *request.mutable_limits() = options.limits;
  request.set_force(options.force);
  const client::Connection bounded =
      daemon.connect().bounded(client::Bounds::within(options.deadline_seconds));
  bounded.send_blobs(subject.blobs);

  std::vector<v1::FinishedTrial> trials;
  const v1::Choice choice = [&] {
    ProgressBar bar;
    return bounded.tune(request, [&](const v1::TuneResponse& event) {
      if (event.has_progress()) bar.show(event.progress());
      if (event.has_note()) bar.note(event.note());
      if (event.has_trial()) trials.push_back(event.trial());
    });
  }();

  if (options.json) {
    print_json(tuning_to_json(trials, choice));
    return;
  }
  const std::string problem = describe(choice.problem());
  print_heading(fmt::format("{}{}{} on {}", choice.kernel(), problem.empty() ? "" : " ", problem,
                            choice.device()));
  print_line();
  if (!trials.empty()) print_trials(trials, choice);
  print_choice(choice);
}

void collect(const Options& options, Daemon& daemon) {
  const Subject subject = load_subject(options, {});
  v1::CollectRequest request;
  *request.mutable_target() = subject.target;
  for (const kernels::Problem& problem : options.problems) {
    *request.add_problems()->mutable_values() = kernels::to_proto(problem);
  }
  request.set_samples(options.samples);
  request.set_seed(options.search.seed());
  request.set_shard_index(options.shard_index);
  request.set_shard_count(options.shard_count);
  if (options.search.budget().has_seconds()) request.set_seconds(options.search.budget().seconds());
  request.set_guided(options.guided);
  request.set_no_packing(options.no_packing);
  *request.mutable_limits() = options.limits;
  daemon.connect().send_blobs(subject.blobs);

  const uint64_t added = [&] {
    ProgressBar bar;
    return daemon.connect().collect(request, [&](const v1::CollectResponse& event) {
      if (event.has_progress()) bar.show(event.progress());
      if (event.has_note()) bar.note(event.note());
    });
  }();
  if (options.json) {
    print_json({{"trials", added}});
  } else {
    print_line(fmt::format("Added {} trial{}.", added, added == 1 ? "" : "s"));
  }
}

void suggest(const Options& options, Daemon& daemon) {
  v1::SuggestRequest::Start start;
  *start.mutable_target() = load_subject(options, merged_problem(options)).target;
  *start.mutable_search() = options.search;
  start.set_no_store(options.no_store);
  const auto best = daemon.connect().suggest(start, [](const v1::Prediction& next) {
    print_json({{"config", kernels::to_json(kernels::from_proto(next.config()))}});
    return read_answer();
  });
  Json summary;
  if (best.has_trial()) {
    summary = {{"config", kernels::to_json(kernels::from_proto(best.trial().config()))},
               {"time_ms", best.trial().time_ms()},
               {"estimate", best.has_estimate() ? record_to_json(best.estimate()) : Json()}};
  }
  print_json({{"best", summary}});
}

}  // namespace shortlist::cli
