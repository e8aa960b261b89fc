#pragma once

// Finds the values of a set of parameters that meet the rules which tie them together.

#include <random>

#include "kernels/spec/compiled_task.h"

namespace shortlist::kernels {

// Parameters that no rule links to any others. A space is the product of its parts.
struct Part {
  std::vector<const Domain*> domains;
  std::vector<const Rule*> rules;
};

std::vector<Part> split(const BoundVariant& variant);

// Valid values of a part's parameters, each as a position in its domain.
struct Solutions {
  size_t width = 0;
  size_t size = 0;
  std::vector<uint16_t> positions;
  // How many there are in all, which is an estimate unless `exact`.
  double total = 0;
  bool exact = true;

  std::span<const uint16_t> row(size_t i) const { return {positions.data() + i * width, width}; }
  bool is_complete() const { return exact && static_cast<double>(size) == total; }
};

class Solver {
 public:
  Solver(const std::vector<Axis>& axes, const Part& part);

  // Every solution if there are at most `most` and they can be listed in about a second, and
  // otherwise up to `sample_size` random ones.
  Solutions solve(size_t most, size_t sample_size, uint64_t seed);

 private:
  struct Check {
    const Rule* rule = nullptr;
    // Indexes into the part's domains.
    std::vector<size_t> inputs;
    // For each combination of the inputs: 0 if untried, 1 if it fails, 2 if it holds. Empty if
    // there are too many.
    std::vector<uint8_t> known;
  };

  size_t values(size_t input) const { return part_.domains[input]->values.size(); }
  void choose_order();
  void bind(const Check& check);
  bool holds(Check& check);
  bool passes(size_t depth);
  uint64_t work() const { return visits_ + frame_.steps(); }
  bool list(size_t depth, size_t most, Solutions& found);
  double probe(std::mt19937_64& random);
  double violation(size_t input);
  bool repair(std::mt19937_64& random);
  Solutions sample(size_t count, uint64_t seed);

  const std::vector<Axis>& axes_;
  const Part& part_;
  std::vector<Check> checks_;
  // The order in which parameters get their values, and the checks that each step completes.
  std::vector<size_t> order_;
  std::vector<std::vector<size_t>> due_;
  std::vector<uint16_t> at_;
  Point point_;
  Frame frame_;
  uint64_t visits_ = 0;
};

}  // namespace shortlist::kernels
