#include "shortlist/plan.h"

#include "client/core/definition.h"
#include "client/core/live_plan.h"

namespace shortlist {

Plan::Plan(std::unique_ptr<client::LivePlan> live) : live_(std::move(live)) {}
Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;
Plan::~Plan() = default;

void Plan::set(const std::string& scalar, const Value& value) { live_->set_scalar(scalar, value); }

void Plan::set(const std::string& scalar, Bytes value) { live_->set_scalar(scalar, value); }

bool Plan::wait_for_tuning(double seconds) const { return live_->wait_for_tuning(seconds); }

Config Plan::config() const {
  const client::Built built = live_->snapshot().built;
  Config config;
  for (const auto& [name, value] : built->choice.config()) {
    config.emplace(name, client::to_public(value));
  }
  return config;
}

Origin Plan::origin() const { return live_->snapshot().origin; }

std::optional<double> Plan::time_ms() const {
  const client::Built built = live_->snapshot().built;
  return built->choice.has_time_ms() ? std::optional(built->choice.time_ms()) : std::nullopt;
}

std::optional<double> Plan::default_time_ms() const {
  const client::Built built = live_->snapshot().built;
  const v1::Choice& choice = built->choice;
  return choice.has_default_time_ms() ? std::optional(choice.default_time_ms()) : std::nullopt;
}

std::vector<std::string> Plan::notes() const { return live_->snapshot().built->notes; }

std::vector<std::string> Plan::doubts() const {
  const client::Built built = live_->snapshot().built;
  return {built->choice.doubts().begin(), built->choice.doubts().end()};
}

}  // namespace shortlist
