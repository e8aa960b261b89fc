// Runs a seeded sample of a corpus kernel's configs against its reference, on the CPU device. Under
// Oclgrind, that also shows stray accesses and races.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <numeric>
#include <random>

#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/problem_text.h"
#include "server/worker/opencl/context.h"
#include "server/worker/profiling/profiler.h"
#include "tests/support/cpu_device.h"

namespace shortlist::testing {
namespace {

bool passes(worker::Profiler& profiler, v1::Plan plan, const std::string& name, bool is_reference) {
  plan.mutable_program()->set_id(name);
  worker::Measure measure;
  *measure.add_plans() = std::move(plan);
  measure.set_adopt(is_reference);
  measure.set_is_reference(is_reference);
  worker::Response response;
  profiler.measure(measure, response);
  for (const std::string& note : response.doubts()) fmt::print("{}\n", note);
  const v1::Trial& trial = response.trials(0);
  if (trial.status() != v1::Trial::OK) fmt::print("{}: {}\n", name, trial.message());
  return trial.status() == v1::Trial::OK && response.doubts().empty();
}

// Greedily, so that few configs have every value of every parameter among them.
std::vector<size_t> covering_rows(const kernels::Space& space, size_t count, uint64_t seed) {
  std::vector<size_t> rows(space.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::shuffle(rows, std::mt19937_64(seed));
  std::map<std::pair<size_t, uint16_t>, int> uses;
  const auto novelty = [&](size_t row) {
    double sum = 0;
    for (size_t axis = 0; axis < space.row(row).size(); ++axis) {
      sum += std::ldexp(1, -2 * uses[{axis, space.row(row)[axis]}]);
    }
    return sum;
  };
  count = std::min(count, rows.size());
  for (auto next = rows.begin(); next != rows.begin() + count; ++next) {
    std::iter_swap(next, std::ranges::max_element(next, rows.end(), {}, novelty));
    for (size_t axis = 0; axis < space.row(*next).size(); ++axis) {
      ++uses[{axis, space.row(*next)[axis]}];
    }
  }
  rows.resize(count);
  return rows;
}

bool check(const std::string& spec, const std::string& problem, size_t count, uint64_t seed) {
  const worker::OpenClContext context(cpu_device());
  worker::Prepare prepare;
  v1::Group& group = *prepare.mutable_group();
  *group.mutable_spec() = kernels::load_spec_file(spec).spec;
  *group.mutable_problem() = kernels::to_proto(kernels::parse_problem(problem));
  *group.mutable_device() = context.device();
  const kernels::Task task(group);
  worker::Profiler profiler(context, prepare, [](auto... /*step*/) {});
  const v1::Plan reference =
      kernels::make_reference_plan(task, kernels::default_config(task).config).value();
  if (!passes(profiler, reference, "the reference", true)) return false;
  const kernels::Space space(task);
  const std::vector<size_t> rows = covering_rows(space, count, seed);
  const auto right = std::ranges::count_if(rows, [&](size_t row) {
    return passes(profiler, kernels::make_plan(task, space.config(row)),
                  kernels::to_string(space.config(row)), false);
  });
  fmt::print("{}: {} of {} configs are right, in a space of {}\n", task.spec().name(), right,
             rows.size(), space.size());
  return right == std::ssize(rows);
}

}  // namespace
}  // namespace shortlist::testing

int main(int argc, char** argv) {
  CLI::App app("Checks a corpus kernel against its reference");
  std::string spec;
  std::string problem;
  size_t configs = 2;
  uint64_t seed = 1;
  app.add_option("spec", spec)->required();
  app.add_option("--problem", problem);
  app.add_option("--configs", configs);
  app.add_option("--seed", seed);
  CLI11_PARSE(app, argc, argv);
  try {
    return shortlist::testing::check(spec, problem, configs, seed) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print("{}\n", error.what());
    return 1;
  }
}
