#include "client/python/native/signature.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kernels/spec/cuda_rules.h"

namespace shortlist::python {
namespace {

// Whether the spec works the scalar out from an integer of the problem.
bool is_size(const std::string& scalar, const v1::Spec& spec, const v1::Choice& choice) {
  const auto argument = std::ranges::find(spec.arguments(), scalar, &v1::Argument::name);
  if (argument == spec.arguments().end()) return false;
  std::string expression = argument->fill().expression();
  // A definition uses only those before it.
  for (auto let = spec.definitions().rbegin(); let != spec.definitions().rend(); ++let) {
    if (kernels::mentions(expression, let->name())) expression += " " + let->expression();
  }
  return std::ranges::any_of(spec.problem(), [&](const v1::ProblemKey& key) {
    const auto value = choice.problem().find(key.name());
    return value != choice.problem().end() && value->second.has_integer() &&
           kernels::mentions(expression, key.name());
  });
}

// Whether the app has said where the problem lies within larger arrays: by a leading dimension, or
// by an offset, an increment or a stride, as BLAS names them.
bool is_embedded(const v1::Spec& spec, const Problem& given) {
  return std::ranges::any_of(spec.problem(), [&](const v1::ProblemKey& key) {
    const std::string& name = key.name();
    return given.contains(name) && (key.is_padded() || name.starts_with("offset") ||
                                    name.starts_with("inc_") || name.starts_with("stride_"));
  });
}

}  // namespace

Signature::Signature(const Tuned& tuned, PyObject* layouts) {
  const client::Definition& kernel = *tuned.kernel;
  const v1::Spec& spec = kernel.built_in.empty() ? kernel.spec : kernels::built_in(kernel.built_in);
  const client::Built built = tuned.plan->snapshot().built;
  const bool may_be_larger = is_embedded(spec, tuned.problem);
  const bool by_position = layouts != Py_None;
  const auto next_position = [this](const v1::PlanArgument& argument) {
    positional_names.push_back(argument.name());
    return positional_names.size();
  };
  Py_ssize_t index = 0;
  for (const v1::PlanArgument& argument : built->choice.plan().arguments()) {
    PyObject* const layout = by_position ? item(layouts, index++) : nullptr;
    const v1::Argument::Kind kind = argument.kind();
    if (kind == v1::Argument::SCALAR) {
      const bool is_fixed =
          by_position ? to_boolean(layout) : is_size(argument.name(), spec, built->choice);
      scalars.push_back({ScalarParameter(argument, is_fixed),
                         by_position ? next_position(argument) : 0, tuned_bytes.size()});
      tuned_bytes.insert(tuned_bytes.end(), argument.value().begin(), argument.value().end());
    } else if ((kind == v1::Argument::BUFFER || kind == v1::Argument::IMAGE) &&
               argument.access() != v1::Argument::SCRATCH) {
      arrays.push_back(
          {ArrayParameter(argument, by_position ? to_layout(layout) : Layout(), may_be_larger),
           next_position(argument)});
    }
  }
}

void Signature::check_count(size_t given) const {
  if (given == positional_names.size()) return;
  refuse(fmt::format("the plan takes a queue and {}, not {} more",
                     fmt::join(positional_names, ", "), given));
}

void Signature::take_named(std::string_view name, PyObject* value, ScalarBytes& bytes) const {
  for (const Scalar& scalar : scalars) {
    if (scalar.position == 0 && scalar.parameter.name() == name) {
      return scalar.parameter.take(value, &bytes[scalar.offset]);
    }
  }
  std::vector<std::string> known;
  for (const Scalar& scalar : scalars) {
    if (scalar.position == 0) known.push_back(scalar.parameter.name());
  }
  refuse(fmt::format("there is no scalar '{}', only [{}]", name, fmt::join(known, ", ")));
}

}  // namespace shortlist::python
