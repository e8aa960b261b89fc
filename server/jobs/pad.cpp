#include "server/jobs/pad.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/spec/loading/target.h"

namespace shortlist::server {
namespace {

using kernels::BadInput;
using kernels::Problem;
using Measurement = v1::PadAdvice::Measurement;
using Routine = v1::PadAdvice::Routine;

// Those with an odd factor move a size off a large power of two.
constexpr std::array<uint32_t, 8> kPaddings{1, 16, 32, 48, 64, 80, 96, 128};
constexpr int kMostTargets = 16;
constexpr double kTie = 0.02;
constexpr double kLossToWarnOf = 0.1;
constexpr double kCliffLoss = 0.5;

Problem pad(const kernels::Task& dense, int64_t padding) {
  Problem problem = dense.problem();
  for (const v1::ProblemKey& key : dense.spec().problem()) {
    if (!key.is_padded()) continue;
    problem[key.name()] = (problem[key.name()].integer() + padding - 1) / padding * padding;
  }
  return problem;
}

std::string describe(const Routine& routine) {
  return fmt::format("{} on {}", routine.kernel(), routine.device());
}

void warn_of_cliffs(const Routine& routine, v1::PadAdvice& advice) {
  std::set<Problem> told;
  for (const Measurement& measurement : routine.measurements()) {
    const Problem sizes = kernels::leading_dimensions(measurement);
    if (!measurement.is_cliff() || !told.insert(sizes).second) continue;
    advice.add_warnings(fmt::format("{} falls off a cliff at {}: it takes {:.1f} times as long",
                                    describe(routine), kernels::to_string(sizes),
                                    1 + measurement.loss()));
  }
}

}  // namespace

std::vector<v1::Target> padding_targets(const v1::PadRequest& request) {
  if (request.targets().empty() || request.targets_size() > kMostTargets) {
    throw BadInput(fmt::format("padding advice takes 1 to {} routines and devices", kMostTargets));
  }
  if (request.search().objective() != v1::TIME) throw BadInput("paddings are compared by time");
  std::vector<v1::Target> targets(request.targets().begin(), request.targets().end());
  std::set<std::string> known;
  for (v1::Target& target : targets) {
    const v1::Spec& spec = kernels::spec_of(target);
    if (std::ranges::none_of(spec.problem(), &v1::ProblemKey::is_padded)) {
      throw BadInput(
          fmt::format("{} has no leading dimension to pad; a spec marks one in "
                      "[problem] with pad = true",
                      spec.name()));
    }
    for (const v1::ProblemKey& key : spec.problem()) {
      known.insert(key.name());
      if (const auto shared = request.problem().find(key.name());
          shared != request.problem().end()) {
        target.mutable_problem()->insert(*shared);
      }
      if (key.is_padded() && target.problem().contains(key.name())) {
        throw BadInput(fmt::format("leave out '{}': it is what the advice gives", key.name()));
      }
    }
  }
  for (const auto& [name, value] : request.problem()) {
    if (known.contains(name)) continue;
    throw BadInput(fmt::format("no kernel has the problem key '{:.80}'; {}", name,
                               kernels::suggest_spelling(name, {known.begin(), known.end()})));
  }
  return targets;
}

Routine measure_paddings(const kernels::Task& dense, const PaddingTimer& timer) {
  // Alignment changes which configs are good, but its degree hardly does.
  std::set<kernels::Config> winners;
  for (const Problem& problem : std::set{dense.problem(), pad(dense, kPaddings.back())}) {
    winners.insert(timer.tune(problem));
  }
  const std::vector<kernels::Config> configs(winners.begin(), winners.end());

  Routine routine;
  routine.set_kernel(dense.spec().name());
  routine.set_device(dense.device().name());
  std::map<Problem, double> times;
  for (const uint32_t padding : kPaddings) {
    const Problem problem = pad(dense, padding);
    if (!times.contains(problem)) times[problem] = timer.race(problem, configs);
    Measurement& measurement = *routine.add_measurements();
    measurement.set_padding(padding);
    measurement.set_time_ms(times[problem]);
    for (const v1::ProblemKey& key : dense.spec().problem()) {
      if (!key.is_padded()) continue;
      (*measurement.mutable_leading_dimensions())[key.name()] = problem.at(key.name()).integer();
    }
  }
  return routine;
}

v1::PadAdvice advise(std::vector<Routine> routines) {
  const int count = routines.at(0).measurements_size();
  std::vector<double> worst(count);
  std::vector<uint64_t> sizes(count);
  for (Routine& routine : routines) {
    const double best =
        std::ranges::min_element(routine.measurements(), {}, &Measurement::time_ms)->time_ms();
    for (int i = 0; i < count; ++i) {
      Measurement& measurement = *routine.mutable_measurements(i);
      measurement.set_loss(measurement.time_ms() / best - 1);
      measurement.set_is_cliff(measurement.loss() >= kCliffLoss);
      worst[i] = std::max(worst[i], measurement.loss());
      for (const auto& entry : measurement.leading_dimensions()) sizes[i] += entry.second;
    }
  }
  const double least = std::ranges::min(worst);
  int chosen = -1;
  for (int i = 0; i < count; ++i) {
    if (worst[i] <= least + kTie && (chosen < 0 || sizes[i] < sizes[chosen])) chosen = i;
  }

  v1::PadAdvice advice;
  advice.set_padding(routines[0].measurements(chosen).padding());
  for (Routine& routine : routines) {
    *routine.mutable_advised() = routine.measurements(chosen);
    if (routine.advised().loss() > kLossToWarnOf) {
      advice.add_warnings(fmt::format("no padding suits them all: {} loses {:.0f}%",
                                      describe(routine), 100 * routine.advised().loss()));
    }
    warn_of_cliffs(routine, advice);
    *advice.add_routines() = std::move(routine);
  }
  return advice;
}

}  // namespace shortlist::server
