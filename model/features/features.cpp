#include "model/features/features.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "model/features/counted_features.h"
#include "model/features/tiled_features.h"

namespace shortlist::model {
namespace {

constexpr auto kGeneral = Feature::Use::kGeneral;
constexpr auto kFamily = Feature::Use::kFamily;

constexpr std::array kFeatures =
    std::to_array<Feature>(
        {
            {"rule_of_thumb", "The product of the rules of thumb", "share", kGeneral,
             [](const ConfigEstimates& f) { return f.rule_of_thumb; }},
            {"is_cpu", "Whether the device is a CPU", "0 or 1", kGeneral,
             [](const ConfigEstimates& f) { return f.hardware.is_cpu; }},

            // Launch geometry.
            {"group_size", "Size of a work-group", "work-items", kGeneral,
             [](const ConfigEstimates& f) { return f.group_size; }},
            {"group_width", "A work-group's first dimension", "work-items", kGeneral,
             [](const ConfigEstimates& f) { return f.shape.local[0]; }},
            {"subgroup_fill", "Lanes in use in a work-group's subgroups", "share", kGeneral,
             [](const ConfigEstimates& f) { return f.subgroup_fill; }},
            {"row_fill", "How well a work-group's first dimension fills whole subgroups", "share",
             kGeneral, [](const ConfigEstimates& f) { return f.row_fill; }},
            {"scheduler_fill", "How evenly a work-group's subgroups spread over four schedulers",
             "share", kGeneral,
             [](const ConfigEstimates& f) {
               return f.subgroups_per_group / 4 / std::ceil(f.subgroups_per_group / 4);
             }},
            {"coarsening", "Work per work-item, over the least in the space", "ratio", kGeneral,
             [](const ConfigEstimates& f) { return f.coarsening; }},
            {"groups_per_unit", "Work-groups for each compute unit", "work-groups", kGeneral,
             [](const ConfigEstimates& f) { return f.groups_per_unit; }},
            {"work_items_per_unit", "Work-items for each compute unit", "work-items", kGeneral,
             [](const ConfigEstimates& f) { return f.work_items / f.hardware.compute_units; }},
            {"balance", "The mean compute unit's work-groups over the busiest one's", "share",
             kGeneral, [](const ConfigEstimates& f) { return f.balance; }},
            {"launches", "Kernel launches in one run", "launches", kGeneral,
             [](const ConfigEstimates& f) { return f.shape.launches; }},

            // Occupancy.
            {"registers", "Estimated 32-bit registers of a work-item", "registers", kGeneral,
             [](const ConfigEstimates& f) { return f.shape.registers; }},
            {"register_pressure", "Estimated registers over the most that a work-item can have",
             "ratio", kGeneral, [](const ConfigEstimates& f) { return f.register_pressure; }},
            {"local_bytes", "Local memory of a work-group", "bytes", kGeneral,
             [](const ConfigEstimates& f) { return f.shape.local_bytes; }},
            {"resident_groups", "Work-groups that fit a compute unit at once", "work-groups",
             kGeneral, [](const ConfigEstimates& f) { return f.resident_groups; }},
            {"occupancy", "Subgroups that a compute unit can switch among", "subgroups", kGeneral,
             [](const ConfigEstimates& f) { return f.resident_subgroups; }},
            {"waves", "How many times the work-groups fill the device", "waves", kGeneral,
             [](const ConfigEstimates& f) { return f.waves; }},
            {"idle_tail", "Room that the last wave leaves empty, over all waves", "share", kGeneral,
             [](const ConfigEstimates& f) { return 1 - f.waves / std::ceil(f.waves); }},

            // Work and traffic.
            {"excess_operations", "Operations over the fewest in the space", "ratio", kGeneral,
             [](const ConfigEstimates& f) {
               return f.shape.operations / f.space.least_operations;
             }},
            {"excess_traffic", "Global memory traffic over the least in the space", "ratio",
             kGeneral,
             [](const ConfigEstimates&
                    f) { return f.shape.global_traffic_bytes / f.space.least_global_traffic_bytes; }},
            {"vector_width", "Elements in one global load", "elements", kGeneral,
             [](const ConfigEstimates& f) { return f.shape.vector_width; }},
            {"barriers", "Barriers that a work-item passes", "barriers", kGeneral,
             [](const ConfigEstimates& f) { return f.shape.barriers; }},
            {"unrolled_operations", "Arithmetic in the code once loops are unrolled", "operations",
             kGeneral, [](const ConfigEstimates& f) { return f.shape.unrolled_operations; }},
            {"roofline_share", "The least roofline time in the space over this config's", "share",
             kGeneral,
             [](const ConfigEstimates& f) { return f.space.least_roofline_us / f.roofline_us; }},
            {"compute_bound", "Time for arithmetic over the roofline time", "share", kGeneral,
             [](const ConfigEstimates& f) { return f.compute_us / f.roofline_us; }},
            {"memory_bound", "Time for global memory over the roofline time", "share", kGeneral,
             [](const ConfigEstimates& f) { return f.memory_us / f.roofline_us; }},
            {"local_bound", "Time for local memory over the roofline time", "share", kGeneral,
             [](const ConfigEstimates& f) { return f.local_us / f.roofline_us; }},

            // From the source, for specs without hints.
            {"pattern", "The computational pattern", "code", kGeneral,
             [](const ConfigEstimates& f) {
               return f.source.pattern == kernels::Pattern::kUnknown
                          ? kernels::kUnknown
                          : static_cast<double>(f.source.pattern);
             }},
            {"coalesced_share", "Global accesses in which neighbours touch neighbouring addresses",
             "share", kGeneral, [](const ConfigEstimates& f) { return f.source.coalesced_share; }},
            {"atomics", "Atomic operations of a work-item", "operations", kGeneral,
             [](const ConfigEstimates& f) { return f.source.atomics; }},
            {"private_array_bytes", "Arrays that a work-item declares", "bytes", kGeneral,
             [](const ConfigEstimates& f) { return f.source.private_array_bytes; }},

            // Absolute sizes.
            {"grid_width", "Work-groups along the first dimension", "work-groups", kFamily,
             [](const ConfigEstimates& f) { return f.shape.global[0] / f.shape.local[0]; }},
            {"grid_height", "Work-groups along the second dimension", "work-groups", kFamily,
             [](const ConfigEstimates& f) { return f.shape.global[1] / f.shape.local[1]; }},
            {"operations_per_item", "Arithmetic of a work-item", "operations", kFamily,
             [](const ConfigEstimates& f) { return f.shape.operations / f.work_items; }},
            {"operations_per_byte", "Arithmetic for each byte of global traffic", "operations/byte",
             kFamily,
             [](const ConfigEstimates&
                    f) { return f.shape.operations / f.shape.global_traffic_bytes; }},
            {"operations_per_local_byte", "Arithmetic for each byte of local traffic",
             "operations/byte", kFamily,
             [](const ConfigEstimates&
                    f) { return f.shape.operations / f.shape.local_traffic_bytes; }},
            {"scratch_share", "Scratch buffers over the app's buffers", "ratio", kFamily,
             [](const ConfigEstimates& f) {
               return f.shape.scratch_bytes / f.space.footprint_bytes;
             }},
            {"footprint_over_cache", "The app's buffers over the device's cache", "ratio", kFamily,
             [](const ConfigEstimates& f) {
               return f.space.footprint_bytes / f.hardware.cache_bytes;
             }},
            {"least_roofline_us", "The least roofline time in the space", "us", kFamily,
             [](const ConfigEstimates& f) { return f.space.least_roofline_us; }},

            // The device.
            {"compute_units", "The device's compute units", "units", kFamily,
             [](const ConfigEstimates& f) { return f.hardware.compute_units; }},
            {"subgroup_size", "Work-items that the device runs in step", "work-items", kFamily,
             [](const ConfigEstimates& f) { return f.hardware.subgroup_size; }},
            {"local_bytes_per_unit", "Local memory of a compute unit", "bytes", kFamily,
             [](const ConfigEstimates& f) { return f.hardware.local_bytes_per_unit; }},
            {"bytes_per_cycle", "Memory bandwidth for each compute unit", "bytes/cycle", kFamily,
             [](const ConfigEstimates& f) {
               return f.hardware.bandwidth_gbps * 1e3 /
                      (f.hardware.compute_units * f.hardware.clock_mhz);
             }},
        });

FeatureList list_features(std::initializer_list<Feature::Use> uses) {
  FeatureList list;
  for (const std::span<const Feature> table :
       {std::span<const Feature>(kFeatures), counted_feature_table(), tiled_feature_table()}) {
    for (const Feature& feature : table) {
      if (std::ranges::count(uses, feature.use) != 0) list.push_back(&feature);
    }
  }
  return list;
}

}  // namespace

const FeatureList& features() {
  static const FeatureList list = list_features({kGeneral, kFamily, Feature::Use::kCounted});
  return list;
}

const FeatureList& general_features() {
  static const FeatureList list = list_features({kGeneral});
  return list;
}

const FeatureList& counted_features() {
  static const FeatureList list = list_features({Feature::Use::kCounted});
  return list;
}

const FeatureList& tiled_features() {
  static const FeatureList list = list_features({Feature::Use::kTiled});
  return list;
}

const FeatureList& family_features(bool has_counts) {
  static const FeatureList without_counts = list_features({kGeneral, kFamily});
  return has_counts ? features() : without_counts;
}

const Feature* find_feature(std::string_view name) {
  for (const FeatureList* list : {&features(), &tiled_features()}) {
    const auto found = std::ranges::find(*list, name, &Feature::name);
    if (found != list->end()) return *found;
  }
  return nullptr;
}

float to_cell(double value) {
  using Limits = std::numeric_limits<float>;
  return std::abs(value) <= Limits::max() ? static_cast<float>(value) : Limits::quiet_NaN();
}

void append_cells(const FeatureList& wanted, const ConfigEstimates& estimates,
                  std::vector<float>& cells) {
  for (const Feature* feature : wanted) cells.push_back(to_cell(feature->value(estimates)));
}

}  // namespace shortlist::model
