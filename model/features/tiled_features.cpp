#include "model/features/tiled_features.h"

#include <array>
#include <cmath>

#include "model/features/tile_time.h"

namespace shortlist::model {
namespace {

using F = const ConfigEstimates&;

constexpr Feature tiled(std::string_view name, std::string_view meaning, std::string_view unit,
                        double (*value)(F)) {
  return {.name = name,
          .meaning = meaning,
          .unit = unit,
          .use = Feature::Use::kTiled,
          .compute = value};
}

template <double TileTime::* kPart>
double over_least(F f) {
  return TileTime(f).*kPart / f.space.least_roofline_us;
}

// clang-format off
constexpr std::array kFeatures = std::to_array<Feature>({
    tiled("tile_share", "The least analytical time in the space over this config's", "share", [](F f) { return f.space.least_roofline_us / f.roofline_us; }),
    tiled("tile_least_us", "The least analytical time in the space", "us", [](F f) { return f.space.least_roofline_us; }),
    tiled("tile_compute_time", "Time for arithmetic over the least whole in the space", "ratio", over_least<&TileTime::compute_us>),
    tiled("tile_shared_time", "Time for shared memory over the least whole in the space", "ratio", over_least<&TileTime::shared_us>),
    tiled("tile_cache_time", "Time for the shared cache over the least whole in the space", "ratio", over_least<&TileTime::cache_us>),
    tiled("tile_memory_time", "Time for global memory over the least whole in the space", "ratio", over_least<&TileTime::memory_us>),
    tiled("tile_latency_time", "Time for waiting over the least whole in the space", "ratio", over_least<&TileTime::latency_us>),
    tiled("tile_excess_operations", "Operations over the fewest in the space", "ratio", [](F f) { return f.shape.operations / f.space.least_operations; }),
    tiled("tile_excess_traffic", "Global memory traffic over the least in the space", "ratio", [](F f) { return f.shape.global_traffic_bytes / f.space.least_global_traffic_bytes; }),

    tiled("tile_warps", "A program's warps", "warps", [](F f) { return f.subgroups_per_group; }),
    tiled("tile_stages", "The config's num_stages, if the kernel has products to pipeline", "stages", [](F f) { return f.shape.local_traffic_bytes > 0 ? f.stages : kernels::kUnknown; }),
    tiled("tile_programs_per_unit", "Programs for each compute unit", "programs", [](F f) { return f.groups_per_unit; }),
    tiled("tile_balance", "The mean compute unit's programs over the busiest one's", "share", [](F f) { return f.balance; }),
    tiled("tile_resident_programs", "Programs that a compute unit holds at once", "programs", [](F f) { return TileTime(f).resident_groups; }),
    tiled("tile_occupancy", "Warps that a compute unit can switch among", "warps", [](F f) { return TileTime(f).resident_groups * f.subgroups_per_group; }),
    tiled("tile_waves", "How many times the programs fill the device", "waves", [](F f) { return TileTime(f).waves; }),

    tiled("tile_wanted_registers", "The registers that a thread's tiles would take", "registers", [](F f) { return f.shape.registers; }),
    tiled("tile_register_pressure", "Those over the most that a thread can have", "ratio", [](F f) { return f.register_pressure; }),
    tiled("tile_registers", "A thread's registers, by the compiler", "registers", [](F f) { return known(f.report.registers()); }),
    tiled("tile_spill_bytes", "What the compiler spilled", "bytes", [](F f) { return f.report.has_spill_bytes() ? static_cast<double>(f.report.spill_bytes()) : kernels::kUnknown; }),
    tiled("tile_shared_share", "A program's shared memory over a compute unit's, from the compiler once it is built", "ratio", [](F f) { return TileTime(f).shared_bytes / f.hardware.local_bytes_per_unit; }),

    tiled("tile_rounds", "Rounds of a program's loops", "rounds", [](F f) { return f.shape.barriers; }),
    tiled("tile_thread_bytes", "What a thread moves in one round", "bytes", [](F f) { return TileTime(f).round_bytes / f.group_size; }),
    tiled("tile_bytes_in_flight", "What a compute unit waits for together", "bytes", [](F f) { const TileTime time(f); return time.round_bytes * time.rounds_in_flight * time.resident_groups; }),
    tiled("tile_run", "Words that lie side by side in the heaviest access", "words", [](F f) { return f.shape.vector_width; }),
    tiled("tile_round_operations", "A thread's arithmetic in one round", "operations", [](F f) { return f.shape.operations / f.work_items / f.shape.barriers; }),
    tiled("tile_code_size", "A thread's operations, with each loop counted once", "operations", [](F f) { return f.shape.unrolled_operations; }),
    tiled("tile_operations_per_shared_byte", "Arithmetic for each byte of the products' operands", "operations/byte", [](F f) { return f.shape.operations / f.shape.local_traffic_bytes; }),
});
// clang-format on

}  // namespace

std::span<const Feature> tiled_feature_table() { return kFeatures; }

}  // namespace shortlist::model
