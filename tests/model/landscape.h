#pragma once

// A made-up kernel whose times are a formula, for testing the machinery.

#include <cmath>
#include <functional>

#include "kernels/space/space.h"
#include "model/cost_model/model_state.h"
#include "model/search/search_loop.h"
#include "model/training/training.h"
#include "tests/support/tasks.h"

namespace shortlist::testing {

inline kernels::Task landscape(int n = 1, const std::string& name = "hill") {
  v1::Device device;
  device.set_name("Card");
  return task_of("name = '" + name + R"toml('
      conditions = ["A * B <= 600"]
      [problem]
      n = 1
      [parameters]
      A = "range(1, 33)"
      B = "range(1, 33)"
      MODE = ["x", "y"])toml",
                 {{"n", n}}, device);
}

// At best it is 1 ms, at A = `peak`, B = 5 and MODE = y.
inline v1::Trial timed(const kernels::Config& config, double peak = 12) {
  v1::Trial trial;
  *trial.mutable_config() = kernels::to_proto(config);
  trial.set_status(v1::Trial::OK);
  trial.set_time_ms(1 + std::pow(std::log(config.at("A").real() / peak), 2) +
                    std::pow(std::log(config.at("B").real() / 5), 2) +
                    (config.at("MODE") == "x" ? 0.5 : 0));
  return trial;
}

using Measure = std::function<v1::Trial(const kernels::Config&)>;

// A device that is a function.
class FunctionRunner : public model::Runner {
 public:
  explicit FunctionRunner(Measure measure) : measure_(std::move(measure)) {}

  std::optional<v1::Trial> benchmark(const Request& request) override {
    return *timings.add_trials() = measure_(request.config);
  }
  double seconds() const override { return 0; }

  v1::Timings timings;

 private:
  Measure measure_;
};

inline v1::Timings searched(model::Strategy& strategy, const kernels::Task& task, int budget,
                            const Measure& measure) {
  FunctionRunner runner(measure);
  *runner.timings.mutable_group() = task.group();
  model::SearchLoop(strategy, runner, {model::budget_of(budget)}).run();
  return runner.timings;
}

inline v1::Search search_by(const std::string& strategy, uint64_t seed = 0) {
  v1::Search search;
  search.set_strategy(strategy);
  search.set_seed(seed);
  return search;
}

inline v1::Timings sampled(const kernels::Task& task, int count, double peak = 12) {
  const auto random =
      model::make_strategy(search_by("random", task.problem().at("n").integer()), {}, task, {});
  return searched(*random, task, count, [=](const auto& config) { return timed(config, peak); });
}

inline model::GroupSource source_of(const v1::Timings& timings) {
  return {[timings] { return timings; }};
}

inline std::vector<model::GroupSource> problems(int first, int count, double peak = 12) {
  std::vector<model::GroupSource> groups;
  for (int n = first; n < first + count; ++n) {
    groups.push_back(source_of(sampled(landscape(n), 60, peak)));
  }
  return groups;
}

// The model's file, as a version of Shortlist with another meaning for one feature would write it.
inline std::string with_changed_feature(const model::Model& model) {
  auto state = std::make_shared<model::Model::State>(model.state());
  const model::Feature*& column = state->families.begin()->second.columns.features.at(0);
  model::Feature changed = *column;
  ++changed.revision;
  column = &changed;
  return model::Model(state).save();
}

}  // namespace shortlist::testing
