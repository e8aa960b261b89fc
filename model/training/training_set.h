#pragma once

// From stored timings to the rows that boosters are fitted to.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/cost_model/model_state.h"
#include "model/features/feature_extractor.h"
#include "model/training/training.h"

namespace shortlist::model {

// What one look at a group tells, without keeping its trials.
struct GroupInfo {
  const GroupSource* source = nullptr;
  std::string family;
  std::string kernel;
  v1::Device device;
  kernels::Problem problem;
  std::set<std::string> axes;
  // The named ones that have an informative trial.
  std::set<std::string> variants;
  uint64_t fingerprint = 0;
  // The informative ones.
  size_t trials = 0;
  // Whether its configs are likely to have a GPU's counts.
  bool is_counted = false;
  bool is_tiled = false;
};
using Groups = std::vector<const GroupInfo*>;

// Groups in which nothing worked are left out.
std::vector<GroupInfo> inspect_groups(const std::vector<GroupSource>& groups,
                                      const TrainingOptions& options);

// A group's configs, each once, with the best time in the group over theirs. The fastest is first.
struct LabelledGroup {
  explicit LabelledGroup(const v1::Timings& timings);

  // Keeps the fastest and a spread of the others.
  void thin(size_t most);

  kernels::Task task;
  std::vector<kernels::Point> points;
  std::vector<float> shares;
  std::vector<v1::CompilerReport> reports;
  // The share of the optimum that the group's best is likely to have, and how sure that is.
  double likely_top = 1;
  double certainty = 0;
};

// Rows of several groups.
struct TrainingSet {
  struct Group {
    size_t end;
    double likely_top;
    double certainty;
  };

  // Call it after adding the record's rows to `table` and `bases`.
  void end_group(const LabelledGroup& labelled, double weight);
  // Calls `add_rows` for each group with an empty set, on every core, and appends those in order.
  // Its first argument is the group's index.
  void add_groups(const Groups& infos, const TrainingOptions& options,
                  const std::function<void(size_t, LabelledGroup&, TrainingSet&)>& add_rows);
  // An error counts as no more than `most_error`, so that a kernel which the features misread does
  // not pull the trees its way.
  Booster fit(Booster::Settings settings, const TrainingOptions& options,
              float most_error = INFINITY) const;

  Table table;
  // What the booster's output is added to.
  std::vector<float> bases;
  std::vector<float> shares;
  std::vector<float> weights;
  std::vector<Group> groups;
};

}  // namespace shortlist::model
