#pragma once

// A task's spec with its expressions compiled. The inputs of each expression are the task's axes.

#include <fmt/core.h>

#include <functional>
#include <map>

#include "kernels/base/error.h"
#include "kernels/expression/expression.h"
#include "kernels/spec/parameter_values.h"
#include "kernels/spec/task.h"

namespace shortlist::kernels {

// A mistake in a spec. A loader finds the line from the subject.
class SpecError : public BadInput {
 public:
  SpecError(const std::string& subject, const std::string& message)
      : BadInput(message), subject_(std::make_shared<const std::string>(subject)) {}
  // The expression, name or option at fault, as the spec has it.
  const std::string& subject() const { return *subject_; }

 private:
  std::shared_ptr<const std::string> subject_;
};

// Runs `work`, and says in any error what it was for.
template <typename Work>
auto about(std::string_view what, const std::string& name, const Work& work) {
  try {
    return work();
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{} '{}': {}", what, name, error.what()));
  }
}

inline constexpr const char* kOutsideItsLoop =
    "is a loop's counter, which only the launches in that loop, their scalars and their local "
    "memory may depend on";

// The names that expressions may use in one part of a spec.
class Scope {
 public:
  Scope(Compiler& compiler, const v1::Device& device, const Problem& problem);

  // These replace any earlier meaning. A definition is compiled when it is first used. A meaning
  // for "device.FIELD" counts only where the device lacks the field.
  void add(const std::string& name, Expression meaning);
  void add(const v1::Definition& definition);
  void add_counter(const std::string& name, size_t input);
  // A name that exists elsewhere in the spec. Using it here is an error, for this reason.
  void forbid(const std::string& name, const std::string& reason);

  // Empty text gives an empty expression. Of the counters, it may depend on those in `counters`.
  // These throw SpecError.
  Expression compile(const std::string& text, const Inputs& counters = {});
  void confine(const Expression& expression, const std::string& text, const Inputs& counters) const;
  Expression resolve(const std::string& name);
  // The value of an expression that needs no input.
  Value evaluate(const std::string& text);

  // The name of one, or nothing.
  std::string counter_among(const Inputs& inputs) const;

 private:
  struct Entry {
    Expression meaning;
    const v1::Definition* definition = nullptr;
    std::string refusal;
    bool compiling = false;
  };

  Compiler& compiler_;
  const v1::Device& device_;
  std::map<std::string, Entry> entries_;
  std::map<size_t, std::string> counters_;
};

// The values that one variant gives a parameter.
struct Domain {
  size_t axis = 0;
  // Indexes into the axis's values.
  std::vector<uint16_t> values;
  // An index into `values`.
  size_t preferred = 0;
  bool has_default = false;
};

// A condition, a part of one, or a device's limit.
struct Rule {
  Expression test;
  // For messages: "the condition `A < B`".
  std::string description;
  // What a failure to evaluate counts as. For a limit it is true, so that the plan reports it.
  bool if_failing = false;
  // For a rule about loops, what decides in place of `test`, and the axes that it reads.
  std::function<bool(Frame&)> walk;
  Inputs walk_inputs;

  const Inputs& inputs() const { return walk ? walk_inputs : test.inputs(); }
  bool holds(Frame& frame) const;
  // These two throw BadInput where an expression fails.
  bool passes(Frame& frame) const { return walk ? walk(frame) : test.holds(frame); }
  double violation(Frame& frame) const { return walk ? 0 : test.violation(frame); }
};

struct BoundArgument {
  const v1::Argument* spec = nullptr;
  Expression type;
  Expression when;
  Expression value;
  std::vector<Expression> size;
  // Those that the value or the size depends on.
  Inputs counters;
};

// A launch, or a loop of them.
struct BoundLaunch {
  const v1::Launch* spec = nullptr;
  Expression when;
  std::vector<Expression> global;
  std::vector<Expression> local;
  std::vector<Expression> cluster;
  Expression shared_bytes;
  // Indexes into the program's arguments.
  std::vector<size_t> arguments;
  // Its local arguments or dynamic shared memory, plus the hint.
  Expression local_bytes;

  // Of a loop. The counter is an input, and the swaps have indexes into the program's arguments.
  size_t counter = 0;
  Expression values;
  std::vector<BoundLaunch> launches;
  std::vector<std::pair<size_t, size_t>> swaps;

  bool is_loop() const { return spec->has_loop(); }
  // For messages.
  const char* what() const { return is_loop() ? "the loop over" : "the launch of"; }
  const std::string& name() const { return is_loop() ? spec->loop().counter() : spec->kernel(); }
};

struct BoundProgram {
  std::vector<BoundArgument> arguments;
  std::vector<BoundLaunch> launches;
};

struct BoundVariant {
  const v1::Variant* spec = nullptr;
  std::vector<Domain> domains;
  std::vector<Rule> rules;
  // What each of the spec's conditions depends on.
  std::vector<Inputs> links;
  std::vector<std::pair<std::string, Expression>> macros;
  BoundProgram program;
  BoundProgram reference;
  BoundProgram setup;
  // Its arguments start with those of `program`.
  BoundProgram check;
  // The fields of a Shape that are one known expression each.
  std::vector<std::pair<double Shape::*, Expression>> figures;
};

struct Task::Compiled {
  // Throws as Task's constructor does.
  explicit Compiled(v1::Group request);
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  bool has_named_variants() const { return !group.spec().variants(0).name().empty(); }
  // Null if the point names none of the spec's.
  const BoundVariant* variant_of(std::span<const Value> point) const;
  // The names that are the same for every config.
  Scope common_scope(Compiler& compiler) const;

  v1::Group group;
  Problem problem;
  // For each variant.
  std::vector<std::vector<ParameterValues>> parameters;
  std::vector<Axis> axes;
  // The loops' counters, which are the inputs after the axes.
  std::vector<std::string> counters;
  Inputs counter_inputs;
  std::vector<BoundVariant> variants;
  // The app's buffers and images.
  std::vector<BoundArgument> memories;
  // The buffers and images that the check declares, less the scratch ones.
  std::vector<BoundArgument> check_memories;
};

// Throws SpecError for what is wrong with a spec whatever its expressions say.
void check_spec(const v1::Spec& spec);
// Throws SpecError if the compiler would open a file for this source, other than a header of the
// CUDA toolkit.
void check_source(std::string_view source, v1::Backend backend);
// Whether text can follow -DNAME= on every driver's command line.
bool is_plain_option(std::string_view text);
bool is_apps_memory(const v1::Argument& argument);

// The group's problem with its defaults, checked against the spec's bounds.
Problem complete_problem(const v1::Group& group);

}  // namespace shortlist::kernels
