#include "kernels/device/query.h"

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <optional>

#include "kernels/base/hardware.h"
#include "kernels/device/amd.h"
#include "kernels/device/device_info.h"

namespace shortlist::kernels {
namespace {

// NVIDIA's driver answers these, though the Khronos headers lack them.
constexpr cl_device_info kPciBusNv = 0x4008;
constexpr cl_device_info kPciSlotNv = 0x4009;
constexpr cl_device_info kPciDomainNv = 0x400A;
// OpenCL 3.0's CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE.
constexpr cl_device_info kPreferredGroupMultiple = 0x1067;

// `query` is a clGet...Info function.
template <typename Handle, typename Query>
std::string ask_text(Query query, Handle handle, cl_uint name) {
  size_t size = 0;
  if (query(handle, name, 0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  if (query(handle, name, size, text.data(), nullptr) != CL_SUCCESS) return "";
  return text.substr(0, text.find('\0'));
}

void add_nvidia(cl_device_id device, v1::Device& profile) {
  copy_known<cl_uint>(device, CL_DEVICE_WARP_SIZE_NV, profile, &v1::Device::set_subgroup_size);
  copy_known<cl_uint>(device, CL_DEVICE_REGISTERS_PER_BLOCK_NV, profile,
                      &v1::Device::set_registers_per_compute_unit);
  const auto bus = ask<cl_uint>(device, kPciBusNv);
  const auto slot = ask<cl_uint>(device, kPciSlotNv);
  if (bus && slot) {
    profile.set_pci_address(
        pci_address(ask<cl_uint>(device, kPciDomainNv).value_or(0), *bus, *slot >> 3, *slot & 7));
  }
  const auto major = ask<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
  const auto minor = ask<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  if (!major || !minor) return;
  set_compute_capability(*major, *minor, profile);
}

void add_intel(cl_device_id device, v1::Device& profile) {
  // The compiler picks one of these sizes for each kernel. The middle one is the usual.
  const auto sizes = ask<std::array<size_t, 16>>(device, CL_DEVICE_SUB_GROUP_SIZES_INTEL);
  if (!sizes || sizes->front() == 0) return;
  profile.set_subgroup_size((*sizes)[(std::ranges::find(*sizes, 0) - sizes->begin()) / 2]);

  // The driver counts execution units, but a work-group and its local memory span a subslice.
  const cl_uint threads = ask<cl_uint>(device, CL_DEVICE_NUM_THREADS_PER_EU_INTEL).value_or(0);
  cl_uint eus = ask<cl_uint>(device, CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL).value_or(0);
  if (threads == 0 || eus == 0) return;
  // Only Alchemist and its integrated kin have 8 threads of 8 lanes. Their Xe-core is what some
  // drivers call two subslices.
  const size_t lanes = sizes->front();
  if (threads == 8 && lanes == 8) eus = 16;
  // Some parts have a subslice with an execution unit fused off.
  correct_compute_units((profile.compute_units() + eus - 1) / eus, profile);
  profile.set_max_work_items_per_compute_unit(eus * threads * profile.subgroup_size());
  constexpr uint32_t kRegistersPerLane = 128;
  profile.set_registers_per_compute_unit(eus * threads * lanes * kRegistersPerLane);
}

// Mesa's drivers, and those of phones, have no query of their own for this.
void add_subgroup_size(cl_device_id device, v1::Device& profile) {
  const size_t multiple = ask<size_t>(device, kPreferredGroupMultiple).value_or(0);
  if (multiple > 1) profile.set_subgroup_size(multiple);
}

void add_location(cl_device_id device, v1::Device& profile) {
  // Rusticl gives zeros for every device that has none.
  using Uuid = std::array<uint8_t, CL_UUID_SIZE_KHR>;
  if (const Uuid uuid = ask<Uuid>(device, CL_DEVICE_UUID_KHR).value_or(Uuid{}); uuid != Uuid{}) {
    profile.set_uuid(uuid_text(uuid));
  }
  if (const auto pci = ask<cl_device_pci_bus_info_khr>(device, CL_DEVICE_PCI_BUS_INFO_KHR)) {
    profile.set_pci_address(
        pci_address(pci->pci_domain, pci->pci_bus, pci->pci_device, pci->pci_function));
  }
}

}  // namespace

v1::Device query_device(cl_device_id device) {
  using Profile = v1::Device;
  Profile profile;
  profile.set_name(boost::trim_copy(ask_text(clGetDeviceInfo, device, CL_DEVICE_NAME)));
  profile.set_vendor(ask_text(clGetDeviceInfo, device, CL_DEVICE_VENDOR));
  profile.set_driver(ask_text(clGetDeviceInfo, device, CL_DRIVER_VERSION));
  profile.set_platform(ask_text(clGetPlatformInfo, platform_of(device), CL_PLATFORM_NAME));
  const cl_device_type type = ask<cl_device_type>(device, CL_DEVICE_TYPE).value_or(0);
  profile.set_type((type & CL_DEVICE_TYPE_GPU) != 0   ? "gpu"
                   : (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu"
                                                      : "accelerator");

  copy_known<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS, profile, &Profile::set_compute_units);
  copy_known<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY, profile, &Profile::set_clock_mhz);
  copy_known<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, profile,
                     &Profile::set_max_work_group_size);
  copy_known<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE, profile, &Profile::set_local_memory_bytes);
  copy_known<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE, profile,
                       &Profile::set_global_memory_bytes);
  copy_known<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, profile,
                       &Profile::set_max_allocation_bytes);
  copy_known<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, profile,
                       &Profile::set_reported_cache_bytes);
  copy_known<cl_uint>(device, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE, profile,
                      &Profile::set_cache_line_bytes);
  copy_known<cl_uint>(device, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, profile,
                      &Profile::set_native_vector_width);
  if (const auto sizes = ask<std::array<size_t, 16>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES)) {
    profile.mutable_max_work_item_sizes()->Assign(sizes->begin(), std::ranges::find(*sizes, 0));
  }
  const std::string extensions =
      " " + ask_text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS) + " ";
  const auto has_extension = [&](std::string_view name) {
    return extensions.find(fmt::format(" {} ", name)) != std::string::npos;
  };
  profile.set_has_double(has_extension("cl_khr_fp64"));
  profile.set_has_images(ask<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT).value_or(0) != 0);

  if (has_extension("cl_nv_device_attribute_query")) add_nvidia(device, profile);
  if (has_extension("cl_amd_device_attribute_query")) add_amd(device, profile);
  if (has_extension("cl_intel_required_subgroup_size")) add_intel(device, profile);
  if (profile.type() == "gpu" && !profile.has_subgroup_size()) add_subgroup_size(device, profile);
  add_location(device, profile);
  return profile;
}

}  // namespace shortlist::kernels
