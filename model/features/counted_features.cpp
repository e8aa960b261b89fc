#include "model/features/counted_features.h"

#include <array>
#include <cmath>

namespace shortlist::model {
namespace {

using Counts = kernels::LaunchCounts;

constexpr std::string_view kTime = "analytical times";
constexpr std::string_view kOccupancy = "occupancy";
constexpr std::string_view kInstructions = "instructions";
constexpr std::string_view kAccess = "segments and banks";
constexpr std::string_view kReuse = "reuse";
constexpr std::string_view kOverlap = "loads in flight";

constexpr Feature counted(std::string_view topic, std::string_view name, std::string_view meaning,
                          std::string_view unit, double (*value)(const ConfigEstimates&)) {
  return {.name = name,
          .meaning = meaning,
          .unit = unit,
          .use = Feature::Use::kCounted,
          .compute = value,
          .topic = topic};
}

double groups_per_unit(const ConfigEstimates& f) {
  return f.time.main->groups / f.hardware.compute_units;
}
double waves(const ConfigEstimates& f) { return groups_per_unit(f) / f.time.fitting_groups; }
double occupancy(const ConfigEstimates& f) { return f.time.resident_groups * f.time.subgroups; }
double global_accesses(const ConfigEstimates& f) {
  return f.time.main->global_loads + f.time.main->global_stores;
}
double share(const ConfigEstimates& f, double Counts::* count) {
  return f.time.main->*count / f.time.main->instructions;
}
double excess(const ConfigEstimates& f, double GpuTime::* sum) {
  return f.time.*sum / f.space.least.*sum;
}

constexpr std::array kFeatures = std::to_array<Feature>({
    // The analytical model's times.
    counted(kTime, "analytical_share", "The least analytical time in the space over this config's", "share", [](const ConfigEstimates& f) { return f.space.least.total_us / f.time.total_us; }),
    counted(kTime, "least_analytical_us", "The least analytical time in the space", "us", [](const ConfigEstimates& f) { return f.space.least.total_us; }),
    counted(kTime, "issue_time_share", "Time for issuing instructions over the whole", "share", [](const ConfigEstimates& f) { return f.time.alone_us[kIssue] / f.time.total_us; }),
    counted(kTime, "issue_time", "Time for issuing instructions over the least whole in the space", "ratio", [](const ConfigEstimates& f) { return f.time.alone_us[kIssue] / f.space.least.total_us; }),
    counted(kTime, "load_store_time_share", "Time for the load and store unit over the whole", "share", [](const ConfigEstimates& f) { return f.time.alone_us[kLoadStore] / f.time.total_us; }),
    counted(kTime, "load_store_time", "Time for the load and store unit over the least whole in the space", "ratio", [](const ConfigEstimates& f) { return f.time.alone_us[kLoadStore] / f.space.least.total_us; }),
    counted(kTime, "cache_time_share", "Time for the shared cache over the whole", "share", [](const ConfigEstimates& f) { return f.time.alone_us[kCache] / f.time.total_us; }),
    counted(kTime, "cache_time", "Time for the shared cache over the least whole in the space", "ratio", [](const ConfigEstimates& f) { return f.time.alone_us[kCache] / f.space.least.total_us; }),
    counted(kTime, "memory_time_share", "Time for global memory over the whole", "share", [](const ConfigEstimates& f) { return f.time.alone_us[kMemory] / f.time.total_us; }),
    counted(kTime, "memory_time", "Time for global memory over the least whole in the space", "ratio", [](const ConfigEstimates& f) { return f.time.alone_us[kMemory] / f.space.least.total_us; }),
    counted(kTime, "dispatch_time_share", "Time for starting work-groups over the whole", "share", [](const ConfigEstimates& f) { return f.time.alone_us[kDispatch] / f.time.total_us; }),
    counted(kTime, "dispatch_time", "Time for starting work-groups over the least whole in the space", "ratio", [](const ConfigEstimates& f) { return f.time.alone_us[kDispatch] / f.space.least.total_us; }),
    counted(kTime, "latency_time_share", "Time for waiting over the whole", "share", [](const ConfigEstimates& f) { return f.time.alone_us[kLatency] / f.time.total_us; }),
    counted(kTime, "latency_time", "Time for waiting over the least whole in the space", "ratio", [](const ConfigEstimates& f) { return f.time.alone_us[kLatency] / f.space.least.total_us; }),

    // Occupancy, of the longest launch like all that follows.
    counted(kOccupancy, "longest_group_size", "Size of a work-group", "work-items", [](const ConfigEstimates& f) { return f.time.main->group_size; }),
    counted(kOccupancy, "longest_scheduler_fill", "How evenly a work-group's subgroups spread over four schedulers", "share", [](const ConfigEstimates& f) { return f.time.subgroups / 4 / std::ceil(f.time.subgroups / 4); }),
    counted(kOccupancy, "longest_groups_per_unit", "Work-groups for each compute unit", "work-groups", [](const ConfigEstimates& f) { return groups_per_unit(f); }),
    counted(kOccupancy, "longest_items_per_unit", "Work-items for each compute unit", "work-items", [](const ConfigEstimates& f) { return groups_per_unit(f) * f.time.main->group_size; }),
    counted(kOccupancy, "longest_balance", "The mean compute unit's work-groups over the busiest one's", "share", [](const ConfigEstimates& f) { return groups_per_unit(f) / std::ceil(groups_per_unit(f)); }),
    counted(kOccupancy, "longest_coarsening", "Work per work-item, over the least in the space", "ratio", [](const ConfigEstimates& f) { return f.coarsening; }),
    counted(kOccupancy, "counted_waves", "How many times the work-groups fill the device", "waves", [](const ConfigEstimates& f) { return waves(f); }),
    counted(kOccupancy, "counted_idle_tail", "Room that the last wave leaves empty, over all waves", "share", [](const ConfigEstimates& f) { return 1 - waves(f) / std::ceil(waves(f)); }),
    counted(kOccupancy, "counted_resident_groups", "Work-groups that a compute unit holds at once", "work-groups", [](const ConfigEstimates& f) { return f.time.resident_groups; }),
    counted(kOccupancy, "counted_occupancy", "Subgroups that a compute unit can switch among", "subgroups", [](const ConfigEstimates& f) { return occupancy(f); }),
    counted(kOccupancy, "longest_local_bytes", "Local memory of a work-group", "bytes", [](const ConfigEstimates& f) { return f.time.main->local_bytes; }),
    counted(kOccupancy, "counted_registers", "A work-item's registers, from the compiler once it is built", "registers", [](const ConfigEstimates& f) { return f.time.registers; }),
    counted(kOccupancy, "register_file_share", "A work-group's registers over those of a compute unit", "ratio", [](const ConfigEstimates& f) { return f.time.registers * f.time.main->group_size / f.hardware.registers_per_unit; }),
    counted(kOccupancy, "spill_bytes", "What the compiler spilled", "bytes", [](const ConfigEstimates& f) { return f.report.has_spill_bytes() ? f.report.spill_bytes() : kernels::kUnknown; }),
    counted(kOccupancy, "register_array_bytes", "Private arrays that are registers", "bytes", [](const ConfigEstimates& f) { return f.time.main->register_bytes; }),

    // Instructions.
    counted(kInstructions, "instructions", "What the mean subgroup issues", "instructions", [](const ConfigEstimates& f) { return f.time.main->instructions; }),
    counted(kInstructions, "excess_instructions", "Instructions over the fewest in the space", "ratio", [](const ConfigEstimates& f) { return excess(f, &GpuTime::instructions); }),
    counted(kInstructions, "float_share", "Floating-point arithmetic among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::float_instructions) + share(f, &Counts::double_instructions); }),
    counted(kInstructions, "integer_share", "Integer arithmetic among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::integer_instructions); }),
    counted(kInstructions, "special_share", "Divisions, roots and the like among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::special_instructions); }),
    counted(kInstructions, "branch_share", "Branches among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::branches); }),
    counted(kInstructions, "divergent_share", "Branches that split a subgroup among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::divergent_branches); }),
    counted(kInstructions, "barrier_share", "Barriers among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::barriers); }),
    counted(kInstructions, "stack_share", "Accesses to arrays on the stack among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::stack_accesses); }),
    counted(kInstructions, "local_share", "Local memory accesses among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::local_accesses); }),
    counted(kInstructions, "global_share", "Global memory accesses among the instructions", "share", [](const ConfigEstimates& f) { return share(f, &Counts::global_loads) + share(f, &Counts::global_stores); }),
    counted(kInstructions, "active_lane_share", "Lanes that take part in the mean instruction", "share", [](const ConfigEstimates& f) { return share(f, &Counts::lane_instructions); }),
    counted(kInstructions, "subgroup_imbalance", "The busiest subgroup's instructions over the mean one's", "ratio", [](const ConfigEstimates& f) { return share(f, &Counts::longest_instructions); }),
    counted(kInstructions, "code_size", "The code once loops are unrolled", "instructions", [](const ConfigEstimates& f) { return f.time.main->code_size; }),

    // What a subgroup's accesses cost.
    counted(kAccess, "segments_per_access", "Cache lines that a global access touches", "lines", [](const ConfigEstimates& f) { return f.time.main->global_segments / global_accesses(f); }),
    counted(kAccess, "excess_segments", "Cache lines touched over the fewest in the space", "ratio", [](const ConfigEstimates& f) { return excess(f, &GpuTime::segments); }),
    counted(kAccess, "sector_use", "Bytes asked for over those of the sectors that they lie in", "ratio", [](const ConfigEstimates& f) { return f.time.main->requested_bytes / (f.time.main->load_sector_bytes + f.time.main->store_sector_bytes); }),
    counted(kAccess, "bytes_per_access", "What a subgroup moves in a global access", "bytes", [](const ConfigEstimates& f) { return f.time.main->requested_bytes / global_accesses(f); }),
    counted(kAccess, "bank_conflict_share", "Passes over local memory that are due to bank conflicts", "share", [](const ConfigEstimates& f) { return f.time.main->bank_conflicts / f.time.main->local_passes; }),
    counted(kAccess, "atomic_passes", "Atomic operations that take turns, for each instruction", "ratio", [](const ConfigEstimates& f) { return share(f, &Counts::global_atomics) + share(f, &Counts::local_atomic_passes); }),
    counted(kAccess, "constant_passes", "Addresses read from constant memory, for each instruction", "ratio", [](const ConfigEstimates& f) { return share(f, &Counts::constant_passes); }),

    // A work-group's distinct bytes.
    counted(kReuse, "group_reuse", "Sector bytes that a work-group loads over its distinct ones", "ratio", [](const ConfigEstimates& f) { return f.time.main->load_sector_bytes * f.time.subgroups / f.time.main->group_bytes; }),
    counted(kReuse, "store_repeats", "Sector bytes that a work-group stores over its distinct ones", "ratio", [](const ConfigEstimates& f) { return f.time.main->store_sector_bytes * f.time.subgroups / f.time.main->group_store_bytes; }),
    counted(kReuse, "bytes_per_line", "A work-group's distinct bytes in each of its lines", "bytes", [](const ConfigEstimates& f) { return (f.time.main->group_bytes + f.time.main->group_store_bytes) / f.time.main->group_lines; }),
    counted(kReuse, "working_set_bytes", "Lines that a compute unit loads in one pass of a loop", "bytes", [](const ConfigEstimates& f) { return f.time.main->working_set_bytes * f.time.resident_groups; }),
    counted(kReuse, "resident_bytes", "The distinct bytes that a compute unit's work-groups load", "bytes", [](const ConfigEstimates& f) { return f.time.main->group_bytes * f.time.resident_groups; }),
    counted(kReuse, "excess_group_bytes", "Work-groups' distinct bytes over the fewest in the space", "ratio", [](const ConfigEstimates& f) { return excess(f, &GpuTime::group_bytes); }),
    counted(kReuse, "excess_group_lines", "Work-groups' distinct lines over the fewest in the space", "ratio", [](const ConfigEstimates& f) { return excess(f, &GpuTime::group_lines); }),
    counted(kReuse, "excess_memory_bytes", "Launches' distinct bytes over the fewest in the space", "ratio", [](const ConfigEstimates& f) { return excess(f, &GpuTime::memory_bytes); }),

    // Independent operations in flight.
    counted(kOverlap, "loads_in_flight", "Global loads that a subgroup waits for together", "loads", [](const ConfigEstimates& f) { return f.time.main->global_loads / f.time.main->global_round_trips; }),
    counted(kOverlap, "bytes_in_flight", "Sector bytes that a compute unit waits for together", "bytes", [](const ConfigEstimates& f) { return f.time.main->load_sector_bytes / f.time.main->global_round_trips * occupancy(f); }),
    counted(kOverlap, "instructions_per_wait", "Instructions between waits for a load", "instructions", [](const ConfigEstimates& f) { return f.time.main->instructions / (1 + f.time.main->global_round_trips + f.time.main->local_round_trips); }),
    counted(kOverlap, "unrolled_load_bytes", "The most that a work-item loads in one pass of unrolled code", "bytes", [](const ConfigEstimates& f) { return f.time.main->unrolled_load_bytes; }),
});

}  // namespace

std::span<const Feature> counted_feature_table() { return kFeatures; }

}  // namespace shortlist::model
