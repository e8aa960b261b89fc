#include <fmt/core.h>

#include "datasets/formats/cell_values.h"
#include "datasets/formats/parsed_file.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/spec/task.h"

namespace shortlist::datasets {
namespace {

using kernels::kVariantKey;
using kernels::Value;

void add_problem_key(const std::string& name, const Value& value, v1::Spec& spec) {
  v1::ProblemKey& key = *spec.add_problem();
  key.set_name(name);
  key.set_default_value(value.repr());
  if (value.type() == Value::Type::kText || value.type() == Value::Type::kBoolean) {
    *key.add_choices() = kernels::to_proto(value);
  } else if (value.real() < 1) {
    key.set_minimum(value.repr());
  }
}

std::string variant_of(const v1::Trial& trial) {
  const auto variant = trial.config().find(kVariantKey);
  return variant != trial.config().end() ? kernels::from_proto(variant->second).str() : "";
}

}  // namespace

// Names and values are sorted, so that the order of rows and columns does not change the spec's id.
v1::Spec infer_spec(const Section& section, const kernels::Problem& problem) {
  std::map<std::string, std::map<std::string, std::set<Value>>> variants;
  bool has_gaps = false;
  section.for_each_row([&](const v1::Trial& trial) {
    const auto [variant, is_new] = variants.try_emplace(variant_of(trial));
    auto& parameters = variant->second;
    const size_t known = parameters.size();
    size_t given = 0;
    for (const auto& [name, value] : trial.config()) {
      if (name == kVariantKey) continue;
      ++given;
      std::set<Value>& values = parameters[name];
      values.insert(kernels::from_proto(value));
      if (values.size() < kernels::kMaxValues) continue;
      throw kernels::BadInput(
          fmt::format("{} has over {} values, too many for a parameter; remove it, or give --spec",
                      quote(name), kernels::kMaxValues - 1));
    }
    has_gaps = has_gaps || (!is_new && (given != known || parameters.size() != known));
  });
  if (variants.contains("") && variants.at("").empty()) {
    throw kernels::BadInput(section.first_place() + ": the rows have no parameters");
  }
  // Binding then reports the rows that name no variant.
  if (variants.size() > 1) variants.erase("");

  // With no spec, one value in a column is no reason to take it for a blank cell's.
  const auto refuse_gaps = [&](const v1::Trial& trial) {
    const auto own = variants.find(variant_of(trial));
    if (own == variants.end()) return;
    for (const auto& parameter : own->second) {
      if (trial.config().contains(parameter.first)) continue;
      throw kernels::BadInput("the row has no value for '" + parameter.first + "'");
    }
  };
  if (has_gaps) section.for_each_row(refuse_gaps);

  v1::Spec spec;
  spec.set_name(section.group.spec().name());
  spec.set_cannot_run("it was inferred from imported timings, and has no source");
  for (const auto& [name, value] : problem) add_problem_key(name, value, spec);
  for (auto& [variant_name, parameters] : variants) {
    v1::Variant& variant = *spec.add_variants();
    variant.set_name(variant_name);
    for (auto& [name, values] : parameters) {
      // With these, an unfinished run has the spec that the finished one will have.
      if (const auto listed = section.listed_values.find(name);
          listed != section.listed_values.end()) {
        values.insert(listed->second.begin(), listed->second.end());
      }
      v1::Parameter& parameter = *variant.add_parameters();
      parameter.set_name(name);
      for (const Value& value : values) *parameter.add_values() = kernels::to_proto(value);
      *parameter.mutable_default_value() = parameter.values(0);
    }
  }
  return spec;
}

}  // namespace shortlist::datasets
