#include "kernels/device/amd.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <vector>

#include "kernels/base/hardware.h"
#include "kernels/device/device_info.h"

namespace shortlist::kernels {
namespace {

// CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD, which current headers lack.
constexpr uint8_t kTopologyIsPcie = 1;

// A GPU's place on PCI.
struct Place {
  // The bus, slot and function, in 8, 5 and 3 bits.
  uint32_t location = 0;
  uint32_t domain = 0;
};

std::optional<uint32_t> location_of(cl_device_id device) {
  // The answer starts with its type, and ends with the bus, slot and function.
  const auto topology = ask<std::array<uint8_t, 24>>(device, CL_DEVICE_TOPOLOGY_AMD);
  if (!topology || topology->front() != kTopologyIsPcie) return {};
  return (*topology)[21] << 8 | (*topology)[22] << 3 | (*topology)[23];
}

// Those that the kernel's driver lists, in ROCm's order. It refuses to describe the GPUs that a
// job or a container may not use.
std::vector<Place> kernel_gpus() {
  // ROCm's own variable for another listing.
  const char* other = std::getenv("HSA_MODEL_TOPOLOGY");
  const std::filesystem::path topology = other != nullptr ? other : "/sys/class/kfd/kfd/topology";
  std::vector<Place> gpus;
  std::error_code ignored;
  for (int number = 0;; ++number) {
    const std::filesystem::path node = topology / "nodes" / std::to_string(number);
    if (!std::filesystem::exists(node, ignored)) return gpus;
    std::ifstream file(node / "properties");
    std::map<std::string, uint64_t> properties;
    for (std::string name; file >> name;) file >> properties[name];
    if (properties["simd_count"] == 0) continue;
    gpus.push_back({static_cast<uint32_t>(properties["location_id"]),
                    static_cast<uint32_t>(properties["domain"])});
  }
}

// Those whose indices a variable lists. None if it lists anything else, such as UUIDs.
std::vector<Place> selected_by(const char* variable, const std::vector<Place>& gpus) {
  const char* value = std::getenv(variable);
  if (value == nullptr || *value == '\0') return gpus;
  std::vector<Place> selected;
  std::istringstream words(value);
  for (std::string word; std::getline(words, word, ',');) {
    size_t index = gpus.size();
    std::from_chars(word.data(), word.data() + word.size(), index);
    if (index >= gpus.size()) return {};
    selected.push_back(gpus[index]);
  }
  return selected;
}

// AMD's OpenCL leaves out the domain, which is all that tells the cards of some nodes apart.
void add_pci_address(cl_device_id device, v1::Device& profile) {
  const std::optional<uint32_t> location = location_of(device);
  if (!location) return;
  cl_uint count = 0;
  clGetDeviceIDs(platform_of(device), CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  std::vector<cl_device_id> listed(count);
  clGetDeviceIDs(platform_of(device), CL_DEVICE_TYPE_ALL, count, listed.data(), nullptr);
  const size_t index = std::ranges::find(listed, device) - listed.begin();

  const std::vector<Place> all = kernel_gpus();
  const std::vector<Place> visible =
      selected_by("GPU_DEVICE_ORDINAL", selected_by("ROCR_VISIBLE_DEVICES", all));
  std::set<uint32_t> domains;
  if (index < count && std::ranges::equal(visible, listed, {}, &Place::location, location_of)) {
    domains.insert(visible[index].domain);
  } else {
    for (const Place& gpu : all) {
      if (gpu.location == *location) domains.insert(gpu.domain);
    }
  }
  // With no listing, domain 0 is right on all but a few nodes. Twins show that this is one of
  // those.
  if (all.empty() && std::ranges::count(listed, location, location_of) == 1) domains.insert(0);
  if (domains.size() != 1) return;
  profile.set_pci_address(
      pci_address(*domains.begin(), *location >> 8, *location >> 3 & 31, *location & 7));
}

// OpenCL has no query for what a compute unit holds, but the architecture fixes it.
void add_capacity(v1::Device& profile) {
  struct Holds {
    std::string_view architectures;
    uint32_t work_items;
    uint32_t registers;
  };
  // By how the architecture's name starts. The first row that fits counts.
  constexpr auto kHolds = std::to_array<Holds>({{"gfx90a", 2048, 131072},
                                                {"gfx94", 2048, 131072},
                                                {"gfx95", 2048, 131072},
                                                {"gfx8", 2560, 65536},
                                                {"gfx90", 2560, 65536},
                                                {"gfx101", 1280, 65536},
                                                {"gfx103", 1024, 65536},
                                                {"gfx1100", 1024, 98304},
                                                {"gfx1101", 1024, 98304},
                                                {"gfx1151", 1024, 98304},
                                                {"gfx11", 1024, 65536},
                                                {"gfx120", 1024, 98304}});
  for (const Holds& holds : kHolds) {
    if (!profile.architecture().starts_with(holds.architectures)) continue;
    profile.set_max_work_items_per_compute_unit(holds.work_items);
    profile.set_registers_per_compute_unit(holds.registers);
    return;
  }
}

// RDNA's compute units have two SIMDs of 32 lanes. Unless GPU_ENABLE_WGP_MODE is 0, the driver
// counts pairs of them, which are work-group processors. From gfx1250 on it does not.
bool counts_pairs(cl_device_id device, const std::string& architecture) {
  return ask<cl_uint>(device, CL_DEVICE_SIMD_WIDTH_AMD) == 32U &&
         ask<cl_uint>(device, CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD) == 4U &&
         architecture < "gfx1250";
}

}  // namespace

void add_amd(cl_device_id device, v1::Device& profile) {
  using Profile = v1::Device;
  copy_known<cl_uint>(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD, profile, &Profile::set_subgroup_size);
  copy_known<cl_uint>(device, CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD, profile,
                      &Profile::set_local_memory_per_compute_unit_bytes);
  copy_known<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, profile,
                     &Profile::set_max_declared_work_group_size);
  // AMD's device name is the architecture, which several boards share.
  profile.set_architecture(profile.name().substr(0, profile.name().find(':')));
  const auto board = ask<std::array<char, 256>>(device, CL_DEVICE_BOARD_NAME_AMD);
  if (board && board->front() != '\0') profile.set_name(board->data());
  if (counts_pairs(device, profile.architecture())) {
    correct_compute_units(2 * profile.compute_units(), profile);
  }
  add_capacity(profile);
  add_pci_address(device, profile);
}

}  // namespace shortlist::kernels
