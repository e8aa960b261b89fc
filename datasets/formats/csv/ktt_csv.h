#pragma once

// The CSV of KTT 1, and of the script with which KTT 2 converts its XML.

#include <span>
#include <string_view>
#include <vector>

#include "datasets/formats/csv/csv_columns.h"

namespace shortlist::datasets {

bool is_ktt_header(std::span<const std::string_view> headings);

// Gives their roles to the columns that are KTT's own: launch sizes, the compiler's figures, the
// profiler's counters, and the reason in its table of failures.
void mark_ktt_columns(std::vector<Column>& columns);

// The failure that one of KTT's messages stands for.
v1::Trial::Status ktt_failure(std::string_view message);

}  // namespace shortlist::datasets
