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

size_t count_trials(const Notes& notes) {
  size_t trials = 0;
  for (const GroupNote* note : notes) trials += note->trials;
  return trials;
}

// Up to `most` of the groups, those with the most trials.
Notes largest(Notes notes, size_t most) {
  std::ranges::sort(notes, std::greater(), [](const GroupNote* note) {
    return std::pair(note->trials, note->fingerprint);
  });
  notes.resize(std::min(notes.size(), most));
  return notes;
}

// The most rows for one group, such that all of them together have about `total`.
size_t quota(const Notes& largest_first, size_t total) {
  for (size_t left = largest_first.size(); left > 0; --left) {
    const size_t trials = largest_first[left - 1]->trials;
    if (trials * left > total) return std::max<size_t>(total / left, 8);
    total -= trials;
  }
  return SIZE_MAX;
}

// Each kernel on each device that has timings enough to show what kernels are like.
std::vector<Notes> find_pairs(const Notes& notes) {
  std::map<std::pair<std::string, std::string>, Notes> all;
  for (const GroupNote* note : notes) all[{note->family, note->device.name()}].push_back(note);
  std::vector<Notes> pairs;
  for (const auto& entry : all) {
    if (count_trials(entry.second) >= kLeastPairTrials) pairs.push_back(entry.second);
  }
  return pairs;
}

int thread_count(const TrainingOptions& options) {
  return options.threads > 0 ? options.threads : core_count();
}

void add_general_rows(const Record& record, Survey::Sight sight, double weight, Lesson& lesson) {
  const Survey survey(record.task, sight);
  const Frame frame = survey.frame(record.task.device());
  for (const kernels::Point& point : record.points) {
    const Work work = survey.work(point);
    const Facts facts(frame, work);
    append_cells(general_features(), facts, lesson.table.cells);
    lesson.bases.push_back(static_cast<float>(general_base(facts.rule_of_thumb)));
  }
  lesson.end_group(record, weight);
}

void fit_general(const std::vector<Notes>& pairs, Survey::Sight sight,
                 const TrainingOptions& options, Model::State& state) {
  Lesson lesson{.table = {.columns = general_features().size()}};
  std::set<std::string> families;
  state.general_devices.clear();
  // They are in the order of their kernels, so an even spread leaves out the fewest of those.
  const size_t count = std::min(pairs.size(), kMostGeneralPairs);
  for (size_t i = 0; i < count; ++i) {
    const Notes& pair = pairs[i * pairs.size() / count];
    const Notes notes = largest(pair, kGeneralGroupsPerPair);
    const size_t most = quota(notes, kGeneralRowsPerPair);
    families.insert(notes[0]->family);
    state.general_devices.insert(notes[0]->device.name());
    const double weight = std::sqrt(
        std::max(1.0, 1.0 * kGeneralRowsPerPair / static_cast<double>(count_trials(notes))));
    for (const GroupNote* note : notes) {
      options.checkpoint();
      Record record(note->source->load());
      record.thin(most);
      add_general_rows(record, sight, weight, lesson);
      // It must also rank kernels that show nothing but their launch sizes.
      add_general_rows(record, Survey::Sight::kGeometry, weight, lesson);
    }
  }
  state.general = lesson.fit({.trees = 100,
                              .leaves = 16,
                              .learning_rate = 0.08,
                              .least_leaf_weight = 100,
                              .threads = thread_count(options)},
                             options);
  const auto kernels = static_cast<double>(families.size());
  state.general_weight = kernels / (kernels + 3);
  state.general_pairs = pairs.size();
}

std::vector<uint64_t> fingerprints(const Notes& notes) {
  std::vector<uint64_t> all;
  for (const GroupNote* note : notes) all.push_back(note->fingerprint);
  std::ranges::sort(all);
  return all;
}

FamilyColumns find_columns(const Notes& notes) {
  std::set<std::string> keys;
  std::set<std::string> axes;
  for (const GroupNote* note : notes) {
    axes.insert(note->axes.begin(), note->axes.end());
    for (const auto& entry : note->problem) keys.insert(entry.first);
  }
  return {{axes.begin(), axes.end()}, {keys.begin(), keys.end()}};
}

Family fit_family(const Notes& all, const Model::State& state, Survey::Sight sight,
                  const TrainingOptions& options) {
  const Notes notes = largest(all, kMostFamilyGroups);
  const FamilyColumns columns = find_columns(notes);
  const double prior_weight = 1 / (1 + static_cast<double>(count_trials(notes)) / 300);
  const size_t most = quota(notes, kMostFamilyRows);
  std::vector<v1::Device> devices;
  Lesson lesson{.table = {.columns = columns.size()}};
  for (const GroupNote* note : notes) {
    options.checkpoint();
    if (std::ranges::count(devices, note->device.name(), &v1::Device::name) == 0) {
      devices.push_back(note->device);
    }
    Record record(note->source->load());
    record.thin(most);
    const Survey survey(record.task, sight);
    const Frame frame = survey.frame(note->device);
    const FamilyRows rows(columns, record.task, note->device);
    const std::vector<Work> works = survey.works(record.points);
    for (size_t i = 0; i < works.size(); ++i) {
      rows.append({frame, works[i]}, record.points[i], lesson.table.cells);
    }
    for (const float general : general_shares(state, frame, works, prior_weight > kLeastPrior)) {
      lesson.bases.push_back(static_cast<float>(family_base(prior_weight, general)));
    }
    lesson.end_group(record, 1);
  }
  const auto rows = static_cast<double>(lesson.shares.size());
  const Booster::Settings settings{
      .trees = static_cast<int>(std::clamp(rows, 30.0, 200.0)),
      .leaves = static_cast<int>(std::clamp(std::sqrt(rows) / 1.5, 4.0, 64.0)),
      .learning_rate = 0.08,
      .least_leaf_weight = std::clamp(rows / 10'000, 0.7, 3.0),
      .threads = rows < 5000 ? 1 : thread_count(options)};
  return {lesson.fit(settings, options), columns, devices, fingerprints(all), prior_weight};
}

v1::ModelInfo describe(const Notes& notes) {
  std::set<std::string> kernels;
  std::set<std::string> devices;
  for (const GroupNote* note : notes) {
    kernels.insert(note->kernel);
    devices.insert(note->device.name());
  }
  v1::ModelInfo info;
  info.set_unix_ms(kernels::unix_ms_now());
  info.set_trials(count_trials(notes));
  info.set_groups(notes.size());
  info.mutable_kernels()->Assign(kernels.begin(), kernels.end());
  info.mutable_devices()->Assign(devices.begin(), devices.end());
  return info;
}

}  // namespace

Model::State fit_model(const Notes& notes, const Model::State& earlier, Survey::Sight sight,
                       const TrainingOptions& options) {
  Model::State state = earlier;
  state.info = describe(notes);
  state.families.clear();
  const std::vector<Notes> pairs = find_pairs(notes);
  const bool is_general_stale =
      !pairs.empty() && static_cast<double>(pairs.size()) >= kGeneralGrowth * earlier.general_pairs;
  if (is_general_stale) fit_general(pairs, sight, options, state);

  std::map<std::string, Notes> families;
  for (const GroupNote* note : notes) families[note->family].push_back(note);
  for (const auto& [id, members] : families) {
    const auto known = earlier.families.find(id);
    const bool is_current = known != earlier.families.end() &&
                            known->second.groups == fingerprints(members) &&
                            (!is_general_stale || known->second.prior_weight <= kLeastPrior);
    state.families.emplace(id,
                           is_current ? known->second : fit_family(members, state, sight, options));
  }
  return state;
}

Model::State fit_for(const Notes& wanted, const Notes& notes, Survey::Sight sight,
                     const TrainingOptions& options) {
  Model::State general;
  if (const std::vector<Notes> pairs = find_pairs(notes); !pairs.empty()) {
    fit_general(pairs, sight, options, general);
  }
  Notes kin = notes;
  std::erase_if(kin, [&](const GroupNote* note) {
    return std::ranges::count(wanted, note->family, &GroupNote::family) == 0;
  });
  return fit_model(kin, general, sight, options);
}

}  // namespace shortlist::model
