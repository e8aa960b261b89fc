#include "shortlist/plan.h"

#include <fmt/core.h>

#include "client/definition.h"
#include "client/launcher.h"
#include "kernels/types.h"

namespace shortlist {

Event::~Event() {
  if (event_ != nullptr) clReleaseEvent(event_);
}

void Event::wait() const {
  if (event_ != nullptr) client::check(clWaitForEvents(1, &event_), "waiting for a launch");
}

Plan::Plan(std::unique_ptr<client::Launcher> launcher, Origin origin)
    : launcher_(std::move(launcher)), origin_(origin) {}
Plan::Plan(Plan&& other) noexcept = default;
Plan& Plan::operator=(Plan&& other) noexcept = default;
Plan::~Plan() = default;

Event Plan::launch(const std::vector<cl_mem>& memories,
                   const std::vector<cl_event>& wait_for) const {
  return launcher_->launch(memories, wait_for);
}

void Plan::set(const std::string& scalar, const Value& value) {
  const std::optional<kernels::ElementType> type =
      kernels::parse_type(launcher_->scalar(scalar).type());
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

void Plan::set(const std::string& scalar, Bytes value) { launcher_->set_scalar(scalar, value); }

Config Plan::config() const {
  Config config;
  for (const auto& [name, value] : launcher_->built().choice.config()) {
    config.emplace(name, client::to_public(value));
  }
  return config;
}

Origin Plan::origin() const { return origin_; }

std::optional<double> Plan::time_ms() const {
  const v1::Choice& choice = launcher_->built().choice;
  return choice.has_time_ms() ? std::optional(choice.time_ms()) : std::nullopt;
}

std::optional<double> Plan::default_time_ms() const {
  const v1::Choice& choice = launcher_->built().choice;
  return choice.has_default_time_ms() ? std::optional(choice.default_time_ms()) : std::nullopt;
}

std::vector<std::string> Plan::notes() const { return launcher_->built().notes; }

}  // namespace shortlist
