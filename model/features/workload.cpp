#include "model/features/workload.h"

namespace shortlist::model {

using kernels::kUnknown;

bool is_tiled(const v1::Group& group) {
  return group.device().platform() == "Triton" && group.device().type() == "gpu" &&
         group.spec().variants_size() == 1 && !group.spec().variants(0).hints().barriers().empty();
}

Hardware::Hardware(const v1::Device& device)
    : is_cpu(device.has_type() ? static_cast<double>(device.type() == "cpu") : kUnknown),
      compute_units(known(device.compute_units())),
      clock_mhz(known(device.clock_mhz())),
      subgroup_size(known(is_cpu == 1 ? device.native_vector_width() : device.subgroup_size())),
      work_items_per_unit(known(device.max_work_items_per_compute_unit())),
      local_bytes_per_unit(otherwise(known(device.local_memory_per_compute_unit_bytes()),
                                     known(device.local_memory_bytes()))),
      registers_per_unit(known(device.registers_per_compute_unit())),
      cache_bytes(known(device.l2_cache_bytes())),
      bandwidth_gbps(known(device.memory_bandwidth_gbps())),
      peak_gflops(known(device.peak_gflops())) {}

}  // namespace shortlist::model
