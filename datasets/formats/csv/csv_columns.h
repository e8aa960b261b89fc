#pragma once

// What the columns of a CSV file mean.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/formats/cell_values.h"

namespace shortlist::datasets {

inline constexpr std::string_view kConfigPrefix = "config.";
inline constexpr std::string_view kProblemPrefix = "problem.";
// A cell that starts with this is text, whatever follows. Spreadsheets have the same custom.
inline constexpr char kTextMark = '\'';

enum class Role {
  kIgnored,
  kParameter,
  kProblem,
  kKernel,
  kDevice,
  kStatus,
  kTime,
  kTimes,
  kCompileTime,
  kRegisters,
  kSpillBytes,
  kLocalBytes,
  kPrivateBytes,
  kMessage,
  kTimestamp,
  kUnixMs,
  kDisturbed,
  // Why a row of KTT's second table failed.
  kKttFailure,
  // These count in our exports alone.
  kId,
  kSource,
  kSpec,
  kProfile,
  kFormat,
  kCache,
  kEnergy,
};

struct Column {
  std::string heading;
  Role role = Role::kIgnored;
  // Of a parameter or a problem key.
  std::string name;
  // The spec gives this parameter text values, so "1,5" is no number.
  bool holds_text = false;
  // Of a time, if the heading names it.
  std::optional<TimeUnit> unit;
};

bool names_a_time(std::string_view heading);

// One column for each heading. Adds notes about what was assumed or left out. Throws BadInput if
// two columns mean the same.
std::vector<Column> read_header(std::span<const std::string_view> headings,
                                const std::optional<v1::Spec>& spec,
                                std::vector<std::string>& notes);

}  // namespace shortlist::datasets
