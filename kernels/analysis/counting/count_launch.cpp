#include "kernels/analysis/counting/count_launch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "kernels/analysis/counting/footprint.h"
#include "kernels/analysis/counting/group_traffic.h"
#include "kernels/analysis/counting/loop_nest.h"
#include "kernels/analysis/counting/subgroup_access.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = MemoryOperation::Kind;

// The widest load or store of any GPU.
constexpr double kWidestBytes = 16;
// A lane gets at most this much from local memory in one pass.
constexpr double kBytesPerPass = 8;
// A division, root or exponential of full precision takes about this many instructions.
constexpr double kSpecialInstructions = 6;
// Compilers overlap about this many loads, for want of registers to hold more.
constexpr double kMostLoadsInFlight = 16;

// An access as it is compiled.
struct Compiled {
  // Instructions for each time that the source passes it.
  double share = 1;
  // Of each instruction, and where it starts from the source's address.
  double bytes = 0;
  double shift = 0;
  // The innermost loop that is left around it, and its instructions in one pass of that.
  int loop = 0;
  double in_flight = 1;
};

class Counter {
 public:
  Counter(const Trace& trace, const Launch& launch, std::span<const double> argument_bytes,
          const MemoryLayout& layout)
      : trace_(trace),

        layout_(layout),
        nest_(trace),
        traffic_(trace, launch, argument_bytes, layout),
        waits_(nest_.size()),
        written_(nest_.size()) {
    counts_.groups = launch.groups[0] * launch.groups[1] * launch.groups[2];
    counts_.group_size = launch.local[0] * launch.local[1] * launch.local[2];
    subgroups_ = std::ceil(counts_.group_size / layout.subgroup_size);
  }

  LaunchCounts run() {
    find_stores_and_stack();
    for (const Operation& operation : trace_.operations) add_operation(operation);
    for (const MemoryOperation& access : trace_.memory_operations) add_access(access);
    for (int loop = 0; loop < nest_.size(); ++loop) add_loop(loop);
    traffic_.count(counts_);
    counts_.code_size = nest_.code_size();
    return counts_;
  }

 private:
  // The loads in one pass of a loop that is left in the code.
  struct Waits {
    // Passes of the busiest subgroup that reach such loads.
    double global_passes = 0;
    double local_passes = 0;
    double global_loads = 0;
    double bytes = 0;
    // Whether one load's address comes from another.
    bool is_indirect = false;
  };

  void find_stores_and_stack() {
    for (const MemoryOperation& access : trace_.memory_operations) {
      const AbstractValue& address = access.address;
      if (address.space == AddressSpace::kPrivate) {
        if (address.known < Known::kOnceUnrolled ||
            !nest_.are_flat(access.site.loop, address.origin.directions)) {
          stack_.insert(address.object);
        }
      } else if (access.kind != Kind::kLoad) {
        for (int loop = access.site.loop; loop > 0; loop = nest_.parent(loop)) {
          written_[loop].insert(address.object);
        }
      }
    }
    for (const auto& [object, bytes] : trace_.private_arrays) {
      (stack_.contains(object) ? counts_.stack_bytes : counts_.register_bytes) += bytes;
    }
  }

  // Adds to the totals, and returns the mean subgroup's instructions.
  double issue(const Site& site, double each) {
    const double instructions = nest_.mean_runs(site) * each;
    const int lanes = std::popcount(site.active & kLaneBits);
    counts_.instructions += instructions;
    counts_.lane_instructions += instructions * (lanes > 0 ? 1.0 * lanes / kSampledLanes : 1);
    counts_.longest_instructions += nest_.most_runs(site) * each;
    return instructions;
  }

  void add_operation(const Operation& operation) {
    using enum Operation::Kind;
    const double each = operation.instructions * nest_.kept_share(operation);
    const double instructions = issue(operation.site, each);
    switch (operation.kind) {
      case kFloat:
        counts_.float_instructions += instructions;
        break;
      case kDouble:
        counts_.double_instructions += instructions;
        break;
      case kInteger:
        counts_.integer_instructions += instructions;
        break;
      case kSpecial:
        counts_.special_instructions += instructions;
        issue(operation.site, each * (kSpecialInstructions - 1));
        break;
      case kDivergentBranch:
        counts_.divergent_branches += instructions;
        [[fallthrough]];
      case kBranch:
        counts_.branches += instructions;
        break;
      case kTensor:
        counts_.tensor_instructions += instructions;
        break;
      case kBarrier:
        counts_.barriers += instructions;
    }
  }

  // Within unrolled code, loads of the same element become one, and in local memory so do
  // neighbours that are aligned. A load that does not change in a loop leaves it.
  Compiled compile(const MemoryOperation& access) const {
    const AbstractValue& address = access.address;
    Footprint block(access.bytes);
    double passes = 1;
    double bent_copies = 1;
    double hoisted = 1;
    double start = 0;
    int loop = access.site.loop;
    for (; loop > 0 && !nest_.has_barrier(loop); loop = nest_.parent(loop)) {
      const Directions direction = only(nest_[loop].direction);
      const double stride = address.slope(nest_[loop].direction);
      const bool may_change =
          access.kind == Kind::kAtomic || (address.bent & direction) ||
          (address.known == Known::kNever && (address.bent & kLoops)) ||
          (access.kind == Kind::kLoad && written_[loop].contains(address.object));
      if (stride == 0 && !may_change && access.kind == Kind::kLoad) {
        hoisted *= std::max(nest_[loop].mean_trips, 1.0);
        continue;
      }
      const double steps = nest_.copies(loop);
      passes *= steps;
      if (may_change || stride == 0) {
        bent_copies *= steps;
      } else {
        block.add(stride, steps);
        const double pass = std::fmod(nest_[loop].pass, steps);
        start -= stride * (stride > 0 ? pass : pass - (steps - 1));
      }
      if (!nest_.is_flat(loop)) break;
    }
    const Footprint::Runs runs = block.runs();
    Compiled compiled{.bytes = std::min(access.bytes, kWidestBytes), .loop = loop};
    for (double wider = 2 * compiled.bytes;
         address.space == AddressSpace::kLocal && wider <= kWidestBytes && wider <= runs.bytes &&
         SubgroupAccess(access, layout_, wider, start).is_aligned(wider) &&
         (runs.count == 1 || has_aligned_rows(access, loop, wider));
         wider *= 2) {
      compiled.bytes = wider;
      compiled.shift = start;
    }
    compiled.in_flight = bent_copies * runs.count * std::ceil(runs.bytes / compiled.bytes);
    compiled.share = compiled.in_flight / passes / hoisted;
    return compiled;
  }

  bool has_aligned_rows(const MemoryOperation& access, int outermost, double bytes) const {
    for (int loop = access.site.loop; loop > 0 && loop >= outermost; loop = nest_.parent(loop)) {
      const double stride = std::abs(access.address.slope(nest_[loop].direction));
      if (stride > bytes && std::fmod(stride, bytes) != 0) return false;
    }
    return true;
  }

  void add_access(const MemoryOperation& access) {
    const AddressSpace space = access.address.space;
    if (!(access.bytes > 0)) return;
    if (space == AddressSpace::kPrivate) {
      if (stack_.contains(access.address.object)) counts_.stack_accesses += issue(access.site, 1);
      return;
    }
    const Compiled compiled = compile(access);
    const double instructions = issue(access.site, compiled.share);
    const SubgroupAccess lanes(access, layout_, compiled.bytes, compiled.shift);
    if (access.kind == Kind::kLoad) {
      Waits& waits = waits_[compiled.loop];
      double& passes = space == AddressSpace::kGlobal ? waits.global_passes : waits.local_passes;
      passes = std::max(passes, nest_.most_runs(access.site) * compiled.share / compiled.in_flight);
      waits.bytes += compiled.in_flight * compiled.bytes;
      if (space == AddressSpace::kGlobal) {
        waits.global_loads += compiled.in_flight;
        waits.is_indirect |=
            access.address.known == Known::kNever && access.address.origin.buffers != 0;
      }
    }
    if (space == AddressSpace::kConstant) {
      counts_.constant_passes +=
          instructions * lanes.blocks(static_cast<int>(std::ceil(compiled.bytes)));
    } else if (space == AddressSpace::kGlobal) {
      add_global(access, lanes, instructions, compiled.bytes);
    } else if (access.kind == Kind::kAtomic) {
      counts_.local_accesses += instructions;
      counts_.local_atomic_passes += instructions * lanes.atomic_passes(layout_.banks);
    } else {
      const bool by_rows = access.matrices > 0;
      const double ideal = by_rows ? access.matrices
                                   : std::max(std::ceil(lanes.blocks(4) / layout_.banks),
                                              compiled.bytes / kBytesPerPass);
      const double passes =
          std::max(by_rows ? matrix_passes(access) : lanes.bank_passes(layout_.banks), ideal);
      counts_.local_accesses += instructions;
      counts_.local_passes += instructions * passes;
      counts_.bank_conflicts += instructions * (passes - ideal);
    }
  }

  // `ldmatrix` reads one matrix at a time, in eight rows of 16 bytes.
  double matrix_passes(MemoryOperation access) const {
    constexpr int kRows = 8;
    double passes = 0;
    for (int matrix = 0; matrix < access.matrices; ++matrix) {
      access.site.active = ((SampleMask{1} << kRows) - 1) << (kRows * matrix);
      passes += SubgroupAccess(access, layout_, kWidestBytes).bank_passes(layout_.banks);
    }
    return passes;
  }

  void add_global(const MemoryOperation& access, const SubgroupAccess& lanes, double instructions,
                  double bytes) {
    // A subgroup that is wider than the sample is so many of those.
    const double scale =
        instructions *
        std::max(1.0, std::min<double>(layout_.subgroup_size, counts_.group_size) / kSampledLanes);
    const double sectors = scale * lanes.blocks(layout_.sector_bytes);
    const bool is_load = access.kind == Kind::kLoad;
    (is_load ? counts_.global_loads : counts_.global_stores) += instructions;
    (is_load ? counts_.load_sector_bytes : counts_.store_sector_bytes) +=
        sectors * layout_.sector_bytes;
    counts_.global_segments += scale * lanes.blocks(layout_.line_bytes);
    counts_.requested_bytes += scale * lanes.lanes() * bytes;
    if (access.kind == Kind::kAtomic) {
      counts_.global_atomics += scale * lanes.lanes();
      counts_.atomics_per_sector +=
          sectors * subgroups_ * counts_.groups /
          std::ceil(traffic_.buffer_bytes(access.address.object) / layout_.sector_bytes);
    }
    traffic_.add(access, sectors * layout_.sector_bytes * subgroups_);
  }

  void add_loop(int loop) {
    const Waits& waits = waits_[loop];
    counts_.global_round_trips +=
        waits.global_passes *
        (std::ceil(waits.global_loads / kMostLoadsInFlight) + (waits.is_indirect ? 1 : 0));
    counts_.local_round_trips += waits.local_passes;
    counts_.unrolled_load_bytes = std::max(counts_.unrolled_load_bytes, waits.bytes);
    if (loop > 0 && !nest_.is_flat(loop)) {
      counts_.branches +=
          issue({.loop = loop, .active = nest_[loop].site.active}, 1 / nest_.copies(loop));
    }
  }

  const Trace& trace_;
  const MemoryLayout& layout_;
  LoopNest nest_;
  GroupTraffic traffic_;
  // By loop.
  std::vector<Waits> waits_;
  std::vector<std::set<int>> written_;
  // The private arrays that cannot be registers.
  std::set<int> stack_;
  double subgroups_ = 0;
  LaunchCounts counts_;
};

}  // namespace

LaunchCounts count_launch(Trace trace, const Launch& launch, std::span<const double> argument_bytes,
                          const MemoryLayout& layout) {
  GroupTraffic(trace, launch, argument_bytes, layout).infer_trips(trace.loops);
  return Counter(trace, launch, argument_bytes, layout).run();
}

}  // namespace shortlist::kernels::analysis
