#include "client/core/launcher.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "client/core/definition.h"
#include "kernels/base/did_you_mean.h"

namespace shortlist::client {

Launcher::Launcher(Built built) : built_(std::move(built)) {
  for (const v1::PlanArgument& argument : plan().arguments()) {
    const bool is_memory =
        argument.kind() == v1::Argument::BUFFER || argument.kind() == v1::Argument::IMAGE;
    if (is_memory && argument.access() != v1::Argument::SCRATCH) {
      memories_.push_back(static_cast<int>(values_.size()));
    }
    values_.push_back(argument.value());
  }
}

int Launcher::find_scalar(std::string_view name) const {
  for (int i = 0; i < plan().arguments_size(); ++i) {
    const v1::PlanArgument& argument = plan().arguments(i);
    if (argument.kind() == v1::Argument::SCALAR && argument.name() == name) return i;
  }
  return -1;
}

int Launcher::need_scalar(std::string_view name) const {
  if (const int found = find_scalar(name); found >= 0) return found;
  std::vector<std::string> known;
  for (const v1::PlanArgument& argument : plan().arguments()) {
    if (argument.kind() == v1::Argument::SCALAR) known.push_back(argument.name());
  }
  refuse(fmt::format("{} has no scalar '{}': {}", built_->choice.kernel(), name,
                     kernels::suggest_spelling(std::string(name), known)));
}

bool Launcher::has_scalar(std::string_view name) const { return find_scalar(name) >= 0; }

const v1::PlanArgument& Launcher::scalar(std::string_view name) const {
  return plan().arguments(need_scalar(name));
}

void Launcher::set_scalar(std::string_view name, Bytes value) {
  const int argument = need_scalar(name);
  std::string& held = values_[argument];
  if (value.size != held.size()) {
    refuse(fmt::format("the scalar '{}' has {} bytes, not {}", name, held.size(), value.size));
  }
  if (value.data == nullptr) refuse(fmt::format("the value for the scalar '{}' is null", name));
  const std::string_view bytes(static_cast<const char*>(value.data), value.size);
  if (bytes == held) return;
  std::ranges::copy(bytes, held.begin());
  on_scalar_change(argument);
}

void Launcher::refuse_count(size_t given) const {
  std::vector<std::string> names(memories_.size());
  std::ranges::transform(memories_, names.begin(),
                         [this](int argument) { return plan().arguments(argument).name(); });
  refuse(fmt::format("{} takes {} buffers and images ({}), and the launch gives {}",
                     built_->choice.kernel(), names.size(), fmt::join(names, ", "), given));
}

void Launcher::refuse_null(int argument) const {
  refuse(fmt::format("'{}' is null", plan().arguments(argument).name()));
}

}  // namespace shortlist::client
