#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/analysis/interpreter/abstract_value.h"
#include "kernels/analysis/source_features.h"

namespace shortlist::kernels::analysis {

// What the host gives a kernel.
struct Launch {
  std::array<double, 3> groups{1, 1, 1};
  std::array<double, 3> local{1, 1, 1};
  // One for each of the kernel's parameters. NaN where it is not a known scalar.
  std::vector<double> arguments;
  // One for each of the program's symbols. To reach one that is absent is an AnalysisError.
  std::vector<std::optional<Number>> symbols;
};

// One place in the code that reads or writes an array.
struct Access {
  AbstractValue address;
  bool is_store = false;
  double bytes = 0;
  // The lanes that one work-item moves here, with a nominal count for loops that have none.
  double lanes = 0;
  // Of what is read or written.
  Origin data;
  // Tells apart the loops that accesses are directly in.
  int loop = 0;
  // How many steps there are in each direction.
  Probes extents{};

  bool is_buffer() const {
    return address.space == AddressSpace::kGlobal || address.space == AddressSpace::kConstant;
  }
};

// A product or a difference of data, in a loop.
struct Pairing {
  bool is_product = false;
  Origin left;
  Origin right;
  double lanes = 0;
};

// A comparison of a work-item's position with a scalar of the launch.
struct Bound {
  AbstractValue position;
  double limit = 0;
};

// What the first work-item of the middle work-group does.
struct Trace {
  // Complete but for the pattern.
  SourceFeatures features;
  // The first few hundred of each.
  std::vector<Access> accesses;
  std::vector<Pairing> pairings;
  std::vector<Bound> bounds;
  // For each parameter, its size or that of what it points at.
  std::vector<double> parameter_bytes;
  // The ids that it asks for.
  Directions ids = 0;
  // The object that the first parameter points at. The others' follow in order.
  int first_buffer = 0;
};

// Throws AnalysisError.
Trace trace_kernel(const Program& program, const Function& kernel, const Launch& launch);

Pattern name_pattern(const Trace& trace);

}  // namespace shortlist::kernels::analysis
