#include "model/features/tile_time.h"

#include <algorithm>
#include <cmath>

#include "model/features/analytical_model.h"

namespace shortlist::model {
namespace {

// How much quicker the shared cache serves a read than memory does.
constexpr double kCacheSpeedUp = 2.5;
// The rest are fitted to the timings of datasets/triton, with the parts' times simply added.
// What of arithmetic's and of shared memory's time is not hidden behind the other parts.
constexpr double kComputeShare = 0.5;
constexpr double kSharedShare = 0.7;
// With this many warps resident, a compute unit waits as long as it works.
constexpr double kWarpsForHalfSpeed = 3.5;
// Wanting twice the registers that there are adds this many times the arithmetic's time.
constexpr double kSpillCost = 5;
// What a round's wait for memory adds.
constexpr double kRoundUs = 0.3;
// A config that seems to need more shared memory than there is seldom starts.
constexpr double kOversizeFactor = 4;

}  // namespace

TileTime::TileTime(const ConfigEstimates& estimates)
    : registers(estimates.report.has_registers()
                    ? estimates.report.registers()
                    : std::fmin(estimates.shape.registers, kMostRegistersPerWorkItem)),
      shared_bytes(estimates.report.has_local_bytes()
                       ? static_cast<double>(estimates.report.local_bytes())
                       : estimates.shape.local_bytes) {
  const Hardware& hardware = estimates.hardware;
  const kernels::Shape& shape = estimates.shape;
  double room =
      otherwise(hardware.work_items_per_unit, kTypicalWorkItemsPerUnit) / estimates.group_size;
  room = std::fmin(room, hardware.registers_per_unit / (registers * estimates.group_size));
  room = std::fmin(room, hardware.local_bytes_per_unit / known(shared_bytes));
  fitting_groups = std::clamp(std::floor(room), 1.0, kMostResidentGroups);
  resident_groups = std::fmin(fitting_groups, std::ceil(estimates.groups_per_unit));
  waves = estimates.groups_per_unit / fitting_groups;

  const double rounds = std::fmax(shape.barriers, 1);
  round_bytes = shape.global_traffic_bytes / estimates.groups / rounds;
  rounds_in_flight = std::fmin(std::fmax(shape.local_bytes / round_bytes, 1), rounds);

  const double bytes_per_us = hardware.bandwidth_gbps * 1e3;
  const double warps = resident_groups * estimates.subgroups_per_group;
  compute_us = kComputeShare * estimates.compute_us / estimates.balance *
               (1 + kWarpsForHalfSpeed / warps) *
               (1 + kSpillCost * std::fmax(estimates.register_pressure - 1, 0));
  shared_us = kSharedShare * estimates.local_us / estimates.balance;
  cache_us = shape.global_traffic_bytes / (bytes_per_us * kCacheSpeedUp) / estimates.balance;
  memory_us = std::fmin(estimates.space.footprint_bytes, shape.global_traffic_bytes) / bytes_per_us;
  latency_us = std::ceil(waves) * (1 + rounds / rounds_in_flight) * kRoundUs;
  total_us = kLaunchUs;
  for (const double us : {compute_us, shared_us, memory_us, latency_us})
    total_us += otherwise(us, 0);
  if (shared_bytes > hardware.local_bytes_per_unit) total_us *= kOversizeFactor;
}

}  // namespace shortlist::model
