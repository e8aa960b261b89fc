#pragma once

// The commands. Each prints its result, and throws if it has none.

#include <optional>
#include <string>
#include <vector>

#include "client/cli/daemon.h"
#include "kernels/base/value.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::cli {

// What the command line says. Each command reads its own part.
struct Options {
  bool json = false;
  std::string server;
  // Only pad takes several.
  std::vector<std::string> devices;

  // KERNEL, or --spec. For init, and as --kernel, it is a kernel's name.
  std::string kernel;
  // For pad.
  std::vector<std::string> kernels;
  // One for each --problem, with text for values.
  std::vector<kernels::Problem> problems;
  // With text for values.
  kernels::Config config;
  // The same for measure, one for each --config.
  std::vector<kernels::Config> configs;
  std::string device_file;
  v1::Search search;
  v1::Limits limits;
  v1::Cache cache = v1::WARM;
  bool force = false;
  bool all_devices = false;
  bool no_store = false;
  std::optional<double> deadline_seconds;

  uint32_t samples = 0;
  uint32_t shard_index = 0;
  uint32_t shard_count = 1;
  bool guided = false;
  bool by_variant = false;
  bool no_packing = false;

  std::vector<std::string> ids;
  bool all = false;
  double days = 0;

  v1::Evaluation::HoldOut hold_out = v1::Evaluation::PROBLEM;
  bool include_shipped = false;
  bool without_source_features = false;
  std::optional<uint32_t> model_version;

  std::string file;
  std::string output;
  std::string format;
};

using Command = void (*)(const Options&, Daemon&);

void list_devices(const Options& options, Daemon& daemon);
void list_kernels(const Options& options, Daemon& daemon);
void show_status(const Options& options, Daemon& daemon);
void show_space(const Options& options, Daemon& daemon);
void doctor(const Options& options, Daemon& daemon);
void print_completion_script(const Options& options, Daemon& daemon);

void predict(const Options& options, Daemon& daemon);
void explain(const Options& options, Daemon& daemon);
void tune(const Options& options, Daemon& daemon);
void measure(const Options& options, Daemon& daemon);
void pin_choice(const Options& options, Daemon& daemon);
void collect(const Options& options, Daemon& daemon);
void pad(const Options& options, Daemon& daemon);
void suggest(const Options& options, Daemon& daemon);

void train(const Options& options, Daemon& daemon);
void evaluate(const Options& options, Daemon& daemon);
void list_models(const Options& options, Daemon& daemon);
// Without a version, it rolls back.
void activate_model(const Options& options, Daemon& daemon);

void draft_spec(const Options& options, Daemon& daemon);
void import_timings(const Options& options, Daemon& daemon);
void export_timings(const Options& options, Daemon& daemon);
void report(const Options& options, Daemon& daemon);

void list_choices(const Options& options, Daemon& daemon);
void forget_choices(const Options& options, Daemon& daemon);
void prune_trials(const Options& options, Daemon& daemon);
void back_up(const Options& options, Daemon& daemon);
void move_store(const Options& options, Daemon& daemon);

}  // namespace shortlist::cli
