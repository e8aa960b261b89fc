#pragma once

#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "datasets/formats/header/current_choices.h"

namespace shortlist::datasets {

// A C header of the current choices, for apps that ship without the daemon. Returns what the user
// should be told: doubts, and what was left out or needs tuning again.
std::vector<std::string> write_header(std::ostream& out,
                                      std::span<const v1::ListChoicesResponse> stored,
                                      const Present& present = {});

}  // namespace shortlist::datasets
