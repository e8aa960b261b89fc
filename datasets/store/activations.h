#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shortlist/v1/model.pb.h"

namespace shortlist::datasets {

// The `recorded` activations, continued up to the active one of `models`. Version 0.1 changes the
// active model and records nothing, so what it did is inferred from training's verdicts.
std::vector<uint32_t> complete_activations(std::vector<uint32_t> recorded,
                                           std::span<const v1::ModelInfo> models);

}  // namespace shortlist::datasets
