#pragma once

// Where a spec has neither expected data nor reference kernels, one config's outputs stand for the
// right ones. This asks the other configs whether they should.

#include <functional>
#include <optional>
#include <string>

#include "model/search/search_loop.h"
#include "server/measure/measurer.h"

namespace shortlist::server {

struct Vote {
  // Why the configs that pass may be the wrong ones.
  std::optional<std::string> doubt;
  // The default config fails, and no group of the others is the largest.
  bool is_tied = false;
};

// Groups the configs of these trials by their outputs. A default config that works stays the
// reference. Otherwise the largest group gives it, and `measure_again` gets each config whose
// verdict that overturns, which may change `trials`.
Vote vote_on_reference(Measurer& measurer, const model::TrialsByConfig& trials,
                       const std::function<void(const kernels::Config&)>& measure_again,
                       const RequestContext& caller);

// The same doubt where there is no time to run anything.
std::optional<std::string> doubt_without_vote(const kernels::Task& task,
                                              const kernels::Config& default_config,
                                              const model::TrialsByConfig& trials);

}  // namespace shortlist::server
