#pragma once

// Compiles the arguments and launches of a variant, or of the kernels that verify it.

#include "kernels/spec/compiled_task.h"

namespace shortlist::kernels {

// The buffers and images among the arguments, less the scratch ones.
std::vector<BoundArgument> bind_memories(
    const google::protobuf::RepeatedPtrField<v1::Argument>& arguments, Scope& common);

// Sets the variant's program, reference, set-up and check. Throws SpecError.
void bind_programs(const Task::Compiled& task, Scope& scope, BoundVariant& variant);

// An expression for the size of a buffer or of local memory. It is 0 if the argument is left out.
std::string bytes_expression(const v1::Argument& argument);

}  // namespace shortlist::kernels
