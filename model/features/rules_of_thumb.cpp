#include "model/features/rules_of_thumb.h"

#include <algorithm>
#include <array>

namespace shortlist::model {
namespace {

using kernels::kUnknown;

// 1 at `best`, and a half at `doublings` above or below it.
double near(double value, double best, double doublings) {
  const double distance = std::log2(value / best) / doublings;
  return 1 / (1 + distance * distance);
}

double on_gpu(const ConfigEstimates& estimates, double factor) {
  return estimates.hardware.is_cpu == 1 ? kUnknown : factor;
}

// What the roofline covers needs no cruder rule.
double without_roofline(const ConfigEstimates& estimates, double factor) {
  return std::isnan(estimates.roofline_us) ? factor : kUnknown;
}

// The figures are set by hand, and only need to be roughly right: the general booster learns a
// correction to their product, and a kernel whose source can be counted does not use them.
constexpr std::array kRules = std::to_array<Rule>({
    // Small groups run into the limit on resident groups, and large ones wait at barriers.
    {"group_size", [](const ConfigEstimates& f) { return on_gpu(f, near(f.group_size, 180, 5)); }},
    // Lanes of a partly filled subgroup do nothing.
    {"subgroup_fill", [](const ConfigEstimates& f) { return on_gpu(f, f.subgroup_fill); }},
    // A subgroup that spans rows reads memory in pieces.
    {"row_fill", [](const ConfigEstimates& f) { return on_gpu(f, std::pow(f.row_fill, 0.12)); }},
    // Several results per work-item share loads and index arithmetic, until registers run out.
    {"coarsening",
     [](const ConfigEstimates& f) { return without_roofline(f, near(f.coarsening, 8, 5)); }},
    // Compute units that get no group, or none in the last round, are idle.
    {"balance", [](const ConfigEstimates& f) { return without_roofline(f, f.balance); }},
    // Spills go to memory, and a group that needs more registers than there are cannot start.
    {"register_pressure",
     [](const ConfigEstimates& f) { return 1 / (1 + std::pow(f.register_pressure / 1.2, 8)); }},
    // The estimate is crude, so it is not believed in full.
    {"roofline_share",
     [](const ConfigEstimates& f) {
       return std::pow(std::min(f.space.least_roofline_us / f.roofline_us, 1.2), 0.7);
     }},
    // Wide loads take fewer instructions, and a CPU needs them to fill its vector units.
    {"vector_width",
     [](const ConfigEstimates& f) {
       return f.hardware.is_cpu == 1 ? near(f.shape.vector_width, 12, 4)
                                     : near(f.shape.vector_width, 4, 6);
     }},
    // A CPU emulates barriers by saving every work-item's state, and has no local memory to gain.
    {"barriers", [](const ConfigEstimates&
                        f) { return f.hardware.is_cpu == 1 && f.shape.barriers > 0 ? 0.6 : 1; }},
    // Scattered accesses waste most of each transaction.
    {"coalesced_share",
     [](const ConfigEstimates& f) { return on_gpu(f, 0.6 + 0.4 * f.source.coalesced_share); }},
});

}  // namespace

std::span<const Rule> rules() { return kRules; }

}  // namespace shortlist::model
