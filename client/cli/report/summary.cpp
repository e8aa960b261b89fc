#include "client/cli/report/summary.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "client/cli/report/listings.h"
#include "client/cli/terminal.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"

namespace shortlist::cli {
namespace {

using kernels::Json;
using Groups = std::span<const v1::Timings* const>;

// Where there are more, the page has the newest.
constexpr size_t kMostCurves = 6;
constexpr size_t kMostTunings = 50;
constexpr size_t kMostPoints = 1000;
constexpr size_t kMostFailures = 25;
constexpr size_t kMostLogBytes = 4000;

struct Mean {
  void add(double value) {
    sum += value;
    ++count;
  }
  double value() const { return sum / static_cast<double>(count); }

  double sum = 0;
  size_t count = 0;
};

std::string describe(const kernels::SettingsProto& settings) {
  return kernels::to_string(kernels::from_proto(settings));
}

bool is_sound(const v1::Trial& trial) { return trial.has_time_ms() && !trial.disturbed(); }

// Null if none was timed.
const v1::Trial* fastest(const v1::Timings& timings) {
  const v1::Trial* best = nullptr;
  for (const v1::Trial& trial : timings.trials()) {
    if (is_sound(trial) && (best == nullptr || trial.time_ms() < best->time_ms())) best = &trial;
  }
  return best;
}

// A problem by the keys in which the groups differ, since a built-in has twenty.
std::string label(const v1::Timings& timings, Groups groups) {
  kernels::Problem problem = kernels::from_proto(timings.group().problem());
  const kernels::Problem whole = problem;
  std::erase_if(problem, [&](const auto& entry) {
    return std::ranges::all_of(groups, [&](const v1::Timings* other) {
      const auto found = other->group().problem().find(entry.first);
      return found != other->group().problem().end() &&
             kernels::from_proto(found->second) == entry.second;
    });
  });
  for (const v1::ProblemKey& key : timings.group().spec().problem()) {
    if (key.is_padded() && problem.size() > 1) problem.erase(key.name());
  }
  return kernels::to_string(problem.empty() ? whole : problem) +
         (timings.group().cache() == v1::COLD ? " (cold cache)" : "");
}

Json best_so_far(Groups groups) {
  Json curves = Json::array();
  for (const v1::Timings* timings : groups | std::views::reverse) {
    const v1::Trial* best = fastest(*timings);
    if (best == nullptr || curves.size() == kMostCurves) continue;
    Json steps = Json::array();
    double least_ms = INFINITY;
    int count = 0;
    for (const v1::Trial& trial : timings->trials()) {
      ++count;
      const bool is_better = is_sound(trial) && trial.time_ms() < least_ms;
      if (is_better) least_ms = trial.time_ms();
      if (is_better || count == timings->trials_size()) {
        steps.push_back({{"x", count}, {"y", best->time_ms() / least_ms}});
      }
    }
    curves.push_back({{"label", label(*timings, groups)}, {"data", std::move(steps)}});
  }
  return curves;
}

Json predictions(Groups groups) {
  Json points = Json::array();
  for (const v1::Timings* timings : groups | std::views::reverse) {
    const v1::Trial* best = fastest(*timings);
    for (const v1::Trial& trial : timings->trials()) {
      if (!is_sound(trial) || !trial.has_score() || points.size() == kMostPoints) continue;
      points.push_back({{"x", trial.score()},
                        {"y", best->time_ms() / trial.time_ms()},
                        {"label", describe(trial.config())}});
    }
  }
  return points;
}

// The share of the variance of log time, within problems, that each parameter explains by itself.
// This is omega squared, which does not reward a parameter for having many values.
Json parameter_weights(Groups groups) {
  std::map<std::string, std::map<kernels::Value, Mean>> by_value;
  Mean squares;
  for (const v1::Timings* timings : groups) {
    Mean centre;
    auto sound = timings->trials() | std::views::filter(is_sound);
    for (const v1::Trial& trial : sound) centre.add(std::log(trial.time_ms()));
    for (const v1::Trial& trial : sound) {
      const double offset = std::log(trial.time_ms()) - centre.value();
      squares.add(offset * offset);
      for (const auto& [name, value] : trial.config())
        by_value[name][kernels::from_proto(value)].add(offset);
    }
  }
  std::vector<std::pair<double, std::string>> weights;
  for (const auto& [name, values] : by_value) {
    if (values.size() < 2 || squares.count <= values.size() || squares.sum == 0) continue;
    Mean all;
    double between = 0;
    for (const auto& [value, offsets] : values) {
      between += offsets.sum * offsets.value();
      all = {all.sum + offsets.sum, all.count + offsets.count};
    }
    // A parameter of one variant gets no credit for how that variant differs from the others.
    between -= all.sum * all.value();
    const double noise =
        (squares.sum - between) / static_cast<double>(squares.count - values.size());
    const double explained = between - static_cast<double>(values.size() - 1) * noise;
    weights.emplace_back(std::max(0.0, explained / (squares.sum + noise)), name);
  }
  std::ranges::sort(weights, std::greater());
  Json list = Json::array();
  for (const auto& [weight, name] : weights) list.push_back({{"name", name}, {"value", weight}});
  return list;
}

// In operations if the spec counts them, else in the buffers' bytes.
Json speeds(Groups groups) {
  Json in_bytes = Json::array();
  Json in_operations = Json::array();
  for (const v1::Timings* timings : groups | std::views::reverse | std::views::take(kMostPoints)) {
    const v1::Trial* best = fastest(*timings);
    if (best == nullptr) continue;
    double bytes = 0;
    double operations = kernels::kUnknown;
    try {
      const kernels::Task task(timings->group());
      for (const kernels::Memory& memory : kernels::memories(task)) {
        bytes += static_cast<double>(memory.layout.size_bytes());
      }
      operations = task.shape(task.point(kernels::from_proto(best->config()))).operations;
    } catch (const kernels::BadInput&) {
      // Imported timings need not say what the buffers were.
      continue;
    }
    if (bytes == 0) continue;
    const auto point = [&](double work) {
      return Json{{"x", bytes / 1e6},
                  {"y", work / best->time_ms() / 1e6},
                  {"label", label(*timings, groups) + ": " + format_time(best->time_ms())}};
    };
    in_bytes.push_back(point(bytes));
    // With fewer, the memory sets the pace.
    if (operations > bytes) in_operations.push_back(point(operations));
  }
  if (in_operations.size() < in_bytes.size()) return {{"unit", "GB/s"}, {"points", in_bytes}};
  return {{"unit", "GFLOP/s"}, {"points", in_operations}};
}

Json tunings(Groups groups, const ChoicesByGroup& choices) {
  Json list = Json::array();
  for (const v1::Timings* timings : groups | std::views::reverse | std::views::take(kMostTunings)) {
    const auto found = choices.find(kernels::group_id(timings->group()));
    std::span<const v1::Choice> own;
    if (found != choices.end()) own = found->second;
    list.push_back({{"problem", label(*timings, groups)},
                    {"choices", choice_rows(own)["rows"]},
                    {"configs", config_rows(*timings, own)}});
  }
  return list;
}

}  // namespace

Json speed_ups(std::span<const v1::Choice> choices) {
  std::map<std::string, Mean> logs;
  for (const v1::Choice& choice : choices) {
    if (!choice.has_time_ms() || !choice.has_default_time_ms()) continue;
    logs[choice.kernel() + " on " + choice.device()].add(
        std::log(choice.default_time_ms() / choice.time_ms()));
  }
  Json list = Json::array();
  for (const auto& [name, mean] : logs)
    list.push_back({{"name", name}, {"value", std::exp(mean.value())}});
  return list;
}

Json summarise(Groups groups, const ChoicesByGroup& choices) {
  size_t trials = 0;
  size_t first_hand = 0;
  size_t failed = 0;
  Json failures = Json::array();
  for (const v1::Timings* timings : groups | std::views::reverse) {
    trials += timings->trials_size();
    first_hand += std::ranges::count_if(timings->trials(), kernels::is_first_hand);
    for (const v1::Trial& trial : timings->trials() | std::views::reverse) {
      if (trial.status() == v1::Trial::OK || ++failed > kMostFailures) continue;
      failures.push_back({{"status", kernels::status_name(trial.status())},
                          {"config", describe(trial.config())},
                          {"problem", label(*timings, groups)},
                          {"log", printable(trial.message().substr(0, kMostLogBytes))}});
    }
  }
  const v1::Group& newest = groups.back()->group();
  return {{"kernel", newest.spec().name()},
          {"device", newest.device().name()},
          {"problems", groups.size()},
          {"trials", trials},
          {"unverified", trials - first_hand},
          {"tunings", tunings(groups, choices)},
          {"failed", failed},
          {"failures", std::move(failures)},
          {"best_so_far", best_so_far(groups)},
          {"predictions", predictions(groups)},
          {"parameters", parameter_weights(groups)},
          {"speeds", speeds(groups)}};
}

}  // namespace shortlist::cli
