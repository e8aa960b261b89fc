#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "datasets/store/store.h"
#include "model/training/training.h"

namespace shortlist::server {

// The groups of the timings that come with the product. A built-in's get its spec of today, so
// that their features are those that a request will have.
std::vector<model::GroupSource> shipped_groups(const std::filesystem::path& share);

// The shipped model and the store's, and which of them requests get.
class ModelRegistry {
 public:
  ModelRegistry(datasets::Store& store, std::filesystem::path share)
      : store_(store), share_(std::move(share)) {}

  struct Active {
    model::Model model;
    // Absent if no model could be loaded, and rules of thumb stand in.
    std::optional<v1::ModelInfo> info;
    // Why a model was refused.
    std::vector<std::string> notes;
  };
  // It follows the store, so one daemon's training reaches the others. A model that cannot be
  // loaded gives way to the shipped one.
  Active active();

  std::vector<v1::ModelInfo> list();
  // Throws BadInput if there is no such version, or it cannot be loaded.
  v1::ModelInfo activate(std::optional<uint32_t> version);

  // Throws Busy if another node is training.
  v1::ModelInfo train(const model::TrainingOptions& options);
  v1::Evaluation evaluate(const v1::EvaluateRequest& request,
                          const model::TrainingOptions& options);

  // Whether the features have changed since the last training, or the store has gained enough
  // trials to be worth another. It is for one thread.
  bool is_stale();

 private:
  model::Model load(uint32_t version);
  model::Model shipped_or_empty();
  bool is_outdated(uint32_t version);
  std::vector<model::GroupSource> all_groups();

  datasets::Store& store_;
  std::filesystem::path share_;
  std::mutex mutex_;
  std::optional<uint32_t> loaded_version_;
  Active active_;
  std::mutex training_;
  // The last that was found not to be outdated.
  uint32_t checked_version_ = 0;
};

}  // namespace shortlist::server
