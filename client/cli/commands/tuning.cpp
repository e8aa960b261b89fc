// The commands that time configs and show their trials.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/target.h"
#include "client/cli/terminal.h"
#include "kernels/base/records.h"

namespace shortlist::cli {
namespace {

using Trials = std::vector<v1::FinishedTrial>;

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

std::string role(bool is_default, const v1::Trial& trial, const v1::Choice& choice) {
  const bool is_chosen = describe(trial.config()) == describe(choice.config());
  return is_default ? (is_chosen ? "default, chosen" : "default") : is_chosen ? "chosen" : "";
}

std::string format_energy(double energy_j) {
  return energy_j < 1 ? fmt::format("{:.4g} mJ", 1e3 * energy_j)
                      : fmt::format("{:.4g} J", energy_j);
}

std::string time_and_energy(const v1::Trial& trial) {
  return format_time(trial.time_ms()) +
         (trial.has_energy_j() ? ", " + format_energy(trial.energy_j()) : "");
}

// Predicted and measured speeds are each a share of the best of their kind.
void print_trials(const Trials& trials, const v1::Choice& choice) {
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
    table.add({std::to_string(i + 1),
               trial.has_score() ? fmt::format("{:.2f}", trial.score()) : "-",
               ok ? fmt::format("{:.2f}", best_ms / trial.time_ms()) : "-",
               ok ? time_and_energy(trial) : status, role(trials[i].is_default(), trial, choice),
               describe(trial.config())});
    if (!ok) failures.push_back(fmt::format("#{} {}: {}", i + 1, status, gist(trial.message())));
  }
  table.print();
  print_line();
  for (const std::string& failure : failures) print_line(failure);
  if (!failures.empty()) print_line();
}

void print_final_round(const v1::Choice& choice) {
  print_line("The final round, timed in turns:");
  Table table({{"time", kRight}, {"runs", kRight}, {""}, {"config"}});
  for (const v1::Trial& trial : choice.finalists()) {
    const bool is_default = choice.has_default_time_ms() && &trial == &*choice.finalists().rbegin();
    table.add({time_and_energy(trial), std::to_string(trial.times_ms_size()),
               role(is_default, trial, choice), describe(trial.config())});
  }
  table.print();
  print_line();
}

void print_choice(const v1::Choice& choice) {
  print_line("config    " + describe(choice.config()) + (choice.pinned() ? " (pinned)" : ""));
  if (choice.has_time_ms()) {
    print_line(fmt::format("time      {}{}", format_time(choice.time_ms()),
                           choice.origin() == v1::Choice::CACHED ? " (cached)" : ""));
    print_line(choice.has_default_time_ms()
                   ? fmt::format("speed-up  {:.2f}x over the default's {}",
                                 choice.default_time_ms() / choice.time_ms(),
                                 format_time(choice.default_time_ms()))
                   : "speed-up  unknown, since the default config failed");
  }
  if (choice.has_energy_j()) {
    std::string line = "energy    " + format_energy(choice.energy_j());
    if (choice.has_fastest_energy_j()) {
      line += "; the fastest config takes " + format_energy(choice.fastest_energy_j());
    }
    if (choice.has_default_energy_j()) {
      line += "; the default takes " + format_energy(choice.default_energy_j());
    }
    print_line(line);
  }
  if (choice.has_estimate()) {
    print_line(fmt::format("estimate  {:.0f}% of the optimum's speed, and likely {:.0f}% or more",
                           100 * choice.estimate().expected_share(),
                           100 * choice.estimate().low_share()));
  }
  if (!choice.doubts().empty()) {
    print_line(
        "doubt     its results may be wrong. The notes say why, as does `shortlist choices`");
  }
}

Json trials_to_json(const Trials& trials) {
  Json list = Json::array();
  for (const v1::FinishedTrial& finished : trials) {
    list.push_back(record_to_json(finished.trial()));
    list.back()["is_default"] = finished.is_default();
  }
  return list;
}

// Where the time has gone, by the stages that the daemon reports.
class Phases {
 public:
  void enter(const std::string& stage) {
    const auto now = std::chrono::steady_clock::now();
    seconds_[std::exchange(stage_, stage)] +=
        std::chrono::duration<double>(now - std::exchange(since_, now)).count();
  }
  const std::map<std::string, double>& end() {
    enter("");
    return seconds_;
  }

 private:
  std::string stage_ = "starting";
  std::chrono::steady_clock::time_point since_ = std::chrono::steady_clock::now();
  std::map<std::string, double> seconds_;
};

void show_tuning(const Options& options, const Trials& trials, const v1::Choice& choice,
                 const std::map<std::string, double>& phases) {
  if (options.json) {
    Json json = record_to_json(choice);
    if (choice.plan().has_program()) json["plan"]["program"].erase("source");
    json["trials"] = trials_to_json(trials);
    json["phases"] = phases;
    print_json(json);
    return;
  }
  const std::string problem = describe(choice.problem());
  print_heading(fmt::format("{}{}{} on {}{}", choice.kernel(), problem.empty() ? "" : " ", problem,
                            choice.device(),
                            choice.cache() == v1::COLD ? ", with a cold cache" : ""));
  print_line();
  if (!trials.empty()) print_trials(trials, choice);
  if (!choice.finalists().empty()) print_final_round(choice);
  print_choice(choice);
}

// Gives the request its target and limits, and sends the daemon the target's data.
template <typename Request>
Request make_request(const Options& options, const Subject& subject,
                     const client::Connection& connection) {
  connection.send_blobs(subject.blobs);
  Request request;
  *request.mutable_target() = subject.target;
  *request.mutable_limits() = options.limits;
  return request;
}

template <typename Response>
void show_event(ProgressBar& bar, const Response& event) {
  if (event.has_progress()) bar.show(event.progress());
  if (event.has_note()) bar.note(event.note());
}

}  // namespace

void tune(const Options& options, Daemon& daemon) {
  Phases phases;
  const Subject subject = load_subject(options, merged_problem(options));
  const client::Connection bounded =
      daemon.connect().bounded(client::Bounds::within(options.deadline_seconds));
  auto request = make_request<v1::TuneRequest>(options, subject, bounded);
  *request.mutable_search() = options.search;
  request.set_force(options.force);
  request.set_all_devices(options.all_devices);

  Trials trials;
  std::map<std::string, size_t> places;
  const v1::Choice choice = [&] {
    ProgressBar bar;
    return bounded.tune(request, [&](const v1::TuneResponse& event) {
      show_event(bar, event);
      if (event.has_progress()) phases.enter(event.progress().stage());
      if (!event.has_trial()) return;
      // A config is judged again if the reference changes, and timed again with its energy.
      const auto [place, is_new] =
          places.try_emplace(describe(event.trial().trial().config()), trials.size());
      (is_new ? trials.emplace_back() : trials[place->second]) = event.trial();
    });
  }();
  show_tuning(options, trials, choice, phases.end());
}

void measure(const Options& options, Daemon& daemon) {
  const Subject subject = load_subject(options, merged_problem(options));
  auto request = make_request<v1::MeasureRequest>(options, subject, daemon.connect());
  request.set_objective(options.search.objective());
  for (const kernels::Config& config : options.configs) {
    *request.add_configs()->mutable_values() = kernels::to_proto(config);
  }
  Trials trials;
  {
    ProgressBar bar;
    daemon.connect().measure(request, [&](const v1::MeasureResponse& event) {
      show_event(bar, event);
      if (event.has_trial()) trials.push_back(event.trial());
    });
  }
  if (options.json) {
    print_json({{"trials", trials_to_json(trials)}});
  } else {
    print_trials(trials, {});
  }
}

void pin_choice(const Options& options, Daemon& daemon) {
  const Subject subject = load_subject(options, merged_problem(options));
  auto request = make_request<v1::PinRequest>(options, subject, daemon.connect());
  *request.mutable_config() = kernels::to_proto(options.config);
  request.set_objective(options.search.objective());
  if (options.search.has_expected_launches()) {
    request.set_expected_launches(options.search.expected_launches());
  }
  const v1::Choice choice = [&] {
    ProgressBar bar;
    return daemon.connect().pin(request,
                                [&](const v1::PinResponse& event) { show_event(bar, event); });
  }();
  show_tuning(options, {}, choice, {});
}

}  // namespace shortlist::cli
