#include "model/training/fitting.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/records.h"
#include "model/features/features.h"
#include "model/features/parallel.h"

namespace shortlist::model {
namespace {

// These bound training's time and memory, whatever the size of the store.
constexpr size_t kMostFamilyRows = 150'000;
constexpr size_t kMostFamilyGroups = 1500;
constexpr size_t kGeneralRowsPerPair = 2400;
constexpr size_t kGeneralGroupsPerPair = 16;
constexpr size_t kMostGeneralPairs = 64;
constexpr size_t kLeastPairTrials = 50;
// The general booster is fitted again once it could learn from this many times the pairs.
constexpr double kGeneralGrowth = 1.5;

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
    if (trials * left > total) return std::max<size_t>(total / left, 8);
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

int thread_count(const TrainingOptions& options) {
  return options.threads > 0 ? options.threads : core_count();
}

void add_general_rows(const LabelledGroup& labelled, FeatureExtractor::Inputs inputs, double weight,
                      TrainingSet& training_set) {
  const FeatureExtractor extractor(labelled.task, inputs);
  const SpaceSummary space = extractor.space(labelled.task.device());
  for (const kernels::Point& point : labelled.points) {
    const Workload workload = extractor.workload(point);
    const ConfigEstimates estimates(space, workload);
    append_cells(general_features(), estimates, training_set.table.cells);
    training_set.bases.push_back(static_cast<float>(general_base(estimates.rule_of_thumb)));
  }
  training_set.end_group(labelled, weight);
}

void fit_general(const std::vector<Groups>& pairs, FeatureExtractor::Inputs inputs,
                 const TrainingOptions& options, Model::State& state) {
  TrainingSet training_set{.table = {.columns = general_features().size()}};
  std::set<std::string> families;
  std::set<std::string> devices;
  // They are in the order of their kernels, so an even spread leaves out the fewest of those.
  const size_t count = std::min(pairs.size(), kMostGeneralPairs);
  for (size_t i = 0; i < count; ++i) {
    const Groups& pair = pairs[i * pairs.size() / count];
    const Groups infos = largest(pair, kGeneralGroupsPerPair);
    const size_t most = quota(infos, kGeneralRowsPerPair);
    families.insert(infos[0]->family);
    devices.insert(infos[0]->device.name());
    const double weight = std::sqrt(
        std::max(1.0, 1.0 * kGeneralRowsPerPair / static_cast<double>(count_trials(infos))));
    for (const GroupInfo* info : infos) {
      options.checkpoint();
      LabelledGroup labelled(info->source->load());
      labelled.thin(most);
      add_general_rows(labelled, inputs, weight, training_set);
      // It must also rank kernels that show nothing but their launch sizes.
      add_general_rows(labelled, FeatureExtractor::Inputs::kGeometry, weight, training_set);
    }
  }
  Booster booster = training_set.fit({.trees = 100,
                                      .leaves = 16,
                                      .learning_rate = 0.08,
                                      .least_leaf_weight = 100,
                                      .threads = thread_count(options)},
                                     options);
  const auto kernels = static_cast<double>(families.size());
  state.general = General{std::move(booster), general_features(), kernels / (kernels + 3),
                          static_cast<uint32_t>(pairs.size()), devices};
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
  return {features(), {axes.begin(), axes.end()}, {keys.begin(), keys.end()}};
}

Family fit_family(const Groups& all, const Model::State& state, FeatureExtractor::Inputs inputs,
                  const TrainingOptions& options) {
  const Groups infos = largest(all, kMostFamilyGroups);
  const FamilyColumns columns = find_columns(infos);
  const double prior_weight = 1 / (1 + static_cast<double>(count_trials(infos)) / 300);
  const size_t most = quota(infos, kMostFamilyRows);
  std::vector<v1::Device> devices;
  TrainingSet training_set{.table = {.columns = columns.size()}};
  for (const GroupInfo* info : infos) {
    options.checkpoint();
    if (std::ranges::count(devices, info->device.name(), &v1::Device::name) == 0) {
      devices.push_back(info->device);
    }
    LabelledGroup labelled(info->source->load());
    labelled.thin(most);
    const FeatureExtractor extractor(labelled.task, inputs);
    const SpaceSummary space = extractor.space(info->device);
    const FamilyRows rows(columns, labelled.task, info->device);
    const std::vector<Workload> workloads = extractor.workloads(labelled.points);
    for (size_t i = 0; i < workloads.size(); ++i) {
      rows.append({space, workloads[i]}, labelled.points[i], training_set.table.cells);
    }
    for (const float general :
         general_shares(state, space, workloads, prior_weight > kLeastPrior)) {
      training_set.bases.push_back(static_cast<float>(family_base(prior_weight, general)));
    }
    training_set.end_group(labelled, 1);
  }
  const auto rows = static_cast<double>(training_set.shares.size());
  const Booster::Settings settings{
      .trees = static_cast<int>(std::clamp(rows, 30.0, 200.0)),
      .leaves = static_cast<int>(std::clamp(std::sqrt(rows) / 1.5, 4.0, 64.0)),
      .learning_rate = 0.08,
      .least_leaf_weight = std::clamp(rows / 10'000, 0.7, 3.0),
      .threads = rows < 5000 ? 1 : thread_count(options)};
  return {training_set.fit(settings, options), columns, devices, fingerprints(all), prior_weight};
}

v1::ModelInfo describe(const Groups& infos) {
  std::set<std::string> kernels;
  std::set<std::string> devices;
  for (const GroupInfo* info : infos) {
    kernels.insert(info->kernel);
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
  state.families.clear();
  const std::vector<Groups> pairs = find_pairs(infos);
  const bool is_general_stale =
      !pairs.empty() &&
      (!earlier.general || earlier.general->features != general_features() ||
       static_cast<double>(pairs.size()) >= kGeneralGrowth * earlier.general->pairs);
  if (is_general_stale) fit_general(pairs, inputs, options, state);

  std::map<std::string, Groups> families;
  for (const GroupInfo* info : infos) families[info->family].push_back(info);
  for (const auto& [id, members] : families) {
    const auto known = earlier.families.find(id);
    const bool is_current = known != earlier.families.end() &&
                            known->second.columns.features == features() &&
                            known->second.groups == fingerprints(members) &&
                            (!is_general_stale || known->second.prior_weight <= kLeastPrior);
    state.families.emplace(
        id, is_current ? known->second : fit_family(members, state, inputs, options));
  }
  return state;
}

Model::State fit_for(const Groups& wanted, const Groups& infos, FeatureExtractor::Inputs inputs,
                     const TrainingOptions& options) {
  Model::State general;
  if (const std::vector<Groups> pairs = find_pairs(infos); !pairs.empty()) {
    fit_general(pairs, inputs, options, general);
  }
  Groups kin = infos;
  std::erase_if(kin, [&](const GroupInfo* info) {
    return std::ranges::count(wanted, info->family, &GroupInfo::family) == 0;
  });
  return fit_model(kin, general, inputs, options);
}

}  // namespace shortlist::model
