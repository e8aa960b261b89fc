#pragma once

// What a config of a task builds and launches.

#include <optional>
#include <vector>

#include "kernels/spec/task.h"

namespace shortlist::kernels {

// The program has its source and options, but no id or binary. Throws BadInput if an expression
// fails, or gives a size that is not a positive whole number. Loops are unrolled: a scalar `k` that
// depends on a counter becomes `k[0]`, `k[1]` and so on, after the other arguments, and is not the
// app's to set.
v1::Plan make_plan(const Task& task, const Config& config);
// Absent if the spec has no reference kernels. They may take check_memories() too, by name.
std::optional<v1::Plan> make_reference_plan(const Task& task, const Config& default_config);
// Absent if the spec has no set-up kernels. They may write to any of memories(), inputs included.
std::optional<v1::Plan> make_setup_plan(const Task& task, const Config& default_config);

// Absent if the spec has no checking kernels. They take memories(), check_memories() and scratch
// buffers, all by name. A scratch buffer that the plan before them also has must be that same
// buffer, as that plan left it. Any other is the check's own. If the check has its own source, the
// program has only the macros that the source mentions, so most configs have the same program.
std::optional<v1::Plan> make_check_plan(const Task& task, const Config& config);
// Whether the default config's check plan is to run after the reference kernels. If they take one
// of the check's outputs, they write those outputs themselves, and it must not. Otherwise they take
// each scratch buffer that the check shares with a config, or the spec would have been refused.
bool check_follows_reference(const Task& task);

// One of the app's or the check's buffers or images. It is the same for every config.
struct Memory {
  v1::PlanArgument layout;
  // Its entry in the task's spec, for the fill, the expected data and the tolerance.
  const v1::Argument* argument = nullptr;
};

// In the spec's order. Throws BadInput if a size cannot be worked out.
std::vector<Memory> memories(const Task& task);
// Those that the check declares, less the scratch ones. They may be inputs as well as outputs, and
// no other argument has the name of one. Their `copy_of` may name one of memories(), or of these.
std::vector<Memory> check_memories(const Task& task);

}  // namespace shortlist::kernels
