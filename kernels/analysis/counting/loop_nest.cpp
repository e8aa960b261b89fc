#include "kernels/analysis/counting/loop_nest.h"

#include <algorithm>
#include <cmath>

namespace shortlist::kernels::analysis {
namespace {

// GPU compilers are built on LLVM. Unasked, it flattens a loop of known length up to a size, which
// is far larger if that puts a private array in registers, and unrolls other small loops by four.
constexpr double kFlattenedSize = 400;
constexpr double kFlattenedSizeForArrays = 3000;
constexpr double kSmallBody = 50;
constexpr double kPartialCopies = 4;

}  // namespace

LoopNest::LoopNest(const Trace& trace) : loops_(trace.loops), shapes_(loops_.size()) {
  for (int loop = 1; loop < size(); ++loop) {
    shapes_[loop].mean_passes = mean_runs(loops_[loop].site) * loops_[loop].mean_trips;
    shapes_[loop].most_passes = most_runs(loops_[loop].site) * loops_[loop].most_trips;
  }
  for (const Operation& operation : trace.operations) {
    Shape& shape = shapes_[operation.site.loop];
    shape.has_barrier |= operation.kind == Operation::Kind::kBarrier;
    if (operation.known == Known::kNever ||
        (operation.known == Known::kAtLaunch && (operation.bent & kLoops))) {
      shape.size += operation.instructions;
    }
  }
  for (const MemoryOperation& access : trace.memory_operations) {
    if (access.address.space != AddressSpace::kPrivate) {
      ++shapes_[access.site.loop].size;
      continue;
    }
    for (int loop = access.site.loop; loop > 0; loop = parent(loop)) {
      shapes_[loop].indexes_private_array |=
          (access.address.origin.directions & only(loops_[loop].direction)) != 0;
    }
  }
  for (int loop = size() - 1; loop > 0; --loop) {
    if (shapes_[loop].most_passes == 0) continue;
    unroll(loop);
    const Shape& inner = shapes_[loop];
    Shape& outer = shapes_[parent(loop)];
    outer.size += inner.size * inner.copies;
    outer.has_barrier |= inner.has_barrier;
    outer.has_inner_loop |= inner.has_inner_loop || !inner.is_flat;
  }
}

void LoopNest::unroll(int loop) {
  const Loop& source = loops_[loop];
  Shape& shape = shapes_[loop];
  const double trips = source.most_trips;
  const double most_size = shape.indexes_private_array ? kFlattenedSizeForArrays : kFlattenedSize;
  if (source.asked_copies.value_or(0) >= 1) {
    // The copies of a loop that ends sooner are never reached.
    shape.copies = *source.asked_copies <= trips ? *source.asked_copies
                   : source.is_fixed             ? trips
                                                 : 1;
  } else if (source.is_fixed && (source.asked_copies || trips * shape.size <= most_size)) {
    shape.copies = trips;
  } else if (!shape.has_inner_loop && !shape.has_barrier && shape.size <= kSmallBody &&
             trips >= kPartialCopies) {
    shape.copies = kPartialCopies;
  }
  shape.is_flat = source.is_fixed && shape.copies >= trips;
}

bool LoopNest::are_flat(int loop, Directions directions) const {
  for (; loop > 0; loop = parent(loop)) {
    if ((directions & only(loops_[loop].direction)) && !is_flat(loop)) return false;
  }
  return true;
}

double LoopNest::kept_share(const Operation& operation) const {
  if (operation.known == Known::kNever) return 1;
  if (operation.known == Known::kOnceUnrolled &&
      are_flat(operation.site.loop, operation.directions)) {
    return 0;
  }
  const bool is_branch = operation.kind == Operation::Kind::kBranch ||
                         operation.kind == Operation::Kind::kDivergentBranch;
  double share = 1;
  bool is_pinned = false;
  for (int loop = operation.site.loop; loop > 0; loop = parent(loop)) {
    const Directions direction = only(loops_[loop].direction);
    if (!(operation.directions & direction)) {
      // It is hoisted, unless it changes in a loop within this one.
      if (!is_pinned) share /= std::max(loops_[loop].mean_trips, 1.0);
      continue;
    }
    // The copies of an index that grows evenly differ by a constant, which costs nothing.
    if (!is_branch && operation.kind == Operation::Kind::kInteger &&
        !(operation.bent & direction)) {
      share /= copies(loop);
    }
    is_pinned |= !is_flat(loop);
  }
  return share;
}

}  // namespace shortlist::kernels::analysis
