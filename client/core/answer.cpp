#include "client/core/answer.h"

#include <algorithm>

#include "kernels/spec/loading/target.h"

namespace shortlist::client {
namespace {

// A problem is in real use after 100 launches, or two more lookups, or if it is still being used
// after a while. A size that comes by once is none of these.
constexpr uint64_t kRealUse = 100;
constexpr uint64_t kLookupWeight = 50;
constexpr std::chrono::seconds kLastingUse{2};

}  // namespace

kernels::Task Question::task() const {
  return kernels::make_task(request.target(), context->profile());
}

bool Question::all_configs_correct() const {
  return kernels::spec_of(request.target()).all_configs_correct();
}

Built with_note(const Built& built, const std::string& note) {
  if (std::ranges::count(built->notes, note) > 0) return built;
  BuiltChoice copy = *built;
  copy.notes.push_back(note);
  return std::make_shared<const BuiltChoice>(std::move(copy));
}

Answer::Answer(Built built) : state_(State::kFinal), built_(std::move(built)) {}

Answer::Answer(Question question, Built built)
    : state_(State::kIdle),
      question_(std::make_shared<const Question>(std::move(question))),
      built_(std::move(built)) {}

std::shared_ptr<const Question> Answer::open_question() const {
  const std::lock_guard lock(mutex_);
  return question_;
}

Built Answer::built() const {
  const std::lock_guard lock(mutex_);
  return built_;
}

void Answer::improve(Built built) {
  const std::lock_guard lock(mutex_);
  if (state_ == State::kFinal || built == built_) return;
  built_ = std::move(built);
  ++revision_;
}

void Answer::settle(Built built) {
  const std::lock_guard lock(mutex_);
  if (state_ == State::kFinal) return;
  built_ = std::move(built);
  ++revision_;
  question_.reset();
  state_ = State::kFinal;
  settled_.notify_all();
}

bool Answer::wait_until_final(double seconds) const {
  std::unique_lock lock(mutex_);
  return settled_.wait_until(lock, Bounds::within(std::max(0.0, seconds)).deadline.value(),
                             [this] { return state_ == State::kFinal; });
}

bool Answer::count_lookup() { return count(kLookupWeight); }

bool Answer::count_launch() { return count(1); }

bool Answer::count(uint64_t weight) {
  const uint64_t before = uses_.fetch_add(weight);
  // The first launch may come long after the lookup that it belongs to.
  const bool is_repeat = before > 0 || weight == kLookupWeight;
  return before + weight >= kRealUse ||
         (is_repeat && std::chrono::steady_clock::now() - first_use_ > kLastingUse);
}

bool Answer::want() {
  State idle = State::kIdle;
  return state_.compare_exchange_strong(idle, State::kWanted);
}

}  // namespace shortlist::client
