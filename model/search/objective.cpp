#include "model/search/objective.h"

#include "kernels/base/error.h"
#include "kernels/base/records.h"

namespace shortlist::model {

Objective::Objective(const v1::Search& search)
    : kind_(search.objective()), expected_launches_(search.expected_launches()) {
  if (!v1::Objective_IsValid(kind_)) {
    throw kernels::BadInput("the objective is unknown to this daemon: upgrade it");
  }
  if (!search.has_expected_launches()) return;
  kernels::check_positive(static_cast<double>(expected_launches_), "the expected launches");
  if (is_energy()) {
    throw kernels::BadInput(
        "expected launches cannot go with the objective energy, since a build's is not measured");
  }
}

bool Objective::can_judge(const v1::Trial& trial) const {
  return kernels::is_ok(trial) && (!is_energy() || trial.has_energy_j());
}

double Objective::cost_ms(double time_ms, double compile_ms) const {
  if (expected_launches_ == 0) return time_ms;
  return time_ms + compile_ms / static_cast<double>(expected_launches_);
}

std::string Objective::key() const {
  return kind_ == v1::TIME ? std::to_string(expected_launches_) : v1::Objective_Name(kind_);
}

double Cost::operator()(const v1::Trial& trial) {
  if (!objective_.is_energy() || !trial.has_energy_j()) {
    return objective_.cost_ms(trial.time_ms(), trial.compile_ms());
  }
  if (joules_per_ms_ == 0) joules_per_ms_ = trial.energy_j() / trial.time_ms();
  return trial.energy_j() / joules_per_ms_;
}

double Cost::operator()(const v1::Choice& choice) {
  v1::Trial trial;
  trial.set_time_ms(choice.time_ms());
  trial.set_compile_ms(choice.plan().program().compile_ms());
  if (choice.has_energy_j()) trial.set_energy_j(choice.energy_j());
  return (*this)(trial);
}

}  // namespace shortlist::model
