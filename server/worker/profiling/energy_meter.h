#pragma once

#include <cstddef>
#include <functional>

#include "server/worker/energy_counter.h"

namespace shortlist::worker {

// Calls `run_batch` again and again for about a second, and returns the joules that the card has
// used for each run. `run_batch` returns how many runs it has made, once they have ended. Throws
// std::runtime_error if the counter does not move.
double joules_per_run(const EnergyCounter& counter, const std::function<size_t()>& run_batch);

}  // namespace shortlist::worker
