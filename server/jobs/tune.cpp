#include "server/jobs/tune.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "model/search/strategy.h"
#include "model/search/budget.h"
#include "server/measure/diagnosis.h"

namespace shortlist::server {
namespace {

using kernels::Config;

constexpr size_t kFinalists = 3;
// A config that is further than this behind the best is not behind by bad luck.
constexpr double kFinalistMargin = 1.25;
// With many builders, a wave is over once this share is built, and this much more time has passed.
// The rest join a later pick, so one slow build holds nothing up.
constexpr double kWaveShare = 0.7;
constexpr double kWaveGrace = 0.2;
// Builds for each benchmark that is left, where idle cores make them free.
constexpr size_t kBuildsPerPick = 3;

bool is_ok(const v1::Trial& trial) { return trial.status() == v1::Trial::OK; }

v1::Choice make_choice(const kernels::Task& task, const Config& config, v1::Choice::Origin origin) {
  v1::Choice choice;
  choice.set_kernel(task.spec().name());
  *choice.mutable_problem() = task.group().problem();
  choice.set_device(task.device().name());
  *choice.mutable_config() = kernels::to_proto(config);
  choice.set_origin(origin);
  choice.set_unix_ms(kernels::unix_ms_now());
  return choice;
}

// The fastest config that this very problem has had on this card under another driver.
std::optional<Config> hint(const kernels::Task& task, std::span<const v1::Timings> related) {
  for (const v1::Timings& timings : related) {
    const v1::Group& group = timings.group();
    if (group.device().name() != task.device().name() ||
        kernels::from_proto(group.problem()) != task.problem() ||
        kernels::spec_id(group.spec()) != kernels::spec_id(task.spec())) {
      continue;
    }
    const auto best = std::ranges::min_element(timings.trials(), {}, [](const v1::Trial& trial) {
      return is_ok(trial) ? trial.time_ms() : INFINITY;
    });
    if (best == timings.trials().end() || !is_ok(*best)) continue;
    if (Config config = kernels::from_proto(best->config()); task.is_valid(config)) return config;
  }
  return std::nullopt;
}

// Compiling is most of the cost, so the search goes in waves: it builds as many of the strategy's
// proposals as there are workers, then benchmarks some of all that are built, each picked in the
// light of the last.
class Tuning {
 public:
  Tuning(const TuningJob& job, Device& device, Bench& bench, History& history, const Caller& caller)
      : job_(job),
        builders_(device.builders()),
        is_cpu_(device.is_cpu()),
        bench_(bench),
        history_(history),
        caller_(caller),
        budget_(full_budget(job.search)),
        earlier_(job.spent.value_or(v1::Budget())),
        picks_(earlier_.top_k()) {}

  v1::Choice run(const model::Model& model) {
    if (const std::string& note = bench_.default_config().note; !note.empty()) caller_.note(note);
    const Bench::Entry fallback = bench_.start_build(default_config());
    caller_.progress("ranking", 0, 0);
    const std::vector<v1::Timings> related = history_.related();
    strategy_ = model::make_strategy(job_.search, model, bench_.task(), related);
    if (!job_.force) recall();
    if (job_.search.strategy().empty() || job_.search.strategy() == "guided") {
      hint_ = hint(bench_.task(), related);
    }
    if (hint_ && *hint_ != default_config() && !known_.contains(*hint_)) {
      waiting_.push_back(bench_.start_build(*hint_));
    }

    start_wave();
    bench_.prepare();
    if (!known_.contains(default_config())) {
      benchmark(fallback);
    } else if (bench_.lacks_reference()) {
      bench_.measure(fallback, 0);
    }
    while (!is_spent() && !waiting_.empty()) {
      await_wave();
      for (size_t i = 0; i < picks_per_wave() && !is_spent() && pick(); ++i) {
      }
      start_wave();
    }
    return choose();
  }

 private:
  const Config& default_config() const { return bench_.default_config().config; }

  double cost_ms(const v1::Trial& trial) const {
    return model::cost_ms(job_.search, trial.time_ms(), trial.compile_ms());
  }

  v1::Budget spent() const {
    v1::Budget spent;
    spent.set_top_k(is_exhausted_ && waiting_.empty() ? kWholeSpace : picks_);
    spent.set_seconds(earlier_.seconds() + (bench_.time_held() - start_).count());
    spent.set_automatic(earlier_.automatic() || is_satisfied_);
    return spent;
  }

  bool is_spent() const {
    return covers(spent(), budget_) ||
           caller_.deadline() - Clock::now() < slowest_trial_ * (kFinalists + 2);
  }

  size_t picks_per_wave() const {
    // At least two waves, so that the second is built in the light of the first.
    const size_t half = budget_.automatic() ? kDefaultTopK / 2 : (size_t{budget_.top_k()} + 1) / 2;
    return std::min(builders_.count(), half);
  }

  void recall() {
    for (const v1::Trial& trial : history_.own()) {
      // A request that ended with no choice may have failed for a reason that has been mended.
      if (is_ok(trial) || job_.spent) learn(trial);
    }
  }

  void learn(const v1::Trial& trial) {
    known_[kernels::from_proto(trial.config())] = trial;
    strategy_->tell(trial);
  }

  void start_wave() {
    if (is_spent()) return;
    const size_t left = (size_t{budget_.top_k()} - picks_) * (is_cpu_ ? 1 : kBuildsPerPick);
    size_t wanted =
        builders_.count() - std::ranges::count(waiting_, false, &Bench::Entry::is_built);
    wanted = std::min(wanted, left);
    wave_start_ = Clock::now();
    while (wanted > 0) {
      const std::vector<Config> proposed = strategy_->propose(wanted);
      is_exhausted_ = proposed.empty();
      if (is_exhausted_) break;
      for (const Config& config : proposed) {
        if (config == default_config() || config == hint_) continue;
        waiting_.push_back(bench_.start_build(config));
        --wanted;
      }
    }
    wave_size_ = std::ranges::count(waiting_, false, &Bench::Entry::is_built);
  }

  void await_wave() {
    const size_t stragglers =
        is_cpu_ || wave_size_ <= 4 ? 0 : static_cast<size_t>(wave_size_ * (1 - kWaveShare));
    const auto unbuilt = [&]() -> size_t {
      return std::ranges::count(waiting_, false, &Bench::Entry::is_built);
    };
    progress("compiling");
    builders_.wait_until([&] { return unbuilt() <= stragglers || is_spent(); }, caller_);
    const auto end = Clock::now() + (Clock::now() - wave_start_) * kWaveGrace;
    builders_.wait_until([&] { return unbuilt() == 0 || Clock::now() > end || is_spent(); },
                         caller_);
  }

  // False if nothing is built.
  bool pick() {
    std::vector<model::Candidate> ready;
    for (const Bench::Entry& entry : waiting_) {
      if (!entry.is_built()) continue;
      model::Candidate& candidate = ready.emplace_back(entry.config);
      if (entry.build && is_ok(entry.build->outcome())) {
        candidate.compile_ms = entry.build->outcome().compile_ms();
        candidate.report = entry.build->outcome().report();
      }
    }
    if (ready.empty()) return false;
    const bool is_hint = ready.front().config == hint_;
    const Config& picked = ready.at(is_hint ? 0 : strategy_->pick(ready)).config;
    const auto entry = std::ranges::find(waiting_, picked, &Bench::Entry::config);
    progress("benchmarking");
    benchmark(*entry);
    waiting_.erase(entry);
    ++picks_;
    // The result may lead the strategy to more.
    is_exhausted_ = false;
    is_satisfied_ = budget_.automatic() && strategy_->is_satisfied();
    return true;
  }

  void progress(const char* stage) const {
    const bool is_known = !budget_.automatic() && budget_.top_k() != kWholeSpace;
    caller_.progress(stage, picks_, is_known ? budget_.top_k() : 0);
  }

  void benchmark(const Bench::Entry& entry) {
    v1::FinishedTrial finished;
    v1::Trial& trial = *finished.mutable_trial();
    // Only a time from this request may cut another short: a stored one may be anybody's.
    const Seconds before = bench_.time_held();
    trial = bench_.measure(entry, best_ms_);
    if (is_ok(trial) && entry.config != default_config()) {
      slowest_trial_ = std::max(slowest_trial_, bench_.time_held() - before);
    }
    if (const auto since = bench_.take_doubt_unix_ms()) history_.mark_disturbed(*since);
    if (trial.disturbed()) {
      caller_.note(
          "other work on the device is disturbing the timings, so they are kept out of training. "
          "Tune again with --force once it is quiet");
    }
    if (is_ok(trial) && (best_ms_ == 0 || trial.time_ms() < best_ms_)) best_ms_ = trial.time_ms();
    if (const auto score = strategy_->score(entry.config)) trial.set_score(*score);
    history_.record(trial, v1::Trial::TUNED);
    learn(trial);
    finished.set_is_default(entry.config == default_config());
    job_.on_trial(finished);
  }

  std::vector<Bench::Entry> finalists() {
    std::multimap<double, const Config*> by_cost;
    for (const auto& [config, trial] : known_) {
      if (is_ok(trial) && config != default_config()) by_cost.emplace(cost_ms(trial), &config);
    }
    std::vector<Bench::Entry> entries;
    for (const auto& [cost, config] : by_cost) {
      if (entries.size() == kFinalists || cost > by_cost.begin()->first * kFinalistMargin) break;
      entries.push_back(bench_.start_build(*config));
    }
    if (is_ok(known_.at(default_config()))) entries.push_back(bench_.start_build(default_config()));
    return entries;
  }

  // The finalists' new trials, once all of them have worked.
  std::vector<v1::Trial> race() {
    caller_.progress("timing the finalists", 0, 0);
    while (true) {
      const std::vector<Bench::Entry> entries = finalists();
      if (entries.empty()) return {};
      if (bench_.lacks_reference()) bench_.measure(entries.back(), 0);
      std::vector<v1::Trial> trials = bench_.race(entries);
      if (std::ranges::all_of(trials, is_ok)) return trials;
      for (v1::Trial& trial : trials) {
        if (is_ok(trial)) continue;
        history_.record(trial, v1::Trial::TUNED);
        learn(trial);
        caller_.note("a finalist failed when it was run again, and is dropped: " + describe(trial));
      }
    }
  }

  v1::Choice choose() {
    const std::vector<v1::Trial> raced = race();
    const auto suspicion = suspect_reference(bench_.task(), default_config(), known_);
    if (raced.empty()) {
      throw std::runtime_error(explain_failure(default_config(), known_) +
                               (suspicion ? "\n" + *suspicion : ""));
    }
    if (suspicion) caller_.note(*suspicion);

    const v1::Trial& winner = *std::ranges::min_element(
        raced, {}, [&](const v1::Trial& trial) { return cost_ms(trial); });
    v1::Choice choice =
        make_choice(bench_.task(), kernels::from_proto(winner.config()), v1::Choice::MEASURED);
    choice.set_time_ms(winner.time_ms());
    if (is_ok(known_.at(default_config()))) choice.set_default_time_ms(raced.back().time_ms());
    *choice.mutable_plan() = bench_.plan(kernels::from_proto(winner.config()));
    *choice.mutable_budget() = spent();
    if (const auto estimate = strategy_->estimate()) *choice.mutable_estimate() = *estimate;
    if (job_.search.has_expected_launches()) {
      choice.set_expected_launches(job_.search.expected_launches());
    }
    return choice;
  }

  const TuningJob& job_;
  Builders& builders_;
  bool is_cpu_;
  Bench& bench_;
  History& history_;
  const Caller& caller_;
  v1::Budget budget_;
  v1::Budget earlier_;
  Seconds start_ = bench_.time_held();
  std::unique_ptr<model::Strategy> strategy_;

  // Proposed and not benchmarked, whether built or not.
  std::vector<Bench::Entry> waiting_;
  Clock::time_point wave_start_;
  size_t wave_size_ = 0;

  std::optional<Config> hint_;
  // What the race must be left time for.
  Seconds slowest_trial_{0};
  TrialsByConfig known_;
  uint32_t picks_;
  double best_ms_ = 0;
  bool is_exhausted_ = false;
  bool is_satisfied_ = false;
};

}  // namespace

v1::Choice tune(const TuningJob& job, const model::Model& model, Device& device, Bench& bench,
                History& history, const Caller& caller) {
  return Tuning(job, device, bench, history, caller).run(model);
}

v1::Choice best_so_far(const kernels::Task& task, const std::optional<v1::Choice>& earlier,
                       const History& history) {
  const Config default_config = kernels::default_config(task).config;
  v1::Choice best = earlier.value_or(make_choice(task, default_config, v1::Choice::DEFAULT));
  std::optional<v1::Trial> default_trial;
  for (const v1::Trial& trial : history.own()) {
    if (trial.source() != v1::Trial::TUNED && trial.source() != v1::Trial::COLLECTED) continue;
    const Config config = kernels::from_proto(trial.config());
    if (config == default_config) default_trial = trial;
    // The earlier choice has beaten these, in a closer contest than their own times are.
    if (earlier && trial.unix_ms() <= earlier->unix_ms()) continue;
    if (!is_ok(trial) || (best.has_time_ms() && trial.time_ms() >= best.time_ms())) continue;
    best = make_choice(task, config, v1::Choice::MEASURED);
    best.set_time_ms(trial.time_ms());
  }
  if (best.origin() == v1::Choice::CACHED) return best;
  // Unless the default has been timed, nothing is known to beat it.
  if (!default_trial && !earlier) best = make_choice(task, default_config, v1::Choice::DEFAULT);
  if (default_trial && is_ok(*default_trial)) best.set_default_time_ms(default_trial->time_ms());
  if (default_trial && !best.has_time_ms()) throw Late();
  *best.mutable_plan() = task.plan(kernels::from_proto(best.config()));
  return best;
}

}  // namespace shortlist::server
