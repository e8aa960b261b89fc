#include "model/cost_model/model_state.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "kernels/base/identity.h"
#include "model/features/features.h"

namespace shortlist::model {
namespace {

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

bool Model::has_every_feature() const {
  return (!state_->general || state_->general->features == general_features()) &&
         std::ranges::all_of(state_->families, [](const auto& entry) {
           return entry.second.columns.features == features();
         });
}

Model Model::updated_from(const Model& shipped) const {
  if (!shipped.state_->general ||
      (state_->general && state_->general->features == general_features())) {
    return *this;
  }
  auto state = std::make_shared<State>(*state_);
  state->general = shipped.state_->general;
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

std::vector<float> general_shares(const Model::State& state, const SpaceSummary& space,
                                  std::span<const Workload> workloads, bool ask, int most_trees) {
  Table table{.columns = state.general ? state.general->features.size() : 0};
  std::vector<float> shares;
  for (const Workload& workload : workloads) {
    const ConfigEstimates estimates(space, workload);
    shares.push_back(static_cast<float>(general_base(estimates.rule_of_thumb)));
    if (ask && state.general) append_cells(state.general->features, estimates, table.cells);
  }
  if (ask && state.general) {
    const std::vector<float> outputs = state.general->booster.predict(table, most_trees);
    // From launch sizes alone, what held for other kernels is less likely to hold, and on another
    // device much less.
    double weight = state.general->weight;
    if (std::isnan(space.least_operations)) {
      weight *= state.general->devices.contains(space.device_name) ? 0.5 : 0.1;
    }
    for (size_t i = 0; i < shares.size(); ++i) shares[i] += weight * outputs[i];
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
