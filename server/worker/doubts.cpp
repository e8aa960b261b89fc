#include "server/worker/doubts.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/worker/outputs.h"
#include "server/worker/poison.h"

namespace shortlist::worker {
namespace {

// A smaller output of zeros, beside one that shows more, is likely a status or a count of errors.
constexpr size_t kMostStatusComponents = 16;

bool takes(const google::protobuf::RepeatedPtrField<v1::Launch>& launches,
           const std::string& name) {
  return std::ranges::any_of(launches, [&](const v1::Launch& launch) {
    return std::ranges::count(launch.arguments(), name) > 0 ||
           (launch.has_loop() && takes(launch.loop().launches(), name));
  });
}

std::optional<std::string> doubt_about_padding(const kernels::Memory& output,
                                               std::span<const Role> roles) {
  const auto unwritten = std::ranges::count(roles, Role::kPadding);
  const auto written = std::ranges::count(roles, Role::kCompared);
  if (unwritten <= written || !output.argument->compare().empty() || is_between_rows(roles)) {
    return std::nullopt;
  }
  return fmt::format(
      "the reference leaves {} of the {} components of '{}' unwritten, so checking it shows "
      "little: check the launch sizes or, if the rest is padding, say so with `compare`",
      unwritten, unwritten + written, output.layout.name());
}

std::vector<std::string> doubts_about_fills(const std::vector<kernels::Memory>& outputs,
                                            const std::vector<std::string>& unchanged) {
  // In a spec that marks no output, most buffers are really inputs.
  if (!unchanged.empty() && outputs.front().layout.access() == v1::Argument::IN &&
      !server::has_expected_data(outputs.front())) {
    if (unchanged.size() < outputs.size()) return {};
    return {
        "the reference changes none of the buffers, so checking them shows little: check the "
        "arguments' order and fills"};
  }
  std::vector<std::string> doubts;
  doubts.reserve(unchanged.size());
  for (const std::string& name : unchanged) {
    doubts.push_back(fmt::format(
        "the reference leaves '{}' as it was filled, so checking it shows little: check the "
        "arguments' order and fills or, if it is only read, mark it as an input",
        name));
  }
  return doubts;
}

}  // namespace

std::optional<std::string> doubt_about_uncompared(const v1::Spec& spec, const std::string& name) {
  if (takes(spec.check().launches(), name)) return std::nullopt;
  return fmt::format(
      "the output '{}' is not verified: `compare` leaves all of it out, and no checking kernel "
      "takes it",
      name);
}

std::vector<std::string> doubts_about_reference(
    const std::vector<kernels::Memory>& outputs,
    const std::map<std::string, BufferComparator>& adopted,
    const std::vector<std::string>& unchanged) {
  std::vector<std::string> doubts = doubts_about_fills(outputs, unchanged);
  const auto is_changed = [&](const std::string& name) {
    return std::ranges::count(unchanged, name) == 0;
  };
  const bool shows_something =
      adopted.size() < outputs.size() ||
      std::ranges::any_of(
          adopted,
          [&](const auto& entry) {
            return is_changed(entry.first) && !entry.second.is_like_zeros();
          });
  for (const kernels::Memory& output : outputs) {
    const std::string& name = output.layout.name();
    const auto found = adopted.find(name);
    if (found == adopted.end()) continue;
    const Contents& expected = found->second.expected();
    if (auto doubt = doubt_about_padding(output, expected.roles())) {
      doubts.push_back(std::move(*doubt));
    }
    if (is_changed(name) && found->second.is_like_zeros() &&
        (!shows_something || expected.size() > kMostStatusComponents)) {
      doubts.push_back(fmt::format(
          "every value that the reference leaves in '{}' is 0, within the tolerance of 0 or not "
          "finite, so checking it shows little: change the fills or set a tolerance or, if that "
          "is right, give it as `expected`",
          name));
    }
  }
  return doubts;
}

}  // namespace shortlist::worker
