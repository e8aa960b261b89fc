#include "server/jobs/suggest.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/target.h"
#include "model/cost_model/similarity.h"
#include "model/search/search_loop.h"
#include "server/base/request_context.h"

namespace shortlist::server {
namespace {

using kernels::Config;
using kernels::is_ok;

// The budget of a caller who builds and names none. A new kernel gets about three waves of builds.
constexpr uint32_t kNewKernelTopK = 48;
// A further problem gets its neighbours' leaders, and what else can be built and timed in this
// long. The final round brings that to under two seconds.
constexpr double kFurtherProblemSeconds = 1.3;
// A neighbour's sizes differ by six doublings at most, in all.
constexpr double kLeastNeighbourSimilarity = 1.0 / 3;
// The nearest neighbour gives this many first picks, and each further one half as many as the last.
constexpr size_t kNeighbourLeaders = 4;
// A short timing is seldom off by more than half of this.
constexpr double kFinalistMargin = 1.08;
constexpr size_t kFinalists = 4;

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

std::vector<const v1::Trial*> fastest_first(auto&& trials) {
  std::vector<const v1::Trial*> timed;
  for (const v1::Trial& trial : trials) {
    if (is_ok(trial)) timed.push_back(&trial);
  }
  std::ranges::stable_sort(timed, {}, &v1::Trial::time_ms);
  return timed;
}

// The caller builds and times each config.
class CallerRunner : public model::Runner {
 public:
  // With no history, nothing is stored.
  CallerRunner(const Ask& ask, const kernels::Task& task, size_t builders, TrialHistory* history)
      : ask_(ask), task_(task), builders_(builders), history_(history) {}

  size_t compile_workers() const override { return std::max<size_t>(builders_, 1); }
  bool has_idle_cores() const override { return builders_ > 1; }

  void start_build(const Config& config) override {
    if (builders_ > 0) *unsent_.add_configs()->mutable_config() = kernels::to_proto(config);
  }

  // The caller does the waiting.
  void await_builds(const std::function<bool()>& /*is_over*/) override {
    if (builders_ > 0) exchange_builds();
  }

  std::optional<model::Candidate> built(const Config& config) const override {
    if (builders_ == 0) return model::Candidate{config};
    const auto found = builds_.find(config);
    if (found == builds_.end()) return std::nullopt;
    const v1::Trial& build = found->second;
    if (build.status() != v1::Trial::OK) return model::Candidate{config};
    return model::Candidate{config, build.compile_ms(), build.report()};
  }

  std::optional<v1::Trial> benchmark(const Request& request) override {
    while (!is_stopped_ && !built(request.config)) exchange_builds();
    const auto build = builds_.find(request.config);
    if (build != builds_.end() && build->second.status() != v1::Trial::OK) return build->second;
    std::optional<v1::Trial> trial = time(request.config, request.score);
    if (trial) keep(*trial);
    return trial;
  }

  double seconds() const override { return Seconds(Clock::now() - start_).count(); }
  bool is_out_of_time() const override { return is_stopped_; }

  // The fastest few are timed there and back again, so that a drift favours none.
  std::optional<v1::Trial> final_round() {
    std::vector<Config> order;
    const std::vector<const v1::Trial*> timed = fastest_first(trials_);
    for (const v1::Trial* trial : timed) {
      if (order.size() == kFinalists || trial->time_ms() > timed[0]->time_ms() * kFinalistMargin)
        break;
      order.push_back(kernels::from_proto(trial->config()));
    }
    if (order.size() < 2) return best();
    std::vector<v1::Trial> raced;
    raced.reserve(order.size());
    for (const Config& config : order) raced.push_back(time(config).value_or(v1::Trial()));
    for (size_t i = order.size(); i-- > 0;) {
      if (is_ok(raced[i])) {
        v1::Trial again = time(order[i]).value_or(v1::Trial());
        if (is_ok(again)) again.set_time_ms((again.time_ms() + raced[i].time_ms()) / 2);
        raced[i] = std::move(again);
      }
      if (is_stopped_) return best();
      keep(raced[i]);
    }
    const std::vector<const v1::Trial*> winners = fastest_first(raced);
    return winners.empty() ? best() : *winners[0];
  }

  std::optional<v1::Trial> best() const {
    const std::vector<const v1::Trial*> timed = fastest_first(trials_);
    return timed.empty() ? std::nullopt : std::optional(*timed[0]);
  }

 private:
  std::optional<v1::SuggestRequest> ask(const v1::SuggestResponse& step) {
    std::optional<v1::SuggestRequest> answer = is_stopped_ ? std::nullopt : ask_(step);
    is_stopped_ = !answer;
    return answer;
  }

  void exchange_builds() {
    v1::SuggestResponse step;
    step.mutable_build()->Swap(&unsent_);
    const std::optional<v1::SuggestRequest> answer = ask(step);
    if (!answer) return;
    if (!answer->has_built()) throw kernels::BadInput("`build` is answered with `built`");
    for (const v1::Trial& told : answer->built().builds()) {
      const Config config = kernels::from_proto(told.config());
      if (!task_.is_valid(config)) throw kernels::BadInput("a config that was built is not valid");
      v1::Trial& build = builds_[config];
      *build.mutable_config() = told.config();
      *build.mutable_report() = told.report();
      if (told.compile_ms() > 0 && std::isfinite(told.compile_ms()))
        build.set_compile_ms(told.compile_ms());
      build.set_status(told.status() == v1::Trial::OK ? v1::Trial::OK : v1::Trial::COMPILE_FAILED);
      if (build.status() == v1::Trial::OK) continue;
      build.set_message(told.message());
      keep(build);
    }
  }

  std::optional<v1::Trial> time(const Config& config, std::optional<double> score = std::nullopt) {
    v1::SuggestResponse step;
    *step.mutable_next()->mutable_config() = kernels::to_proto(config);
    step.mutable_next()->set_score(score.value_or(0));
    const std::optional<v1::SuggestRequest> answer = ask(step);
    if (!answer) return std::nullopt;
    v1::Trial trial = answered_trial(step.next(), *answer);
    if (const auto build = builds_.find(config); build != builds_.end()) {
      *trial.mutable_report() = build->second.report();
      if (build->second.has_compile_ms()) trial.set_compile_ms(build->second.compile_ms());
    }
    return trial;
  }

  void keep(v1::Trial& trial) {
    if (history_ != nullptr) history_->record(trial, v1::Trial::SUGGESTED);
    const Config config = kernels::from_proto(trial.config());
    const auto [place, is_new] = places_.try_emplace(config, trials_.size());
    (is_new ? trials_.emplace_back() : trials_[place->second]) = trial;
  }

  const Ask& ask_;
  const kernels::Task& task_;
  size_t builders_;
  TrialHistory* history_;
  Clock::time_point start_ = Clock::now();
  v1::SuggestResponse::Build unsent_;
  model::TrialsByConfig builds_;
  // The latest of each config, in the order of their first, and the place of each.
  std::vector<v1::Trial> trials_;
  std::map<Config, size_t> places_;
  bool is_stopped_ = false;
};

// Whether a search on the group makes a short one enough for the task: it had the same code, device
// and options, and ran its course.
bool is_neighbour(const kernels::Task& task, const v1::Timings& timings) {
  const v1::Group& group = timings.group();
  const kernels::Problem problem = kernels::from_proto(group.problem());
  const auto has_same_option = [&](const auto& entry) {
    const auto other = problem.find(entry.first);
    return other != problem.end() && (entry.second.is_number() || other->second == entry.second);
  };
  return timings.trials_size() > static_cast<int>(model::kDefaultTopK) &&
         group.spec().source() == task.spec().source() &&
         kernels::device_id(group.device()) == kernels::device_id(task.device()) &&
         problem != task.problem() && std::ranges::all_of(task.problem(), has_same_option) &&
         model::similarity(task.problem(), problem) >= kLeastNeighbourSimilarity;
}

std::vector<Config> neighbours_leaders(const kernels::Task& task,
                                       std::span<const v1::Timings> related) {
  std::multimap<double, const v1::Timings*, std::greater<>> nearest;
  for (const v1::Timings& timings : related) {
    if (!is_neighbour(task, timings)) continue;
    const kernels::Problem problem = kernels::from_proto(timings.group().problem());
    nearest.emplace(model::similarity(task.problem(), problem), &timings);
  }
  std::vector<Config> leaders;
  size_t count = kNeighbourLeaders;
  for (const auto& [similarity, timings] : nearest) {
    const size_t wanted = leaders.size() + count;
    for (const v1::Trial* trial : fastest_first(timings->trials())) {
      if (leaders.size() == wanted) break;
      Config config = kernels::from_proto(trial->config());
      if (task.is_valid(config) && std::ranges::count(leaders, config) == 0)
        leaders.push_back(std::move(config));
    }
    count /= 2;
  }
  return leaders;
}

model::SearchLoop::Options loop_options(const v1::SuggestRequest::Start& start,
                                        const kernels::Task& task,
                                        std::span<const v1::Timings> related) {
  const v1::Search& search = start.search();
  if (search.objective() != v1::TIME) {
    throw kernels::BadInput("a caller tells times, so time is the only objective that it can have");
  }
  model::SearchLoop::Options options{model::full_budget(search)};
  if (start.builders() == 0) return options;
  options.default_config = kernels::default_config(task).config;
  if (!search.strategy().empty() && search.strategy() != "guided") return options;
  options.first_picks = neighbours_leaders(task, related);
  const v1::Budget& asked = search.budget();
  if (asked.has_top_k() || asked.has_seconds() || asked.automatic()) return options;
  if (options.first_picks.empty()) {
    options.budget.set_top_k(kNewKernelTopK);
  } else {
    options.budget.set_top_k(options.first_picks.size());
    options.extra_until_seconds = kFurtherProblemSeconds;
  }
  return options;
}

}  // namespace

Suggested suggest(const v1::SuggestRequest::Start& start, const kernels::Task& task,
                  const model::Model& model, TrialHistory& history, const Ask& ask) {
  // The caller's timing may differ from one call to the next, so this task's own stored trials
  // only guide the search, like any others.
  std::vector<v1::Trial> own = history.second_hand();
  std::ranges::move(history.first_hand(), std::back_inserter(own));
  const std::vector<v1::Timings> related = history.related(own);
  model::SearchLoop::Options options = loop_options(start, task, related);
  const auto strategy =
      model::make_strategy(start.search(), model, task, related, /*caller_times=*/true);

  const bool goes_by_clock = options.extra_until_seconds > 0;
  CallerRunner runner(ask, task, start.builders(), start.no_store() ? nullptr : &history);
  model::SearchLoop loop(*strategy, runner, std::move(options));
  loop.run();

  Suggested result{.spent = loop.spent()};
  // However few its picks, it answers the next request that names no budget.
  if (goes_by_clock) result.spent.set_top_k(std::max(result.spent.top_k(), model::kDefaultTopK));
  if (const auto best = start.builders() > 0 ? runner.final_round() : runner.best())
    *result.best.mutable_trial() = *best;
  if (const auto estimate = strategy->estimate()) *result.best.mutable_estimate() = *estimate;
  result.is_stopped = runner.is_out_of_time();
  return result;
}

kernels::Task task_of_callers_choice(v1::Target target) {
  if (!target.has_device_profile() || target.spec().cannot_run().empty()) {
    throw kernels::BadInput(
        "a choice is the caller's own only with a device file and a spec that has `cannot_run`");
  }
  target.mutable_spec()->clear_arguments();
  for (v1::Variant& variant : *target.mutable_spec()->mutable_variants()) {
    variant.clear_launches();
    variant.clear_hints();
  }
  return kernels::make_task(target, target.device_profile());
}

}  // namespace shortlist::server
