#pragma once

// The values that parameters have for one problem on one device.

#include <string>
#include <vector>

#include "kernels/spec/task.h"

namespace shortlist::kernels {

struct ParameterValues {
  std::string name;
  // Never empty: where there are none, or they are not known, one stands in for them.
  std::vector<Value> values;
  // The default. If an expression gives one that is not among the values, it is the nearest.
  Value preferred;
  // False if `preferred` is only the nearest.
  bool has_default = true;
  // The list is empty, so the variant has no config.
  bool has_none = false;
  // Set if they depend on something that is not known of the device. Timings of such a task can be
  // read, but it has no space.
  std::string why_unknown;
};

// For each variant. Throws SpecError if an expression is wrong, or fails.
std::vector<std::vector<ParameterValues>> work_out_parameters(const v1::Group& group,
                                                              const Problem& problem);

const std::vector<ParameterValues>& parameter_values(const Task& task, size_t variant);

}  // namespace shortlist::kernels
