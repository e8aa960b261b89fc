#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kernels/base/value.h"

namespace shortlist::testing {

// A built-in's arguments on the host, in double precision.
struct Host {
  int64_t size(const std::string& key) const { return problem.at(key).integer(); }
  bool is(const std::string& key, const char* option) const { return problem.at(key) == option; }
  double& at(const std::string& name, int64_t index) { return arguments.at(name).at(index); }

  kernels::Problem problem;
  // A scalar has one element.
  std::map<std::string, std::vector<double>> arguments;
};

// Turns the outputs' first contents into what the kernel must leave.
using Definition = std::function<void(Host&)>;

// For each problem, runs the spec's reference and a seeded sample of each variant's configs, and
// expects all to agree with the definition. `scalars` replace the spec's values. The sample
// is of the configs that have the values in `only`.
void check_kernel(const std::string& kernel, const Definition& definition,
                  const std::vector<kernels::Problem>& problems,
                  const std::map<std::string, double>& scalars = {},
                  const kernels::Config& only = {});

// The same for a variant that needs an H100, with that card's instructions emulated.
void check_on_emulated_sm_90(const std::string& kernel, const std::string& variant,
                             const Definition& definition,
                             const std::vector<kernels::Problem>& problems,
                             const std::map<std::string, double>& scalars = {});

}  // namespace shortlist::testing
