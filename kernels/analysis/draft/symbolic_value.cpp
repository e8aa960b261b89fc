#include "kernels/analysis/draft/symbolic_value.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace shortlist::kernels::analysis {
namespace {

using Value = SymbolicValue;
using enum MacroUses::Use;

// Past these, a value is no size or index that a person wrote, and is not followed.
constexpr size_t kMaxTerms = 24;
constexpr int kMaxDegree = 12;
constexpr size_t kMaxSpelling = 160;
constexpr double kLargestLiteral = 1 << 28;
// Real kernels give a few dozen.
constexpr size_t kMaxNotes = 256;

constexpr std::string_view kCounter = "#pass";

std::string local_id(size_t axis) { return "#local" + std::to_string(axis); }
std::string group_id(size_t axis) { return "#group" + std::to_string(axis); }

bool is_constant(const Polynomial& form) {
  return std::ranges::none_of(form.names(), [](const auto& name) { return name[0] == '#'; });
}

bool is_small(const Polynomial& form) {
  return form.terms().size() <= kMaxTerms && std::ranges::all_of(form.terms(), [](auto& term) {
           int degree = 0;
           for (const auto& [name, power] : term.first) degree += std::abs(power);
           const double factor = std::abs(term.second);
           return degree <= kMaxDegree && factor <= kLargestLiteral && factor * kLargestLiteral > 1;
         });
}

bool is_size(const Polynomial& form) {
  return form.is_product() && form.terms().begin()->second > 0 && is_constant(form);
}

Value merged(const Value& a, const Value& b) {
  Value result{.type = a.type != nullptr ? a.type : b.type};
  result.inherit(a);
  result.inherit(b);
  return result;
}

Operator mirrored(Operator op) {
  using enum Operator;
  return op == kLess           ? kGreater
         : op == kGreater      ? kLess
         : op == kLessEqual    ? kGreaterEqual
         : op == kGreaterEqual ? kLessEqual
                               : op;
}

}  // namespace

bool Value::is_constant() const { return analysis::is_constant(form); }

void Value::inherit(const Value& other) {
  sources |= other.sources;
  is_local |= other.is_local;
  for (const auto names :
       {&Value::macros, &Value::tiles, &Value::pitches, &Value::halos, &Value::buffers}) {
    (this->*names).insert((other.*names).begin(), (other.*names).end());
  }
}

Value constant(const Polynomial& form) { return {.form = form, .most = form}; }

Value SymbolicOperations::unknown(Value like) {
  like.form = Polynomial('#' + std::to_string(++names_made_));
  like.most.reset();
  like.equality.reset();
  return like;
}

Value SymbolicOperations::macro(const std::string& name) {
  evidence_.macros.insert(name);
  Value value = constant(Polynomial(name));
  value.macros = {name};
  return value;
}

Value SymbolicOperations::work_item_query(Builtin::Kind kind, const Value& axis) {
  using enum Builtin::Kind;
  const double number = axis.form.number().value_or(-1);
  const bool is_known = number >= 0 && number < 3;
  for (size_t i = 0; i < evidence_.axes.size(); ++i) {
    if (is_known && i != static_cast<size_t>(number)) continue;
    evidence_.axes[i].asks_global_id |= kind == kGlobalId;
    evidence_.axes[i].asks_local_id |= kind == kLocalId;
    evidence_.axes[i].asks_group_id |= kind == kGroupId;
  }
  Value value = unknown();
  if (kind == kGlobalId || kind == kLocalId) value.sources |= Value::kLocalId;
  if (kind == kGlobalId || kind == kGroupId) value.sources |= Value::kGroupId;
  if (!is_known) return value;
  const auto i = static_cast<size_t>(number);
  const Polynomial size(local_size_name(i));
  if (kind == kLocalSize) return constant(size);
  if (kind == kGroupId) value.form = Polynomial(group_id(i));
  if (kind == kGlobalId) value.form = Polynomial(group_id(i)) * size + Polynomial(local_id(i));
  if (kind == kLocalId) {
    value.form = Polynomial(local_id(i));
    value.most = size - Polynomial(1);
  }
  return value;
}

Value SymbolicOperations::combine(Operator op, const Value& a, const Value& b) {
  using enum Operator;
  if (op >= kLess) return compare(op, a, b);
  for (const auto& [one, other] : {std::pair(&a, &b), {&b, &a}}) {
    const bool is_real = (other->sources & Value::kFloat) && one->is_constant();
    note(one->macros, is_real ? kNumber | kReal : kNumber);
  }
  Value result;
  if ((a.sources | b.sources) & Value::kFloat) {
    result = unknown({.sources = Value::kFloat});
  } else if (op == kAdd || op == kSubtract) {
    result = add(op, a, b);
  } else if (op == kMultiply) {
    result = multiply(a, b);
  } else if (op == kDivide || op == kRemainder) {
    result = divide(op, a, b);
  } else if (op == kShiftLeft || op == kShiftRight) {
    if (b.is_constant()) note(b.macros, kExponent);
    const std::optional<double> bits = b.form.number();
    const Value power = bits ? constant(Polynomial(std::exp2(std::clamp(*bits, 0.0, 64.0))))
                             : spell("(2 ** {1})", b, b);
    // A shift to the right is meant to drop bits, so it asks for no multiple.
    result = op == kShiftLeft ? multiply(a, power) : spell("({} // {})", a, power);
  } else if (op == kMinimum || op == kMaximum) {
    note_limit(a, b);
    note_limit(b, a);
    result = spell(op == kMinimum ? "min({}, {})" : "max({}, {})", a, b);
    if (op == kMinimum && !result.most) result.most = a.most ? a.most : b.most;
  } else {
    result = unknown(merged(a, b));
  }
  const bool fits = is_small(result.form) && (!result.most || is_small(*result.most));
  return fits ? result : unknown(result);
}

Value SymbolicOperations::add(Operator op, const Value& a, const Value& b) {
  const bool subtracts = op == Operator::kSubtract;
  Value sum = merged(a, b);
  sum.form = subtracts ? a.form - b.form : a.form + b.form;
  if (a.most && b.most && !subtracts) sum.most = *a.most + *b.most;
  if (a.most && subtracts) sum.most = b.is_constant() ? *a.most - b.form : *a.most;
  if (sum.is_constant() && !a.form.is_zero()) {
    note(sum.macros, kAddend);
  } else if (b.is_constant() && b.macros.size() == 1 && b.form.is_product() &&
             (subtracts || a.sources == Value::kArgument)) {
    sum.halos.insert(*b.macros.begin());
  }
  note_position(sum.form);
  return sum;
}

Value SymbolicOperations::multiply(const Value& a, const Value& b) {
  Value product = merged(a, b);
  product.form = a.form * b.form;
  if (a.most && b.most) product.most = *a.most * *b.most;
  if (a.is_constant() == b.is_constant()) return product;
  const std::set<std::string>& macros = (a.is_constant() ? a : b).macros;
  const Value& scaled = a.is_constant() ? b : a;
  const bool is_coordinate = (scaled.sources & Value::kArgument) || limited_.contains(scaled.form);
  if (is_coordinate) product.pitches.insert(macros.begin(), macros.end());
  if (scaled.sources & Value::kGroupId) {
    product.tiles.insert(macros.begin(), macros.end());
    if (!is_coordinate) note(macros, kScalesGroupId);
  }
  return product;
}

Value SymbolicOperations::divide(Operator op, const Value& a, const Value& b) {
  const bool is_quotient = op == Operator::kDivide;
  Value result = spell(is_quotient ? "({} // {})" : "({} % {})", a, b);
  if (!b.is_constant()) return result;
  note(b.macros, kDivisor);
  if (a.sources == Value::kArgument) note(b.macros, kDividesSize);
  // As in `(n + M - 1) / M`.
  for (const std::string& name : b.macros) result.halos.erase(name);
  if (!is_size(b.form)) return result;
  if (const auto left = a.form.number(), right = b.form.number(); left && right) {
    const double whole = std::trunc(*left / *right);
    return constant(Polynomial(is_quotient ? whole : *left - whole * *right));
  }
  if (is_quotient && is_size(a.form)) {
    note_multiple({a.form, b.form});
    result.most = result.form = a.form / b.form;
  } else if (!a.is_constant()) {
    result.most = is_quotient ? a.most : b.form - Polynomial(1);
  }
  for (size_t axis = 0; axis < evidence_.axes.size(); ++axis) {
    const Polynomial id(local_id(axis));
    if (a.form != id &&
        a.form != id + Polynomial(group_id(axis)) * Polynomial(local_size_name(axis)))
      continue;
    note(b.macros, kDividesLocalId);
    if (a.form != id) continue;
    evidence_.axes[axis].team_sizes.insert(b.form);
    // Whole teams step as this fraction does, which is all that the clues need.
    if (is_quotient) result.form = id / b.form;
  }
  return result;
}

Value SymbolicOperations::compare(Operator op, const Value& a, const Value& b) {
  constexpr std::array kFormats{"({} < {})",  "({} <= {})", "({} > {})",   "({} >= {})",
                                "({} == {})", "({} != {})", "({} and {})", "({} or {})"};
  const Value spelt =
      spell(kFormats.at(static_cast<int>(op) - static_cast<int>(Operator::kLess)), a, b);
  Value truth{.form = spelt.form, .most = Polynomial(1)};
  if (op == Operator::kAnd || op == Operator::kOr) {
    note_truth(a);
    note_truth(b);
  } else if (note_test(op, a, b) || note_test(mirrored(op), b, a)) {
    const auto& [tested, literal] = a.form.name() ? std::pair(&a, &b) : std::pair(&b, &a);
    if (op == Operator::kEqual) truth.equality = {*tested->form.name(), *literal->form.number()};
  } else {
    const bool is_real = ((a.sources | b.sources) & Value::kFloat) != 0;
    for (const Value* side : {&a, &b})
      note(side->macros, is_real && side->is_constant() ? kNumber | kReal : kNumber);
    note_limit(a, b);
    note_limit(b, a);
  }
  return truth;
}

// A constant that a polynomial cannot express gets its own text as a name.
Value SymbolicOperations::spell(std::string_view format, const Value& a, const Value& b) {
  Value result = unknown(merged(a, b));
  if (!a.is_constant() || !b.is_constant()) return result;
  const std::string text = fmt::format(fmt::runtime(format), a.form.operand(), b.form.operand());
  if (text.size() <= kMaxSpelling) result.most = result.form = Polynomial(text);
  return result;
}

Value SymbolicOperations::choose(const Value& condition, const Value& chosen,
                                 const Value& otherwise) {
  note_truth(condition);
  if (!condition.is_constant()) return unknown(merged(chosen, otherwise));
  return spell("({} if " + condition.form.operand() + " else {})", chosen, otherwise);
}

Value SymbolicOperations::count_from(Value start, const Value& step) {
  start.inherit(step);
  start.form =
      start.form + step.form * Polynomial(std::string(kCounter) + std::to_string(++names_made_));
  start.most.reset();
  return is_small(start.form) ? start : unknown(start);
}

void SymbolicOperations::note(const std::set<std::string>& macros, uint32_t ways) {
  for (const std::string& name : macros) uses_[name].ways |= ways;
}

void SymbolicOperations::note_truth(const Value& condition) {
  const std::optional<std::string> name = condition.form.name();
  if (name && condition.macros.contains(*name)) note({*name}, kTruth);
}

// Returns whether this is a test of one macro against a literal.
bool SymbolicOperations::note_test(Operator op, const Value& tested, const Value& literal) {
  using enum Operator;
  const std::optional<std::string> name = tested.form.name();
  const std::optional<double> number = literal.form.number();
  if (!name || !tested.macros.contains(*name) || !number || std::abs(*number) >= kLargestLiteral)
    return false;
  MacroUses& uses = uses_[*name];
  const auto value = static_cast<int>(*number);
  if (op == kEqual || op == kNotEqual) {
    uses.equals.insert(value);
  } else {
    const int below = op == kLess || op == kGreaterEqual ? value - 1 : value;
    uses.thresholds.insert({std::max(below, 0), below + 1});
  }
  return true;
}

void SymbolicOperations::note_limit(const Value& position, const Value& limit) {
  const std::optional<std::string> name = limit.form.name();
  const bool is_extent =
      name && limit.macros.contains(*name) && (position.sources & Value::kGroupId);
  if (is_extent) note({*name}, kExtent);
  if ((!is_extent && !(limit.sources & Value::kArgument)) || position.is_constant()) return;
  limited_.insert(position.form);
  for (const std::string& tile : position.tiles) {
    // A pitch would scale the limit too.
    if (!limit.pitches.contains(tile)) note({tile}, kTile);
  }
}

void SymbolicOperations::note_loop(const Value& start, const Value& step, const Value& bound) {
  if (bound.is_constant()) note(bound.macros, kLoopBound);
  if (!step.is_constant()) return;
  note(step.macros, kNumber | kLoopStep);
  if (start.form.is_zero() && is_size(bound.form) && is_size(step.form)) {
    note_multiple({bound.form, step.form, Multiple::Reason::kLoop});
  }
  if (start.sources == Value::kLocalId && start.form.name() && bound.is_constant() &&
      bound.form.leading_term().name() && is_size(step.form)) {
    note_multiple({bound.form.leading_term(), step.form, Multiple::Reason::kShared});
  }
  // Each axis spans the stride of the next one, and the last spans the step.
  Polynomial span = step.form;
  for (size_t axis = evidence_.axes.size(); axis-- > 0;) {
    const Polynomial stride = start.form.coefficient(local_id(axis));
    if (stride.is_zero()) continue;
    note_clue(axis, GroupClue::Kind::kLoopStep, span, stride);
    span = stride;
  }
}

void SymbolicOperations::note_local_index(const Value& index, const Polynomial& length) {
  // Of a flattened array, the slowest axis spans the length.
  for (size_t axis = evidence_.axes.size(); axis-- > 0;) {
    const Polynomial stride = index.form.coefficient(local_id(axis));
    if (stride.is_zero()) continue;
    if (std::ranges::none_of(index.form.names(), [](auto& n) { return n.starts_with(kCounter); }))
      note_clue(axis, GroupClue::Kind::kLocalArray, length.leading_term(), stride);
    return;
  }
}

void SymbolicOperations::note_position(const Polynomial& position) {
  for (size_t axis = 0; axis < evidence_.axes.size(); ++axis) {
    const Polynomial stride = position.coefficient(local_id(axis));
    const Polynomial tile = position.coefficient(group_id(axis));
    if (stride.is_zero()) continue;
    if (axis + 1 < evidence_.axes.size()) {
      note_clue(axis, GroupClue::Kind::kRowLength, position.coefficient(local_id(axis + 1)),
                stride);
    }
    if (!is_size(tile)) continue;
    note_clue(axis, GroupClue::Kind::kGroupStride, tile, stride);
    for (const std::string& name : position.names()) {
      const Polynomial step = position.coefficient(name);
      if (name.starts_with(kCounter) && is_size(step) && step != tile &&
          std::ranges::includes(tile.names(), step.names())) {
        note_clue(axis, GroupClue::Kind::kItemStride, step, stride);
      }
    }
  }
}

// The work-items along an axis are `step` apart, and together cover `span`.
void SymbolicOperations::note_clue(size_t axis, GroupClue::Kind kind, const Polynomial& span,
                                   const Polynomial& step) {
  std::vector<GroupClue>& clues = evidence_.axes[axis].clues;
  if (!is_size(span) || !is_size(step) || clues.size() >= kMaxNotes) return;
  const Polynomial size = span / step;
  const auto& [powers, factor] = *size.terms().begin();
  const bool grows = std::ranges::any_of(powers, [](auto& each) { return each.second > 0; });
  const bool is_plain =
      std::ranges::none_of(powers, [](auto& each) { return each.first.ends_with(')'); });
  const bool is_new = std::ranges::none_of(
      clues, [&](const GroupClue& clue) { return clue.kind == kind && clue.size == size; });
  if (is_new && is_plain && (grows || (factor > 1 && factor == std::round(factor))))
    clues.push_back({kind, size});
}

void SymbolicOperations::note_multiple(const Multiple& multiple) {
  std::vector<Multiple>& all = evidence_.multiples;
  if (all.size() < kMaxNotes && std::ranges::count(all, multiple) == 0) all.push_back(multiple);
}

}  // namespace shortlist::kernels::analysis
