// What names mean: the problem, the device and the definitions.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/records.h"
#include "kernels/spec/compiled_task.h"
#include "kernels/spec/device_fields.h"

namespace shortlist::kernels {
namespace {

using Type = Value::Type;

// Text from a command line as the number or boolean that it spells, if it does.
Value read_text(const Value& value) {
  if (value.type() != Type::kText) return value;
  if (boost::iequals(value.text(), "true")) return true;
  if (boost::iequals(value.text(), "false")) return false;
  try {
    const Value number = evaluate_constant(value.text());
    return number.is_number() ? number : value;
  } catch (const BadInput&) {
    return value;
  }
}

Value pick_choice(const v1::ProblemKey& key, const Value& given) {
  std::vector<std::string> names;
  std::vector<Value> alike;
  const Value read = read_text(given);
  for (const v1::Value& entry : key.choices()) {
    Value choice = from_proto(entry);
    if (choice == given) return choice;
    if (choice == read || boost::iequals(choice.str(), given.str())) alike.push_back(choice);
    names.push_back(choice.str());
  }
  if (alike.size() == 1) return alike[0];
  throw BadInput(fmt::format("{:.80} is not an option; expected one of: {}", given.repr(),
                             fmt::join(names, ", ")));
}

Value convert(const Value& given, Type type) {
  if (type == Type::kText) return given.str();
  const Value value = read_text(given);
  if (type == Type::kInteger && value.type() != Type::kBoolean) return value.integer();
  if (type == Type::kReal && std::isfinite(value.real())) return value.real();
  if (type == Type::kBoolean && (value == Value(0) || value == Value(1))) return value.truth();
  throw BadInput(fmt::format("expected {}, not {:.80}",
                             type == Type::kBoolean ? "true or false" : "a finite number",
                             given.repr()));
}

Value key_value(const v1::ProblemKey& key, const Value* given, Scope& scope) {
  const Value fallback = key.default_value().empty() && !key.choices().empty()
                             ? from_proto(key.choices(0))
                             : scope.evaluate(key.default_value());
  if (!key.choices().empty()) return pick_choice(key, given != nullptr ? *given : fallback);
  Value value = convert(given != nullptr ? *given : fallback, fallback.type());
  Value least = fallback.type() == Type::kInteger ? Value(1) : Value();
  if (!key.minimum().empty()) least = scope.evaluate(key.minimum());
  if (!least.is_none() && value < least) {
    throw BadInput(fmt::format("it must be at least {}, not {}", least.str(), value.str()));
  }
  const Value most = key.maximum().empty() ? value : scope.evaluate(key.maximum());
  if (value > most) {
    throw BadInput(fmt::format("it must be at most {}, not {}", most.str(), value.str()));
  }
  return value;
}

[[noreturn]] void blame(const std::string& text, const BadInput& error) {
  throw SpecError(text, fmt::format("in `{:.200}`: {}", text, error.what()));
}

}  // namespace

Scope::Scope(Compiler& compiler, const v1::Device& device, const Problem& problem)
    : compiler_(compiler), device_(device) {
  for (const auto& [name, value] : problem) add(name, Expression::constant(value));
}

void Scope::add(const std::string& name, Expression meaning) {
  entries_[name] = {.meaning = std::move(meaning)};
}

void Scope::add(const v1::Definition& definition) {
  entries_[definition.name()] = {.definition = &definition};
}

void Scope::add_counter(const std::string& name, size_t input) {
  add(name, Expression::input(input));
  counters_[input] = name;
}

void Scope::forbid(const std::string& name, const std::string& reason) {
  entries_.try_emplace(name, Entry{.refusal = reason});
}

Expression Scope::compile(const std::string& text, const Inputs& counters) {
  if (text.empty()) return {};
  try {
    Expression expression =
        compiler_.compile(text, [this](const std::string& name) { return resolve(name); });
    confine(expression, text, counters);
    return expression;
  } catch (const SpecError&) {
    throw;
  } catch (const BadInput& error) {
    blame(text, error);
  }
}

void Scope::confine(const Expression& expression, const std::string& text,
                    const Inputs& counters) const {
  const std::string counter = counter_among(expression.inputs() & ~counters);
  if (!counter.empty()) blame(text, BadInput(fmt::format("'{}' {}", counter, kOutsideItsLoop)));
}

std::string Scope::counter_among(const Inputs& inputs) const {
  for (const auto& [input, name] : counters_) {
    if (inputs[input]) return name;
  }
  return "";
}

Expression Scope::resolve(const std::string& name) {
  if (constexpr std::string_view kPrefix = "device."; name.starts_with(kPrefix)) {
    // A spec gets the count that is in its trials' keys, which is also the one that an app sees.
    const bool is_corrected =
        name == "device.compute_units" && device_.has_reported_compute_units();
    const Value value = device_field(
        device_, is_corrected ? "reported_compute_units" : name.substr(kPrefix.size()));
    if (!value.is_none() && !device_.name().empty()) return Expression::constant(value);
    if (const auto found = entries_.find(name); found != entries_.end())
      return found->second.meaning;
    return Expression::absent(
        fmt::format("{} is not known; getattr(device, '{}', VALUE) gives a "
                    "value for such devices",
                    name, name.substr(kPrefix.size())));
  }
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& entry : entries_) names.push_back(entry.first);
    throw BadInput(fmt::format("unknown name '{:.80}'; {}", name, suggest_spelling(name, names)));
  }
  Entry& entry = found->second;
  if (!entry.meaning.empty()) return entry.meaning;
  if (entry.definition == nullptr) throw BadInput(fmt::format("'{}' {}", name, entry.refusal));
  if (entry.compiling) throw BadInput(fmt::format("'{}' is defined in terms of itself", name));
  entry.compiling = true;
  try {
    entry.meaning = compiler_.share(compile(entry.definition->expression(), ~Inputs()));
  } catch (const BadInput&) {
    entry.compiling = false;
    throw;
  }
  return entry.meaning;
}

Value Scope::evaluate(const std::string& text) {
  const Expression expression = compile(text);
  try {
    if (expression.empty()) throw BadInput("the expression is empty");
    Frame frame;
    return expression.evaluate(frame);
  } catch (const BadInput& error) {
    blame(text, error);
  }
}

Problem complete_problem(const v1::Group& group) {
  const Problem given = from_proto(group.problem());
  std::vector<std::string> names;
  for (const v1::ProblemKey& key : group.spec().problem()) names.push_back(key.name());
  for (const auto& [name, value] : given) {
    if (std::ranges::count(names, name) == 0) {
      throw BadInput(fmt::format("{} has no problem key '{:.80}'; {}", group.spec().name(), name,
                                 suggest_spelling(name, names)));
    }
  }
  Problem problem;
  Compiler compiler;
  // The same request is the same problem on every device.
  Scope scope(compiler, v1::Device::default_instance(), {});
  for (const std::string& name : names) scope.forbid(name, "is not an earlier key");
  for (const v1::ProblemKey& key : group.spec().problem()) {
    const auto found = given.find(key.name());
    try {
      problem[key.name()] = key_value(key, found == given.end() ? nullptr : &found->second, scope);
    } catch (const BadInput& error) {
      throw SpecError(key.name(), fmt::format("problem key '{}': {}", key.name(), error.what()));
    }
    scope.add(key.name(), Expression::constant(problem[key.name()]));
  }
  return problem;
}

}  // namespace shortlist::kernels
