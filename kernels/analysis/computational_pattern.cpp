// Names a kernel's pattern by how its data is shared among work-items and passes of loops.

#include <algorithm>
#include <cmath>

#include "kernels/analysis/interpreter/trace.h"

namespace shortlist::kernels {

std::string_view pattern_name(Pattern pattern) {
  constexpr std::array<std::string_view, 7> kNames{
      "", "map", "reduction", "stencil", "dense product", "all-pairs", "transposition"};
  return kNames.at(static_cast<size_t>(pattern));
}

namespace analysis {
namespace {

using Accesses = std::vector<const Access*>;

// A work-item's outputs along one row are taken to be no more than this many.
constexpr double kWidestTile = 16;

template <typename Predicate>
Accesses those(const Trace& trace, Predicate predicate) {
  Accesses found;
  for (const Access& access : trace.accesses) {
    if (predicate(access)) found.push_back(&access);
  }
  return found;
}

template <typename Predicate>
bool any_pair(const Accesses& firsts, const Accesses& seconds, Predicate predicate) {
  return std::ranges::any_of(firsts, [&](const Access* a) {
    return std::ranges::any_of(seconds, [&](const Access* b) { return predicate(*a, *b); });
  });
}

// Bytes for one step. It is 0 in a direction that has no second step.
double stride(const Access& access, int direction) {
  return access.extents[direction] > 1 ? std::abs(access.address.slope(direction)) : 0;
}

bool same_strides(const Access& a, const Access& b) {
  for (int direction = kFirstLocalId; direction < kFirstLoop; ++direction) {
    if (stride(a, direction) * b.bytes != stride(b, direction) * a.bytes &&
        stride(a, direction) != stride(b, direction)) {
      return false;
    }
  }
  return true;
}

// Whether `a` changes in one of these directions in which `b` does not.
bool has_own(const Origin& a, const Origin& b, Directions directions) {
  return (a.directions & ~b.directions & directions) != 0;
}

// As a row and a column are: each is shared by work-groups that the other is not.
bool is_crossed(const Pairing& pairing) {
  return has_own(pairing.left, pairing.right, kGroupIds) &&
         has_own(pairing.right, pairing.left, kGroupIds);
}

// A loop runs over elements, some of which the next work-item or the next output reads too.
bool slides(const Access& load) {
  for (int loop = kFirstLoop; loop < kDirectionCount; ++loop) {
    if (stride(load, loop) == 0 || (load.address.bent & only(loop))) continue;
    for (int other = kFirstLocalId; other < kDirectionCount; ++other) {
      const double shift = stride(load, other) / stride(load, loop);
      if (other != loop && shift >= 1 && shift == std::floor(shift) && shift <= kWidestTile &&
          shift < load.extents[loop]) {
        return true;
      }
    }
  }
  return false;
}

// What one reads here, the other reads in the next work-item or the next pass.
bool are_neighbours(const Access& a, const Access& b) {
  const double distance = b.address.here() - a.address.here();
  if (distance <= 0 || a.address.object != b.address.object || a.loop != b.loop ||
      a.address.space == AddressSpace::kPrivate ||
      ((a.address.bent | b.address.bent) & kLoops & (a.address.moving() ^ b.address.moving()))) {
    return false;
  }
  for (int direction = kFirstLocalId; direction < kDirectionCount; ++direction) {
    if (stride(a, direction) == distance && stride(b, direction) == distance) return true;
  }
  return false;
}

// Every work-group sweeps the same data, and sets it against its own.
bool meets_all(const Pairing& pairing) {
  const auto sweeps = [](const Origin& swept, const Origin& own) {
    return swept.is_plain_data() && has_own(swept, own, kLoops) && has_own(own, swept, kGroupIds);
  };
  return !pairing.is_product && (is_crossed(pairing) || sweeps(pairing.left, pairing.right) ||
                                 sweeps(pairing.right, pairing.left));
}

// Neighbouring work-items read their own data, and have one place for their result.
bool is_shared(const Access& result, const Accesses& inputs) {
  return std::ranges::any_of(inputs, [&](const Access* input) {
    if (!(input->data.buffers & result.data.buffers)) return false;
    for (int id = kFirstLocalId; id < kFirstLoop; ++id) {
      if (stride(*input, id) != 0 && stride(result, id) == 0 &&
          !(input->address.bent & only(id) & kGroupIds) &&
          (id < kFirstGroupId || !(result.address.origin.directions & only(id)))) {
        return true;
      }
    }
    return false;
  });
}

// What runs along a row in one runs down a column in the other.
bool is_turned(const Access& a, const Access& b) {
  constexpr double kShortestRow = 4;
  const double along = std::abs(a.address.slope(kFirstLocalId)) / a.bytes;
  const double down = std::abs(b.address.slope(kFirstLocalId)) / b.bytes;
  if (std::min(along, down) == 1 && std::max(along, down) >= kShortestRow) return true;
  const auto lean = [](const Access& access) {
    const double x = std::abs(access.address.slope(kFirstGroupId));
    const double y = std::abs(access.address.slope(kFirstGroupId + 1));
    return x * y == 0 ? 0 : x - y;
  };
  return lean(a) * lean(b) < 0;
}

double lanes_of(const Accesses& accesses, uint32_t buffer) {
  double lanes = 0;
  for (const Access* access : accesses) {
    if (access->data.buffers == buffer) lanes += access->lanes;
  }
  return lanes;
}

// A result that is updated in each pass of a loop counts once.
double places_of(const Accesses& results) {
  double places = 0;
  for (const Access* result : results) {
    if (result->loop == 0 || (result->address.origin.directions & kLoops)) places += result->lanes;
  }
  return std::max(places, 1.0);
}

bool is_indirect(const Access* access) { return access->address.origin.buffers != 0; }

}  // namespace

Pattern name_pattern(const Trace& trace) {
  using std::ranges::all_of;
  using std::ranges::any_of;
  const auto is_local = [](const Access& a) { return a.address.space == AddressSpace::kLocal; };
  const Accesses loads = those(trace, [](auto& a) { return !a.is_store && a.data.buffers != 0; });
  const Accesses inputs = those(trace, [](auto& a) { return !a.is_store && a.is_buffer(); });
  const Accesses results = those(trace, [](auto& a) { return a.is_store && a.is_buffer(); });
  const Accesses local_loads = those(trace, [&](auto& a) { return !a.is_store && is_local(a); });
  const Accesses local_stores = those(trace, [&](auto& a) { return a.is_store && is_local(a); });
  if (results.empty()) return Pattern::kUnknown;

  if (any_of(trace.pairings, [](auto& p) { return p.is_product && is_crossed(p); })) {
    return Pattern::kDenseProduct;
  }
  const bool shares_results = all_of(results, [&](auto* r) { return is_shared(*r, inputs); });
  if (!shares_results && (any_of(loads, [](auto* a) { return slides(*a); }) ||
                          any_pair(loads, loads, are_neighbours))) {
    return Pattern::kStencil;
  }
  if (any_of(trace.pairings, meets_all)) return Pattern::kAllPairs;

  const double many = 2 * places_of(results);
  const bool reduces = shares_results || any_of(inputs, [&](const Access* input) {
                         return (input->address.origin.directions & kLoops) &&
                                lanes_of(inputs, input->data.buffers) > many;
                       });
  // Scans and transforms work on their data in local memory.
  const bool reworks = any_of(local_stores, [](auto* a) { return a->data.computed; });
  double products = 0;
  uint32_t factors = 0;
  for (const Pairing& pairing : trace.pairings) {
    if (!pairing.is_product) continue;
    products += pairing.lanes;
    factors |= pairing.left.buffers | pairing.right.buffers;
  }
  const auto are_unlike_factors = [&](const Access& a, const Access& b) {
    return (a.data.buffers & factors) && (b.data.buffers & factors) && !same_strides(a, b);
  };
  if ((reduces || (products > many && !reworks)) && !any_of(inputs, is_indirect) &&
      any_pair(inputs, inputs, are_unlike_factors)) {
    return Pattern::kDenseProduct;
  }
  if (reduces) return Pattern::kReduction;
  if (reworks || any_of(results, is_indirect)) return Pattern::kUnknown;

  const auto turns = [](const Access& load, const Access& store) {
    return store.data.is_plain_data() && (load.data.buffers & store.data.buffers) &&
           !is_indirect(&load) && is_turned(load, store);
  };
  if (any_pair(inputs, results, turns) || any_pair(local_loads, local_stores, turns)) {
    return Pattern::kTransposition;
  }
  const auto is_own = [](auto* a) {
    return a->address.origin.directions & (kLocalIds | kGroupIds);
  };
  return any_of(results, is_own) ? Pattern::kMap : Pattern::kUnknown;
}

}  // namespace analysis
}  // namespace shortlist::kernels
