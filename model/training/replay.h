#pragma once

#include <optional>
#include <vector>

#include "model/search/candidate_set.h"
#include "model/search/search_loop.h"
#include "model/training/training_set.h"

namespace shortlist::model {

// Searches among the recorded configs of one group, through the loop that `tune` runs.
class Replay {
 public:
  explicit Replay(const v1::Timings& timings,
                  FeatureExtractor::Inputs inputs = FeatureExtractor::Inputs::kAll);

  const LabelledGroup& group() const { return group_; }
  CandidateSet candidates(const Model& model) const;

  struct Outcome {
    std::vector<v1::Trial> trials;
    // For each trial, the best recorded time over its own.
    std::vector<float> shares;
    std::optional<v1::Estimate> estimate;
    double seconds = 0;

    // The best share among the first `count` trials.
    double best(size_t count = SIZE_MAX) const;
  };
  // `compile_workers` is as for ReplayRunner, and the last as in SearchLoop::Options.
  Outcome run(Strategy& strategy, const v1::Budget& budget, size_t compile_workers = 0,
              double extra_until_seconds = 0) const;

 private:
  LabelledGroup group_;
  FeatureExtractor extractor_;
  // Shuffled, since the group is sorted by speed, which must not break ties.
  std::vector<kernels::Point> points_;
  TrialsByConfig recorded_;
};

// The exact mean of the best share among `draws` configs that are picked at random.
double random_search_share(const LabelledGroup& group, size_t draws);

}  // namespace shortlist::model
