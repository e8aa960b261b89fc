#include "model/cost_model/similarity.h"

#include <cmath>

#include "model/features/analytical_model.h"

namespace shortlist::model {
namespace {

// Distances between devices, in the order of how much each changes which configs are fast. At 0.7
// a device counts half. No two models of card are quite alike.
constexpr double kOtherModel = 0.2;
// A CPU's best configs are often a GPU's worst, so it counts a twentieth.
constexpr double kOtherType = 3;
// Another compiler, with other registers and caches.
constexpr double kOtherVendor = 0.7;
// These shift the best tile by about one step.
constexpr double kOtherArchitecture = 0.3;
constexpr double kSubgroupDoubled = 0.3;
constexpr double kBandwidthDoubled = 0.3;
// It matters only to problems that hardly fill the device.
constexpr double kUnitsDoubled = 0.1;

// A size eight times as large differs as much as another option does, such as a transposition.
constexpr double kDoublingsPerOption = 3;

double doublings_apart(double one, double other) {
  const double distance = std::abs(std::log2(one / other));
  return std::isfinite(distance) ? distance : 0;
}

}  // namespace

double similarity(const v1::Device& one, const v1::Device& other) {
  if (one.name() == other.name()) return 1;
  const Hardware a(one);
  const Hardware b(other);
  const auto differ = [](const std::string& x, const std::string& y) {
    return !x.empty() && !y.empty() && x != y;
  };
  const auto bytes_per_cycle = [](const Hardware& hardware) {
    return hardware.bandwidth_gbps / (hardware.compute_units * hardware.clock_mhz);
  };
  return std::exp(-(kOtherModel + kOtherType * differ(one.type(), other.type()) +
                    kOtherVendor * differ(one.vendor(), other.vendor()) +
                    kOtherArchitecture * differ(one.architecture(), other.architecture()) +
                    kSubgroupDoubled * doublings_apart(a.subgroup_size, b.subgroup_size) +
                    kBandwidthDoubled * doublings_apart(bytes_per_cycle(a), bytes_per_cycle(b)) +
                    kUnitsDoubled * doublings_apart(a.compute_units, b.compute_units)));
}

double similarity(const kernels::Problem& one, const kernels::Problem& other) {
  double distance = 0;
  for (const auto& [name, value] : one) {
    const auto entry = other.find(name);
    if (entry == other.end() || entry->second == value) continue;
    const bool are_sizes = value.is_number() && entry->second.is_number();
    distance +=
        are_sizes ? doublings_apart(value.real(), entry->second.real()) / kDoublingsPerOption : 1;
  }
  return 1 / (1 + distance);
}

}  // namespace shortlist::model
