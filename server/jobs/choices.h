#pragma once

// When a stored choice is the answer, and what stands in for it when time runs out.

#include <optional>
#include <span>

#include "model/search/objective.h"
#include "model/search/search_loop.h"
#include "server/base/limits.h"
#include "server/storage/trial_history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// With no time, plan or budget.
v1::Choice make_choice(const kernels::Task& task, const kernels::Config& config,
                       v1::Choice::Origin origin);
// Of a trial that works, with its time and any energy.
v1::Choice measured_choice(const kernels::Task& task, const v1::Trial& trial);
// The trial is the default config's, and works.
void compare_with_default(v1::Choice& choice, const v1::Trial& trial);

// Whether a request with this budget and these limits has nothing to add to the choice.
bool is_final(const v1::Choice& choice, const v1::Budget& budget, const Limits& limits);

model::TrialsByConfig by_config(std::span<const v1::Trial> trials);

// For a request that is out of time: the best of the earlier choice and the trials that were
// verified on this very task, or else the default config. Throws Late if there is only the default,
// and that is known to fail.
v1::Choice best_so_far(const kernels::Task& task, std::optional<v1::Choice> earlier,
                       const TrialHistory& history, const model::Objective& objective);

}  // namespace shortlist::server
