#include "server/worker/opencl/verifier.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "server/worker/outputs.h"

namespace shortlist::worker {
namespace {

Comparison comparison_of(const ProblemBuffers& buffers, const kernels::Memory& output) {
  const auto given = [&](const std::string& expression) -> std::optional<double> {
    if (expression.empty()) return std::nullopt;
    return buffers.task().evaluate(expression).real();
  };
  const v1::Tolerance& tolerance = output.argument->tolerance();
  return {.name = output.layout.name(),
          .type = element_type(output.layout),
          .roles = compared_components(buffers.task(), output),
          .absolute = given(tolerance.absolute()),
          .relative = given(tolerance.relative()),
          .total = given(tolerance.total()),
          .operands = buffers.operands(),
          .is_poisoned = buffers.is_poisoned(output.layout.name())};
}

std::vector<std::byte> copy(std::span<const std::byte> bytes) {
  return {bytes.begin(), bytes.end()};
}

bool compares_nothing(std::span<const Role> roles) {
  return !roles.empty() && std::ranges::find(roles, Role::kCompared) == roles.end();
}

bool is_all_nan(const Components& output) {
  for (size_t i = 0; i < output.size(); ++i) {
    if (output.role(i) == Role::kCompared && !std::isnan(output.value(i))) return false;
  }
  return true;
}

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

// `unchanged` names the adopted outputs that still hold their fills.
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

Verifier::Verifier(const Context& context, ProblemBuffers& buffers, Announce announce)
    : context_(context), buffers_(buffers), announce_(std::move(announce)) {
  for (const kernels::Memory& output : buffers.outputs()) {
    announce_(Step::OWN, 0, 0);
    const std::string& name = output.layout.name();
    Comparison comparison = comparison_of(buffers, output);
    if (compares_nothing(comparison.roles)) {
      uncompared_.push_back(name);
    } else if (server::has_expected_data(output)) {
      std::vector<std::byte> expected = copy(buffers.generate(output, output.argument->expected()));
      load_poison(
          name, given_.try_emplace(name, std::move(comparison), std::move(expected)).first->second);
    } else {
      to_adopt_.emplace(name, std::move(comparison));
    }
  }
}

Verifier::Verdict Verifier::verify(const Candidate& candidate) {
  const double first_run_ms = run(candidate, Start::kAsLoaded);
  compare(given_);
  compare(adopted_);
  return {first_run_ms};
}

Verifier::Verdict Verifier::adopt(const Candidate& candidate) {
  Verdict verdict{run(candidate, Start::kFirstPoison)};
  compare(given_);
  std::map<std::string, std::vector<std::byte>> first;
  std::vector<std::string> unchanged;
  bool has_poison = false;
  for (const auto& [name, comparison] : to_adopt_) {
    first[name] = copy(buffers_.read(name));
    has_poison = has_poison || comparison.is_poisoned;
    if (!comparison.is_poisoned && !buffers_.has_changed(name)) unchanged.push_back(name);
  }
  if (has_poison) run(candidate, Start::kSecondPoison);

  Comparators learnt;
  for (auto& [name, bytes] : first) {
    const Components expected =
        learnt.emplace(name, learn(candidate, name, std::move(bytes))).first->second.expected();
    if (compares_nothing(expected.roles)) {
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

  verdict.doubts = doubts_about_fills(buffers_.outputs(), unchanged);
  for (const kernels::Memory& output : buffers_.outputs()) {
    const auto found = adopted_.find(output.layout.name());
    if (found == adopted_.end()) continue;
    load_poison(found->first, found->second);
    if (auto doubt = doubt_about_padding(output, found->second.expected().roles)) {
      verdict.doubts.push_back(std::move(*doubt));
    }
  }
  for (const std::string& name : uncompared_) {
    if (takes(buffers_.task().spec().check().launches(), name)) continue;
    verdict.doubts.push_back(fmt::format(
        "the output '{}' is not verified: `compare` leaves all of it out, and no checking kernel "
        "takes it",
        name));
  }
  return verdict;
}

// The device holds the results of the second run, if there was one, and `first` those of the first.
BufferComparator Verifier::learn(const Candidate& candidate, const std::string& name,
                                 std::vector<std::byte> first) {
  Comparison comparison = to_adopt_.at(name);
  const std::span<const std::byte> second = buffers_.read(name);
  if (comparison.is_poisoned) {
    comparison.roles = find_padding({comparison.type, first, comparison.roles}, second);
  }
  BufferComparator comparator(std::move(comparison), std::move(first));
  const std::optional<std::string> difference = comparator.mismatch_outside_padding(second);
  if (!difference) return comparator;

  // A third run, from the first poison again, shows whether the poison made the difference.
  run(candidate, Start::kFirstPoison);
  if (comparator.mismatch_outside_padding(buffers_.read(name))) {
    throw WrongResult(
        fmt::format("its output '{}' differs from run to run: the second time, {}. Look for a race "
                    "or a scratch "
                    "buffer that is read before it is written, or else give it a tolerance or a "
                    "checking kernel",
                    name, *difference));
  }
  throw WrongResult(fmt::format(
      "it reads an `out` buffer while that is still unwritten, so '{}' depends on what was there: "
      "give that buffer a fill, such as `value = 0`",
      name));
}

void Verifier::load_poison(const std::string& name, const BufferComparator& comparator) {
  if (!buffers_.is_poisoned(name)) return;
  if (const auto poison = comparator.poison()) {
    buffers_.memory(name).load(*poison);
  } else {
    buffers_.memory(name).load_poison();
  }
}

double Verifier::run(const Candidate& candidate, Start start) {
  buffers_.start_run();
  buffers_.restore_check_outputs();
  for (const auto& [name, comparison] : to_adopt_) {
    if (!comparison.is_poisoned) continue;
    const DeviceMemory& memory = buffers_.memory(name);
    if (start == Start::kFirstPoison) memory.overwrite_with_poison();
    if (start == Start::kSecondPoison) {
      memory.overwrite(SecondPoison(comparison.type, memory.layout().size_bytes()));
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
  const BoundPlan::Run events = plan.enqueue();
  context_.queue.finish();
  announce_(Step::OWN, index, 0);
  if (const auto damage = buffers_.guard_damage(plan.scratch())) throw StrayWrite(*damage);
  return elapsed_ms(events.first, events.last);
}

void Verifier::compare(const Comparators& comparators) {
  for (const auto& [name, comparator] : comparators) {
    if (const auto fault = comparator.mismatch(buffers_.read(name))) throw WrongResult(*fault);
  }
}

}  // namespace shortlist::worker
