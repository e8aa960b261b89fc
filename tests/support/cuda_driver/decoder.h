#pragma once

#include <optional>

#include "tests/support/cuda_driver/ptx.h"

namespace stand_in {

// Several slots are a vector, or two results such as `%r1|%p1`.
struct Operand {
  std::vector<uint32_t> slots;
  int64_t offset = 0;
};

// From a name such as "u32".
std::optional<Type> find_type(std::string_view name);

// The slot of a constant that is new to the kernel.
uint32_t add_slot(Kernel& kernel, uint64_t value = 0);

// Appends the instructions for an opcode such as "ld.global.f32", unless it is a branch, a call or
// a return. Throws Failure.
void decode(std::string_view opcode, std::vector<Operand> operands, Instruction guarded,
            Kernel& kernel);

}  // namespace stand_in
