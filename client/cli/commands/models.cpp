// The commands that train, judge and switch models.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/terminal.h"

namespace shortlist::cli {
namespace {

constexpr auto kRight = Table::Align::kRight;

// Runs a long call that reports no progress of its own.
template <typename Call>
auto while_showing(const char* stage, const Call& call) {
  v1::Progress progress;
  progress.set_stage(stage);
  ProgressBar bar;
  bar.show(progress);
  return call();
}

void print_model(const Options& options, const v1::ModelInfo& model) {
  if (options.json) {
    print_json(record_to_json(model));
    return;
  }
  print_heading(fmt::format("Model {} is {}.", model.version(),
                            model.active() ? "active" : "stored, but not active"));
  print_line(fmt::format("trials   {}\ngroups   {}\nkernels  {}\ndevices  {}\nverdict  {}",
                         model.trials(), model.groups(), fmt::join(model.kernels(), ", "),
                         fmt::join(model.devices(), ", "), model.verdict()));
}

void add_curves(Table& table, const std::string& held_out,
                const google::protobuf::RepeatedPtrField<v1::Evaluation::Curve>& curves) {
  for (const v1::Evaluation::Curve& curve : curves) {
    std::vector<std::string> cells{held_out, curve.method(), std::to_string(curve.groups())};
    for (const double share : curve.shares()) cells.push_back(fmt::format("{:.3f}", share));
    table.add(std::move(cells));
  }
}

}  // namespace

void train(const Options& options, Daemon& daemon) {
  print_model(options, while_showing("training", [&] { return daemon.connect().train(); }));
}

void evaluate(const Options& options, Daemon& daemon) {
  v1::EvaluateRequest request;
  request.set_hold_out(options.hold_out);
  request.set_include_shipped(options.include_shipped);
  request.set_without_source_features(options.without_source_features);
  const v1::Evaluation evaluation =
      while_showing("evaluating", [&] { return daemon.connect().evaluate(request); });
  print_notes(evaluation.notes());
  if (options.json) {
    print_json(record_to_json(evaluation));
    return;
  }
  if (evaluation.curves().empty()) {
    print_line("Nothing could be held out.");
    return;
  }
  std::vector<Table::Column> columns{{"held out"}, {"method"}, {"groups", kRight}};
  for (const uint32_t count : evaluation.benchmarks()) {
    columns.push_back({fmt::format("n={}", count), kRight});
  }
  Table table(std::move(columns));
  for (const v1::Evaluation::Fold& fold : evaluation.folds()) {
    add_curves(table, fold.name(), fold.curves());
  }
  add_curves(table, "(mean)", evaluation.curves());
  print_line("The share of the optimum's speed that is reached after n benchmarks.\n");
  table.print();
}

void list_models(const Options& options, Daemon& daemon) {
  const v1::ListModelsResponse response = daemon.connect().list_models();
  if (options.json) {
    print_json(record_to_json(response)["models"]);
    return;
  }
  Table table({{"version", kRight},
               {""},
               {"trained"},
               {"trials", kRight},
               {"groups", kRight},
               {"verdict"}});
  for (const v1::ModelInfo& model : response.models()) {
    table.add({std::to_string(model.version()), model.active() ? "active" : "",
               model.version() == 0 ? "shipped" : format_date(model.unix_ms()),
               std::to_string(model.trials()), std::to_string(model.groups()), model.verdict()});
  }
  table.print();
}

void activate_model(const Options& options, Daemon& daemon) {
  v1::ActivateModelRequest request;
  if (options.model_version) request.set_version(*options.model_version);
  print_model(options, daemon.connect().activate_model(request));
}

}  // namespace shortlist::cli
