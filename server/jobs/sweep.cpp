#include "server/jobs/sweep.h"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/base/records.h"
#include "kernels/space/space.h"
#include "kernels/spec/compiled_task.h"
#include "model/search/prediction.h"

namespace shortlist::server {
namespace {

using kernels::Config;

// A guided sweep draws from this many times the leaders that it needs, since the very first ones
// are near copies of each other.
constexpr size_t kLeaderPool = 6;

uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 33)) * 0xff51afd7ed558ccd;
  bits = (bits ^ (bits >> 33)) * 0xc4ceb9fe1a85ec53;
  return bits ^ (bits >> 33);
}

// Summed over a config's settings and mixed, this is its place in a sweep's order.
uint64_t setting_bits(const std::string& name, const kernels::Value& value, uint64_t seed) {
  uint64_t bits = mix(seed + 1);
  for (const unsigned char letter : name + "=" + value.str()) bits = mix(bits + letter);
  return bits;
}

uint64_t place(const Config& config, uint64_t seed) {
  uint64_t sum = 0;
  for (const auto& [name, value] : config) sum += setting_bits(name, value, seed);
  return mix(sum);
}

std::vector<Config> draw(const kernels::Task& task, const v1::CollectRequest& request) {
  const size_t count = request.samples();
  const uint64_t seed = request.seed();
  kernels::Space::Options options;
  options.seed = seed;
  options.sample_size = std::clamp(count, options.sample_size, options.max_configs);
  const kernels::Space space(task, options);

  std::vector<std::vector<uint64_t>> bits;
  for (const kernels::Axis& axis : task.axes()) {
    std::vector<uint64_t>& of_axis = bits.emplace_back();
    for (const auto& value : axis.values) of_axis.push_back(setting_bits(axis.name, value, seed));
  }
  std::vector<std::pair<uint64_t, size_t>> order(space.size());
  for (size_t i = 0; i < space.size(); ++i) {
    uint64_t sum = 0;
    const auto row = space.row(i);
    for (size_t axis = 0; axis < row.size(); ++axis) {
      if (row[axis] != kernels::Space::kAbsent) sum += bits[axis][row[axis]];
    }
    order[i] = {mix(sum), i};
  }
  std::ranges::sort(order);
  if (request.by_variant() && task.compiled().has_named_variants()) {
    // Within a turn the order is random again, or a shard could get one variant alone.
    std::vector<uint64_t> turns(task.axes().front().values.size());
    for (auto& [key, index] : order) key = turns[space.row(index).front()]++ << 32 | mix(key) >> 32;
    std::ranges::sort(order);
  }
  std::vector<Config> configs(std::min(count, order.size()));
  for (size_t i = 0; i < configs.size(); ++i) configs[i] = space.config(order[i].second);
  return configs;
}

// Each task adds its share of the leaders, in turns.
std::vector<Config> shared_leaders(const std::vector<kernels::Task>& tasks,
                                   const model::Model& model, size_t count, uint64_t seed) {
  std::vector<std::vector<Config>> pools;
  const size_t share = (count + tasks.size() - 1) / tasks.size();
  for (const kernels::Task& task : tasks) {
    std::vector<Config>& pool = pools.emplace_back();
    for (const v1::Prediction& leader : model::predict(model, task, share * kLeaderPool)) {
      pool.push_back(kernels::from_proto(leader.config()));
    }
    std::ranges::sort(pool, {}, [&](const Config& config) { return place(config, seed); });
  }
  std::vector<Config> leaders;
  std::set<Config> seen;
  for (size_t turn = 0; turn < share * kLeaderPool && leaders.size() < count; ++turn) {
    for (const std::vector<Config>& pool : pools) {
      if (turn < pool.size() && leaders.size() < count && seen.insert(pool[turn]).second) {
        leaders.push_back(pool[turn]);
      }
    }
  }
  return leaders;
}

}  // namespace

std::vector<std::vector<Config>> plan_sweeps(const v1::CollectRequest& request,
                                             const std::vector<kernels::Task>& tasks,
                                             const model::Model& model) {
  std::vector<Config> leaders;
  if (request.guided()) leaders = shared_leaders(tasks, model, request.samples(), request.seed());
  const size_t shards = std::max(request.shard_count(), 1U);
  std::vector<std::vector<Config>> sweeps;
  for (const kernels::Task& task : tasks) {
    const std::vector<Config> whole = request.guided() ? leaders : draw(task, request);
    std::vector<Config>& part = sweeps.emplace_back();
    for (size_t i = request.shard_index(); i < whole.size(); i += shards) {
      if (task.is_valid(whole[i])) part.push_back(whole[i]);
    }
  }
  return sweeps;
}

}  // namespace shortlist::server
