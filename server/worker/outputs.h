#pragma once

#include <algorithm>
#include <vector>

#include "kernels/program/plan.h"

namespace shortlist::server {

inline bool has_expected_data(const kernels::Memory& memory) {
  return memory.argument->expected().kind_case() != v1::Fill::KIND_NOT_SET;
}

// The memories that are reset before each run and verified after it, the check's among them. Where
// a spec marks no output that is all of its own, so that no time counts unverified.
inline std::vector<kernels::Memory> outputs(const kernels::Task& task) {
  const std::vector<kernels::Memory> own = kernels::memories(task);
  std::vector<kernels::Memory> marked = kernels::check_memories(task);
  marked.insert(marked.begin(), own.begin(), own.end());
  std::erase_if(marked, [](const kernels::Memory& memory) {
    return memory.layout.access() == v1::Argument::IN && !has_expected_data(memory);
  });
  return marked.empty() ? own : marked;
}

}  // namespace shortlist::server
