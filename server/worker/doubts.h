#pragma once

// Reasons why passing the comparisons shows little. docs/verification.md lists them.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/program/plan.h"
#include "server/worker/buffer_comparator.h"

namespace shortlist::worker {

// For an output that `compare` leaves out wholly.
std::optional<std::string> doubt_about_uncompared(const v1::Spec& spec, const std::string& name);

// `adopted` has what a reference left in the outputs, and `unchanged` names those of them that
// still hold their fills.
std::vector<std::string> doubts_about_reference(
    const std::vector<kernels::Memory>& outputs,
    const std::map<std::string, BufferComparator>& adopted,
    const std::vector<std::string>& unchanged);

}  // namespace shortlist::worker
