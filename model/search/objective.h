#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/model.pb.h"

namespace shortlist::model {

// What a choice is the best by: one run's time, that with a share of the compile time, or one
// run's energy.
class Objective {
 public:
  Objective() = default;
  // Throws BadInput for one that is unknown, or that is two at once.
  explicit Objective(const v1::Search& search);
  explicit Objective(const v1::Choice& choice)
      : kind_(choice.objective()), expected_launches_(choice.expected_launches()) {}

  bool is_energy() const { return kind_ == v1::ENERGY; }
  // Whether the trial works, and has the measurement that counts.
  bool can_judge(const v1::Trial& trial) const;
  // The time's share of the cost, in milliseconds for each launch.
  double cost_ms(double time_ms, double compile_ms) const;

  // A part of a choice's id.
  std::string key() const;
  // `record` is a Search or a Choice.
  template <typename Record>
  void write_to(Record& record) const {
    record.set_objective(kind_);
    if (expected_launches_ > 0) record.set_expected_launches(expected_launches_);
  }

  auto operator<=>(const Objective&) const = default;

 private:
  v1::Objective kind_ = v1::TIME;
  uint64_t expected_launches_ = 0;
};

// Turns each trial that works into the one number that is minimised, in milliseconds. Energy counts
// as the time that it would last at the power of the first trial that had any. So a trial with only
// a time, which takes far less to get, can stand beside one with both.
class Cost {
 public:
  explicit Cost(Objective objective) : objective_(objective) {}

  double operator()(const v1::Trial& trial);
  double operator()(const v1::Choice& choice);

 private:
  Objective objective_;
  double joules_per_ms_ = 0;
};

}  // namespace shortlist::model
