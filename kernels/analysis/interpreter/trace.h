#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "kernels/analysis/interpreter/abstract_value.h"
#include "kernels/analysis/source_features.h"

namespace shortlist::kernels::analysis {

// What the host gives a kernel.
struct Launch {
  std::array<double, 3> groups{1, 1, 1};
  std::array<double, 3> local{1, 1, 1};
  // CUDA: the work-groups in a cluster.
  double cluster_size = 1;
  // Where the work-group that is followed lies in the grid.
  std::array<double, 3> position{0.5, 0.5, 0.5};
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
  Extents extents{};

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

// Where a piece of code stands, and who runs it there.
struct Site {
  // An index into the trace's loops.
  int loop = 0;
  // For each pass of that loop: how often the mean subgroup runs it, and the busiest one.
  float mean = 1;
  float most = 1;
  SampleMask active = 0;
};

// The first is the kernel itself, and each comes after the one that it is in.
struct Loop {
  // In the loop around it.
  Site site;
  int direction = kHere;
  // Of the mean subgroup and of the busiest. They are nominal where data decides them.
  double mean_trips = 1;
  double most_trips = 1;
  // The pass that the values within it are from.
  double pass = 0;
  bool is_nominal = false;
  // Whether the compiler knows the trip count.
  bool is_fixed = false;
  // From `#pragma unroll`, where 0 means all.
  std::optional<double> asked_copies;
};

// One place in the code that computes.
struct Operation {
  enum class Kind {
    kFloat,
    kDouble,
    kInteger,
    kSpecial,
    kBranch,
    kDivergentBranch,
    kBarrier,
    kTensor
  };

  Site site;
  Kind kind = Kind::kInteger;
  float instructions = 1;
  // Of its result.
  Known known = Known::kNever;
  Directions directions = 0;
  Directions bent = 0;
};

// One place in the code that touches memory, or an element of a private array.
struct MemoryOperation {
  enum class Kind { kLoad, kStore, kAtomic };

  Site site;
  Kind kind = Kind::kLoad;
  AbstractValue address;
  double bytes = 0;
  // Of `ldmatrix`, for which each eight lanes give the addresses of a matrix's rows.
  int matrices = 0;
};

// What the first work-item of the middle work-group does.
struct Trace {
  // Complete but for the pattern.
  SourceFeatures features;
  // The first few hundred of each.
  std::vector<Access> accesses;
  std::vector<Pairing> pairings;
  std::vector<Bound> bounds;
  // Everything that some subgroup runs.
  std::vector<Loop> loops;
  std::vector<Operation> operations;
  std::vector<MemoryOperation> memory_operations;
  // Whether the group skips code that groups elsewhere in the grid may run.
  bool skips_by_position = false;
  // Of the local variables that the code uses. Compilers drop the others.
  double used_local_bytes = 0;
  // The bytes of each private array, by its object.
  std::map<int, double> private_arrays;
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
