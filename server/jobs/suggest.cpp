#include "server/jobs/suggest.h"

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "model/search/strategy.h"
#include "model/search/budget.h"
#include "server/base/request_context.h"

namespace shortlist::server {
namespace {

v1::Trial answered_trial(const v1::Prediction& asked, const v1::SuggestRequest& answer) {
  v1::Trial trial;
  *trial.mutable_config() = asked.config();
  if (answer.has_time_ms()) {
    check_positive(answer.time_ms(), "time_ms");
    trial.set_status(v1::Trial::OK);
    trial.set_time_ms(answer.time_ms());
  } else if (answer.has_failed()) {
    const auto named = kernels::parse_status(answer.failed());
    trial.set_status(named && *named != v1::Trial::OK ? *named : v1::Trial::LAUNCH_FAILED);
    trial.set_message(answer.failed());
  } else {
    throw kernels::BadInput("a config is answered with its time or why it failed");
  }
  return trial;
}

}  // namespace

v1::SuggestResponse::Best suggest(const v1::SuggestRequest::Start& start, const kernels::Task& task,
                                  const model::Model& model, History& history, const Ask& ask) {
  const v1::Budget budget = full_budget(start.search());
  // The caller's timing may differ from one call to the next, so this task's own stored trials
  // only guide the search, like any others.
  std::vector<v1::Timings> related = history.related();
  if (const std::vector<v1::Trial> own = history.own(); !own.empty()) {
    v1::Timings& timings = *related.emplace(related.begin());
    *timings.mutable_group() = task.group();
    timings.mutable_trials()->Assign(own.begin(), own.end());
  }
  const auto strategy = model::make_strategy(start.search(), model, task, related);

  v1::SuggestResponse::Best best;
  const auto started = Clock::now();
  for (v1::Budget spent; !covers(spent, budget);) {
    const std::vector<kernels::Config> proposed = strategy->propose(1);
    if (proposed.empty()) break;
    v1::Prediction next;
    *next.mutable_config() = kernels::to_proto(proposed.front());
    next.set_score(strategy->score(proposed.front()).value_or(0));
    const std::optional<v1::SuggestRequest> answer = ask(next);
    if (!answer) break;

    v1::Trial trial = answered_trial(next, *answer);
    if (!start.no_store()) history.record(trial, v1::Trial::SUGGESTED);
    strategy->tell(trial);
    if (trial.has_time_ms() && (!best.has_trial() || trial.time_ms() < best.trial().time_ms())) {
      *best.mutable_trial() = trial;
    }
    spent.set_top_k(spent.top_k() + 1);
    spent.set_seconds(Seconds(Clock::now() - started).count());
    spent.set_automatic(budget.automatic() && strategy->is_satisfied());
  }
  if (const auto estimate = strategy->estimate()) *best.mutable_estimate() = *estimate;
  return best;
}

}  // namespace shortlist::server
