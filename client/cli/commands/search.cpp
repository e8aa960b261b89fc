// The commands that rank and sample configs.

#include <fmt/core.h>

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
  request.set_by_variant(options.by_variant);
  request.set_no_packing(options.no_packing);
  request.set_all_devices(options.all_devices);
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
