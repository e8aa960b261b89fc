#include <fmt/core.h>

#include "datasets/formats/cell_values.h"
#include "datasets/formats/parsed_file.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"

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

}  // namespace

// Names and values are sorted, so that the order of rows and columns does not change the spec's id.
v1::Spec infer_spec(const Section& section, const kernels::Problem& problem) {
  std::map<std::string, std::map<std::string, std::set<Value>>> variants;
  for (const v1::Trial& trial : section.timings.trials()) {
    const auto variant = trial.config().find(kVariantKey);
    const bool is_named = variant != trial.config().end();
    auto& parameters = variants[is_named ? kernels::from_proto(variant->second).str() : ""];
    for (const auto& [name, value] : trial.config()) {
      if (name != kVariantKey) parameters[name].insert(kernels::from_proto(value));
    }
  }
  if (variants.contains("") && variants.at("").empty()) {
    throw kernels::BadInput(section.places.front() + ": the rows have no parameters");
  }
  // Binding then reports the rows that name no variant.
  if (variants.size() > 1) variants.erase("");

  // With no spec, one value in a column is no reason to take it for a blank cell's.
  for (int row = 0; row < section.timings.trials_size(); ++row) {
    const kernels::SettingsProto& config = section.timings.trials(row).config();
    const bool is_named = config.contains(kVariantKey);
    const auto own =
        variants.find(is_named ? kernels::from_proto(config.at(kVariantKey)).str() : "");
    if (own == variants.end()) continue;
    for (const auto& parameter : own->second) {
      if (config.contains(parameter.first)) continue;
      throw kernels::BadInput(section.places[row] + ": the row has no value for '" +
                              parameter.first + "'");
    }
  }

  v1::Spec spec;
  spec.set_name(section.timings.group().spec().name());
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
