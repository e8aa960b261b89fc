#pragma once

// What instructions compute. A register's bits beyond its type's may be anything. Subnormal numbers
// are never flushed, approximations are exact, and doubles always round to nearest.

#include <string_view>

#include "tests/support/cuda_driver/ptx.h"

namespace stand_in {

// The outcomes of a comparison.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// The value's own bits, with their sign or with zeros above them.
inline uint64_t extend(Type type, uint64_t value) {
  const int spare = 64 - type.bits * (type.is_pair ? 2 : 1);
  return type.kind == Type::kSigned ? static_cast<int64_t>(value << spare) >> spare
                                    : value << spare >> spare;
}

// By a name such as "add" or "mul.wide". Null if there is none for the instruction's type.
Operation find_operation(std::string_view name, const Instruction& instruction);

}  // namespace stand_in
