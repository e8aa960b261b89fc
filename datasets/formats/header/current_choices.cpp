#include "datasets/formats/header/current_choices.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "kernels/base/backend.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::datasets {
namespace {

using Stored = v1::ListChoicesResponse;
// What an app looks a choice up by: the back end, the kernel, the device, the problem and the
// objective.
using Slot = std::tuple<v1::Backend, std::string, std::string, std::string, uint64_t>;

Slot slot_of(const Stored& stored) {
  const v1::Choice& choice = stored.choice();
  return {backend_of(stored), choice.kernel(), choice.device(),
          kernels::to_string(kernels::from_proto(choice.problem())), choice.expected_launches()};
}

// Hashes of the parts of a spec that tell an edit from another use of the same kernel.
struct Edition {
  explicit Edition(v1::Spec spec) {
    for (v1::Argument& argument : *spec.mutable_arguments()) {
      if (argument.fill().has_blob()) argument.clear_fill();
      if (argument.expected().has_blob()) argument.clear_expected();
    }
    all_but_data = kernels::spec_id(spec);
    sources = kernels::hash_parts({spec.source()});
    for (const v1::Variant& variant : spec.variants()) {
      sources = kernels::hash_parts({sources, variant.source()});
    }
    v1::Spec keys;
    *keys.mutable_problem() = spec.problem();
    problem_keys = kernels::spec_id(keys);
  }

  // A program that describes its kernel in code makes a spec for each problem, with that problem's
  // data, sizes and defaults. Those specs do not replace each other.
  bool replaces(const Edition& older) const {
    return sources != older.sources ||
           (problem_keys == older.problem_keys && all_but_data != older.all_but_data);
  }

  std::string all_but_data;
  std::string sources;
  std::string problem_keys;
};

// `choices` has the oldest first. Returns those that it takes out.
std::vector<const Stored*> remove_other_specs(std::vector<const Stored*>& choices,
                                              const std::optional<v1::Spec>& wanted) {
  const auto name = [](const Stored* one) {
    return std::pair(backend_of(*one), one->choice().kernel());
  };
  std::map<std::pair<v1::Backend, std::string>, const v1::Spec*> newest;
  for (const Stored* one : choices) {
    if (one->has_group()) newest[name(one)] = &one->group().spec();
  }
  const auto others = std::ranges::stable_partition(choices, [&](const Stored* one) {
    const v1::Spec& spec = one->group().spec();
    if (wanted) return kernels::spec_id(spec) == kernels::spec_id(*wanted);
    return !one->has_group() || !Edition(*newest.at(name(one))).replaces(Edition(spec));
  });
  std::vector<const Stored*> removed(others.begin(), others.end());
  choices.erase(others.begin(), others.end());
  return removed;
}

// Whether the daemon has a device of its name, but none that it would be the answer for.
bool is_of_another_driver(const Stored& stored, std::span<const v1::Device> devices) {
  const auto is_same = [&](const v1::Device& device) {
    return kernels::device_id(device) == kernels::device_id(stored.group().device());
  };
  const auto is_namesake = [&](const v1::Device& device) {
    return device.name() == stored.choice().device() &&
           kernels::backend_of(device) == backend_of(stored);
  };
  return stored.has_group() && std::ranges::any_of(devices, is_namesake) &&
         std::ranges::none_of(devices, is_same);
}

bool is_of_another_built_in(const v1::Spec& spec) {
  if (!kernels::is_built_in(spec.name())) return false;
  const v1::Spec& built_in = kernels::built_in(spec.name());
  return kernels::family_id(spec) == kernels::family_id(built_in) &&
         kernels::spec_id(spec) != kernels::spec_id(built_in);
}

}  // namespace

v1::Backend backend_of(const Stored& stored) {
  return stored.has_group() ? stored.group().spec().backend()
                            : stored.choice().plan().program().backend();
}

std::string describe(const v1::Choice& choice) {
  const std::string problem = kernels::to_string(kernels::from_proto(choice.problem()));
  return fmt::format("the choice for {}{}{} on {}", choice.kernel(), problem.empty() ? "" : " ",
                     problem, choice.device());
}

CurrentChoices current_choices(std::span<const Stored> stored, const Present& present) {
  CurrentChoices current;
  std::vector<const Stored*>& choices = current.choices;
  for (const Stored& one : stored) choices.push_back(&one);
  std::ranges::stable_sort(choices, {}, [](const Stored* one) { return one->choice().unix_ms(); });
  const std::vector<const Stored*> of_other_specs = remove_other_specs(choices, present.spec);

  const auto standing = [&](const Stored* one) {
    return std::pair(one->has_group(), !is_of_another_driver(*one, present.devices));
  };
  std::map<Slot, const Stored*> holders;
  for (const Stored* one : choices) {
    const Stored*& holder = holders[slot_of(*one)];
    if (holder == nullptr || standing(one) >= standing(holder)) holder = one;
  }
  std::erase_if(choices, [&](const Stored* one) { return holders.at(slot_of(*one)) != one; });
  std::ranges::stable_partition(
      choices, [](const Stored* one) { return one->choice().expected_launches() != 0; });

  for (const Stored* one : of_other_specs) {
    if (!holders.emplace(slot_of(*one), one).second) continue;
    current.notes.push_back(fmt::format(
        "{} is left out, since it was made for another version of the spec or its source: tune it "
        "again, or give that spec's file as --kernel",
        describe(one->choice())));
  }
  for (const Stored* one : choices) {
    if (is_of_another_driver(*one, present.devices)) {
      current.notes.push_back(
          fmt::format("{} was made with driver {} and {} compute units, which is not what the "
                      "device has now: tune it again",
                      describe(one->choice()), one->group().device().driver(),
                      one->group().device().compute_units()));
    }
    if (!present.spec && is_of_another_built_in(one->group().spec())) {
      current.notes.push_back(
          describe(one->choice()) +
          " was made for another version of that built-in kernel: tune it again");
    }
  }
  return current;
}

}  // namespace shortlist::datasets
