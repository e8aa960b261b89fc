// model_benchmark space SPEC | rank | train TRIALS | rounds | searches | corpus | features [ROW] |
// fit

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "kernels/base/posix.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "model/search/prediction.h"
#include "server/storage/model_registry.h"
#include "tests/benchmarks/model/corpus.h"
#include "tests/benchmarks/model/replays.h"

namespace shortlist::benchmark {
namespace {

double least_ms(int runs, const std::function<void()>& workload) {
  double least = INFINITY;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    workload();
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    least = std::min(least, took.count());
  }
  return least;
}

std::vector<model::GroupSource> shipped() {
  return server::shipped_groups(kernels::program_folder().parent_path() / "share/shortlist");
}

// Reading the file is included.
void space(const std::string& file) {
  size_t size = 0;
  const double time_ms = least_ms(5, [&] {
    v1::Group group;
    *group.mutable_spec() = kernels::load_spec_file(file).spec;
    size = kernels::Space(kernels::Task(group)).size();
  });
  fmt::print("{} {:.1f}\n", size, time_ms);
}

// GEMM, with more values for one parameter so that it has 100,000 configs.
void rank() {
  const std::vector<model::GroupSource> groups = shipped();
  const model::Model model = model::train(groups, {});
  v1::Group group;
  *group.mutable_spec() = kernels::built_in("gemm");
  *group.mutable_device() = groups.at(0).load().group().device();
  v1::Parameter& pad =
      *std::ranges::find(*group.mutable_spec()->mutable_variants(0)->mutable_parameters(), "PAD",
                         &v1::Parameter::name);
  while (kernels::Space(kernels::Task(group)).size() < 100'000) {
    const int next = pad.values_size();
    pad.add_values()->set_integer(next);
  }
  const double time_ms = least_ms(5, [&] { model::predict(model, kernels::Task(group), 10); });
  fmt::print("{} configs ranked in {:.0f} ms\n", kernels::Space(kernels::Task(group)).size(),
             time_ms);
}

// The shipped timings over and over, each time as if from other devices. The model is dropped.
void train(uint64_t wanted) {
  const std::vector<model::GroupSource> measured = shipped();
  std::vector<model::GroupSource> groups;
  uint64_t trials = 0;
  for (size_t i = 0; trials < wanted; ++i) {
    const model::GroupSource& source = measured[i % measured.size()];
    trials += source.load().trials_size();
    groups.push_back({[&source, copy = i / measured.size()] {
      v1::Timings timings = source.load();
      *timings.mutable_group()->mutable_device()->mutable_name() += std::to_string(copy);
      return timings;
    }});
  }
  const double time_ms = least_ms(1, [&] { model::train(groups, {}); });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("{} trials in {:.0f} s and {} MB\n", trials, time_ms / 1e3, usage.ru_maxrss >> 10);
}

}  // namespace
}  // namespace shortlist::benchmark

int main(int argc, char** argv) {
  using namespace shortlist::benchmark;
  const std::string job = argc > 1 ? argv[1] : "";
  if (job == "space" && argc == 3) {
    space(argv[2]);
  } else if (job == "train" && argc == 3) {
    train(std::stoull(argv[2]));
  } else if (job == "rank") {
    rank();
  } else if (job == "rounds") {
    rounds(shipped());
  } else if (job == "corpus") {
    score_corpus(shipped());
  } else if (job == "features") {
    ablate_features(shipped(), argc > 2 ? std::optional(std::stoul(argv[2])) : std::nullopt);
  } else if (job == "fit") {
    fit_search_constants(shipped());
  } else if (job == "calibrate") {
    calibrate_estimate(shipped());
  } else if (job == "searches") {
    searches(shipped());
  } else {
    fmt::print(stderr,
               "usage: model_benchmark space SPEC | rank | train TRIALS | rounds | searches | "
               "corpus | features [ROW] | fit | calibrate\n");
    return 2;
  }
}
