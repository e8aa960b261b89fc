#include "model/search/candidate_set.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

#include "model/features/parallel.h"

namespace shortlist::model {
namespace {

using kernels::Point;

// Forecasting this many takes under half a second of one core, with their sources read. The random
// third is for where the rough pass is wrong.
constexpr size_t kLeaders = 2048;
constexpr size_t kOthers = 1024;
// Two ranges' worth for the cores.
constexpr size_t kRefill = 512;
// A rough pass does not see the source, so the leaders are improved by the full forecast, one
// parameter at a time. This adds about a third as many configs again.
constexpr int kClimbs = 4;
constexpr size_t kClimbers = 8;

std::vector<float> rough_shares(const GpPrior& prior, const kernels::Space& space) {
  std::vector<float> shares(space.size());
  for_ranges(space.size(), [&](size_t begin, size_t end) {
    std::vector<Point> points(end - begin);
    for (size_t row = begin; row < end; ++row) space.read(row, points[row - begin]);
    std::ranges::copy(prior.cost_model().rough_shares(points), shares.begin() + begin);
  });
  return shares;
}

}  // namespace

CandidateSet::CandidateSet(GpPrior prior, uint64_t seed, size_t least_leaders)
    : prior_(std::move(prior)),
      space_(std::in_place, task(), kernels::Space::Options{.seed = seed}),
      reserve_(space_->size()) {
  // Shuffled, so that ties fall differently for each seed and not to the spec's first values.
  std::mt19937_64 random(seed);
  std::iota(reserve_.begin(), reserve_.end(), 0);
  std::ranges::shuffle(reserve_, random);
  const size_t leaders = std::max(kLeaders, least_leaders);
  const size_t size = leaders + kOthers;
  if (reserve_.size() > size) {
    const std::vector<float> shares = rough_shares(prior_, *space_);
    std::ranges::stable_sort(reserve_, {}, [&](uint32_t row) { return shares[row]; });
    for (size_t last = reserve_.size() - leaders; last > reserve_.size() - size; --last) {
      std::swap(reserve_[last - 1], reserve_[random() % last]);
    }
  }
  refill(size);
  add(prior_.related_leaders());
  if (prior_.cost_model().extractor().reads_source()) climb();
  finish();
  if (!space_->is_complete()) add_neighbours(ranking().front());
  finish();
}

CandidateSet::CandidateSet(GpPrior prior, std::span<const Point> points)
    : prior_(std::move(prior)) {
  add(points);
  finish();
}

void CandidateSet::climb() {
  for (int round = 0; round < kClimbs && !reserve_.empty(); ++round) {
    std::vector<size_t> leaders = ranking();
    leaders.resize(std::min(leaders.size(), kClimbers));
    std::vector<Point> points;
    for (const size_t leader : leaders)
      std::ranges::move(neighbours_of(leader), std::back_inserter(points));
    add(points);
  }
}

void CandidateSet::finish() {
  refill(1);
  // If nothing seems able to run, the driver had better say why.
  if (open().empty()) {
    for (Entry& entry : entries_) entry.is_open = &entry == &entries_[entry.original];
  }
  for (const Entry& entry : entries_) best_share_ = std::max(best_share_, entry.forecast.share);
}

void CandidateSet::add(std::span<const Point> points) {
  std::vector<Point> fresh;
  for (const Point& point : points) {
    if (indexes_.try_emplace(point, entries_.size() + fresh.size()).second) fresh.push_back(point);
  }
  std::vector<Forecast> forecasts = prior_.forecast(fresh);
  for (size_t i = 0; i < fresh.size(); ++i) {
    const size_t index = entries_.size();
    const size_t hash = forecasts[i].plan_hash;
    const size_t original =
        hash == 0 ? index : by_plan_hash_.try_emplace(hash, index).first->second;
    const bool is_open = original == index && forecasts[i].can_run;
    entries_.push_back({std::move(fresh[i]), std::move(forecasts[i]), is_open, original});
  }
}

std::vector<size_t> CandidateSet::open() const {
  std::vector<size_t> indexes;
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (entries_[index].is_open) indexes.push_back(index);
  }
  return indexes;
}

std::vector<size_t> CandidateSet::ranking() const {
  std::vector<size_t> indexes = open();
  std::ranges::stable_sort(indexes, std::greater(),
                           [&](size_t index) { return entries_[index].forecast.share; });
  return indexes;
}

std::vector<size_t> CandidateSet::take(std::span<const Point> points) {
  for (const Point& point : points) {
    const auto entry = indexes_.find(point);
    if (entry != indexes_.end() && entry->second == kExcluded) indexes_.erase(entry);
  }
  add(points);
  std::vector<size_t> indexes;
  for (const Point& point : points) {
    indexes.push_back(indexes_.at(point));
    close(indexes.back());
  }
  return indexes;
}

void CandidateSet::exclude(const Point& point) {
  if (!by_plan_hash_.empty()) add({&point, 1});
  const size_t index = indexes_.try_emplace(point, kExcluded).first->second;
  if (index != kExcluded) close(index);
}

std::optional<size_t> CandidateSet::find_open(const Point& point) {
  if (space_ && !indexes_.contains(point) && task().is_valid(task().config(point))) {
    add({&point, 1});
  }
  const auto entry = indexes_.find(point);
  if (entry == indexes_.end() || entry->second == kExcluded || !entries_[entry->second].is_open) {
    return std::nullopt;
  }
  return entry->second;
}

std::vector<Point> CandidateSet::neighbours_of(size_t index) const {
  std::vector<Point> points;
  for (const kernels::Config& config :
       kernels::neighbours(task(), task().config(entries_[index].point))) {
    points.push_back(task().point(config));
  }
  return points;
}

void CandidateSet::add_neighbours(size_t index) {
  if (space_ && !(space_->is_complete() && reserve_.empty())) add(neighbours_of(index));
}

void CandidateSet::refill(size_t wanted) {
  for (size_t count = open().size(); count < wanted && !reserve_.empty(); count = open().size()) {
    std::vector<Point> points(std::min(reserve_.size(), std::max(wanted - count, kRefill)));
    for (Point& point : points) {
      space_->read(reserve_.back(), point);
      reserve_.pop_back();
    }
    add(points);
  }
}

double CandidateSet::score(const Point& point) const {
  const auto entry = indexes_.find(point);
  const float share = entry != indexes_.end() && entry->second != kExcluded
                          ? entries_[entry->second].forecast.share
                          : prior_.forecast({&point, 1})[0].share;
  return std::min(1.0, static_cast<double>(share) / best_share_);
}

}  // namespace shortlist::model
