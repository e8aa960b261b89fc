// The costs below are round figures for NVIDIA's recent GPUs, in cycles of one compute unit.
// Fitting them to the corpus ranked held-out kernels no better.

#include "model/features/gpu_time.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shortlist::model {
namespace {

using kernels::LaunchCounts;

// A mid-range card, for a profile that lacks these.
constexpr double kTypicalUnits = 60;
constexpr double kTypicalMhz = 1600;
constexpr double kTypicalBytesPerCycle = 8;
constexpr double kTypicalCacheBytes = 4 << 20;
constexpr double kTypicalRegistersPerUnit = 65536;

// Issue slots beyond the first. Integers and doubles have half the lanes of floats, though integers
// run beside them, and special functions an eighth. A branch or a barrier empties the pipeline.
constexpr double kIntegerSlots = 0.3;
constexpr double kDoubleSlots = 1;
constexpr double kSpecialSlots = 6;
constexpr double kBranchSlots = 2;
constexpr double kBarrierSlots = 4;
// Tensor cores work beside the other lanes, and multiply and add eight halves for each float of
// those. So their instruction of 2,048 takes as long as eight of 32.
constexpr double kTensorSlots = 8;

// The load and store unit takes a cycle for each instruction on global memory, each line, and each
// pass over the banks. Constants and the stack take two, as they go through a cache.
constexpr double kLocalAccessCycles = 0.2;
constexpr double kConstantCycles = 2;
constexpr double kStackCycles = 2;
// What does not fit the registers is moved in about one instruction in five.
constexpr double kSpillShare = 0.2;

// The shared cache gives a unit two sectors a cycle, and takes less than one.
constexpr double kCacheLoadBytes = 64;
constexpr double kCacheStoreBytes = 24;
constexpr double kCacheLineCycles = 0.3;
constexpr double kAtomicCycles = 0.5;
// Atomics on one sector take turns across the whole device.
constexpr double kContendedAtomicCycles = 3;
// A unit's own cache is what local memory leaves of their common store, and at least this.
constexpr double kLeastFirstCacheBytes = 24 << 10;
// Half of the repeated loads miss it when the lines in use are this many times its size.
constexpr double kOverflowForHalfMisses = 2;
// Buffers that fit the shared cache are partly there from the last run. Where they do not fit, some
// of what several work-groups read comes from memory again.
constexpr double kCachedMemoryShare = 0.5;
constexpr double kRereadShare = 0.1;
constexpr double kDispatchCycles = 60;

// Latencies: of memory under load, of the unit's own cache, of local memory, and of an instruction
// when a few are independent. Each further line of a load adds to its wait.
constexpr double kMemoryLatency = 700;
constexpr double kHitLatency = 60;
constexpr double kLocalLatency = 25;
constexpr double kInstructionLatency = 3.5;
constexpr double kSegmentLatency = 2.5;
// For each doubling of the subgroups that must meet.
constexpr double kBarrierLatency = 10;
// A work-group's start, with its first instruction fetches.
constexpr double kStartLatency = 800;

// Besides its arrays, a work-item keeps addresses and counters, and loads that are under way.
// Compilers reuse some of an array's registers, and hold back loads ever more as they grow.
constexpr double kBaseRegisters = 26;
constexpr double kRegistersPerArrayWord = 0.8;
// Drivers keep this much local memory for each work-group.
constexpr double kReservedLocalBytes = 1024;

// A unit's figures.
struct Unit {
  explicit Unit(const Hardware& hardware)
      : count(otherwise(hardware.compute_units, kTypicalUnits)),
        mhz(otherwise(hardware.clock_mhz, kTypicalMhz)),
        subgroup_size(otherwise(hardware.subgroup_size, kTypicalSubgroupSize)),
        issues_per_cycle(
            otherwise(hardware.peak_gflops * 1e3 / (count * mhz), kTypicalOperationsPerCycle) / 2 /
            subgroup_size),
        memory_bytes_per_cycle(
            otherwise(hardware.bandwidth_gbps * 1e3 / (count * mhz), kTypicalBytesPerCycle)) {}

  double count;
  double mhz;
  double subgroup_size;
  double issues_per_cycle;
  double memory_bytes_per_cycle;
};

struct LaunchTime {
  LaunchTime(const Hardware& hardware, const Unit& unit, const LaunchCounts& counts,
             const v1::CompilerReport& report) {
    subgroups = std::ceil(counts.group_size / unit.subgroup_size);
    const double wanted = kBaseRegisters + kRegistersPerArrayWord * counts.register_bytes / 4 +
                          std::sqrt(counts.unrolled_load_bytes / 4);
    registers =
        report.has_registers() ? report.registers() : std::min(wanted, kMostRegistersPerWorkItem);
    const double spilled =
        report.has_spill_bytes() ? report.spill_bytes() / 4.0 : std::max(wanted - registers, 0.0);
    place(hardware, unit, counts, report.has_registers());

    const double first_cache =
        std::fmax(hardware.local_bytes_per_unit - resident_groups * counts.local_bytes, 0) +
        kLeastFirstCacheBytes;
    const double overflow = counts.working_set_bytes * resident_groups / first_cache;
    const double asked_bytes = counts.load_sector_bytes * subgroups;
    const double load_bytes = counts.group_bytes + std::max(asked_bytes - counts.group_bytes, 0.0) *
                                                       overflow /
                                                       (overflow + kOverflowForHalfMisses);
    const double store_bytes = counts.store_sector_bytes * subgroups;
    const double stack = counts.stack_accesses +
                         kSpillShare * counts.instructions * spilled / kMostRegistersPerWorkItem;

    cycles[kIssue] = groups * subgroups / unit.issues_per_cycle *
                     std::hypot(counts.instructions + kIntegerSlots * counts.integer_instructions +
                                    kDoubleSlots * counts.double_instructions +
                                    kSpecialSlots * counts.special_instructions +
                                    kBranchSlots * (counts.branches + counts.divergent_branches) +
                                    kBarrierSlots * counts.barriers,
                                kTensorSlots * counts.tensor_instructions);
    cycles[kLoadStore] =
        groups * subgroups *
        (counts.global_segments + counts.global_loads + counts.global_stores + counts.local_passes +
         counts.local_atomic_passes + kLocalAccessCycles * counts.local_accesses +
         kConstantCycles * counts.constant_passes + kStackCycles * stack);
    cycles[kCache] = groups * (load_bytes / kCacheLoadBytes + store_bytes / kCacheStoreBytes +
                               kCacheLineCycles * counts.group_lines +
                               kAtomicCycles * counts.global_atomics * subgroups) +
                     kContendedAtomicCycles * counts.atomics_per_sector;

    const double excess =
        std::pow(counts.memory_bytes / otherwise(hardware.cache_bytes, kTypicalCacheBytes), 2);
    const double uncached = excess / (1 + excess);
    const double rereads =
        std::max((load_bytes + store_bytes) * counts.groups - counts.memory_bytes, 0.0);
    cycles[kMemory] = (counts.memory_bytes * std::lerp(kCachedMemoryShare, 1.0, uncached) +
                       kRereadShare * uncached * rereads) /
                      unit.count / unit.memory_bytes_per_cycle;
    cycles[kDispatch] = groups * kDispatchCycles;

    // A round of loads waits for memory if any of them misses.
    const double missing = std::sqrt(std::min(1.0, load_bytes / std::max(asked_bytes, 1.0)));
    cycles[kLatency] =
        std::max(1.0, groups / resident_groups) *
        (kStartLatency + counts.global_round_trips * (kHitLatency + kMemoryLatency * missing) +
         kSegmentLatency * counts.global_segments + kLocalLatency * counts.local_round_trips +
         kInstructionLatency * counts.longest_instructions +
         kBarrierLatency * counts.barriers * (1 + std::log2(subgroups)));

    // Units overlap well but not wholly, and waiting overlaps with work less well.
    for (size_t i = 0; i < kLatency; ++i) cubes += cycles[i] * cycles[i] * cycles[i];
    total_cycles = std::hypot(std::cbrt(cubes), cycles[kLatency]);
  }

  void place(const Hardware& hardware, const Unit& unit, const LaunchCounts& counts,
             bool is_reported) {
    const double slots = subgroups * unit.subgroup_size;
    const double register_room =
        otherwise(hardware.registers_per_unit, kTypicalRegistersPerUnit) / slots;
    // They are given out in eights. An estimate is not rounded, since it could fall either way.
    double room = is_reported ? std::floor(register_room / (std::ceil(registers / 8) * 8))
                              : register_room / registers - 0.3;
    room = std::min(
        room,
        std::floor(otherwise(hardware.work_items_per_unit, kTypicalWorkItemsPerUnit) / slots));
    room = std::fmin(room, std::floor(hardware.local_bytes_per_unit /
                                      (counts.local_bytes + kReservedLocalBytes)));
    fitting_groups = std::clamp(room, 1.0, kMostResidentGroups);
    // With one wave the busiest unit decides. With more, the others take over some of its share.
    const double mean = counts.groups / unit.count;
    groups = mean <= fitting_groups ? std::ceil(mean) : std::midpoint(mean, std::ceil(mean));
    resident_groups = std::min(fitting_groups, std::ceil(mean));
  }

  // The cycles that would be saved for each share by which the resource got quicker.
  double blamed_cycles(size_t resource) const {
    const double waiting = cycles[kLatency] * cycles[kLatency] / total_cycles;
    return resource == kLatency ? waiting
                                : (total_cycles - waiting) * std::pow(cycles[resource], 3) / cubes;
  }

  double subgroups = 0;
  double registers = 0;
  double fitting_groups = 0;
  double resident_groups = 0;
  // That a unit runs in all.
  double groups = 0;
  std::array<double, kResourceCount> cycles{};
  double cubes = 0;
  double total_cycles = 0;
};

}  // namespace

GpuTime::GpuTime(const Hardware& hardware, const Workload& workload) {
  if (workload.launches.empty() || hardware.is_cpu == 1) return;
  const Unit unit(hardware);
  total_us = instructions = segments = group_bytes = group_lines = memory_bytes = 0;
  // The report is of the most demanding kernel.
  const auto demand = [](const LaunchCounts& counts) {
    return counts.register_bytes + counts.code_size;
  };
  const double most_demand = demand(std::ranges::max(workload.launches, {}, demand));
  double longest = 0;
  for (const LaunchCounts& counts : workload.launches) {
    const LaunchTime launch(
        hardware, unit, counts,
        demand(counts) == most_demand ? workload.report : v1::CompilerReport::default_instance());
    total_us += launch.total_cycles / unit.mhz + kLaunchUs;
    for (size_t i = 0; i < kResourceCount; ++i) {
      alone_us[i] += launch.cycles[i] / unit.mhz;
      blame[i] += launch.blamed_cycles(i) / unit.mhz;
    }
    instructions += counts.groups * launch.subgroups * counts.instructions;
    segments += counts.groups * launch.subgroups * counts.global_segments;
    group_bytes += counts.groups * counts.group_bytes;
    group_lines += counts.groups * counts.group_lines;
    memory_bytes += counts.memory_bytes;
    if (launch.total_cycles <= longest) continue;
    longest = launch.total_cycles;
    main = &counts;
    subgroups = launch.subgroups;
    registers = launch.registers;
    fitting_groups = launch.fitting_groups;
    resident_groups = launch.resident_groups;
  }
  for (double& share : blame) share /= total_us;
  if (!std::isfinite(total_us)) *this = {};
}

}  // namespace shortlist::model
