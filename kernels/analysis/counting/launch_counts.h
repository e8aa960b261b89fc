#pragma once

// What a launch asks of a GPU once it is compiled: loops unrolled, invariants hoisted, products
// fused with sums, and repeated or adjacent loads merged.

namespace shortlist::kernels {

// The figures of a device's memory that the counts depend on.
struct MemoryLayout {
  int subgroup_size = 32;
  // The first cache looks up a line at a time, and fetches the sectors of it that are missing.
  int line_bytes = 128;
  int sector_bytes = 32;
  // Of local memory, each four bytes wide.
  int banks = 32;
};

struct LaunchCounts {
  double groups = 0;
  double group_size = 0;
  // A work-group's, in the variables that it uses and in its arguments or dynamic shared memory.
  double local_bytes = 0;
  // Those in the variables alone.
  double static_local_bytes = 0;

  // What the mean subgroup issues. The total has the memory instructions too.
  double instructions = 0;
  double float_instructions = 0;
  double double_instructions = 0;
  double integer_instructions = 0;
  double special_instructions = 0;
  // For tensor cores, in products of 16 by 8 by 16 halves or as much work of another type.
  double tensor_instructions = 0;
  double branches = 0;
  double divergent_branches = 0;
  double barriers = 0;
  // The total, with each instruction weighted by the share of the lanes that run it.
  double lane_instructions = 0;

  // The mean subgroup's global memory instructions, and the lines that they touch.
  double global_loads = 0;
  double global_stores = 0;
  double global_segments = 0;
  // The bytes that its lanes ask for, and those of the whole sectors that this takes.
  double requested_bytes = 0;
  double load_sector_bytes = 0;
  double store_sector_bytes = 0;
  // Its atomic operations on global memory, one for each lane.
  double global_atomics = 0;

  // Its local memory instructions, the passes that the banks need, and those due to conflicts.
  double local_accesses = 0;
  double local_passes = 0;
  double bank_conflicts = 0;
  double local_atomic_passes = 0;
  // Constant memory serves one address in a pass.
  double constant_passes = 0;
  // Accesses to private arrays that cannot be registers, because their index is not a constant.
  double stack_accesses = 0;

  // What the busiest subgroup issues, and how often it must wait for loads that it cannot overlap.
  double longest_instructions = 0;
  double global_round_trips = 0;
  double local_round_trips = 0;

  // The distinct bytes that a work-group loads: in all, and as whole lines in one pass of a loop.
  double group_bytes = 0;
  double working_set_bytes = 0;
  // The distinct bytes that it stores, and the distinct lines that it loads or stores.
  double group_store_bytes = 0;
  double group_lines = 0;
  // The distinct bytes that the launch reads or writes.
  double memory_bytes = 0;
  // The atomic requests that the busiest sector of a buffer gets.
  double atomics_per_sector = 0;

  // A work-item's private arrays that are registers, and those that are not.
  double register_bytes = 0;
  double stack_bytes = 0;
  // The most that a work-item loads in one pass of unrolled code, which takes registers too.
  double unrolled_load_bytes = 0;
  // In instructions.
  double code_size = 0;
};

}  // namespace shortlist::kernels
