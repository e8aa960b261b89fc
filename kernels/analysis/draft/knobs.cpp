#include "kernels/analysis/draft/knobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/analysis/draft/naming.h"

namespace shortlist::kernels::analysis {
namespace {

using enum MacroUses::Use;
using Role = Knob::Role;

// No guessed size grows past what a work-group's local memory or registers could hold.
constexpr int kLargestGuess = 1024;

// How far each use speaks for a macro that is there to be tuned, or against it.
constexpr std::array<std::pair<MacroUses::Use, int>, 10> kWeights{{{kUnrollCount, 8},
                                                                   {kTile, 4},
                                                                   {kDividesSize, 3},
                                                                   {kDividesLocalId, 2},
                                                                   {kLoopStep, 2},
                                                                   {kScalesGroupId, 1},
                                                                   {kHalo, -4},
                                                                   {kExtent, -4},
                                                                   {kPitch, -5},
                                                                   {kReal, -6}}};
constexpr std::string_view kTuningWords =
    "tile block unroll vec thread group ^wg local lane ^per$ ^wpt$ item chunk ^ts$ ^reg step slice "
    "split pad skew stage strip team warp copies replica batch ^vw$ ^each$ buffers load coarsen "
    "prefetch simd chains";
constexpr std::string_view kProblemWords =
    "radius ^dim$ ^dims$ taps bins classes clusters centroids channels features ^num ^nr$ stride "
    "dilation filter kernel window order ^iter ^ksize$ degree seed";

// Above 0 for a macro that seems to change the speed alone. Where nothing says so it is not tuned,
// which costs speed at worst.
int tuning_score(const std::string& name, const OpenMacro& macro, const MacroUses& uses,
                 bool is_group) {
  int score = (macro.is_width ? 8 : 0) + (uses.is_tested() ? 4 : 0) + (is_group ? 3 : 0) +
              (macro.fallback ? 1 : 0);
  for (const auto& [use, weight] : kWeights) {
    // One that the code branches on is no coefficient, even if it meets a float.
    if (uses.has(use) && (use != MacroUses::kReal || !uses.is_tested())) score += weight;
  }
  if (uses.has(kLocalLayout) && !uses.has(kGlobalAddress | kLoopBound)) score += 2;
  if (mentions(name, kTuningWords)) score += 2;
  if (mentions(name, kProblemWords) || name.size() == 1) score -= 2;
  return score;
}

Knob ladder(std::vector<int> values, int preferred) {
  return {.values = std::move(values), .preferred = preferred};
}

// Whether some chain of tests singles out just these values, and whether it goes on to an `else`.
bool has_chain(const MacroUses& uses, const std::set<int>& values, bool has_else) {
  return uses.chains.contains({values, has_else}) && (has_else || values.size() > 1);
}

Knob switch_knob(const OpenMacro& macro, const MacroUses& uses) {
  std::set<int> values = uses.equals;
  values.insert(uses.thresholds.begin(), uses.thresholds.end());
  if (uses.has(kTruth)) values.insert({0, 1});
  int other = 0;
  while (values.contains(other)) ++other;
  const bool has_gap = values.size() < 2 || (uses.thresholds.empty() && other < *values.rbegin() &&
                                             (other == 0 || !uses.has(kTruth)));
  // A value that takes no branch of a chain may leave work out. It is safe to try only where the
  // source names a default to verify it against.
  const bool may_skip_chain = macro.fallback || !has_chain(uses, values, false);
  if (has_chain(uses, values, true) || (has_gap && may_skip_chain)) values.insert(other);
  return {Role::kSwitch, {values.begin(), values.end()}, *values.begin()};
}

bool is_padding(const std::string& name, const MacroUses& uses) {
  return uses.has(kAddend) && uses.has(kLocalLayout) &&
         (mentions(name, "pad skew") || !uses.has(kLoopBound | kLoopStep | kDivisor | kLength)) &&
         !uses.has(kGlobalAddress | kScalesGroupId);
}

Knob size_knob(const std::string& name, const OpenMacro& macro, const MacroUses& uses) {
  // Vectors of 3 are padded, and those of 16 seldom pay.
  constexpr std::array kWidths{1, 2, 4, 8};
  const bool has_off = uses.has(kTruth) || uses.equals.contains(0) || uses.thresholds.contains(0);
  const bool is_count = uses.has(kDivisor | kLoopStep | kLoopBound | kLength | kUnrollCount);
  std::set<int> values = uses.equals;
  values.erase(0);
  if (macro.is_width) {
    values = {kWidths.begin(), kWidths.end()};
  } else if (!values.empty() && *values.rbegin() > 1) {
    // The branch that is left is for scalars, or else for the next wider vectors.
    if (!has_chain(uses, uses.equals, false) && (uses.thresholds.empty() || !values.contains(1)))
      values.insert(values.contains(1) ? 2 * *values.rbegin() : 1);
    if (!uses.thresholds.empty()) values.insert({2, 4, 8});
  } else if (uses.has(kExponent)) {
    values = {1, 2, 3, 4};
  } else if (has_off && !is_count) {
    return switch_knob(macro, uses);
  } else if (mentions(name, "pitch") && uses.has(kLocalLayout)) {
    // Too short a pitch makes rows overlap, and too long a one only takes room.
    values = {32, 33};
  } else if (is_padding(name, uses)) {
    values = {0, 1};
  } else if (uses.has(kLocalLayout) && (uses.has(kLoopStep) || has_off) && !uses.has(kTile)) {
    // What is staged between barriers pays off only in larger pieces.
    values = {1, 4, 16, 64};
  } else {
    values = {1, 2, 4, 8};
  }
  if (has_off) values.insert(0);
  return ladder({values.begin(), values.end()}, *values.begin());
}

// `place` counts the macros of the work-group that come before this one.
Knob group_knob(size_t place, size_t macros, bool is_square, bool is_divided) {
  if (macros == 1 && !is_square) return ladder({32, 64, 128, 256}, 64);
  if (is_divided) return ladder({8, 16, 32, 64}, 16);
  if (is_square) return ladder({4, 8, 16}, 8);
  return place == 0 ? ladder({8, 16, 32, 64}, 16) : ladder({1, 2, 4, 8}, place == 1 ? 4 : 1);
}

Knobs group_knobs(const std::vector<std::vector<GroupSize>>& groups, const Knobs& knobs) {
  Knobs chosen;
  for (const std::vector<GroupSize>& group : groups) {
    std::vector<std::string> names;
    std::set<std::string> divided;
    for (const GroupSize& axis : group) {
      const Polynomial size = axis.size.leading_term();
      std::vector<std::string> own;
      for (const std::string& name : size.names()) {
        const auto knob = knobs.find(name);
        const bool is_size = knob != knobs.end() ? knob->second.role == Role::kSize
                                                 : axis.basis == GroupSize::Basis::kFree;
        if (is_size && !size.coefficient(name).is_zero()) own.push_back(name);
      }
      std::ranges::stable_partition(own, is_named_as_group);
      if (own.size() < size.names().size()) divided.insert(own.begin(), own.end());
      names.insert(names.end(), own.begin(), own.end());
    }
    const bool is_only_axis =
        group.size() == 1 ||
        std::ranges::count(group, Polynomial(1), &GroupSize::size) + 1 == std::ssize(group);
    for (size_t place = 0; place < names.size(); ++place) {
      const std::string& name = names[place];
      chosen.emplace(name, group_knob(place, is_only_axis ? names.size() : names.size() + 1,
                                      std::ranges::count(names, name) > 1, divided.contains(name)));
    }
  }
  return chosen;
}

void take_fallback(Knob& knob, int fallback, const MacroUses& uses) {
  std::set<int> values(knob.values.begin(), knob.values.end());
  const bool is_listed = knob.role == Role::kSwitch || !uses.equals.empty();
  if (!is_listed && !values.contains(fallback) && fallback > 0) {
    // Its neighbours are more likely to suit the code than a guess is.
    std::erase_if(values, [](int value) { return value != 0; });
    if (fallback % 2 == 0) values.insert({fallback / 2, 2 * fallback});
  }
  // Any value that is not 0 takes the same branch.
  if (knob.role == Role::kSwitch && uses.equals.empty() && uses.thresholds.empty() && fallback > 1)
    values.erase(1);
  values.insert(fallback);
  knob.values.assign(values.begin(), values.end());
  knob.preferred = fallback;
}

Knob problem_knob(const std::string& name, const OpenMacro& macro, const MacroUses& uses) {
  const bool is_coefficient = (uses.ways & ~kNumber) == kReal && !macro.fallback;
  const bool is_small = uses.has(kHalo | kExponent) || mentions(name, "radius stride dilation");
  const int value = macro.fallback.value_or(uses.ways == 0 || is_coefficient ? macro.value
                                            : uses.has(kExtent)              ? kLargestGuess
                                            : is_small                       ? 2
                                                                             : 16);
  return {is_coefficient ? Role::kCoefficient : Role::kProblem, {value}, value};
}

bool holds(const Multiple& multiple, const MacroValues& values) {
  const std::optional<double> size = multiple.size.at(values);
  const std::optional<double> unit = multiple.unit.at(values);
  if (!size || !unit || !(*unit > 0) || !std::isfinite(*size / *unit)) return true;
  return std::abs(*size / *unit - std::round(*size / *unit)) < 1e-9;
}

// Doubles one of the size's macros, or failing that halves one of the unit's.
bool approach(const Multiple& multiple, const std::map<std::string, OpenMacro>& macros,
              const UsesByMacro& uses, Knobs& knobs) {
  const Polynomial quotient = multiple.size / multiple.unit;
  const auto& powers = quotient.terms().begin()->first;
  for (const bool grows : {true, false}) {
    if (!grows && multiple.reason == Multiple::Reason::kShared) break;
    Knob* best = nullptr;
    bool is_listed = false;
    for (const auto& [name, power] : powers) {
      const auto macro = macros.find(name);
      const auto knob = knobs.find(name);
      if (knob == knobs.end() || (macro != macros.end() && macro->second.fallback)) continue;
      Knob& candidate = knob->second;
      const bool can_move = grows ? power > 0 && candidate.preferred < kLargestGuess
                                  : power < 0 && candidate.preferred % 2 == 0;
      if (!can_move || candidate.preferred == 0 || candidate.role == Role::kSwitch) continue;
      if (best != nullptr && best->preferred >= candidate.preferred) continue;
      best = &candidate;
      is_listed =
          macro != macros.end() && (macro->second.is_width || uses.at(name).equals.size() > 1);
    }
    if (best == nullptr) continue;
    const int before =
        std::exchange(best->preferred, grows ? 2 * best->preferred : best->preferred / 2);
    std::set<int> values{best->preferred};
    for (const int value : best->values) {
      // A ladder that starts at the default moves with it, but the source's own values stay.
      const bool moves = grows && !is_listed && best->values[0] == before;
      if (moves && 2 * value <= kLargestGuess) values.insert(2 * value);
      if (!moves && (!grows || value != before)) values.insert(value);
    }
    best->values.assign(values.begin(), values.end());
    return true;
  }
  return false;
}

void meet_multiples(const std::vector<Multiple>& multiples,
                    const std::map<std::string, OpenMacro>& macros, const UsesByMacro& uses,
                    Knobs& knobs) {
  // Meeting one can undo another, and some sets cannot be met at all.
  constexpr int kMaxPasses = 32;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    bool has_moved = false;
    for (const Multiple& multiple : multiples) {
      const MacroValues values = default_values(knobs);
      // Doubling cannot supply an odd factor.
      constexpr double kAnyPowerOfTwo = 1 << 20;
      if (holds(multiple, values) ||
          !holds({multiple.size * Polynomial(kAnyPowerOfTwo), multiple.unit}, values)) {
        continue;
      }
      if (multiple.reason != Multiple::Reason::kShared ||
          std::ranges::all_of(multiple.size.names(), [&](const std::string& name) {
            return knobs.at(name).is_tuned() && uses.at(name).has(kTile);
          })) {
        has_moved |= approach(multiple, macros, uses, knobs);
      }
    }
    if (!has_moved) return;
  }
}

}  // namespace

Knobs choose_knobs(const std::map<std::string, OpenMacro>& macros, const UsesByMacro& uses,
                   const std::vector<std::vector<GroupSize>>& groups,
                   const std::vector<Multiple>& multiples) {
  std::set<std::string> in_group;
  for (const std::vector<GroupSize>& group : groups) {
    for (const GroupSize& axis : group) in_group.merge(axis.size.names());
  }
  // Up to this score, one sign more could have made it a size of the problem.
  constexpr int kDoubtfulScore = 2;
  Knobs knobs;
  for (const auto& [name, macro] : macros) {
    const MacroUses& use = uses.at(name);
    const int score = tuning_score(name, macro, use, in_group.contains(name));
    if (use.is_tested() && !use.has(kNumber) && !macro.is_width) {
      knobs[name] = switch_knob(macro, use);
    } else if (score > 0) {
      knobs[name] = size_knob(name, macro, use);
      if (score <= kDoubtfulScore) knobs[name].doubt = "little shows that it is free to tune";
    } else {
      knobs[name] = problem_knob(name, macro, use);
    }
  }
  for (auto& [name, knob] : group_knobs(groups, knobs)) knobs[name] = std::move(knob);
  for (const auto& [name, macro] : macros) {
    Knob& knob = knobs[name];
    if (!knob.is_tuned()) continue;
    std::erase_if(knob.values, [&](int value) { return macro.refused.contains(value); });
    if (knob.values.empty()) knob.values = {macro.value};
    if (macro.refused.contains(knob.preferred)) knob.preferred = knob.values[0];
    if (macro.fallback) take_fallback(knob, *macro.fallback, uses.at(name));
  }
  meet_multiples(multiples, macros, uses, knobs);
  return knobs;
}

MacroValues default_values(const Knobs& knobs) {
  MacroValues values;
  for (const auto& [name, knob] : knobs) values[name] = knob.preferred;
  return values;
}

std::optional<std::string> condition_for(const Multiple& multiple, const Knobs& knobs) {
  // Real conditions name two to four macros.
  constexpr size_t kMaxSettings = 4096;
  std::set<std::string> names = multiple.size.names();
  names.merge(multiple.unit.names());
  std::vector<MacroValues> settings(1);
  std::string exemptions;
  bool has_tuned = false;
  bool has_problem = false;
  for (const std::string& name : names) {
    const auto knob = knobs.find(name);
    if (knob == knobs.end() || settings.size() > kMaxSettings) return std::nullopt;
    (knob->second.is_tuned() ? has_tuned : has_problem) = true;
    // 0 turns off the code that divides by it.
    if (knob->second.values[0] == 0) exemptions += name + " == 0 or ";
    std::vector<MacroValues> longer;
    for (const MacroValues& setting : settings) {
      for (const int value : knob->second.values) {
        if (value != 0) longer.emplace_back(setting)[name] = value;
      }
    }
    settings = std::move(longer);
  }
  const auto met =
      std::ranges::count_if(settings, [&](const auto& values) { return holds(multiple, values); });
  // The user will give the problem another size, and a loop may test for a part that is left over.
  const bool may_bite = has_problem && (multiple.reason == Multiple::Reason::kDivision ||
                                        multiple.unit.at(default_values(knobs)) == 1);
  if (multiple.reason == Multiple::Reason::kShared || !has_tuned || met == 0 ||
      (has_problem ? !may_bite : met == std::ssize(settings))) {
    return std::nullopt;
  }
  return fmt::format("{}{} % {} == 0", exemptions, multiple.size.operand(),
                     multiple.unit.operand());
}

}  // namespace shortlist::kernels::analysis
