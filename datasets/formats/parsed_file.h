#pragma once

// What a reader makes of a file, before the user's overrides are applied.

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "datasets/formats/timing_files.h"

namespace shortlist::datasets {

// The rows of one kernel, problem and device, in the file's own names and types.
struct Section {
  // Only one of our exports has a whole spec, and ids. Otherwise the spec has a name at most.
  v1::Timings timings;
  bool has_spec = false;
  // For each trial, its line or JSON path.
  std::vector<std::string> places;
  // Values that the file lists for a parameter, whether or not a row has them.
  std::map<std::string, std::set<kernels::Value>> listed_values;

  v1::Trial& add_row(std::string place) {
    places.push_back(std::move(place));
    return *timings.add_trials();
  }
};

struct ParsedFile {
  std::deque<Section> sections;
  std::vector<std::string> notes;
};

// Each throws BadInput, saying where the text is bad.
ParsedFile read_json(std::string text);
// The spec, if the user gave one, tells parameters from other columns.
ParsedFile read_csv(std::string_view text, const std::optional<v1::Spec>& spec);

// A spec that cannot be run, with the section's kernel name, parameters and problem keys.
v1::Spec infer_spec(const Section& section, const kernels::Problem& problem);

}  // namespace shortlist::datasets
