#include "datasets/formats/csv/ktt_csv.h"

#include <algorithm>
#include <array>
#include <map>

namespace shortlist::datasets {
namespace {

// Several kernels' columns are numbered, as in "Global size 0".
std::string_view unnumbered(std::string_view heading) {
  const size_t last = heading.find_last_not_of("0123456789");
  return last != std::string_view::npos && heading[last] == ' ' ? heading.substr(0, last) : heading;
}

// By the names that CUPTI's two interfaces and AMD's GPUPerfAPI give to their counters.
bool is_counter(std::string_view name) {
  const auto starts = [&](const char* start) { return name.starts_with(start); };
  const auto ends = [&](const char* end) { return name.ends_with(end); };
  return (name.find("__") != std::string_view::npos && name.find('.') != std::string_view::npos) ||
         name == "ipc" || name == "Wavefronts" ||
         std::ranges::any_of(std::array{"inst_", "flop_count_", "stall_", "VALU", "SALU"},
                             starts) ||
         std::ranges::any_of(std::array{"_occupancy", "_efficiency", "_utilization", "_throughput",
                                        "_transactions", "_hit_rate", "Insts"},
                             ends);
}

}  // namespace

bool is_ktt_header(std::span<const std::string_view> headings) {
  const auto has = [&](const char* folded) {
    return std::ranges::any_of(headings, [&](std::string_view heading) {
      return heading.find(' ') != std::string_view::npos && fold(unnumbered(heading)) == folded;
    });
  };
  return has("kernelname") && has("globalsize");
}

void mark_ktt_columns(std::vector<Column>& columns) {
  static const std::map<std::string, Role> kRoles{
      {"globalsize", Role::kIgnored},           {"localsize", Role::kIgnored},
      {"maximumworkgroupsize", Role::kIgnored}, {"constantmemorysize", Role::kIgnored},
      {"localmemorysize", Role::kLocalBytes},   {"privatememorysize", Role::kPrivateBytes},
      {"registerscount", Role::kRegisters}};
  // The counters follow the parameters.
  bool in_counters = false;
  for (Column& column : columns) {
    const std::string_view name = unnumbered(column.heading);
    // A parameter such as LOCAL_SIZE has no space.
    const auto own = name.find(' ') != name.npos ? kRoles.find(fold(name)) : kRoles.end();
    in_counters = in_counters || (column.name.empty() && is_counter(name));
    if (own != kRoles.end()) {
      column = {.heading = column.heading,
                .role = name == column.heading ? own->second : Role::kIgnored};
    } else if (in_counters && column.role == Role::kParameter && column.name.empty()) {
      column.role = Role::kIgnored;
    }
  }
  const std::string second = fold(columns[1].heading);
  const bool has_time = std::ranges::count(columns, Role::kTime, &Column::role) > 0;
  if (!has_time && (second == "errormessage" || second == "status")) {
    columns[1] = {.heading = columns[1].heading, .role = Role::kKttFailure};
  }
}

v1::Trial::Status ktt_failure(std::string_view message) {
  const std::string folded = fold(message);
  const auto has = [&](const char* word) { return folded.find(word) != std::string::npos; };
  if (has("resultsdiffer")) return v1::Trial::WRONG_RESULT;
  return has("build") || has("compil") ? v1::Trial::COMPILE_FAILED : v1::Trial::LAUNCH_FAILED;
}

}  // namespace shortlist::datasets
