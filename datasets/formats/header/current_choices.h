#pragma once

// Which of the stored choices a request would get now.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shortlist/v1/calls.pb.h"

namespace shortlist::datasets {

// What is known of how things stand. For the rest, the newest choice speaks.
struct Present {
  // The daemon's.
  std::vector<v1::Device> devices;
  // If set, only its choices count.
  std::optional<v1::Spec> spec;
};

struct CurrentChoices {
  // One for each back end, kernel, device, problem and objective. Those made for a number of
  // launches come before the others, and within each kind the oldest is first.
  std::vector<const v1::ListChoicesResponse*> choices;
  std::vector<std::string> notes;
};

CurrentChoices current_choices(std::span<const v1::ListChoicesResponse> stored,
                               const Present& present);

v1::Backend backend_of(const v1::ListChoicesResponse& stored);

// "the choice for gemm k=64,m=512 on NVIDIA H100".
std::string describe(const v1::Choice& choice);

}  // namespace shortlist::datasets
