#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/spec/task.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// The request's targets, each with the shared problem keys that it has. Throws BadInput for a key
// that none has, or a target with nothing to pad.
std::vector<v1::Target> padding_targets(const v1::PadRequest& request);

// How a routine's problems are timed.
struct PaddingTimer {
  std::function<kernels::Config(const kernels::Problem&)> tune;
  // The time of the fastest of these configs.
  std::function<double(const kernels::Problem&, std::span<const kernels::Config>)> race;
};

// Times every padding of a task whose leading dimensions are the dense ones.
v1::PadAdvice::Routine measure_paddings(const kernels::Task& dense, const PaddingTimer& timer);

// Picks the padding whose worst loss is least or, among near ties, the one that adds least memory.
v1::PadAdvice advise(std::vector<v1::PadAdvice::Routine> routines);

}  // namespace shortlist::server
