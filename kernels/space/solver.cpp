#include "kernels/space/solver.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace shortlist::kernels {
namespace {

// Work is counted in steps and not in time, so that a space is the same on every machine.
constexpr uint64_t kListingWork = 60'000'000;
constexpr uint64_t kSamplingWork = 60'000'000;
constexpr double kMostRemembered = 1 << 20;
constexpr int kRepairMoves = 60;

}  // namespace

std::vector<Part> split(const BoundVariant& variant) {
  std::vector<Inputs> sets;
  sets.reserve(variant.domains.size());
  for (const Domain& domain : variant.domains) sets.push_back(Inputs().set(domain.axis));
  for (const Rule& rule : variant.rules) {
    Inputs merged = rule.inputs();
    std::erase_if(sets, [&](const Inputs& set) {
      if ((set & rule.inputs()).none()) return false;
      merged |= set;
      return true;
    });
    if (merged.any()) sets.push_back(merged);
  }
  // The first part has the rules that depend on no parameter.
  sets.insert(sets.begin(), Inputs());
  std::vector<Part> parts;
  for (const Inputs& set : sets) {
    Part& part = parts.emplace_back();
    for (const Domain& domain : variant.domains) {
      if (set[domain.axis]) part.domains.push_back(&domain);
    }
    for (const Rule& rule : variant.rules) {
      const Inputs& inputs = rule.inputs();
      if (inputs == set || (inputs & set).any()) part.rules.push_back(&rule);
    }
  }
  return parts;
}

Solver::Solver(const std::vector<Axis>& axes, const Part& part)
    : axes_(axes), part_(part), at_(part.domains.size()), point_(axes.size()) {
  for (const Rule* rule : part.rules) {
    Check& check = checks_.emplace_back(Check{rule});
    for (size_t i = 0; i < part.domains.size(); ++i) {
      if (rule->inputs()[part.domains[i]->axis]) check.inputs.push_back(i);
    }
  }
  choose_order();
}

// Next comes the rule with the fewest combinations still open, so that failures show early.
void Solver::choose_order() {
  const auto is_open = [&](size_t input) { return std::ranges::count(order_, input) == 0; };
  const auto open_combinations = [&](size_t check) {
    double product = 1;
    for (const size_t input : checks_[check].inputs) {
      if (is_open(input)) product *= static_cast<double>(values(input));
    }
    return product;
  };
  std::vector<size_t> waiting(checks_.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  due_.resize(at_.size() + 1);
  double remembered = 0;
  while (!waiting.empty()) {
    const auto next = std::ranges::min_element(waiting, {}, open_combinations);
    Check& check = checks_[*next];
    size_t depth = 0;
    double combinations = 1;
    for (const size_t input : check.inputs) {
      if (is_open(input)) order_.push_back(input);
      depth = std::max<size_t>(depth, std::ranges::find(order_, input) - order_.begin() + 1);
      combinations *= static_cast<double>(values(input));
    }
    if (combinations <= kMostRemembered && remembered < 16 * kMostRemembered) {
      check.known.resize(static_cast<size_t>(combinations));
      remembered += combinations;
    }
    due_[depth].push_back(*next);
    waiting.erase(next);
  }
  for (size_t input = 0; input < at_.size(); ++input) {
    if (is_open(input)) order_.push_back(input);
  }
}

void Solver::bind(const Check& check) {
  for (const size_t input : check.inputs) {
    const Domain& domain = *part_.domains[input];
    point_[domain.axis] = axes_[domain.axis].values[domain.values[at_[input]]];
  }
  frame_.set_inputs(point_);
}

bool Solver::holds(Check& check) {
  ++visits_;
  if (check.known.empty()) {
    bind(check);
    return check.rule->holds(frame_);
  }
  size_t index = 0;
  for (const size_t input : check.inputs) index = index * values(input) + at_[input];
  uint8_t& known = check.known[index];
  if (known == 0) {
    bind(check);
    known = check.rule->holds(frame_) ? 2 : 1;
  }
  return known == 2;
}

bool Solver::passes(size_t depth) {
  ++visits_;
  return std::ranges::all_of(due_[depth], [&](size_t check) { return holds(checks_[check]); });
}

// Counts the solutions below the first `depth` values, and keeps up to `most`. False if it gave up.
bool Solver::list(size_t depth, size_t most, Solutions& found) {
  if (!passes(depth)) return work() < kListingWork;
  if (depth == at_.size()) {
    ++found.total;
    if (found.size < most) {
      found.positions.insert(found.positions.end(), at_.begin(), at_.end());
      ++found.size;
    }
    return work() < kListingWork;
  }
  const size_t input = order_[depth];
  for (size_t position = 0; position < values(input); ++position) {
    at_[input] = position;
    if (!list(depth + 1, most, found)) return false;
  }
  return true;
}

// One random path down the tree that list() walks. The result is Knuth's unbiased estimate of the
// number of solutions, and 0 if the path ends short of one.
double Solver::probe(std::mt19937_64& random) {
  for (size_t input = 0; input < at_.size(); ++input) at_[input] = random() % values(input);
  double weight = passes(0) ? 1 : 0;
  for (size_t depth = 0; depth < at_.size() && weight > 0; ++depth) {
    const size_t input = order_[depth];
    size_t open = due_[depth + 1].empty() ? values(input) : 0;
    uint16_t chosen = at_[input];
    for (size_t position = 0; !due_[depth + 1].empty() && position < values(input); ++position) {
      at_[input] = position;
      if (passes(depth + 1) && random() % ++open == 0) chosen = position;
    }
    at_[input] = chosen;
    weight *= static_cast<double>(open);
  }
  return weight;
}

// How far the rules that use this input are from holding.
double Solver::violation(size_t input) {
  double sum = 0;
  for (Check& check : checks_) {
    if (std::ranges::count(check.inputs, input) == 0 || holds(check)) continue;
    bind(check);
    try {
      const double gap = check.rule->violation(frame_);
      sum += 1 + (std::isfinite(gap) ? std::log1p(gap) : 1000);
    } catch (const BadInput&) {
      visits_ += 2000;
      sum += 1000;
    }
  }
  return sum;
}

// Min-conflicts search: it reaches solutions that are far too rare for a random path to hit.
bool Solver::repair(std::mt19937_64& random) {
  for (int move = 0; move < kRepairMoves && work() < kSamplingWork; ++move) {
    const Check* broken = nullptr;
    size_t count = 0;
    for (Check& check : checks_) {
      if (!holds(check) && random() % ++count == 0) broken = &check;
    }
    if (broken == nullptr) return true;
    if (broken->inputs.empty()) return false;
    const size_t input = broken->inputs[random() % broken->inputs.size()];
    double least = INFINITY;
    uint16_t chosen = 0;
    size_t ties = 0;
    for (size_t position = 0; position < values(input); ++position) {
      at_[input] = position;
      const double gap = violation(input);
      if (gap < least) ties = 0;
      if (gap <= least && random() % ++ties == 0) chosen = position;
      least = std::min(least, gap);
    }
    at_[input] = chosen;
  }
  return false;
}

Solutions Solver::sample(size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  frame_ = Frame();
  visits_ = 0;
  std::set<std::vector<uint16_t>> seen;
  Solutions found{.width = at_.size(), .exact = false};
  double weights = 0;
  size_t probes = 0;
  size_t hits = 0;
  while (found.size < count && work() < kSamplingWork) {
    // Where paths often succeed, another is cheaper than a repair and less biased.
    const bool are_rare = hits * 20 <= probes;
    if (are_rare && found.size > 0 && random() % 32 != 0) {
      // The quickest way to a rare solution is from another.
      std::ranges::copy(found.row(random() % found.size), at_.begin());
      const size_t input = random() % at_.size();
      at_[input] = (at_[input] + values(input) * 4 + random() % 9 - 4) % values(input);
      if (!repair(random)) continue;
    } else {
      const double weight = probe(random);
      weights += weight;
      ++probes;
      hits += static_cast<size_t>(weight > 0);
      if (weight == 0 && (!are_rare || !repair(random))) continue;
    }
    if (!seen.insert(at_).second) continue;
    found.positions.insert(found.positions.end(), at_.begin(), at_.end());
    ++found.size;
  }
  found.total = std::max(static_cast<double>(found.size),
                         std::round(weights / static_cast<double>(std::max<size_t>(probes, 1))));
  return found;
}

Solutions Solver::solve(size_t most, size_t sample_size, uint64_t seed) {
  Solutions listed{.width = at_.size()};
  listed.exact = list(0, most, listed);
  if (listed.is_complete() || at_.empty() || (listed.exact && sample_size == 0)) return listed;
  Solutions sampled = sample(std::max<size_t>(sample_size, 2000), seed);
  if (sampled.size == 0) return listed;
  sampled.exact = listed.exact;
  sampled.total = listed.exact ? listed.total : std::max(listed.total, sampled.total);
  return sampled;
}

}  // namespace shortlist::kernels
