#include "server/worker/profiling/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "server/worker/doubts.h"
#include "server/worker/outputs.h"

namespace shortlist::worker {
namespace {

// Up to this many poisoned bytes, more runs cost little to read back. Such buffers are also where
// minima and maxima are gathered, for which all bits set or a NaN is a right start by accident.
constexpr uint64_t kSmallBytes = 1 << 20;

Comparison comparison_of(const ProblemBuffers& buffers, const kernels::Memory& output) {
  const auto given = [&](const std::string& expression) -> std::optional<double> {
    if (expression.empty()) return std::nullopt;
    return buffers.task().evaluate(expression).real();
  };
  const v1::Tolerance& tolerance = output.argument->tolerance();
  return {.name = output.layout.name(),
          .absolute = given(tolerance.absolute()),
          .relative = given(tolerance.relative()),
          .total = given(tolerance.total()),
          .operands = buffers.operands(),
          .is_poisoned = buffers.is_poisoned(output.layout.name())};
}

bool compares_nothing(std::span<const Role> roles) {
  return !roles.empty() && std::ranges::find(roles, Role::kCompared) == roles.end();
}

bool is_all_nan(const Contents& output) {
  for (const Range part : output.parts()) {
    const Components some = output.read(part);
    for (size_t i = 0; i < some.size(); ++i) {
      if (some.role(i) == Role::kCompared && !std::isnan(some.value(i))) return false;
    }
  }
  return true;
}

}  // namespace

Verifier::Verifier(const Context& context, ProblemBuffers& buffers, Announce announce)
    : context_(context), buffers_(buffers), announce_(std::move(announce)) {
  for (const kernels::Memory& output : buffers.outputs()) {
    announce_(Step::OWN, 0, 0);
    const std::string& name = output.layout.name();
    std::vector<Role> roles = compared_components(buffers.task(), output);
    Comparison comparison = comparison_of(buffers, output);
    if (compares_nothing(roles)) {
      if (auto doubt = doubt_about_uncompared(buffers.task().spec(), name)) {
        spec_doubts_.push_back(std::move(*doubt));
      }
    } else if (server::has_expected_data(output)) {
      std::unique_ptr<Contents> expected = buffers.expected_data(output);
      expected->set_roles(std::move(roles));
      load_poison(
          name, given_.try_emplace(name, std::move(comparison), std::move(expected)).first->second);
    } else {
      to_adopt_.emplace(name, Unknown{std::move(comparison), std::move(roles)});
    }
  }
}

Verifier::Verdict Verifier::verify(const Candidate& candidate) {
  uint64_t bytes = 0;
  for (const DeviceMemory* memory : poisoned(candidate.plan))
    bytes += memory->layout().size_bytes();
  const bool is_large = bytes > kSmallBytes;
  const double first_run_ms = run_and_compare(
      candidate, is_large && candidate.is_second_check ? Start::kSecondPoison : Start::kAsLoaded);
  if (bytes > 0 && !is_large) {
    run_and_compare(candidate, Start::kSecondPoison);
    run_and_compare(candidate, Start::kThirdPoison);
  }
  return {first_run_ms, spec_doubts_};
}

double Verifier::run_and_compare(const Candidate& candidate, Start start) {
  const double time_ms = run(candidate, start);
  compare(given_, start);
  compare(adopted_, start);
  return time_ms;
}

Verifier::Verdict Verifier::adopt(const Candidate& candidate) {
  Verdict verdict{run(candidate, Start::kFirstPoison), spec_doubts_};
  compare(given_, Start::kFirstPoison);
  std::map<std::string, std::unique_ptr<Contents>> first;
  std::vector<std::string> unchanged;
  for (const auto& [name, output] : to_adopt_) {
    first[name] = buffers_.copy_contents(name);
    first[name]->set_roles(output.roles);
    if (!buffers_.is_poisoned(name) && !buffers_.has_changed(name)) unchanged.push_back(name);
  }
  if (!poisoned(candidate.plan).empty()) run(candidate, Start::kSecondPoison);

  Comparators learnt;
  for (auto& [name, contents] : first) {
    const Contents& expected =
        learnt.emplace(name, learn(candidate, name, std::move(contents))).first->second.expected();
    if (compares_nothing(expected.roles())) {
      throw WrongResult(fmt::format(
          "it leaves the output '{}' unwritten; check the arguments' order and access", name));
    }
    if (is_all_nan(expected) && std::ranges::count(unchanged, name) == 0) {
      throw WrongResult(fmt::format(
          "it leaves the output '{}' all NaN, which is no better than unwritten; check the fills, "
          "and that scratch buffers are written before they are read",
          name));
    }
  }
  adopted_ = std::move(learnt);

  for (const auto& [name, comparator] : adopted_) load_poison(name, comparator);
  std::ranges::move(doubts_about_reference(buffers_.outputs(), adopted_, unchanged),
                    std::back_inserter(verdict.doubts));
  return verdict;
}

// The device holds the results of the second run, if there was one, and `first` those of the first.
BufferComparator Verifier::learn(const Candidate& candidate, const std::string& name,
                                 std::unique_ptr<Contents> first) {
  const DeviceContents second = buffers_.contents(name);
  if (buffers_.is_poisoned(name)) mark_padding(*first, second);
  BufferComparator comparator(to_adopt_.at(name).comparison, std::move(first));
  const std::optional<std::string> difference = comparator.mismatch_outside_padding(second);
  if (!difference) return comparator;

  // A third run, from the first poison again, shows whether the poison made the difference.
  run(candidate, Start::kFirstPoison);
  if (comparator.mismatch_outside_padding(buffers_.contents(name))) {
    throw WrongResult(fmt::format(
        "its output '{}' differs from run to run: the second time, {}. Look for a race, "
        "or else give it a tolerance or a checking kernel",
        name, *difference));
  }
  throw WrongResult(fmt::format(
      "it reads an `out` or scratch buffer while that is still unwritten, so '{}' depends on what "
      "was there: write that buffer first, or give an `out` buffer a fill, such as `value = 0`",
      name));
}

void Verifier::load_poison(const std::string& name, const BufferComparator& comparator) {
  if (!buffers_.is_poisoned(name)) return;
  DeviceMemory& memory = buffers_.memory(name);
  memory.load_poison();
  comparator.patch_poison([&](size_t offset_bytes, std::span<const std::byte> bytes) {
    context_.write(memory.initial(), offset_bytes, bytes);
  });
}

std::vector<const DeviceMemory*> Verifier::poisoned(const BoundPlan& plan) const {
  std::vector<const DeviceMemory*> memories;
  for (const kernels::Memory& output : buffers_.outputs()) {
    const std::string& name = output.layout.name();
    if (buffers_.is_poisoned(name)) memories.push_back(&buffers_.memory(name));
  }
  for (const auto& [name, memory] : plan.scratch()) memories.push_back(&memory);
  return memories;
}

double Verifier::run(const Candidate& candidate, Start start) {
  buffers_.start_run();
  buffers_.restore_check_outputs();
  for (const DeviceMemory* memory : poisoned(candidate.plan)) {
    const v1::PlanArgument& layout = memory->layout();
    if (start == Start::kSecondPoison || start == Start::kThirdPoison) {
      SecondPoison poison(element_type(layout), layout.size_bytes());
      if (start == Start::kThirdPoison) std::swap(poison.high, poison.low);
      memory->overwrite(poison);
    } else if (start == Start::kFirstPoison && !given_.contains(layout.name())) {
      memory->overwrite_with_poison();
    }
  }
  const double time_ms = launch(candidate.plan, candidate.index);

  const bool ran_alone = buffers_.runs_on_inputs() == 1;
  if (const std::optional<Change> change = buffers_.restore_inputs()) {
    // Timed runs are not checked, so another plan's may be to blame.
    if (!ran_alone) return run(candidate, start);
    if (!candidate.is_reference) {
      throw WrongResult(fmt::format(
          "it changes the input '{0}': {0}[{1}] was {2:.9g} and is now {3:.9g}. If that is meant, "
          "set the argument's access to out, in_out or scratch",
          change->memory->layout().name(), change->component, change->before, change->now));
    }
  }
  if (candidate.check != nullptr) {
    try {
      launch(*candidate.check, candidate.index);
    } catch (const StrayWrite& error) {
      throw StrayWrite(fmt::format("in the check, {}", error.what()));
    }
    buffers_.restore_inputs();
  }
  return time_ms;
}

double Verifier::launch(const BoundPlan& plan, size_t index) {
  announce_(Step::FIRST_RUN, index, 1);
  const Launches::Timer timer = plan.enqueue();
  context_.finish();
  announce_(Step::OWN, index, 0);
  if (const auto damage = buffers_.guard_damage(plan.scratch())) throw StrayWrite(*damage);
  return timer();
}

void Verifier::compare(const Comparators& comparators, Start start) {
  for (const auto& [name, comparator] : comparators) {
    const DeviceContents got = buffers_.contents(name);
    if (start == Start::kAsLoaded || start == Start::kFirstPoison) {
      if (const auto fault = comparator.mismatch(got)) throw WrongResult(*fault);
    } else if (const auto fault = comparator.mismatch_outside_padding(got)) {
      throw WrongResult(*fault +
                        ". It passed when its `out` and scratch buffers started with other "
                        "contents, so it reads one before writing it, or has a race");
    }
  }
}

}  // namespace shortlist::worker
