#include "model/cost_model/model_state.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/base/identity.h"
#include "model/features/features.h"

namespace shortlist::model {
namespace {

// From launch sizes alone, what held for other kernels is less likely to hold, and on another
// device much less.
constexpr double kWeightBySizes = 0.5;
constexpr double kWeightBySizesElsewhere = 0.1;

// Text becomes an arbitrary number that a float holds exactly. Two splits single it out.
float value_cell(const kernels::Value& value) {
  if (value.is_number()) return to_cell(value.real());
  if (value.type() != kernels::Value::Type::kText) return to_cell(kernels::kUnknown);
  const std::string& text = value.text();
  return static_cast<float>(crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()) >>
                            8);
}

}  // namespace

Model::Model() : state_(std::make_shared<State>()) {}

const v1::ModelInfo& Model::info() const { return state_->info; }

bool Model::knows(const v1::Spec& spec) const {
  return state_->families.contains(kernels::family_id(spec));
}

bool Model::has_every_feature() const {
  return (!state_->general || has_columns(state_->general, general_features())) &&
         (!state_->counted || has_columns(state_->counted, counted_features())) &&
         (!state_->tiled || has_columns(state_->tiled, tiled_features())) &&
         std::ranges::all_of(state_->families, [](const auto& entry) {
           return entry.second.columns.has_every_feature();
         });
}

Model Model::updated_from(const std::function<Model()>& load_shipped) const {
  if (has_columns(state_->general, general_features()) &&
      has_columns(state_->counted, counted_features()) &&
      has_columns(state_->tiled, tiled_features()))
    return *this;
  const Model shipped = load_shipped();
  auto state = std::make_shared<State>(*state_);
  if (!has_columns(state->general, general_features()) && shipped.state_->general)
    state->general = shipped.state_->general;
  if (!has_columns(state->counted, counted_features()) && shipped.state_->counted)
    state->counted = shipped.state_->counted;
  if (!has_columns(state->tiled, tiled_features()) && shipped.state_->tiled)
    state->tiled = shipped.state_->tiled;
  return Model(std::move(state));
}

size_t FamilyColumns::size() const {
  return features.size() + axes.size() + problem_keys.size() + 1;
}

FamilyRows::FamilyRows(const FamilyColumns& columns, const kernels::Task& task,
                       const v1::Device& device)
    : features_(columns.features) {
  for (const std::string& name : columns.axes) {
    const auto axis = std::ranges::find(task.axes(), name, &kernels::Axis::name);
    axes_.emplace_back();
    if (axis != task.axes().end()) axes_.back() = axis - task.axes().begin();
  }
  for (const std::string& name : columns.problem_keys) {
    const auto entry = task.problem().find(name);
    constants_.push_back(
        value_cell(entry == task.problem().end() ? kernels::Value() : entry->second));
  }
  constants_.push_back(value_cell(device.name()));
}

void FamilyRows::append(const ConfigEstimates& estimates, std::span<const kernels::Value> point,
                        std::vector<float>& cells) const {
  append_cells(features_, estimates, cells);
  for (const std::optional<size_t>& axis : axes_) {
    cells.push_back(axis ? value_cell(point[*axis]) : to_cell(kernels::kUnknown));
  }
  cells.insert(cells.end(), constants_.begin(), constants_.end());
}

bool Family::lacks_variant(const std::string& device, const kernels::Value& variant) const {
  const auto tried = variants.find(device);
  return tried != variants.end() && variant.type() == kernels::Value::Type::kText &&
         !tried->second.contains(variant.text());
}

double analytical_share(const ConfigEstimates& estimates) {
  // A sample misses the best configs, but seldom by more than this.
  constexpr double kMostOverSample = 1.25;
  // Beyond that, a lead counts for just enough to keep the configs in order.
  constexpr double kMostBeyond = 0.1;
  const bool is_tiled = !std::isnan(estimates.stages);
  if (!estimates.time.is_known() && !is_tiled) return kShareByRules * estimates.rule_of_thumb;
  const double lead = is_tiled ? estimates.space.least_roofline_us / estimates.roofline_us
                               : estimates.space.least.total_us / estimates.time.total_us;
  if (lead <= kMostOverSample) return kShareByCounts * lead;
  return kShareByCounts *
         (kMostOverSample + kMostBeyond * std::fmax(1 - kMostOverSample / lead, 0));
}

std::vector<float> general_shares(const Model::State& state, const SpaceSummary& space,
                                  std::span<const Workload> workloads, bool ask, int most_trees) {
  struct Batch {
    const std::optional<General>& model;
    Table table;
    std::vector<size_t> rows;
  };
  std::array<Batch, 3> batches{{{state.general}, {state.counted}, {state.tiled}}};
  std::vector<float> shares;
  for (const Workload& workload : workloads) {
    const ConfigEstimates estimates(space, workload);
    const size_t kind = std::isnan(estimates.stages) ? (estimates.time.is_known() ? 1 : 0) : 2;
    if (Batch& batch = batches.at(kind); ask && batch.model) {
      append_cells(batch.model->features, estimates, batch.table.cells);
      batch.rows.push_back(shares.size());
    }
    shares.push_back(static_cast<float>(analytical_share(estimates)));
  }
  for (Batch& batch : batches) {
    if (batch.rows.empty()) continue;
    batch.table.columns = batch.model->features.size();
    const std::vector<float> outputs = batch.model->booster.predict(batch.table, most_trees);
    double weight = batch.model->weight;
    if (std::isnan(space.least_operations) && std::isnan(space.least.total_us)) {
      weight *= batch.model->devices.contains(space.device_name) ? kWeightBySizes
                                                                 : kWeightBySizesElsewhere;
    }
    for (size_t i = 0; i < outputs.size(); ++i) shares[batch.rows[i]] += weight * outputs[i];
  }
  return shares;
}

bool is_informative(const v1::Trial& trial) {
  if (trial.disturbed() || trial.status() == v1::Trial::STATUS_UNSPECIFIED) return false;
  return trial.status() != v1::Trial::OK || (std::isfinite(trial.time_ms()) && trial.time_ms() > 0);
}

uint64_t fingerprint(const v1::Timings& timings) {
  const std::string hash = kernels::hash_parts(
      {kernels::group_id(timings.group()), std::to_string(timings.trials_size())});
  return std::stoull(hash.substr(0, 16), nullptr, 16);
}

}  // namespace shortlist::model
