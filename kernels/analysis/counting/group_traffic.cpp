#include "kernels/analysis/counting/group_traffic.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace shortlist::kernels::analysis {
namespace {

// Comparing more places in the code than this, pair by pair, is not worth its time.
constexpr size_t kMostClusters = 64;

bool steps_alike(const MemoryOperation& one, const MemoryOperation& other) {
  for (int direction = 1; direction < kDirectionCount; ++direction) {
    if (one.address.slope(direction) != other.address.slope(direction)) return false;
  }
  return one.address.object == other.address.object && one.site.loop == other.site.loop &&
         one.kind == other.kind;
}

// A gather, or a tile that the group copies in by `e / WIDTH` and `e % WIDTH`, has no strides to go
// by, and seldom repeats itself.
bool is_irregular(const AbstractValue& address) {
  return (address.bent & kLoops) && (address.known == Known::kNever || (address.bent & kLocalIds));
}

}  // namespace

double GroupTraffic::buffer_bytes(int object) const {
  const size_t parameter = object - trace_.first_buffer;
  const bool is_known = parameter < argument_bytes_.size() && argument_bytes_[parameter] > 0;
  return is_known ? argument_bytes_[parameter] : INFINITY;
}

Footprint GroupTraffic::in_one_pass(const MemoryOperation& access) const {
  const AbstractValue& address = access.address;
  Footprint footprint(access.bytes);
  if (!(address.bent & kLocalIds) && address.known != Known::kNever &&
      access.site.active == trace_.loops[0].site.active) {
    for (int axis = 0; axis < 3; ++axis)
      footprint.add(address.slope(kFirstLocalId + axis), launch_.local.at(axis));
    return footprint;
  }
  // As with `id / 16` and `id % 16`: each bit of the id is a direction.
  const double size = launch_.local[0] * launch_.local[1] * launch_.local[2];
  for (int sample = 1; sample < kSampleCount; sample += sample < kSampledLanes ? sample : 1) {
    if (!has_sample(access.site.active, sample)) continue;
    footprint.add(address.of_sample(sample) - address.of_sample(0),
                  std::min(2.0, size / sampled_id(sample)));
  }
  return footprint;
}

Footprint GroupTraffic::in_all_passes(const MemoryOperation& access, int except_loop) const {
  Footprint footprint = in_one_pass(access);
  for (int index = access.site.loop; index > 0; index = trace_.loops[index].site.loop) {
    const Loop& loop = trace_.loops[index];
    if (index != except_loop) footprint.add(access.address.slope(loop.direction), loop.most_trips);
  }
  return footprint;
}

void GroupTraffic::infer_trips(std::vector<Loop>& loops) const {
  for (const MemoryOperation& access : trace_.memory_operations) {
    const AbstractValue& address = access.address;
    const double size = buffer_bytes(address.object);
    if (access.kind != MemoryOperation::Kind::kLoad || address.known != Known::kNever ||
        (address.bent & kLoops) || std::isinf(size)) {
      continue;
    }
    int index = access.site.loop;
    while (index > 0 && !(loops[index].is_nominal && address.slope(loops[index].direction) != 0)) {
      index = loops[index].site.loop;
    }
    if (index == 0) continue;
    double bytes_in_pass = in_all_passes(access, index).bytes(1);
    for (int axis = 0; axis < 3; ++axis) {
      if (address.origin.directions & only(kFirstGroupId + axis))
        bytes_in_pass *= launch_.groups.at(axis);
    }
    // The last pass is half empty on average.
    loops[index].mean_trips = loops[index].most_trips = std::max(size / bytes_in_pass + 0.5, 1.0);
    loops[index].is_nominal = false;
  }
}

void GroupTraffic::add(const MemoryOperation& access, double sector_bytes) {
  const Cluster own{&access, in_all_passes(access), in_one_pass(access)};
  auto cluster = clusters_.size() > kMostClusters
                     ? clusters_.end()
                     : std::ranges::find_if(clusters_, [&](const Cluster& other) {
                         return steps_alike(access, *other.first);
                       });
  if (cluster == clusters_.end()) cluster = clusters_.insert(clusters_.end(), own);
  cluster->separate_bytes += own.all.bytes(layout_.sector_bytes);
  cluster->separate_lines += own.all.bytes(layout_.line_bytes) / layout_.line_bytes;
  cluster->separate_pass_bytes += own.one_pass.bytes(layout_.line_bytes);
  cluster->sector_bytes += sector_bytes;
  cluster->addresses.push_back(access.address.here());
}

void GroupTraffic::count(LaunchCounts& counts) {
  // By the buffer, and whether it is read.
  std::map<std::pair<int, bool>, double> by_buffer;
  std::vector<double> working_sets(trace_.loops.size());
  for (Cluster& cluster : clusters_) {
    const MemoryOperation& access = *cluster.first;
    const double least = std::ranges::min(cluster.addresses);
    for (const double address : cluster.addresses) {
      cluster.all.cover(address - least);
      cluster.one_pass.cover(address - least);
    }
    const double size = buffer_bytes(access.address.object);
    const double covered =
        std::min(cluster.all.bytes(layout_.sector_bytes), cluster.separate_bytes);
    const double lines = std::min(cluster.all.bytes(layout_.line_bytes) / layout_.line_bytes,
                                  cluster.separate_lines);
    const double bytes =
        std::min({is_irregular(access.address) ? size : covered, cluster.sector_bytes, size});
    const bool is_load = access.kind == MemoryOperation::Kind::kLoad;
    by_buffer[{access.address.object, is_load}] += bytes;
    counts.group_lines += lines * bytes / covered;
    if (!is_load) continue;
    working_sets[access.site.loop] +=
        std::min({cluster.one_pass.bytes(layout_.line_bytes), cluster.separate_pass_bytes, size});
  }
  for (const auto& [buffer, bytes] : by_buffer) {
    const double size = buffer_bytes(buffer.first);
    (buffer.second ? counts.group_bytes : counts.group_store_bytes) += std::min(bytes, size);
    counts.memory_bytes += std::min(bytes * counts.groups, size);
  }
  counts.working_set_bytes = std::ranges::max(working_sets);
}

}  // namespace shortlist::kernels::analysis
