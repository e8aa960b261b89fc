#pragma once

// Tasks from specs that a test writes as text.

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/task.h"

namespace shortlist::kernels {

inline Task task_of(const std::string& toml, const Problem& problem = {},
                    const v1::Device& device = {}) {
  v1::Group group;
  *group.mutable_spec() = load_spec_text(toml, "// The source.\n").spec;
  *group.mutable_problem() = to_proto(problem);
  *group.mutable_device() = device;
  return Task(std::move(group));
}

inline v1::Device device_with_groups_of(uint32_t work_items) {
  v1::Device device;
  device.set_name("test");
  device.set_max_work_group_size(work_items);
  return device;
}

// The text with the first `from` replaced. It throws if there is none.
inline std::string edited(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

template <typename Work>
std::string refusal_of(const Work& work) {
  try {
    work();
  } catch (const BadInput& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline std::string refusal_of_edit(const std::string& toml, const std::string& from,
                                   const std::string& to) {
  return refusal_of([&] { task_of(edited(toml, from, to)); });
}

// Each launch as "kernel(argument, argument)".
inline std::vector<std::string> calls(const v1::Plan& plan) {
  std::vector<std::string> all;
  for (const v1::PlanLaunch& launch : plan.launches()) {
    std::string names;
    for (const uint32_t index : launch.arguments()) {
      names += (names.empty() ? "" : ", ") + plan.arguments(static_cast<int>(index)).name();
    }
    all.push_back(launch.kernel() + "(" + names + ")");
  }
  return all;
}

}  // namespace shortlist::kernels
