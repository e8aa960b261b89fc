#include "model/search/budget.h"

#include <tuple>

#include "kernels/base/error.h"
#include "model/search/objective.h"
#include "model/search/strategy.h"

namespace shortlist::model {

v1::Budget budget_of(uint32_t top_k) {
  v1::Budget budget;
  budget.set_top_k(top_k);
  return budget;
}

v1::Budget full_budget(const v1::Search& search) {
  std::ignore = Objective(search);
  check_strategy(search.strategy());
  v1::Budget budget = search.budget();
  if (budget.has_seconds()) kernels::check_positive(budget.seconds(), "the budget in seconds");
  if (budget.has_top_k()) {
    kernels::check_positive(budget.top_k(), "top-k");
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

}  // namespace shortlist::model
