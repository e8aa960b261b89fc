#include "model/cost_model/cost_model.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/base/identity.h"
#include "kernels/spec/compiled_task.h"
#include "model/cost_model/similarity.h"

namespace shortlist::model {
namespace {

using kernels::Point;

// The first trees hold most of what a booster knows, at a fifth of the cost.
constexpr int kRoughTrees = 40;
// Each other device costs a pass of the booster, and the least similar add little.
constexpr size_t kMostOtherDevices = 6;
// Less similar than this is a CPU beside a GPU.
constexpr double kLeastSimilarity = 0.1;
// A family's booster counts in full once the known devices' similarities add up to a fifth, which
// one GPU of any vendor gives another. Even a CPU's timings show which configs do needless work.
constexpr double kLeastFamilyWeight = 0.2;
constexpr double kFamilyWeightPerSimilarity = 4;
// What the trees say of a new device itself counts as one opinion among the most that are heard.
constexpr double kNewDeviceWeight = 0.15;
// On a known device, the others' variance stands only for what its own timings missed.
constexpr double kKnownDeviceVariance = 0.3;
// Once a kernel has timings, the analytical model is seldom right where it disagrees with them.
constexpr double kKnownKernelDisagreement = 0.2;
// Where there are no counts: spilling half as many words as there are registers halves the speed.
constexpr double kSpillBytesForHalfSpeed = 512;

// Before Hopper, a CUDA kernel can have more than 48 KiB of shared memory only if it is dynamic.
double most_static_bytes(const v1::Device& device) {
  constexpr double kBeforeHopper = 48 << 10;
  const std::string& name = device.architecture();
  const bool is_older = name.size() == std::size("sm_90") - 1 && name < "sm_90";
  return device.backend() == "cuda" && is_older ? kBeforeHopper : INFINITY;
}

}  // namespace

CostModel::CostModel(Model model, FeatureExtractor extractor)
    : model_(std::move(model)),
      extractor_(std::move(extractor)),
      space_(extractor_.space(task().device())),
      rough_space_(extractor_.rough_space()) {
  const auto& families = model_.state().families;
  if (const auto entry = families.find(kernels::family_id(task().spec()));
      entry != families.end()) {
    family_ = &entry->second;
    add_views();
  }
}

// Trees extrapolate to a new device by arbitrary splits. What they say of the known devices rests
// on timings, so a new device gets the mean of those, and their differences become disagreements.
void CostModel::add_views() {
  const v1::Device& device = task().device();
  std::vector<std::pair<double, const v1::Device*>> others;
  for (const v1::Device& known : family_->devices) {
    if (known.name() == device.name()) {
      knows_device_ = true;
    } else {
      others.emplace_back(similarity(device, known), &known);
    }
  }
  std::ranges::stable_sort(others, std::greater(), [](const auto& other) { return other.first; });
  others.resize(std::min(others.size(), kMostOtherDevices));
  double total = 0;
  for (const auto& other : others) total += other.first;

  family_weight_ =
      knows_device_ ? 1 : std::min(1.0, kLeastFamilyWeight + kFamilyWeightPerSimilarity * total);
  const double own = knows_device_ ? 1 : kNewDeviceWeight;
  const double variance = knows_device_ ? kKnownDeviceVariance : 1;
  views_.push_back({space_, {family_->columns, task(), device}, own, 0});
  for (const auto& [like, other] : others) {
    if (knows_device_ && like < kLeastSimilarity) continue;
    views_.push_back({.space = extractor_.space(*other),
                      .rows = {family_->columns, task(), *other},
                      .weight = (1 - own) * like / total,
                      .disagreement = std::sqrt(variance / others.size()),
                      .similarity = like});
  }
}

// What the trees say of a variant on a device that never ran it is arbitrary too, and could keep a
// search from ever trying it. So they are asked about the most similar device that has run it.
const CostModel::DeviceView* CostModel::stand_in(const DeviceView& view, const Point& point) const {
  const auto has_run = [&](const DeviceView& other) {
    return !family_->lacks_variant(other.space.device_name, point.front());
  };
  if (!task().compiled().has_named_variants() || has_run(view)) return nullptr;
  const auto other = std::find_if(views_.begin() + 1, views_.end(), has_run);
  return other != views_.end() && other->similarity >= kLeastSimilarity ? &*other : nullptr;
}

bool CostModel::needs_general() const {
  return family_ == nullptr || family_weight_ < 1 || family_->prior_weight > kLeastPrior;
}

std::vector<float> CostModel::view_shares(const DeviceView& view, std::span<const Point> points,
                                          std::span<const Workload> workloads,
                                          std::span<const float> general, int most_trees) const {
  Table table{.columns = family_->columns.size()};
  table.cells.reserve(table.columns * points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const DeviceView* other = stand_in(view, points[i]);
    const DeviceView& asked = other == nullptr ? view : *other;
    asked.rows.append({asked.space, workloads[i]}, points[i], table.cells);
  }
  std::vector<float> shares = family_->booster.predict(table, most_trees);
  for (size_t i = 0; i < shares.size(); ++i) {
    const double learnt = shares[i] + family_base(family_->prior_weight, general[i]);
    shares[i] = static_cast<float>(std::lerp<double>(general[i], learnt, family_weight_));
  }
  return shares;
}

double CostModel::report_factor(const Point& point, const v1::CompilerReport& report) const {
  if (!report.has_registers() && !report.has_spill_bytes()) return 1;
  std::array<Workload, 2> workloads;
  workloads.fill(extractor_.workload(point));
  workloads[1].report = report;
  const ConfigEstimates built(space_, workloads[1]);
  if (!built.time.is_known() && std::isnan(built.stages))
    return 1 / (1 + report.spill_bytes() / kSpillBytesForHalfSpeed);
  // It cannot start.
  if (built.time.is_known() &&
      built.time.registers * built.time.main->group_size > built.hardware.registers_per_unit)
    return kLeastShare;
  const std::vector<float> shares = general_shares(model_.state(), space_, workloads, /*ask=*/true);
  return std::max(shares[1], kLeastShare) / std::max(shares[0], kLeastShare);
}

std::vector<float> CostModel::rough_shares(std::span<const Point> points) const {
  std::vector<Workload> workloads;
  workloads.reserve(points.size());
  for (const Point& point : points) workloads.push_back(extractor_.rough_workload(point));
  std::vector<float> general(points.size());
  if (needs_general()) {
    general = general_shares(model_.state(), rough_space_, workloads, /*ask=*/true, kRoughTrees);
  }
  if (family_ == nullptr) return general;
  const DeviceView& weightiest = *std::ranges::max_element(views_, {}, &DeviceView::weight);
  return view_shares(weightiest, points, workloads, general, kRoughTrees);
}

std::vector<Prediction> CostModel::predict(std::span<const Point> points,
                                           std::span<const Workload> workloads) const {
  const std::vector<float> general =
      general_shares(model_.state(), space_, workloads, needs_general());
  std::vector<std::vector<float>> opinions;
  opinions.reserve(views_.size());
  for (const DeviceView& view : views_) {
    opinions.push_back(view_shares(view, points, workloads, general, 0));
  }

  std::vector<Prediction> predictions(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    double share = views_.empty() ? general[i] : 0;
    for (size_t view = 0; view < views_.size(); ++view) {
      share += views_[view].weight * opinions[view][i];
    }
    predictions[i].share = std::max(static_cast<float>(share), kLeastShare);
    std::vector<float>& disagreements = predictions[i].disagreements;
    for (size_t view = 1; view < views_.size(); ++view) {
      disagreements.push_back(views_[view].disagreement * (opinions[view][i] - share));
    }
    const ConfigEstimates estimates(space_, workloads[i]);
    disagreements.push_back((family_ == nullptr ? 1 : kKnownKernelDisagreement) *
                            (analytical_share(estimates) - share));
    for (size_t resource = 0; resource < kResourceCount && goes_by_counts(); ++resource) {
      predictions[i].blame[resource] = static_cast<float>(share * estimates.time.blame[resource]);
    }
    predictions[i].plan_hash = workloads[i].plan_hash;
    const double most_local_bytes = known(task().device().local_memory_bytes());
    predictions[i].can_run = std::ranges::none_of(workloads[i].launches, [&](const auto& launch) {
      return launch.local_bytes > most_local_bytes ||
             launch.static_local_bytes > most_static_bytes(task().device());
    });
  }
  return predictions;
}

}  // namespace shortlist::model
