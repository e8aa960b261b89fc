#include "model/training/fitting.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/records.h"
#include "model/features/features.h"

namespace shortlist::model {
namespace {

// These bound training's time and memory, whatever the size of the store.
constexpr size_t kMostFamilyRows = 150'000;
constexpr size_t kMostFamilyGroups = 1500;
constexpr size_t kGeneralRowsPerPair = 2400;
constexpr size_t kGeneralGroupsPerPair = 16;
constexpr size_t kMostGeneralPairs = 256;
// Fewer say too little about a kernel's space.
constexpr size_t kLeastPairTrials = 50;
// A group keeps this many rows however many groups there are, so that it still has an order.
constexpr size_t kLeastGroupRows = 8;
// A general booster takes most of a minute, so it is fitted again only once it could learn from
// half as many pairs again, or from this many more.
constexpr size_t kNewPairsForRefit = 12;
// With this many kernels, a general booster is believed as much as the analytical model.
constexpr double kKernelsForHalfWeight = 3;
// With this many trials of a kernel, they count as much as what holds in general.
constexpr double kTrialsForHalfPrior = 300;

// Small trees with heavy leaves, so that no leaf is one kernel's quirk. The counted booster has
// twice the columns and several times the kernels, so it can bear more and larger trees.
constexpr Booster::Settings kGeneralTrees{
    .trees = 100, .leaves = 16, .learning_rate = 0.08, .least_leaf_weight = 100};
constexpr Booster::Settings kCountedTrees{.trees = 250,
                                          .leaves = 40,
                                          .learning_rate = 0.06,
                                          .least_leaf_weight = 60,
                                          .column_share = 0.3};
// Triton's kernels are few, but much alike.
constexpr Booster::Settings kTiledTrees{.trees = 200,
                                        .leaves = 24,
                                        .learning_rate = 0.06,
                                        .least_leaf_weight = 30,
                                        .column_share = 0.5};
// About the typical error on a new kernel.
constexpr float kMostCountedError = 0.15F;

// A family's trees grow with its rows, up to what ranks 100,000 configs in the time of a build.
Booster::Settings family_trees(double rows) {
  return {.trees = static_cast<int>(std::clamp(rows, 30.0, 200.0)),
          .leaves = static_cast<int>(std::clamp(std::sqrt(rows) / 1.5, 4.0, 64.0)),
          .learning_rate = 0.08,
          .least_leaf_weight = std::clamp(rows / 10'000, 0.7, 3.0)};
}

size_t count_trials(const Groups& infos) {
  size_t trials = 0;
  for (const GroupInfo* info : infos) trials += info->trials;
  return trials;
}

// Up to `most` of the groups, those with the most trials.
Groups largest(Groups infos, size_t most) {
  std::ranges::sort(infos, std::greater(), [](const GroupInfo* info) {
    return std::pair(info->trials, info->fingerprint);
  });
  infos.resize(std::min(infos.size(), most));
  return infos;
}

// The most rows for one group, such that all of them together have about `total`.
size_t quota(const Groups& largest_first, size_t total) {
  for (size_t left = largest_first.size(); left > 0; --left) {
    const size_t trials = largest_first[left - 1]->trials;
    if (trials * left > total) return std::max<size_t>(total / left, kLeastGroupRows);
    total -= trials;
  }
  return SIZE_MAX;
}

// Each kernel on each device that has timings enough to show what kernels are like.
std::vector<Groups> find_pairs(const Groups& infos) {
  std::map<std::pair<std::string, std::string>, Groups> all;
  for (const GroupInfo* info : infos) all[{info->family, info->device.name()}].push_back(info);
  std::vector<Groups> pairs;
  for (const auto& entry : all) {
    if (count_trials(entry.second) >= kLeastPairTrials) pairs.push_back(entry.second);
  }
  return pairs;
}

void add_general_rows(const LabelledGroup& labelled, FeatureExtractor::Inputs inputs,
                      const FeatureList& columns, double weight, TrainingSet& training_set) {
  const FeatureExtractor extractor(labelled.task, inputs);
  const SpaceSummary space = extractor.space(labelled.task.device());
  const bool is_counted = columns.front()->use == Feature::Use::kCounted;
  if (is_counted && std::isnan(space.least.total_us)) return;
  std::vector<Workload> workloads = extractor.workloads(labelled.points);
  for (size_t i = 0; i < workloads.size(); ++i) {
    Workload& workload = workloads[i];
    // It is asked both before and after a build, and mostly before.
    if (i % 3 == 1) workload.report = labelled.reports[i];
    if (!is_counted) workload.launches.clear();
    const ConfigEstimates estimates(space, workload);
    append_cells(columns, estimates, training_set.table.cells);
    training_set.bases.push_back(static_cast<float>(analytical_share(estimates)));
  }
  training_set.end_group(labelled, weight);
}

std::optional<General> fit_general(const std::vector<Groups>& pairs,
                                   FeatureExtractor::Inputs inputs, const FeatureList& columns,
                                   const TrainingOptions& options) {
  const Feature::Use use = columns.front()->use;
  TrainingSet training_set{.table = {.columns = columns.size()}};
  std::set<std::string> families;
  std::set<std::string> devices;
  Groups chosen;
  std::vector<std::pair<size_t, double>> quotas_and_weights;
  // They are in the order of their kernels, so an even spread leaves out the fewest of those.
  const size_t count = std::min(pairs.size(), kMostGeneralPairs);
  for (size_t i = 0; i < count; ++i) {
    const Groups infos = largest(pairs[i * pairs.size() / count], kGeneralGroupsPerPair);
    const size_t most = quota(infos, kGeneralRowsPerPair);
    families.insert(infos[0]->family);
    devices.insert(infos[0]->device.name());
    const double weight = std::sqrt(
        std::max(1.0, 1.0 * kGeneralRowsPerPair / static_cast<double>(count_trials(infos))));
    chosen.insert(chosen.end(), infos.begin(), infos.end());
    quotas_and_weights.resize(chosen.size(), {most, weight});
  }
  training_set.add_groups(chosen, options, [&](size_t i, LabelledGroup& labelled, auto& rows) {
    const auto [most, weight] = quotas_and_weights[i];
    labelled.thin(most);
    add_general_rows(labelled, inputs, columns, weight, rows);
    // It must also rank kernels that show nothing but their launch sizes.
    if (use == Feature::Use::kGeneral)
      add_general_rows(labelled, FeatureExtractor::Inputs::kGeometry, columns, weight, rows);
  });
  if (training_set.groups.empty()) return std::nullopt;
  const auto kernels = static_cast<double>(families.size());
  return General{
      use == Feature::Use::kCounted
          ? training_set.fit(kCountedTrees, options, kMostCountedError)
          : training_set.fit(use == Feature::Use::kTiled ? kTiledTrees : kGeneralTrees, options),
      columns, kernels / (kernels + kKernelsForHalfWeight), static_cast<uint32_t>(pairs.size()),
      devices};
}

Groups counted_groups(Groups infos) {
  std::erase_if(infos, [](const GroupInfo* info) { return !info->is_counted; });
  return infos;
}

Groups tiled_groups(Groups infos, bool is_tiled = true) {
  std::erase_if(infos, [&](const GroupInfo* info) { return info->is_tiled != is_tiled; });
  return infos;
}

// False if it is left as it is.
bool refit_if_stale(std::optional<General>& general, const Groups& infos,
                    FeatureExtractor::Inputs inputs, const FeatureList& columns,
                    const TrainingOptions& options) {
  const std::vector<Groups> pairs = find_pairs(infos);
  if (pairs.empty() || (has_columns(general, columns) &&
                        pairs.size() < general->pairs + std::min<size_t>((general->pairs + 1) / 2,
                                                                         kNewPairsForRefit))) {
    return false;
  }
  general = fit_general(pairs, inputs, columns, options);
  return true;
}

std::vector<uint64_t> fingerprints(const Groups& infos) {
  std::vector<uint64_t> all;
  for (const GroupInfo* info : infos) all.push_back(info->fingerprint);
  std::ranges::sort(all);
  return all;
}

FamilyColumns find_columns(const Groups& infos) {
  std::set<std::string> keys;
  std::set<std::string> axes;
  for (const GroupInfo* info : infos) {
    axes.insert(info->axes.begin(), info->axes.end());
    for (const auto& entry : info->problem) keys.insert(entry.first);
  }
  return {family_features(std::ranges::any_of(infos, &GroupInfo::is_counted)),
          {axes.begin(), axes.end()},
          {keys.begin(), keys.end()}};
}

Family fit_family(const Groups& all, const Model::State& state, FeatureExtractor::Inputs inputs,
                  const TrainingOptions& options) {
  const Groups infos = largest(all, kMostFamilyGroups);
  const FamilyColumns columns = find_columns(infos);
  const double prior_weight =
      1 / (1 + static_cast<double>(count_trials(infos)) / kTrialsForHalfPrior);
  const size_t most = quota(infos, kMostFamilyRows);
  std::vector<v1::Device> devices;
  std::map<std::string, std::set<std::string>> variants;
  for (const GroupInfo* info : infos) {
    for (const std::string& variant : info->variants) variants[info->device.name()].insert(variant);
    if (std::ranges::count(devices, info->device.name(), &v1::Device::name) == 0) {
      devices.push_back(info->device);
    }
  }
  TrainingSet training_set{.table = {.columns = columns.size()}};
  training_set.add_groups(infos, options, [&](size_t group, LabelledGroup& labelled, auto& part) {
    const v1::Device& device = infos[group]->device;
    labelled.thin(most);
    const FeatureExtractor extractor(labelled.task, inputs);
    const SpaceSummary space = extractor.space(device);
    const FamilyRows rows(columns, labelled.task, device);
    const std::vector<Workload> workloads = extractor.workloads(labelled.points);
    for (size_t i = 0; i < workloads.size(); ++i) {
      rows.append({space, workloads[i]}, labelled.points[i], part.table.cells);
    }
    for (const float general :
         general_shares(state, space, workloads, prior_weight > kLeastPrior)) {
      part.bases.push_back(static_cast<float>(family_base(prior_weight, general)));
    }
    part.end_group(labelled, 1);
  });
  return {training_set.fit(family_trees(static_cast<double>(training_set.shares.size())), options),
          columns,
          devices,
          fingerprints(all),
          prior_weight,
          variants};
}

std::map<std::string, Groups> by_family(const Groups& infos) {
  std::map<std::string, Groups> families;
  for (const GroupInfo* info : infos) {
    if (!info->source->is_corpus) families[info->family].push_back(info);
  }
  return families;
}

v1::ModelInfo describe(const Groups& infos) {
  std::set<std::string> kernels;
  std::set<std::string> devices;
  for (const GroupInfo* info : infos) {
    if (!info->source->is_corpus) kernels.insert(info->kernel);
    devices.insert(info->device.name());
  }
  v1::ModelInfo info;
  info.set_unix_ms(kernels::unix_ms_now());
  info.set_trials(count_trials(infos));
  info.set_groups(infos.size());
  info.mutable_kernels()->Assign(kernels.begin(), kernels.end());
  info.mutable_devices()->Assign(devices.begin(), devices.end());
  return info;
}

}  // namespace

Model::State fit_model(const Groups& infos, const Model::State& earlier,
                       FeatureExtractor::Inputs inputs, const TrainingOptions& options) {
  Model::State state = earlier;
  state.info = describe(infos);
  bool is_refitted = refit_if_stale(state.general, tiled_groups(infos, false), inputs,
                                    general_features(), options);
  is_refitted |=
      refit_if_stale(state.tiled, tiled_groups(infos), inputs, tiled_features(), options);
  is_refitted |=
      refit_if_stale(state.counted, counted_groups(infos), inputs, counted_features(), options);
  state.families.clear();
  for (const auto& [id, members] : by_family(infos)) {
    const auto known = earlier.families.find(id);
    const bool is_current = known != earlier.families.end() &&
                            known->second.columns.has_every_feature() &&
                            known->second.groups == fingerprints(members) &&
                            (!is_refitted || known->second.prior_weight <= kLeastPrior);
    state.families.emplace(
        id, is_current ? known->second : fit_family(members, state, inputs, options));
  }
  return state;
}

Model::State fit_for(const Groups& wanted, const Groups& infos, FeatureExtractor::Inputs inputs,
                     const TrainingOptions& options, const FeatureList& counted_columns) {
  Model::State state;
  const size_t counted =
      inputs == FeatureExtractor::Inputs::kAll ? counted_groups(wanted).size() : 0;
  const size_t tiled =
      inputs == FeatureExtractor::Inputs::kGeometry ? 0 : tiled_groups(wanted).size();
  if (counted + tiled < wanted.size())
    refit_if_stale(state.general, tiled_groups(infos, false), inputs, general_features(), options);
  if (tiled > 0)
    refit_if_stale(state.tiled, tiled_groups(infos), inputs, tiled_features(), options);
  if (counted > 0)
    refit_if_stale(state.counted, counted_groups(infos), inputs, counted_columns, options);
  for (const auto& [id, members] : by_family(infos)) {
    if (std::ranges::count(wanted, id, &GroupInfo::family) == 0) continue;
    state.families.emplace(id, fit_family(members, state, inputs, options));
  }
  return state;
}

}  // namespace shortlist::model
