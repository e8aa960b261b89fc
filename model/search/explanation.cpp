// What each feature did to a config's rank.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/base/records.h"
#include "model/cost_model/model_state.h"
#include "model/features/features.h"
#include "model/features/rules_of_thumb.h"
#include "model/search/candidate_set.h"
#include "model/search/leading_features.h"
#include "model/search/prediction.h"

namespace shortlist::model {
namespace {

// A row for the config that is explained, then one for each of the extractor's sample.
using Rows = std::span<const kernels::Point>;

size_t index_of(const Feature* feature) {
  return std::ranges::find(features(), feature) - features().begin();
}

// Adds what each column gives the first row beyond what it gives the mean of the others.
// The first columns are `listed`, and any others are the explanation's last.
void add_effects(const Table& parts, const FeatureList& listed, double weight,
                 v1::Explanation& explanation) {
  for (size_t column = 0; column < parts.columns; ++column) {
    double others = 0;
    for (size_t row = 1; row < parts.rows(); ++row) others += parts.row(row)[column];
    const size_t index = column < listed.size()
                             ? index_of(listed[column])
                             : explanation.features_size() - (parts.columns - column);
    v1::FeatureEffect& feature = *explanation.mutable_features(index);
    feature.set_effect(feature.effect() +
                       weight * (parts.row(0)[column] - others / (parts.rows() - 1)));
  }
}

// The rules multiply, so what their product falls short of 1 is shared out by their logarithms.
void append_rule_parts(const ConfigEstimates& estimates, Table& parts) {
  const size_t start = parts.cells.size();
  parts.cells.resize(start + parts.columns);
  if (estimates.time.is_known()) {
    parts.cells[start + index_of(find_feature("analytical_share"))] =
        static_cast<float>(analytical_share(estimates));
    return;
  }
  const double product = estimates.rule_of_thumb;
  const double scale = product == 1 ? 1 : (product - 1) / std::log(product);
  for (const Rule& rule : rules()) {
    parts.cells[start + index_of(find_feature(rule.feature))] +=
        static_cast<float>(kShareByRules * scale * std::log(rule.factor(estimates)));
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

void explain_family(const CostModel& cost_model, const SpaceSummary& space, Rows rows,
                    v1::Explanation& explanation, FeatureValues& values) {
  const Family& family = *cost_model.family();
  const kernels::Task& task = cost_model.task();
  for (const std::string& axis : family.columns.axes) {
    for (const kernels::Point& point : rows) {
      values[explanation.features_size()].push_back(task.config(point)[axis]);
    }
    add_setting(explanation, axis, task.config(rows[0]), "A parameter");
  }
  for (const std::string& key : family.columns.problem_keys) {
    add_setting(explanation, key, task.problem(), "A problem key");
  }
  add_setting(explanation, "device", {{"device", task.device().name()}}, "The device's name");

  const FamilyRows writer(family.columns, task, task.device());
  Table table{.columns = family.columns.size()};
  for (const kernels::Point& point : rows) {
    writer.append({space, cost_model.extractor().workload(point)}, point, table.cells);
  }
  add_effects(family.booster.contributions(table), family.columns.features,
              cost_model.family_weight(), explanation);

  explanation.add_notes(
      fmt::format("The model has timings of this kernel: {} group(s) from {} device(s).",
                  family.groups.size(), family.devices.size()));
  if (std::ranges::count(family.devices, task.device().name(), &v1::Device::name) == 0) {
    explanation.add_notes(
        "None is from this device, so the ranking is a blend of the known devices' and the effects "
        "are approximate.");
  } else if (family.lacks_variant(task.device().name(),
                                  task.config(rows[0])[kernels::kVariantKey])) {
    explanation.add_notes(
        "None from this device is of this variant, so its rank may rest on a similar device's, "
        "and the effects are approximate.");
  }
}

// The counts behind the features, which act on the ranking only through those.
void explain_source(const kernels::Task& task, const kernels::Point& point,
                    v1::Explanation& explanation) {
  const kernels::ConfigAnalysis analysis = kernels::SourceAnalyser(task).analyse(point);
  if (analysis.launches.empty()) {
    explanation.add_notes("The source was not analysed, so its features are missing: " +
                          analysis.failure);
    return;
  }
  const kernels::SourceFeatures& source = analysis.features;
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
  using Counts = kernels::LaunchCounts;
  const auto add_sum = [&](std::string_view name, std::string_view meaning,
                           double Counts::* count) {
    double sum = 0;
    for (const auto& launch : analysis.launches) sum += launch.counts.*count;
    add(name, meaning, sum);
  };
  add_sum("global_segments", "Cache lines that a subgroup's global accesses touch",
          &Counts::global_segments);
  add_sum("local_passes", "A subgroup's passes over the banks of local memory",
          &Counts::local_passes);
  add_sum("bank_conflicts", "Those passes that are due to bank conflicts", &Counts::bank_conflicts);
  add_sum("divergent_branches", "Branches that split a subgroup", &Counts::divergent_branches);
  add_sum("global_round_trips", "Times that a subgroup waits for global loads",
          &Counts::global_round_trips);
  add_sum("group_bytes", "The distinct bytes that a work-group loads", &Counts::group_bytes);
}

}  // namespace

v1::Explanation explain(const Model& model, const kernels::Task& task,
                        const std::optional<kernels::Config>& config) {
  const CostModel cost_model(model, FeatureExtractor(task));
  const FeatureExtractor& extractor = cost_model.extractor();
  const SpaceSummary& space = cost_model.space();
  std::vector<kernels::Point> rows{
      task.point(config ? *config : kernels::from_proto(predict(model, task, 1).at(0).config()))};
  rows.insert(rows.end(), extractor.sample().begin(), extractor.sample().end());

  v1::Explanation explanation;
  *explanation.mutable_config() = kernels::to_proto(task.config(rows[0]));
  if (config && !task.is_valid(*config))
    explanation.add_notes(
        "This config breaks a condition or a limit of the device, so it is never picked.");
  const Workload first = extractor.workload(rows[0]);
  for (const Feature* feature : features()) {
    add_column(explanation, feature->name, feature->meaning, feature->unit,
               feature->value({space, first}));
  }

  FeatureValues values;
  double general_weight = 1;
  if (const Family* family = cost_model.family()) {
    explain_family(cost_model, space, rows, explanation, values);
    general_weight -= cost_model.family_weight() * (1 - family->prior_weight);
  } else {
    explanation.add_notes(
        "The model has no timings of this kernel, so it ranks by its analytical model and by what "
        "other kernels have in common.");
  }
  Table rule_parts{.columns = features().size()};
  const std::optional<General>& general =
      GpuTime(space.hardware, first).is_known() ? model.state().counted : model.state().general;
  Table table{.columns = general ? general->features.size() : 0};
  for (const kernels::Point& point : rows) {
    const Workload workload = extractor.workload(point);
    const ConfigEstimates estimates{space, workload};
    append_rule_parts(estimates, rule_parts);
    if (general) append_cells(general->features, estimates, table.cells);
    for (int place = 0; place < std::ssize(features()); ++place) {
      const double value = features()[place]->value(estimates);
      values[place].push_back(std::isfinite(value) ? kernels::Value(value) : kernels::Value());
    }
  }
  add_effects(rule_parts, features(), general_weight, explanation);
  if (general) {
    add_effects(general->booster.contributions(table), general->features,
                general_weight * general->weight, explanation);
  }
  explain_source(task, rows[0], explanation);
  for (const std::string& sentence : describe_leading_features(explanation, values)) {
    explanation.add_notes(sentence);
  }
  auto& all = *explanation.mutable_features();
  std::stable_sort(all.pointer_begin(), all.pointer_end(), [](const auto* one, const auto* other) {
    return std::abs(one->effect()) > std::abs(other->effect());
  });
  return explanation;
}

}  // namespace shortlist::model
