#pragma once

// A parser may refuse an input with BadInput. Any other exception is a finding, as a crash is.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/base/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace shortlist::testing {

inline size_t refusals = 0;

template <typename Parse>
int try_input(const uint8_t* data, size_t size, const Parse& parse) {
  try {
    parse(std::string_view(reinterpret_cast<const char*>(data), size));
  } catch (const kernels::BadInput&) {
    ++refusals;
  }
  return 0;
}

}  // namespace shortlist::testing
