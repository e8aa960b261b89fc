#pragma once

// What a reader makes of a file, before the user's overrides are applied.

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/formats/text_file.h"
#include "datasets/formats/timing_files.h"
#include "datasets/store/spool.h"

namespace shortlist::datasets {

// The rows of one kernel, problem and device, in the file's own names and types.
class Section {
 public:
  explicit Section(Spool& spool) : spool_(spool), list_(spool.add_list()) {}

  // `place` is the row's line or JSON path.
  void add_row(std::string_view place, const v1::Trial& trial);
  // Adds the row's place to any BadInput that `take` throws.
  void for_each_row(const std::function<void(v1::Trial&)>& take) const;
  uint64_t rows() const { return rows_; }
  const std::string& first_place() const { return first_place_; }

  // Its spec has a name at most.
  v1::Group group;
  // Only one of our exports has a whole spec, and ids.
  std::shared_ptr<const v1::Spec> spec;
  // Values that the file lists for a parameter, whether or not a row has them.
  std::map<std::string, std::set<kernels::Value>> listed_values;

 private:
  Spool& spool_;
  size_t list_;
  uint64_t rows_ = 0;
  std::string first_place_;
};

struct ParsedFile {
  explicit ParsedFile(const std::filesystem::path& folder)
      : scratch_folder(folder), spool(folder) {}
  ParsedFile(const ParsedFile&) = delete;
  ParsedFile& operator=(const ParsedFile&) = delete;

  Section& add_section() { return sections.emplace_back(spool); }

  std::filesystem::path scratch_folder;
  Spool spool;
  std::deque<Section> sections;
  std::vector<std::string> notes;
};

// Each throws BadInput, saying where the text is bad.
void read_json(TextFile& text, ParsedFile& contents);
void read_xml(TextFile& text, ParsedFile& contents);
// The spec, if the user gave one, tells parameters from other columns.
void read_csv(TextFile& text, const std::optional<v1::Spec>& spec, ParsedFile& contents);

// A spec that cannot be run, with the section's kernel name, parameters and problem keys.
v1::Spec infer_spec(const Section& section, const kernels::Problem& problem);

}  // namespace shortlist::datasets
