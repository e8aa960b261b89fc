#include "datasets/formats/row_converter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/formats/cell_values.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"

namespace shortlist::datasets {
namespace {

using kernels::BadInput;
using kernels::kVariantKey;
using kernels::Value;

bool is_text(const Value& value) { return value.type() == Value::Type::kText; }

// What a value means, if it is text that spells a number or a boolean.
Value meaning(const Value& value) { return is_text(value) ? parse_value(value.text()) : value; }

bool equal_but_for_case(const Value& left, const Value& right) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return is_text(left) && is_text(right) &&
         std::ranges::equal(left.text(), right.text(), {}, lower, lower);
}

// Null unless exactly one item matches.
template <typename Items, typename Test>
const typename Items::value_type* only(const Items& items, const Test& matches) {
  if (std::ranges::count_if(items, matches) != 1) return nullptr;
  return &*std::ranges::find_if(items, matches);
}

}  // namespace

RowConverter::RowConverter(const v1::Spec& spec, const kernels::Problem& stated) {
  for (const v1::ProblemKey& key : spec.problem()) problem_keys_.insert(key.name());
  names_ = problem_keys_;
  for (const v1::Variant& variant : spec.variants()) {
    if (!variant.name().empty()) names_.insert(kVariantKey);
    Parameters& parameters = variants_[variant.name()];
    for (const v1::Parameter& parameter : variant.parameters()) {
      names_.insert(parameter.name());
      std::set<Value>& values = parameters[parameter.name()];
      for (const v1::Value& value : parameter.values()) values.insert(kernels::from_proto(value));
    }
  }
  if (variants_.empty()) throw BadInput("the spec has no parameters");
  for (const auto& [name, value] : stated) {
    const std::string* known = spec_name(name);
    (known != nullptr ? stated_[*known] : unused_[name]) = value;
  }
}

kernels::Problem RowConverter::fit(kernels::SettingsProto& config) {
  kernels::Settings given;
  std::set<std::string> strangers;
  for (const auto& [name, value] : config) {
    const std::string* known = spec_name(name);
    if (known == nullptr) {
      strangers.insert(fmt::format(
          "{} ({})", quote(name), kernels::suggest_spelling(name, {names_.begin(), names_.end()})));
    } else if (!given.emplace(*known, kernels::from_proto(value)).second) {
      throw BadInput("the row gives " + quote(*known) + " twice");
    }
  }
  if (!strangers.empty()) {
    throw BadInput(fmt::format("the spec has no parameter {}", fmt::join(strangers, ", nor ")));
  }
  given.insert(stated_.begin(), stated_.end());

  config.clear();
  std::vector<std::string> lacking;
  for (const auto& [name, listed] : take_variant(given, config)) {
    if (const auto entry = given.extract(name)) {
      config[name] = kernels::to_proto(convert(name, entry.mapped(), listed));
    } else if (listed.size() == 1) {
      config[name] = kernels::to_proto(*listed.begin());
    } else {
      lacking.push_back(quote(name));
    }
  }
  if (!lacking.empty()) {
    throw BadInput(fmt::format("the row has no value for {}", fmt::join(lacking, ", ")));
  }
  for (const auto& [name, value] : given) {
    if (problem_keys_.contains(name)) continue;
    throw BadInput(quote(name) + " belongs to another variant; leave it empty in this row");
  }
  return given;
}

const std::string* RowConverter::spec_name(const std::string& name) const {
  if (const auto exact = names_.find(name); exact != names_.end()) return &*exact;
  const std::string folded = fold(name);
  return only(names_, [&](const std::string& known) { return fold(known) == folded; });
}

const RowConverter::Parameters& RowConverter::take_variant(kernels::Settings& given,
                                                           kernels::SettingsProto& config) const {
  if (variants_.contains("")) return variants_.at("");
  const auto entry = given.extract(kVariantKey);
  if (!entry && variants_.size() > 1) throw BadInput("the row has no value for 'variant'");
  const std::string name = entry ? entry.mapped().str() : variants_.begin()->first;
  if (!variants_.contains(name)) {
    std::vector<std::string> known;
    known.reserve(variants_.size());
    for (const auto& variant : variants_) known.push_back(variant.first);
    throw BadInput(fmt::format("the spec has no variant {}; {}", quote(name),
                               kernels::suggest_spelling(name, known)));
  }
  config[kVariantKey].set_text(name);
  return variants_.at(name);
}

Value RowConverter::convert(const std::string& name, const Value& value,
                            const std::set<Value>& listed) {
  if (const auto exact = listed.find(value); exact != listed.end()) return *exact;
  Value meant = meaning(value);
  // The spec lists none where they depend on the problem or the device.
  if (listed.empty()) return meant;
  const auto is_alike = [&](const Value& other) {
    return meaning(other) == meant || equal_but_for_case(other, value);
  };
  if (const Value* alike = only(listed, is_alike)) return *alike;

  // Timings outlive edits to a spec, so any value of the right type is kept.
  unlisted_.insert(name);
  const auto lists = [&](Value::Type type) {
    return std::ranges::count(listed, type, &Value::type) > 0;
  };
  if (lists(meant.type())) return meant;
  if (lists(Value::Type::kText)) return value.str();
  try {
    return lists(Value::Type::kReal) ? Value(meant.real()) : Value(meant.integer());
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", quote(name), error.what()));
  }
}

}  // namespace shortlist::datasets
