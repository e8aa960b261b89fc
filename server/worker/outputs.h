#pragma once

#include <algorithm>
#include <vector>

#include "kernels/program/plan.h"

namespace shortlist::server {

inline bool has_expected_data(const kernels::Memory& memory) {
  return memory.argument->expected().kind_case() != v1::Fill::KIND_NOT_SET;
}

// The memories that are reset before each run and verified after it. Where a spec marks no output
// that is all of them, so that no time counts unverified.
inline std::vector<kernels::Memory> outputs(const kernels::Task& task) {
  const std::vector<kernels::Memory> all = kernels::memories(task);
  std::vector<kernels::Memory> marked = all;
  std::erase_if(marked, [](const kernels::Memory& memory) {
    return memory.layout.access() == v1::Argument::IN && !has_expected_data(memory);
  });
  return marked.empty() ? all : marked;
}

}  // namespace shortlist::server
