#include "client/core/backend.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "kernels/base/backend.h"
#include "kernels/expression/element_type.h"
#include "shortlist/error.h"

namespace shortlist::client {
namespace {

// Many of AMD's GPUs have no name but "AMD Radeon Graphics", or their architecture's.
bool is_other_gpu(const v1::Device& one, const v1::Device& other) {
  const auto units = [](const v1::Device& device) {
    return device.has_reported_compute_units() ? device.reported_compute_units()
                                               : device.compute_units();
  };
  return one.type() == "gpu" &&
         (one.architecture() != other.architecture() || units(one) != units(other));
}

}  // namespace

const v1::Device& match_device(const v1::Device& own, const v1::ListDevicesResponse& daemon) {
  const v1::Backend backend = kernels::backend_of(own);
  const v1::Device* best = nullptr;
  std::tuple<bool, bool, bool, bool> best_likeness;
  std::vector<std::string> names;
  for (const v1::Device& device : daemon.devices()) {
    if (kernels::backend_of(device) != backend) continue;
    const bool name = device.name() == own.name();
    const bool uuid = own.has_uuid() && device.uuid() == own.uuid();
    const bool pci = own.has_pci_address() && device.pci_address() == own.pci_address();
    // One card can be listed by two platforms, so its address alone does not settle it.
    const std::tuple likeness(name, device.driver() == own.driver(), uuid, pci);
    if ((uuid || (name && (pci || !is_other_gpu(own, device)))) && likeness > best_likeness) {
      best = &device;
      best_likeness = likeness;
    }
    names.push_back(name ? "another model of that name" : device.name());
  }
  if (best != nullptr) return *best;
  throw Error(Error::Code::kBadInput,
              fmt::format("the daemon does not have the {}'s device, {}, but only [{}]: run "
                          "shortlistd on this node, with the app's {} drivers{}{}",
                          backend == v1::CUDA ? "stream" : "queue", own.name(),
                          fmt::join(names, ", "), kernels::backend_title(backend),
                          daemon.notes().empty() ? "" : "\n", fmt::join(daemon.notes(), "\n")));
}

size_t alignment_bound(const v1::Program& program, std::span<const char* const> words,
                       size_t largest) {
  const std::string text = fmt::format("{}\n{}\n{}\n", program.source(), program.build_options(),
                                       fmt::join(program.names(), "\n"));
  const auto has = [&](const char* word) { return text.find(word) != std::string::npos; };
  // Pasting can make any type's name.
  if (has("##") || std::ranges::any_of(words, has)) return largest;
  // C names an int by `unsigned` alone, too.
  size_t bound = sizeof(int32_t);
  std::string word;
  for (const char letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      word += letter;
    } else if (const auto type = kernels::parse_type(std::exchange(word, {}))) {
      bound = std::max(bound, type->bytes());
    }
  }
  return std::min(bound, largest);
}

}  // namespace shortlist::client
