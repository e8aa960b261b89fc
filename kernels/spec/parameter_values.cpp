#include "kernels/spec/parameter_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/base/records.h"
#include "kernels/spec/compiled_task.h"
#include "kernels/spec/loops.h"

namespace shortlist::kernels {
namespace {

bool is_plain(const Value& value) {
  return value.is_number() ? std::isfinite(value.real()) : value.type() == Value::Type::kText;
}

bool is_list_of_plain(const Value& value) {
  return value.type() == Value::Type::kList && std::ranges::all_of(value.list(), is_plain);
}

Scope scope_of(const v1::Group& group, const Problem& problem, const v1::Variant& variant,
               Compiler& compiler) {
  Scope scope(compiler, group.device(), problem);
  for (const auto* list : {&group.spec().definitions(), &variant.definitions()}) {
    for (const v1::Definition& definition : *list) scope.add(definition);
  }
  if (!variant.name().empty()) scope.add(kVariantKey, Expression::constant(variant.name()));
  for (const v1::Parameter& parameter : variant.parameters()) {
    scope.forbid(parameter.name(),
                 "is a parameter, which values and defaults may not depend on; use a condition");
  }
  for (const std::string& counter : counter_names(group.spec()))
    scope.forbid(counter, kOutsideItsLoop);
  return scope;
}

class Evaluator {
 public:
  explicit Evaluator(const Scope& scope) : scope_(scope), unlimited_(scope) {
    // As with conditions, a limit that is not known rules nothing out.
    const Value infinity = HUGE_VAL;
    for (const char* field :
         {"max_work_group_size", "max_work_items_per_compute_unit", "local_memory_bytes",
          "global_memory_bytes", "max_allocation_bytes"}) {
      unlimited_.add(fmt::format("device.{}", field), Expression::constant(infinity));
    }
    unlimited_.add("device.max_work_item_sizes",
                   Expression::constant(Value(Value::List(3, infinity))));
  }

  // None, with the reason in `why_unknown`, if it needs more than is known of the device.
  Value evaluate(const std::string& text, bool (*is_sound)(const Value&),
                 std::string& why_unknown) {
    const bool needs_more = scope_.compile(text).uses_absent();
    try {
      return scope_.evaluate(text);
    } catch (const SpecError& error) {
      if (!needs_more) throw;
      why_unknown = error.what();
    }
    try {
      Value value = unlimited_.evaluate(text);
      if (!is_sound(value)) return {};
      why_unknown.clear();
      return value;
    } catch (const SpecError&) {
      return {};
    }
  }

 private:
  Scope scope_;
  Scope unlimited_;
};

void compute_values(const std::string& text, Evaluator& evaluator, ParameterValues& result) {
  const auto is_sound = [](const Value& list) { return is_list_of_plain(list) && list.truth(); };
  const Value list = evaluator.evaluate(text, is_sound, result.why_unknown);
  if (result.why_unknown.empty()) {
    if (!is_list_of_plain(list)) {
      throw SpecError(text, fmt::format("the values of {} must be a list of finite numbers, "
                                        "booleans or strings, not {:.80}",
                                        result.name, list.repr()));
    }
    result.values = list.list();
    result.has_none = result.values.empty();
  }
  if (result.values.empty()) result.values = {1};
  if (result.preferred.is_none()) result.preferred = result.values[0];
}

void compute_default(const std::string& text, Evaluator& evaluator, ParameterValues& result) {
  std::string why_unknown;
  const Value wanted = evaluator.evaluate(text, is_plain, why_unknown);
  if (why_unknown.empty() && !is_plain(wanted)) {
    throw SpecError(text, fmt::format("the default of {} must be one value, not {:.80}",
                                      result.name, wanted.repr()));
  }
  const auto distance = [&](const Value& value) {
    if (value == wanted) return -1.0;
    return value.is_number() && wanted.is_number() ? std::abs(value.real() - wanted.real())
                                                   : HUGE_VAL;
  };
  result.preferred = std::ranges::min(result.values, {}, distance);
  result.has_default = result.preferred == wanted;
}

}  // namespace

std::vector<std::vector<ParameterValues>> work_out_parameters(const v1::Group& group,
                                                              const Problem& problem) {
  std::vector<std::vector<ParameterValues>> all;
  Compiler compiler;
  for (const v1::Variant& variant : group.spec().variants()) {
    std::vector<ParameterValues>& parameters = all.emplace_back();
    // Most specs have no use for one.
    std::optional<Evaluator> made;
    const auto evaluator = [&]() -> Evaluator& {
      return made ? *made : made.emplace(scope_of(group, problem, variant, compiler));
    };
    for (const v1::Parameter& parameter : variant.parameters()) {
      ParameterValues result{.name = parameter.name(),
                             .preferred = from_proto(parameter.default_value())};
      for (const v1::Value& value : parameter.values()) result.values.push_back(from_proto(value));
      if (result.values.empty()) compute_values(parameter.values_expression(), evaluator(), result);
      if (!parameter.default_expression().empty()) {
        compute_default(parameter.default_expression(), evaluator(), result);
      }
      parameters.push_back(std::move(result));
    }
  }
  return all;
}

const std::vector<ParameterValues>& parameter_values(const Task& task, size_t variant) {
  return task.compiled().parameters.at(variant);
}

}  // namespace shortlist::kernels
