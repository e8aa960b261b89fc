#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "model/cost_model/model.h"
#include "shortlist/v1/calls.pb.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::model {

// One group's timings, loaded when they are needed so that they need not all be in memory.
struct GroupSource {
  std::function<v1::Timings()> load;
  // From the product's own dataset, not the user's store.
  bool shipped = false;
  // Of the corpus, which teaches the general boosters alone: a user's kernel of the same name is
  // another kernel.
  bool is_corpus = false;
};

struct TrainingOptions {
  // 0 means every core.
  int threads = 0;
  // Called often. It may block, to keep out of a measurement's way, or throw, to give up.
  std::function<void()> checkpoint = [] {};
};

// Learns from every group, however few or small they are.
Model train(const std::vector<GroupSource>& groups, const TrainingOptions& options);

struct Retrained {
  // Trained on every group. Its info has the verdict.
  Model model;
  // Whether it should replace the current model: it did no worse on held-out groups, or it knows a
  // kernel that the current one does not, or there was too little to hold out.
  bool promote = false;
};

Retrained retrain(const Model& current, const std::vector<GroupSource>& groups,
                  const TrainingOptions& options);

// Throws BadInput if the groups leave nothing to hold out.
v1::Evaluation evaluate(const v1::EvaluateRequest& request, const std::vector<GroupSource>& groups,
                        const TrainingOptions& options);

}  // namespace shortlist::model
