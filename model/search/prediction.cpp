#include "model/cost_model/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/base/records.h"
#include "model/features/features.h"
#include "model/search/candidate_set.h"
#include "model/features/rules_of_thumb.h"
#include "model/cost_model/model_state.h"

namespace shortlist::model {
namespace {

// A row for the config that is explained, then one for each of the survey's sample.
using Rows = std::span<const kernels::Point>;

// Adds what each column gives the first row beyond what it gives the mean of the others.
void add_effects(const Table& parts, double weight, v1::Explanation& explanation) {
  for (size_t column = 0; column < parts.columns; ++column) {
    double others = 0;
    for (size_t row = 1; row < parts.rows(); ++row) others += parts.row(row)[column];
    v1::FeatureEffect& feature = *explanation.mutable_features(column);
    feature.set_effect(feature.effect() +
                       weight * (parts.row(0)[column] - others / (parts.rows() - 1)));
  }
}

// The rules multiply, so what their product falls short of 1 is shared out by their logarithms.
void append_rule_parts(const Facts& facts, Table& parts) {
  const size_t start = parts.cells.size();
  parts.cells.resize(start + parts.columns);
  const double product = facts.rule_of_thumb;
  const double scale = product == 1 ? 1 : (product - 1) / std::log(product);
  for (const Rule& rule : rules()) {
    const auto feature = std::ranges::find(features(), rule.feature, &Feature::name);
    parts.cells[start + (feature - features().begin())] +=
        static_cast<float>(general_base(scale * std::log(rule.factor(facts))));
  }
}

void add_column(v1::Explanation& explanation, std::string_view name, std::string_view meaning,
                std::string_view unit, double value) {
  v1::FeatureEffect& feature = *explanation.add_features();
  feature.set_name(std::string(name));
  feature.set_meaning(std::string(meaning));
  feature.set_unit(std::string(unit));
  if (std::isfinite(value)) feature.set_value(value);
}

void add_setting(v1::Explanation& explanation, const std::string& name,
                 const kernels::Settings& settings, std::string_view kind) {
  const auto entry = settings.find(name);
  const kernels::Value value = entry == settings.end() ? kernels::Value() : entry->second;
  if (value.type() == kernels::Value::Type::kText) {
    add_column(explanation, name, fmt::format("{}, here {}", kind, value.text()), "",
               kernels::kUnknown);
  } else {
    add_column(explanation, name, kind, "", value.is_number() ? value.real() : kernels::kUnknown);
  }
}

void explain_family(const Forecaster& forecaster, const Frame& frame, Rows rows,
                    v1::Explanation& explanation) {
  const Family& family = *forecaster.family();
  const kernels::Task& task = forecaster.task();
  for (const std::string& axis : family.columns.axes) {
    add_setting(explanation, axis, task.config(rows[0]), "A parameter");
  }
  for (const std::string& key : family.columns.problem_keys) {
    add_setting(explanation, key, task.problem(), "A problem key");
  }
  add_setting(explanation, "device", {{"device", task.device().name()}}, "The device's name");

  const FamilyRows writer(family.columns, task, task.device());
  Table table{.columns = family.columns.size()};
  for (const kernels::Point& point : rows) {
    writer.append({frame, forecaster.survey().work(point)}, point, table.cells);
  }
  add_effects(family.booster.contributions(table), forecaster.family_weight(), explanation);

  explanation.add_notes(
      fmt::format("The model has timings of this kernel: {} group(s) from {} device(s).",
                  family.groups.size(), family.devices.size()));
  if (std::ranges::count(family.devices, task.device().name(), &v1::Device::name) == 0) {
    explanation.add_notes(
        "None is from this device, so the ranking is a blend of the known devices' and the effects "
        "are approximate.");
  }
}

// The counts behind the features, which act on the ranking only through those.
void explain_source(const kernels::Task& task, const kernels::Point& point,
                    v1::Explanation& explanation) {
  std::string why;
  const kernels::SourceFeatures source = kernels::SourceAnalyser(task).features(point, &why);
  if (!why.empty()) {
    explanation.add_notes("The source was not analysed, so its features are missing: " + why);
    return;
  }
  explanation.set_pattern(std::string(kernels::pattern_name(source.pattern)));
  const auto add = [&](std::string_view name, std::string_view meaning, double value) {
    add_column(explanation, name, meaning, "", value);
  };
  add("float_operations", "Half and single precision arithmetic of a work-item",
      source.float_operations);
  add("double_operations", "Double precision arithmetic of a work-item", source.double_operations);
  add("integer_operations", "Integer arithmetic of a work-item", source.integer_operations);
  add("special_operations", "Divisions, roots and the like of a work-item",
      source.special_operations);
  add("global_loads", "A work-item's loads from global memory", source.global_loads);
  add("global_stores", "A work-item's stores to global memory", source.global_stores);
  add("local_loads", "A work-item's loads from local memory", source.local_loads);
  add("local_stores", "A work-item's stores to local memory", source.local_stores);
  add("constant_loads", "A work-item's loads from constant memory", source.constant_loads);
  add("branches", "Branches that a work-item passes", source.branches);
  add("loop_depth", "The deepest nest of loops", source.loop_depth);
  add("known_trip_share", "The share of loops whose trip count is known", source.known_trip_share);
}

}  // namespace

Model::Model() : state_(std::make_shared<State>()) {}

const v1::ModelInfo& Model::info() const { return state_->info; }

std::vector<v1::Prediction> Model::predict(const kernels::Task& task, size_t count) const {
  const Pool pool({*this, Survey(task), {}}, 0, std::min<size_t>(count, UINT32_MAX) * 2);
  std::vector<v1::Prediction> predictions;
  for (const size_t index : pool.ranking()) {
    if (predictions.size() == count) break;
    v1::Prediction& prediction = predictions.emplace_back();
    *prediction.mutable_config() = kernels::to_proto(task.config(pool[index].point));
    prediction.set_score(pool.score(pool[index].point));
  }
  return predictions;
}

v1::Explanation Model::explain(const kernels::Task& task) const {
  const Pool pool({*this, Survey(task), {}}, 0);
  const Forecaster& forecaster = pool.forecaster();
  const Survey& survey = forecaster.survey();
  const Frame frame = survey.frame(task.device());
  std::vector<kernels::Point> rows{pool[pool.ranking().front()].point};
  rows.insert(rows.end(), survey.sample().begin(), survey.sample().end());

  v1::Explanation explanation;
  *explanation.mutable_config() = kernels::to_proto(task.config(rows[0]));
  const Work first = survey.work(rows[0]);
  for (const Feature& feature : features()) {
    add_column(explanation, feature.name, feature.meaning, feature.unit,
               feature.value({frame, first}));
  }

  double general_weight = 1;
  if (const Family* family = forecaster.family()) {
    explain_family(forecaster, frame, rows, explanation);
    general_weight -= forecaster.family_weight() * (1 - family->prior_weight);
  } else {
    explanation.add_notes(
        "The model has no timings of this kernel, so it ranks by rules of thumb and by what other "
        "kernels have in common.");
  }
  Table rule_parts{.columns = features().size()};
  Table table{.columns = general_features().size()};
  for (const kernels::Point& point : rows) {
    const Work work = survey.work(point);
    append_rule_parts({frame, work}, rule_parts);
    append_cells(general_features(), {frame, work}, table.cells);
  }
  add_effects(rule_parts, general_weight, explanation);
  if (state_->general) {
    add_effects(state_->general->contributions(table), general_weight * state_->general_weight,
                explanation);
  }
  explain_source(task, rows[0], explanation);
  auto& all = *explanation.mutable_features();
  std::stable_sort(all.pointer_begin(), all.pointer_end(), [](const auto* one, const auto* other) {
    return std::abs(one->effect()) > std::abs(other->effect());
  });
  return explanation;
}

}  // namespace shortlist::model
