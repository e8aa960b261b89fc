#include "kernels/spec/data_flow.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "kernels/base/did_you_mean.h"
#include "kernels/spec/compiled_task.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;
using Arguments = google::protobuf::RepeatedPtrField<Argument>;
using Launches = google::protobuf::RepeatedPtrField<v1::Launch>;
using Memories = std::map<std::string, const Argument*>;

std::set<std::string> taken_by(const Launches& launches) {
  std::set<std::string> names;
  for (const v1::Launch& launch : launches) {
    names.insert(launch.arguments().begin(), launch.arguments().end());
    names.merge(taken_by(launch.loop().launches()));
  }
  return names;
}

std::set<std::string> swapped_by(const Launches& launches) {
  std::set<std::string> names;
  for (const v1::Launch& launch : launches) {
    for (const v1::Loop::Pair& pair : launch.loop().swaps())
      names.insert({pair.first(), pair.second()});
    names.merge(swapped_by(launch.loop().launches()));
  }
  return names;
}

// The arguments that a config may have.
std::vector<const Argument*> arguments_of_configs(const v1::Spec& spec) {
  std::vector<const Argument*> all;
  for (const Argument& argument : spec.arguments()) all.push_back(&argument);
  for (const v1::Variant& variant : spec.variants()) {
    for (const Argument& argument : variant.arguments()) all.push_back(&argument);
  }
  return all;
}

void check_original(const Argument& copy, const std::string& name, const Memories& memories) {
  if (memories.contains(name)) return;
  std::vector<std::string> names;
  names.reserve(memories.size());
  for (const auto& entry : memories) names.push_back(entry.first);
  throw SpecError(copy.name(),
                  fmt::format("argument '{}' is a copy of '{:.80}', which is none of the app's "
                              "buffers and images; {}",
                              copy.name(), name, suggest_spelling(name, names)));
}

// Adds the arguments' buffers and images to those that may be copied.
void check_copies(const Arguments& arguments, Memories& memories) {
  for (const Argument& argument : arguments) {
    if (is_apps_memory(argument)) memories.emplace(argument.name(), &argument);
  }
  for (const Argument& argument : arguments) {
    for (const v1::Fill* fill : {&argument.fill(), &argument.expected()}) {
      if (fill->has_copy_of()) check_original(argument, fill->copy_of(), memories);
    }
  }
  for (const Argument& argument : arguments) {
    std::set<const Argument*> chain;
    for (const Argument* link = &argument; link->fill().has_copy_of();
         link = memories.at(link->fill().copy_of())) {
      if (chain.insert(link).second) continue;
      throw SpecError(link->name(), fmt::format("argument '{}' is a copy of itself, directly or "
                                                "through others; give one of them another fill",
                                                link->name()));
    }
  }
}

// The check shares buffers with the plan before it by name.
void check_names_of_check(const v1::Spec& spec) {
  std::set<std::string> names;
  for (const Argument* argument : arguments_of_configs(spec)) names.insert(argument->name());
  for (const Argument& argument : spec.reference().arguments()) {
    if (argument.kind() == Argument::BUFFER) names.insert(argument.name());
  }
  for (const Argument& own : spec.check().arguments()) {
    const bool hides = is_apps_memory(own) && std::ranges::count(spec.reference().arguments(),
                                                                 own.name(), &Argument::name) != 0;
    if (!hides && !names.contains(own.name())) continue;
    throw SpecError(own.name(),
                    fmt::format("the check's argument '{}' has a name that is already taken; its "
                                "launches can take the spec's arguments without declaring them",
                                own.name()));
  }
}

void check_reference_feeds_check(const v1::Spec& spec) {
  const std::set<std::string> read = taken_by(spec.check().launches());
  const std::set<std::string> written = taken_by(spec.reference().launches());
  // The check looks for such a name's data where the config leaves it, which the reference may not.
  std::set<std::string> swapped = swapped_by(spec.reference().launches());
  for (const v1::Variant& variant : spec.variants()) swapped.merge(swapped_by(variant.launches()));
  for (const Argument* argument : arguments_of_configs(spec)) {
    const std::string& name = argument->name();
    if (argument->access() != Argument::SCRATCH) continue;
    if (!read.contains(name) || (written.contains(name) && !swapped.contains(name))) continue;
    throw SpecError(
        name,
        fmt::format("the check takes the scratch buffer '{}', which {}; have the "
                    "reference's launches take the check's outputs and write them directly",
                    name, written.contains(name) ? "a loop swaps" : "the reference does not fill"));
  }
}

}  // namespace

void check_data_flow(const v1::Spec& spec) {
  Memories memories;
  check_copies(spec.arguments(), memories);
  if (!spec.has_check()) return;
  check_names_of_check(spec);
  check_copies(spec.check().arguments(), memories);
  if (spec.has_reference() && !reference_writes_check(spec)) check_reference_feeds_check(spec);
}

bool reference_writes_check(const v1::Spec& spec) {
  const std::set<std::string> taken = taken_by(spec.reference().launches());
  return std::ranges::any_of(spec.check().arguments(), [&](const Argument& argument) {
    return is_apps_memory(argument) && argument.access() != Argument::IN &&
           taken.contains(argument.name());
  });
}

}  // namespace shortlist::kernels
