#include "client/core/answer_cache.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/base/records.h"

namespace shortlist::client {
namespace {

// Each holds a built program, and an app's problems need not be few.
constexpr size_t kRememberedAnswers = 256;
constexpr double kUnlike = std::numeric_limits<double>::infinity();

// Size by size, so that 1 x 4096 is far from 64 x 64.
double distance(const kernels::Problem& a, const kernels::Problem& b) {
  double sum = 0;
  for (const auto& [key, value] : a) {
    const auto other = b.find(key);
    if (other == b.end()) return kUnlike;
    if (other->second == value) continue;
    if (value.if_integer() == nullptr || other->second.if_integer() == nullptr) return kUnlike;
    // Never 0, since the problems differ.
    sum += 1e-9 + std::abs(std::asinh(value.real()) - std::asinh(other->second.real()));
  }
  return sum;
}

}  // namespace

std::shared_ptr<Answer> AnswerCache::recall(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.answer;
}

std::shared_ptr<Answer> AnswerCache::remember(const Key& key, std::shared_ptr<Answer> answer,
                                              bool replace) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[key];
  if (replace || !entry.answer) entry.answer = std::move(answer);
  entry.last_use = ++uses_;
  std::shared_ptr<Answer> kept = entry.answer;
  if (entries_.size() > kRememberedAnswers) {
    // Sizes that came by once must not push out what was measured, unless that is most of it.
    const auto is_idle = [](const auto& other) {
      return other.second.answer->state() == Answer::State::kIdle;
    };
    const bool spare_timed =
        static_cast<size_t>(std::ranges::count_if(entries_, is_idle)) > kRememberedAnswers / 4;
    entries_.erase(std::ranges::min_element(entries_, {}, [&](const auto& other) {
      return std::pair(spare_timed && !is_idle(other), other.second.last_use);
    }));
  }
  return kept;
}

std::vector<std::shared_ptr<Answer>> AnswerCache::related(const Key& key) {
  const std::lock_guard lock(mutex_);
  std::map<uint64_t, std::shared_ptr<Answer>, std::greater<>> by_age;
  for (const auto& [other, entry] : entries_) {
    if (other.family == key.family) by_age.emplace(entry.last_use, entry.answer);
  }
  std::vector<std::shared_ptr<Answer>> answers;
  answers.reserve(by_age.size());
  for (auto& [age, answer] : by_age) answers.push_back(std::move(answer));
  return answers;
}

Built nearest_timed(const std::vector<std::shared_ptr<Answer>>& answers,
                    const kernels::Task& task) {
  Built nearest;
  double least = kUnlike;
  for (const auto& answer : answers) {
    Built built = answer->built();
    if (!built->choice.has_time_ms()) continue;
    const double apart = distance(task.problem(), kernels::from_proto(built->choice.problem()));
    if (apart > 0 && !built->choice.doubts().empty()) continue;
    if (apart < least && task.is_valid(kernels::from_proto(built->choice.config()))) {
      nearest = std::move(built);
      least = apart;
    }
  }
  return nearest;
}

}  // namespace shortlist::client
