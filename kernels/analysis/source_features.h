#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "kernels/spec/task.h"

namespace shortlist::kernels {

// GCC 12 takes this scoped kUnknown to hide the constant of that name.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
enum class Pattern {
  kUnknown,
  kMap,
  kReduction,
  kStencil,
  kDenseProduct,
  kAllPairs,
  kTransposition
};
#pragma GCC diagnostic pop

// "map", "dense product" and so on. Empty for kUnknown.
std::string_view pattern_name(Pattern pattern);

// What one work-item of a config's main launch does, by its source. Counts are of executions: each
// loop multiplies its body by its trip count, and a vector operation counts once for each lane
// unless it says otherwise. What the source does not show is kUnknown. docs/source-features.md has
// the rules for branches, and for loops whose trip count is not known.
struct SourceFeatures {
  Pattern pattern = Pattern::kUnknown;

  double float_operations = kUnknown;
  double double_operations = kUnknown;
  double integer_operations = kUnknown;
  // Divisions, roots and transcendental functions.
  double special_operations = kUnknown;

  // Instructions, whatever their width.
  double global_loads = kUnknown;
  double global_stores = kUnknown;
  double local_loads = kUnknown;
  double local_stores = kUnknown;
  double constant_loads = kUnknown;
  double global_traffic_bytes = kUnknown;
  double local_traffic_bytes = kUnknown;

  double barriers = kUnknown;
  double atomics = kUnknown;
  double branches = kUnknown;
  double loop_depth = kUnknown;
  // The share of loops whose trip count is known.
  double known_trip_share = kUnknown;
  // Arithmetic operations in the code once loops with compile-time trip counts are unrolled.
  double unrolled_operations = kUnknown;
  // Mean lanes of a global access.
  double vector_width = kUnknown;

  // Declared arrays: a work-group's, and a work-item's.
  double local_array_bytes = kUnknown;
  double private_array_bytes = kUnknown;
  // The share of global accesses in which neighbouring work-items touch neighbouring addresses, or
  // the same one.
  double coalesced_share = kUnknown;
};

// Analyses a task's source. It is safe to share among threads, and never throws for a source: what
// cannot be analysed has every feature missing.
class SourceAnalyser {
 public:
  explicit SourceAnalyser(const Task& task);

  // `why`, if given, gets the reason when the source could not be analysed.
  SourceFeatures features(std::span<const Value> point, std::string* why = nullptr) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace shortlist::kernels
