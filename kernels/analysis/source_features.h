#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/analysis/counting/launch_counts.h"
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

// What one work-item of a launch does, by its source. Counts are of executions: each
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

// What the source shows of one config.
struct ConfigAnalysis {
  struct Launch {
    SourceFeatures work_item;
    LaunchCounts counts;
  };

  // The sums over the launches. Of the arrays it has the largest, and the rest is the main
  // launch's.
  SourceFeatures features;
  // Empty if the source could not be analysed, and then `failure` says why.
  std::vector<Launch> launches;
  std::string failure;
  // Configs that build the same code and launch it alike have the same hash, which is 0 if that is
  // not known. It is good within one process.
  size_t plan_hash = 0;
};

// Analyses a task's source. It is safe to share among threads, and never throws for a source: what
// cannot be analysed has every feature missing.
class SourceAnalyser {
 public:
  explicit SourceAnalyser(const Task& task);

  ConfigAnalysis analyse(std::span<const Value> point) const;
  // The indexes of the points, in an order in which those that share a parse stand together.
  std::vector<size_t> quickest_order(std::span<const Point> points) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace shortlist::kernels
