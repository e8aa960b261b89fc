#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "kernels/space/space.h"
#include "model/gp/gp_prior.h"

namespace shortlist::model {

// The configs that a search looks at closely. A full forecast is too dear for every config of a
// large space, so the set starts with the leaders of a rough pass and a random share of the rest,
// and grows on demand.
class CandidateSet {
 public:
  struct Entry {
    kernels::Point point;
    Forecast forecast;
    // False for a config that is not to be proposed, or no longer.
    bool is_open = true;
    // The first entry that builds and launches the same. Of those, only that one can be open.
    size_t original = 0;
  };

  // Over the task's whole space. Throws BadInput if that is empty.
  CandidateSet(GpPrior prior, uint64_t seed, size_t least_leaders = 0);
  // Over these configs alone, as when recorded timings are replayed.
  CandidateSet(GpPrior prior, std::span<const kernels::Point> points);

  const GpPrior& prior() const { return prior_; }
  const kernels::Task& task() const { return prior_.task(); }

  // Entries never move or go.
  const Entry& operator[](size_t index) const { return entries_[index]; }
  std::vector<size_t> open() const;
  // The open ones, with the highest forecast first.
  std::vector<size_t> ranking() const;

  // The entries of these points, which are closed. Those that the set lacks are added.
  std::vector<size_t> take(std::span<const kernels::Point> points);
  void close(size_t index) { entries_[entries_[index].original].is_open = false; }
  // The same, with no forecast unless that is how its equals are found.
  void exclude(const kernels::Point& point);

  // The entry of a valid config that has not been closed or excluded. It is added if need be.
  std::optional<size_t> find_open(const kernels::Point& point);
  // Adds the configs that differ from an entry in one parameter.
  void add_neighbours(size_t index);
  // Adds more of the space until this many are open, or none is left.
  void refill(size_t wanted);

  // As in v1::Prediction.
  double score(const kernels::Point& point) const;

 private:
  static constexpr size_t kExcluded = SIZE_MAX;

  void add(std::span<const kernels::Point> points);
  std::vector<kernels::Point> neighbours_of(size_t index) const;
  void climb();
  void finish();

  GpPrior prior_;
  std::optional<kernels::Space> space_;
  // Rows of the space that have not been added, the most promising last.
  std::vector<uint32_t> reserve_;
  std::deque<Entry> entries_;
  std::map<kernels::Point, size_t> indexes_;
  std::map<size_t, size_t> by_plan_hash_;
  float best_share_ = 0;
};

}  // namespace shortlist::model
