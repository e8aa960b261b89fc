#include "datasets/store/activations.h"

#include <algorithm>

#include "datasets/store/store.h"

namespace shortlist::datasets {
namespace {

// How much worse than the last model version 0.1 lets a new one be.
constexpr double kQualityNoise = 0.005;

bool was_promoted(const v1::ModelInfo& model) {
  return model.quality() >= model.previous_quality() - kQualityNoise ||
         model.verdict().ends_with("only in its new kernels");
}

uint32_t last_of(std::span<const uint32_t> activations) {
  return activations.empty() ? 0 : activations.back();
}

}  // namespace

std::vector<uint32_t> complete_activations(std::vector<uint32_t> recorded,
                                           std::span<const v1::ModelInfo> models) {
  const auto found = std::ranges::find_if(models, &v1::ModelInfo::active);
  const uint32_t active = found == models.end() ? 0 : found->version();
  if (last_of(recorded) == active) return recorded;
  const uint32_t newest = recorded.empty() ? 0 : std::ranges::max(recorded);
  for (const v1::ModelInfo& model : models) {
    if (model.version() > newest && model.version() < active && was_promoted(model)) {
      recorded.push_back(model.version());
    }
  }
  recorded.push_back(active);
  return recorded;
}

void Store::activate_model(uint32_t version) {
  std::vector<uint32_t> versions = activations();
  if (last_of(versions) == version) return;
  versions.push_back(version);
  set_activations(versions);
}

}  // namespace shortlist::datasets
