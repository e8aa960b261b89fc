#include "shortlist/plan.h"

#include <fmt/core.h>

#include "client/core/definition.h"
#include "client/opencl/live_plan.h"
#include "kernels/expression/element_type.h"

namespace shortlist {

Event::~Event() {
  if (event_ != nullptr) clReleaseEvent(event_);
}

void Event::wait() const {
  if (event_ != nullptr) client::check(clWaitForEvents(1, &event_), "waiting for a launch");
}

Plan::Plan(std::unique_ptr<client::LivePlan> live) : live_(std::move(live)) {}
Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;
Plan::~Plan() = default;

Event Plan::launch(const std::vector<cl_mem>& memories,
                   const std::vector<cl_event>& wait_for) const {
  return live_->launch(memories, wait_for);
}

void Plan::set(const std::string& scalar, const Value& value) {
  const std::optional<kernels::ElementType> type = kernels::parse_type(live_->scalar_type(scalar));
  if (!type || type->kind == kernels::ElementType::Kind::kBytes) {
    throw Error(Error::Code::kBadInput,
                fmt::format("the scalar '{}' is a struct: set it with Bytes", scalar));
  }
  std::string bytes(type->bytes(), '\0');
  try {
    for (size_t offset = 0; offset < bytes.size(); offset += type->component_bytes) {
      kernels::encode(*type, client::to_internal(value), &bytes[offset]);
    }
  } catch (const kernels::BadInput& error) {
    throw Error(Error::Code::kBadInput, fmt::format("the scalar '{}': {}", scalar, error.what()));
  }
  set(scalar, Bytes{bytes.data(), bytes.size()});
}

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
