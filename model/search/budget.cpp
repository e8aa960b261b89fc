#include "model/search/budget.h"

#include <fmt/core.h>

#include <cmath>

#include "kernels/base/error.h"
#include "model/search/strategy.h"

namespace shortlist::server {

void check_positive(double value, const char* what) {
  if (!std::isfinite(value) || value <= 0) {
    throw kernels::BadInput(fmt::format("{} must be above 0, not {}", what, value));
  }
}

v1::Budget full_budget(const v1::Search& search) {
  if (search.has_expected_launches()) {
    check_positive(static_cast<double>(search.expected_launches()), "the expected launches");
  }
  model::check_strategy(search.strategy());
  v1::Budget budget = search.budget();
  if (budget.has_seconds()) check_positive(budget.seconds(), "the budget in seconds");
  if (budget.has_top_k()) {
    check_positive(budget.top_k(), "top-k");
  } else if (budget.automatic()) {
    budget.set_top_k(kAutomaticTopK);
  } else if (budget.has_seconds() || search.strategy() == "exhaustive") {
    budget.set_top_k(kWholeSpace);
  } else {
    budget.set_top_k(kDefaultTopK);
  }
  return budget;
}

bool covers(const v1::Budget& spent, const v1::Budget& budget) {
  return spent.top_k() >= budget.top_k() || (budget.automatic() && spent.automatic()) ||
         (budget.has_seconds() && spent.seconds() >= budget.seconds());
}

}  // namespace shortlist::server
