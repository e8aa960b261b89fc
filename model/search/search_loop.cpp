#include "model/search/search_loop.h"

#include <algorithm>

#include "kernels/base/records.h"

namespace shortlist::model {
namespace {

using kernels::Config;

// Builds for each benchmark that is left, where idle cores make them free. They give the last picks
// something to choose from.
constexpr size_t kBuildsPerPick = 3;
// An eager search times about a hundred configs in this long. Hardly a user would rather have that
// second than the chance that the estimate is too sure.
constexpr double kLeastEagerSeconds = 1;

}  // namespace

SearchLoop::SearchLoop(Strategy& strategy, Runner& runner, Options options)
    : strategy_(strategy),
      runner_(runner),
      options_(std::move(options)),
      picks_(options_.spent.top_k()) {}

void SearchLoop::learn(const v1::Trial& trial) {
  trials_[kernels::from_proto(trial.config())] = trial;
  strategy_.tell(trial);
}

void SearchLoop::run() {
  const std::optional<Config>& default_config = options_.default_config;
  const bool times_default = default_config && !trials_.contains(*default_config);
  if (times_default) {
    strategy_.reserve(*default_config);
    runner_.start_build(*default_config);
  }
  for (const Config& config : options_.first_picks) {
    if (trials_.contains(config) || config == default_config) continue;
    if (is_spent() || std::ranges::count(waiting_, config) > 0) continue;
    strategy_.reserve(config);
    start_build(config);
  }
  start_wave();
  if (times_default) {
    const Runner::Request request{*default_config, strategy_.score(*default_config), picks_};
    benchmark({&request, 1});
  }
  while (!is_spent() && !waiting_.empty()) {
    const auto is_built = [&](const Config& config) { return runner_.built(config).has_value(); };
    runner_.await_builds([&] {
      // While every build gets a benchmark, there is nothing to pick among.
      return is_spent() ||
             (options_.is_eager && is_extended() && std::ranges::any_of(waiting_, is_built));
    });
    for (size_t done = 0; done < picks_per_wave() && !is_spent();) {
      const size_t count = benchmark_picks();
      if (count == 0) break;
      done += count;
    }
    if (is_extended() && covers(spent(), options_.budget) &&
        (!options_.is_eager || runner_.seconds() > kLeastEagerSeconds)) {
      is_near_optimum_ = strategy_.is_near_optimum();
    }
    start_wave();
  }
}

v1::Budget SearchLoop::spent() const {
  v1::Budget spent;
  spent.set_top_k(is_exhausted_ && waiting_.empty() ? kWholeSpace : picks_);
  spent.set_seconds(options_.spent.seconds() + runner_.seconds());
  spent.set_automatic(options_.spent.automatic() || is_satisfied_);
  return spent;
}

bool SearchLoop::is_first_pick(const Config& config) const {
  return std::ranges::count(options_.first_picks, config) > 0;
}

bool SearchLoop::is_extended() const {
  return !is_near_optimum_ && picks_ < kAutomaticTopK &&
         runner_.seconds() < options_.extra_until_seconds;
}

bool SearchLoop::is_spent() const {
  return is_stopped_ || (covers(spent(), options_.budget) && !is_extended()) ||
         runner_.is_out_of_time();
}

// At least two waves, so that the second is built in the light of the first. A budget above the
// default gets up to four, since its user would rather have a better config than save two builds.
size_t SearchLoop::picks_per_wave() const {
  if (is_extended()) return runner_.compile_workers();
  const size_t picks = options_.budget.automatic() ? kDefaultTopK : options_.budget.top_k();
  const size_t in_two_waves = (std::min<size_t>(picks, kDefaultTopK) + 1) / 2;
  return std::min(runner_.compile_workers(), std::max(in_two_waves, (picks + 3) / 4));
}

void SearchLoop::start_build(const Config& config) {
  runner_.start_build(config);
  waiting_.push_back(config);
}

void SearchLoop::start_wave() {
  if (is_spent()) return;
  const size_t most_picks = is_extended() ? kAutomaticTopK : options_.budget.top_k();
  const size_t left = (most_picks - picks_) * (runner_.has_idle_cores() ? kBuildsPerPick : 1);
  const size_t building =
      std::ranges::count_if(waiting_, [&](const Config& config) { return !runner_.built(config); });
  const size_t wanted =
      std::min(runner_.compile_workers() - std::min(building, runner_.compile_workers()), left);
  if (wanted == 0) return;
  const std::vector<Config> proposed = strategy_.propose(wanted);
  is_exhausted_ = proposed.empty();
  for (const Config& config : proposed) start_build(config);
}

// Absent if nothing is built.
std::optional<Config> SearchLoop::pick(size_t done) {
  std::vector<Candidate> ready;
  // A first pick that is slow to build must not lose its place to the others.
  const size_t owed =
      std::ranges::count_if(waiting_, [&](const Config& config) { return is_first_pick(config); });
  const bool is_owed = owed > 0 && done + owed >= options_.budget.top_k();
  for (const Config& config : waiting_) {
    if (is_owed && !is_first_pick(config)) continue;
    if (auto candidate = runner_.built(config)) ready.push_back(std::move(*candidate));
  }
  if (ready.empty()) return std::nullopt;
  const bool is_settled = ready.size() == 1 || is_first_pick(ready.front().config);
  Config picked = ready.at(is_settled ? 0 : strategy_.pick(ready)).config;
  std::erase(waiting_, picked);
  return picked;
}

// One for each device, as far as the budget and the builds allow. Returns how many.
size_t SearchLoop::benchmark_picks() {
  const uint32_t most_picks = std::max(is_extended() ? kAutomaticTopK : 0, options_.budget.top_k());
  std::vector<Runner::Request> requests;
  for (uint32_t done = picks_; requests.size() < runner_.devices(); ++done) {
    if (!requests.empty() && done >= most_picks) break;
    const std::optional<Config> config = pick(done);
    if (!config) break;
    requests.push_back({*config, strategy_.score(*config), done});
  }
  if (requests.empty()) return 0;
  benchmark(requests);
  if (is_stopped_) return 0;
  picks_ += requests.size();
  // The results may lead the strategy to more.
  is_exhausted_ = false;
  is_satisfied_ = options_.budget.automatic() && strategy_.is_satisfied();
  return requests.size();
}

void SearchLoop::benchmark(std::span<const Runner::Request> requests) {
  if (requests.size() > 1) {
    for (const v1::Trial& trial : runner_.benchmark_side_by_side(requests)) learn(trial);
    return;
  }
  const std::optional<v1::Trial> trial = runner_.benchmark(requests.front());
  if (trial) learn(*trial);
  is_stopped_ = !trial;
}

}  // namespace shortlist::model
