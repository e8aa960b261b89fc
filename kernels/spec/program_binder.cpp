#include "kernels/spec/program_binder.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/base/did_you_mean.h"
#include "kernels/expression/element_type.h"
#include "kernels/spec/data_flow.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;
using Arguments = google::protobuf::RepeatedPtrField<Argument>;
using Launches = google::protobuf::RepeatedPtrField<v1::Launch>;
using Texts = google::protobuf::RepeatedPtrField<std::string>;

std::vector<Expression> compile_all(const Texts& texts, Scope& scope, const Inputs& counters) {
  std::vector<Expression> all;
  for (const std::string& text : texts) all.push_back(scope.compile(text, counters));
  return all;
}

const std::string& name_of(const BoundArgument& argument) { return argument.spec->name(); }

std::string type_expression(const Argument& argument) {
  return parse_type(argument.type()) ? "'" + argument.type() + "'" : argument.type();
}

Expression bind_type(const Argument& argument, Scope& scope) {
  try {
    return scope.compile(type_expression(argument));
  } catch (const SpecError& error) {
    if (error.subject() != argument.type()) throw;
    const std::vector<std::string> types{"char",   "uchar",    "short", "ushort", "int",
                                         "uint",   "long",     "ulong", "half",   "float",
                                         "double", "bfloat16", "bytes"};
    throw SpecError(argument.type(),
                    fmt::format("argument '{}' has the unknown type '{:.80}'; {} (As an "
                                "expression: {})",
                                argument.name(), argument.type(),
                                suggest_spelling(argument.type(), types), error.what()));
  }
}

// A scalar's value and the size of local memory may use the counters.
BoundArgument bind_argument(const Argument& argument, Scope& scope, const Inputs& counters) {
  const bool is_scalar = argument.kind() == Argument::SCALAR;
  const bool is_local = argument.kind() == Argument::LOCAL;
  BoundArgument bound{
      .spec = &argument,
      .type = bind_type(argument, scope),
      .when = scope.compile(argument.when()),
      .value = scope.compile(is_scalar ? argument.fill().expression() : "", counters),
      .size = compile_all(argument.size(), scope, is_local ? counters : Inputs())};
  if (!bound.value.empty()) bound.counters = bound.value.inputs() & counters;
  if (is_local) bound.counters = bound.size[0].inputs() & counters;
  return bound;
}

// The worker evaluates these, but a mistake in one should show before any work is done.
void check_contents(const Argument& argument, Scope& scope, Scope& with_index) {
  for (const v1::Fill* fill : {&argument.fill(), &argument.expected()}) {
    with_index.compile(fill->expression());
    scope.compile(fill->random().low());
    scope.compile(fill->random().high());
  }
  with_index.compile(argument.compare());
  scope.compile(argument.tolerance().absolute());
  scope.compile(argument.tolerance().relative());
  scope.compile(argument.tolerance().total());
}

class ProgramBinder {
 public:
  ProgramBinder(const Task::Compiled& task, Scope& scope, std::vector<BoundArgument> arguments)
      : task_(task), scope_(scope), program_{.arguments = std::move(arguments)} {}

  // Puts each in the place of the argument that has its name, or else at the end.
  void add_arguments(const Arguments& arguments) {
    for (const Argument& argument : arguments) {
      const auto same = std::ranges::find(program_.arguments, argument.name(), name_of);
      if (same == program_.arguments.end()) {
        program_.arguments.push_back(bind(argument));
      } else if (is_apps_memory(*same->spec)) {
        throw SpecError(argument.name(), fmt::format("argument '{}' is the app's, so it cannot be "
                                                     "replaced",
                                                     argument.name()));
      } else {
        *same = bind(argument);
      }
    }
  }

  // With `for_this_variant`, launches that it never runs are left out, since they may use the
  // names of another.
  BoundProgram finish(const Launches& launches, bool for_this_variant = false) {
    for_this_variant_ = for_this_variant;
    program_.launches = bind(launches, {});
    return std::move(program_);
  }

 private:
  BoundArgument bind(const Argument& argument) {
    for (const auto* memories : {&task_.memories, &task_.check_memories}) {
      const auto found = std::ranges::find(*memories, &argument, &BoundArgument::spec);
      if (found != memories->end()) return *found;
    }
    return bind_argument(argument, scope_, task_.counter_inputs);
  }

  // `counters` are those of the loops round the launches.
  std::vector<BoundLaunch> bind(const Launches& launches, const Inputs& counters) {
    std::vector<BoundLaunch> all;
    for (const v1::Launch& launch : launches) {
      BoundLaunch bound{.spec = &launch, .when = scope_.compile(launch.when(), counters)};
      const bool is_fixed = bound.when.is_known() && bound.when.inputs().none();
      if (for_this_variant_ && is_fixed && !scope_.evaluate(launch.when()).truth()) continue;
      if (bound.is_loop()) {
        bind_loop(bound, counters);
      } else {
        bind_launch(bound, counters);
      }
      all.push_back(std::move(bound));
    }
    return all;
  }

  size_t index_of(const std::string& name, const BoundLaunch& user) const {
    const auto found = std::ranges::find(program_.arguments, name, name_of);
    if (found != program_.arguments.end()) return found - program_.arguments.begin();
    std::vector<std::string> names(program_.arguments.size());
    std::ranges::transform(program_.arguments, names.begin(), name_of);
    throw SpecError(name,
                    fmt::format("{} '{}' names the unknown argument '{:.80}'; {}", user.what(),
                                user.name(), name, suggest_spelling(name, names)));
  }

  void bind_launch(BoundLaunch& launch, const Inputs& counters) {
    launch.global = compile_all(launch.spec->global(), scope_, counters);
    launch.local = compile_all(launch.spec->local(), scope_, counters);
    launch.cluster = compile_all(launch.spec->cluster(), scope_, counters);
    launch.shared_bytes = scope_.compile(launch.spec->shared_bytes(), counters);
    for (const std::string& name : launch.spec->arguments()) {
      const size_t index = launch.arguments.emplace_back(index_of(name, launch));
      const std::string counter =
          scope_.counter_among(program_.arguments[index].counters & ~counters);
      if (counter.empty()) continue;
      throw SpecError(launch.name(),
                      fmt::format("the launch of '{}' is in no loop over '{}', which its argument "
                                  "'{}' depends on; list its `arguments` without that one",
                                  launch.name(), counter, name));
    }
  }

  void bind_loop(BoundLaunch& bound, Inputs counters) {
    const v1::Loop& loop = bound.spec->loop();
    bound.counter = task_.axes.size() +
                    (std::ranges::find(task_.counters, loop.counter()) - task_.counters.begin());
    if (counters[bound.counter]) {
      throw SpecError(loop.counter(), fmt::format("the loop over '{}' is inside another with that "
                                                  "counter; rename one",
                                                  loop.counter()));
    }
    bound.values = scope_.compile(loop.values(), counters);
    bound.launches = bind(loop.launches(), counters.set(bound.counter));
    for (const v1::Loop::Pair& pair : loop.swaps()) {
      const size_t first = index_of(pair.first(), bound);
      const size_t second = index_of(pair.second(), bound);
      check_swap(*program_.arguments[first].spec, *program_.arguments[second].spec);
      bound.swaps.emplace_back(first, second);
    }
  }

  static void check_swap(const Argument& first, const Argument& second) {
    const auto need = [&](bool met, std::string_view otherwise) {
      if (met) return;
      throw SpecError(first.name(), fmt::format("'{}' and '{}' cannot swap: {}", first.name(),
                                                second.name(), otherwise));
    };
    need(first.kind() == second.kind() &&
             (first.kind() == Argument::BUFFER || first.kind() == Argument::IMAGE),
         "they must both be buffers, or both be images");
    need(&first != &second, "name two different buffers");
    need(first.access() != Argument::IN && second.access() != Argument::IN,
         "a later round would overwrite an input, so give it the access in_out");
  }

  const Task::Compiled& task_;
  Scope& scope_;
  BoundProgram program_;
  bool for_this_variant_ = false;
};

}  // namespace

std::string bytes_expression(const Argument& argument) {
  return fmt::format("(({}) * sizeof(({})) if ({}) else 0)", argument.size(0),
                     type_expression(argument), argument.when().empty() ? "1" : argument.when());
}

std::vector<BoundArgument> bind_memories(const Arguments& arguments, Scope& common) {
  Scope with_index = common;
  with_index.add("i", Expression::input(0));
  std::vector<BoundArgument> memories;
  for (const Argument& argument : arguments) {
    if (!is_apps_memory(argument)) continue;
    memories.push_back(bind_argument(argument, common, {}));
    check_contents(argument, common, with_index);
  }
  return memories;
}

void bind_programs(const Task::Compiled& task, Scope& scope, BoundVariant& variant) {
  const v1::Spec& spec = task.group.spec();
  const auto bind = [&](const auto& part, std::vector<BoundArgument> first) {
    ProgramBinder binder(task, scope, std::move(first));
    binder.add_arguments(spec.arguments());
    binder.add_arguments(part.arguments());
    return binder.finish(part.launches());
  };
  variant.program = bind(*variant.spec, {});
  if (spec.has_reference()) {
    variant.reference = reference_writes_check(spec) ? bind(spec.reference(), task.check_memories)
                                                     : bind(spec.reference(), {});
  }
  if (spec.has_setup()) variant.setup = bind(spec.setup(), {});
  if (spec.has_check()) {
    ProgramBinder binder(task, scope, variant.program.arguments);
    binder.add_arguments(spec.check().arguments());
    variant.check = binder.finish(spec.check().launches(), task.has_named_variants());
  }
}

}  // namespace shortlist::kernels
