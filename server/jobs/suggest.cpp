#include "server/jobs/suggest.h"

#include <algorithm>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "model/search/search_loop.h"
#include "server/base/request_context.h"

namespace shortlist::server {
namespace {

v1::Trial answered_trial(const v1::Prediction& asked, const v1::SuggestRequest& answer) {
  v1::Trial trial;
  *trial.mutable_config() = asked.config();
  if (answer.has_time_ms()) {
    kernels::check_positive(answer.time_ms(), "time_ms");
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

// The caller builds and times each config.
class CallerRunner : public model::Runner {
 public:
  // With no history, nothing is stored.
  CallerRunner(const Ask& ask, TrialHistory* history) : ask_(ask), history_(history) {}

  std::optional<v1::Trial> benchmark(const Request& request) override {
    v1::Prediction next;
    *next.mutable_config() = kernels::to_proto(request.config);
    next.set_score(request.score.value_or(0));
    const std::optional<v1::SuggestRequest> answer = ask_(next);
    if (!answer) return std::nullopt;
    v1::Trial trial = answered_trial(next, *answer);
    if (history_ != nullptr) history_->record(trial, v1::Trial::SUGGESTED);
    if (trial.has_time_ms() && (!best_ || trial.time_ms() < best_->time_ms())) best_ = trial;
    return trial;
  }
  double seconds() const override { return Seconds(Clock::now() - start_).count(); }

  const std::optional<v1::Trial>& best() const { return best_; }

 private:
  const Ask& ask_;
  TrialHistory* history_;
  Clock::time_point start_ = Clock::now();
  std::optional<v1::Trial> best_;
};

}  // namespace

v1::SuggestResponse::Best suggest(const v1::SuggestRequest::Start& start, const kernels::Task& task,
                                  const model::Model& model, TrialHistory& history,
                                  const Ask& ask) {
  const v1::Budget budget = model::full_budget(start.search());
  // The caller's timing may differ from one call to the next, so this task's own stored trials
  // only guide the search, like any others.
  std::vector<v1::Trial> own = history.second_hand();
  std::ranges::move(history.first_hand(), std::back_inserter(own));
  const std::vector<v1::Timings> related = history.related(own);
  const auto strategy =
      model::make_strategy(start.search(), model, task, related, /*caller_times=*/true);

  CallerRunner runner(ask, start.no_store() ? nullptr : &history);
  model::SearchLoop(*strategy, runner, {budget}).run();

  v1::SuggestResponse::Best best;
  if (runner.best()) *best.mutable_trial() = *runner.best();
  if (const auto estimate = strategy->estimate()) *best.mutable_estimate() = *estimate;
  return best;
}

}  // namespace shortlist::server
