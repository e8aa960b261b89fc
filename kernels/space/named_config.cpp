#include "kernels/space/named_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "kernels/base/did_you_mean.h"
#include "kernels/space/space.h"
#include "kernels/spec/compiled_task.h"

namespace shortlist::kernels {
namespace {

Value find_value(const Axis& axis, const Value& named) {
  std::vector<std::string> spellings;
  for (const Value& value : axis.values) {
    spellings.push_back(value.str());
    if (value == named || value.str() == named.str()) return value;
    // As JSON and macros spell them.
    if (value.type() == Value::Type::kBoolean && (boost::iequals(value.str(), named.str()) ||
                                                  named.str() == std::to_string(value.integer()))) {
      return value;
    }
  }
  throw BadInput(fmt::format("'{:.80}' is not a value of {}; {}", named.str(), axis.name,
                             suggest_spelling(named.str(), spellings)));
}

}  // namespace

Config complete_config(const Task& task, const Settings& named) {
  Config config = default_config(task).config;
  if (named.contains(kVariantKey) && task.compiled().has_named_variants()) {
    const Value variant = find_value(task.axes().front(), named.at(kVariantKey));
    if (variant != config.at(kVariantKey)) {
      config = {{kVariantKey, variant}};
      for (const Domain& domain : task.compiled().variant_of(task.point(config))->domains) {
        const Axis& axis = task.axes()[domain.axis];
        config[axis.name] = axis.values[domain.values[domain.preferred]];
      }
    }
  }
  for (const auto& [name, value] : named) {
    if (!config.contains(name)) {
      std::vector<std::string> names;
      for (const auto& entry : config) names.push_back(entry.first);
      throw BadInput(
          fmt::format("there is no parameter '{:.80}'; {}", name, suggest_spelling(name, names)));
    }
    config[name] = find_value(*std::ranges::find(task.axes(), name, &Axis::name), value);
  }
  return config;
}

Config valid_config(const Task& task, const Settings& named) {
  Config config = complete_config(task, named);
  if (task.is_valid(config)) return config;
  const Point point = task.point(config);
  Frame frame;
  frame.set_inputs(point);
  const std::vector<Rule>& rules = task.compiled().variant_of(point)->rules;
  const auto broken =
      std::ranges::find_if(rules, [&](const Rule& rule) { return !rule.holds(frame); });
  throw BadInput(fmt::format("the config {} is ruled out by {}", to_string(config),
                             broken != rules.end() ? broken->description : "its variant's values"));
}

}  // namespace shortlist::kernels
