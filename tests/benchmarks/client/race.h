#pragma once

// Times calls against each other, in shuffled rounds.

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace shortlist::client {

// Calls in each timed batch.
inline constexpr int kBatch = 100;

using Contenders = std::map<std::string, std::function<void()>>;
using Figures = std::map<std::string, double>;

// Microseconds a call. `settle` follows each batch, and is not timed.
inline Figures race(const Contenders& contenders, int rounds, const std::function<void()>& settle) {
  std::vector<std::string> order;
  for (const auto& [name, call] : contenders) order.push_back(name);
  std::map<std::string, std::vector<double>> samples;
  std::mt19937 random(0);
  // Round 0 warms up.
  for (int round = 0; round <= rounds; ++round) {
    std::ranges::shuffle(order, random);
    for (const std::string& name : order) {
      const auto& call = contenders.at(name);
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < kBatch; ++i) call();
      const std::chrono::duration<double, std::micro> took =
          std::chrono::steady_clock::now() - start;
      settle();
      if (round > 0) samples[name].push_back(took.count() / kBatch);
    }
  }
  Figures medians;
  for (auto& [name, times] : samples) {
    std::ranges::sort(times);
    medians[name] = times[times.size() / 2];
  }
  return medians;
}

}  // namespace shortlist::client
