#include "kernels/analysis/draft/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/analysis/draft/naming.h"
#include "kernels/analysis/draft/symbolic_walk.h"

namespace shortlist::kernels::analysis {
namespace {

const Function* find_kernel(const Program& program, const std::string& name) {
  const auto found = std::ranges::find(program.functions, name, &Function::name);
  return found != program.functions.end() && found->is_kernel ? &*found : nullptr;
}

std::string parameter_name(const Program& program, const Function& kernel, size_t i) {
  const std::string& name = program.variables[kernel.parameters[i]].name;
  return name.empty() ? fmt::format("unnamed_{}", i) : name;
}

// The kernels' names and their parameters' types, less the widths of what they point at.
std::string signatures(const Program& program) {
  std::string text;
  for (const Function& function : program.functions) {
    if (!function.is_kernel) continue;
    text += ';' + function.name;
    for (const int parameter : function.parameters) {
      const Type* type = program.variables[parameter].type;
      text += ' ' + (type->is_address() ? '*' + with_lanes(type->element, 1)->name : type->name);
    }
  }
  return text;
}

class Surveyor {
 public:
  Surveyor(const OpenSource& source, UsesByMacro uses) : source_(source) {
    survey_.uses = std::move(uses);
    for (const auto& [name, macro] : source.macros()) survey_.uses.try_emplace(name);
  }

  Survey run(const std::string& only) {
    take_directives();
    choose_readings();
    std::vector<std::vector<GroupSize>> groups;
    for (const std::string& name : all_kernels()) {
      const size_t known = multiples_.size();
      Survey::Kernel kernel = read_kernel(name);
      groups.push_back(kernel.group);
      if (!only.empty() && name != only && short_name(name) != only) {
        // The source must still compile, but this kernel's code is never run.
        for (size_t i = known; i < multiples_.size(); ++i) multiples_[i].is_run = false;
        continue;
      }
      survey_.relevant.insert(kernel.evidence.macros.begin(), kernel.evidence.macros.end());
      for (const GroupSize& axis : kernel.group) survey_.relevant.merge(axis.size.names());
      survey_.kernels.push_back(std::move(kernel));
    }
    std::vector<Multiple> always;
    for (const Finding& finding : multiples_) {
      if (finding.changed.empty()) always.push_back(finding.multiple);
    }
    survey_.knobs = choose_knobs(source_.macros(), survey_.uses, groups, always);
    write_conditions();
    return std::move(survey_);
  }

 private:
  struct Finding {
    Multiple multiple;
    // As of the first reading that showed it.
    std::string changed;
    bool is_run = true;
  };

  void take_directives() {
    for (const auto& [name, macro] : source_.macros()) {
      if (macro.is_width || source_.directives().macros.contains(name))
        survey_.relevant.insert(name);
      const auto found = source_.directives().uses.find(name);
      if (found == source_.directives().uses.end()) continue;
      const MacroUses& tested = found->second;
      MacroUses& uses = survey_.uses[name];
      uses.ways |= tested.ways & MacroUses::kTruth;
      // Alone, `#if M & 2` or `#if A + B` makes a switch of it.
      if (!tested.is_tested() && !is_in_code(name)) uses.ways |= MacroUses::kTruth;
      uses.equals.insert(tested.equals.begin(), tested.equals.end());
      uses.thresholds.insert(tested.thresholds.begin(), tested.thresholds.end());
      uses.chains.insert(tested.chains.begin(), tested.chains.end());
    }
  }

  bool is_in_code(const std::string& macro) const {
    return std::ranges::any_of(source_.readings(), [&](const Reading& reading) {
      return reading.program->macro_symbols.contains(macro);
    });
  }

  void choose_readings() {
    const std::string usual = signatures(*source_.readings()[0].program);
    for (const Reading& reading : source_.readings()) {
      if (source_.flags().contains(reading.changed)) {
        if (signatures(*reading.program) != usual || mentions(reading.changed, "debug")) continue;
        survey_.flags.push_back(reading.changed);
      }
      readings_.push_back(&reading);
    }
  }

  std::vector<std::string> all_kernels() const {
    std::vector<std::string> names;
    for (const Reading* reading : readings_) {
      for (std::string& name : kernel_names(*reading->program)) {
        if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
      }
    }
    return names;
  }

  // A condition that holds where a macro is not as in the first reading, or where it is.
  std::string test(const std::string& macro, std::string_view op) const {
    return fmt::format("{} {} {}", macro, op, source_.macros().at(macro).value);
  }

  Survey::Kernel read_kernel(const std::string& name) {
    Survey::Kernel kernel{.name = name};
    for (const Reading* reading : readings_) {
      const Function* function = find_kernel(*reading->program, name);
      if (function == nullptr) continue;
      const size_t known = kernel.evidence.multiples.size();
      gather_evidence(*reading->program, *function, survey_.uses, kernel.evidence);
      const bool is_first = kernel.function == nullptr;
      const bool has_macro = source_.macros().contains(reading->changed);
      for (size_t i = known; (is_first || has_macro) && i < kernel.evidence.multiples.size(); ++i)
        multiples_.push_back({kernel.evidence.multiples[i], reading->changed});
      if (is_first) {
        kernel.program = reading->program.get();
        kernel.function = function;
      }
      if (is_first || has_macro) merge_parameters(*reading, *function, is_first, kernel.parameters);
    }
    // A name that is no macro, as where a function could not be parsed, plays no part.
    for (const std::string& macro : kernel.evidence.macros) survey_.uses.try_emplace(macro);
    kernel.group = infer_work_group(kernel.evidence, survey_.uses);
    for (size_t axis = 0; axis < kernel.group.size(); ++axis) {
      for (const Polynomial& team : kernel.evidence.axes[axis].team_sizes) {
        if (kernel.group[axis].size.is_product())
          multiples_.push_back({{kernel.group[axis].size, team}});
      }
    }
    return kernel;
  }

  void merge_parameters(const Reading& reading, const Function& function, bool is_first,
                        std::vector<Survey::Parameter>& all) const {
    std::set<std::string> present;
    auto next = all.begin();
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      const std::string name = parameter_name(*reading.program, function, i);
      const Type* type = reading.program->variables[function.parameters[i]].type;
      auto found = std::ranges::find(all, name, &Survey::Parameter::name);
      if (found == all.end())
        found = all.insert(next, {name, type, {}, is_first ? "" : test(reading.changed, "!=")});
      found->types.push_back(type);
      next = std::next(found);
      present.insert(name);
    }
    for (Survey::Parameter& parameter : all) {
      if (!present.contains(parameter.name) && parameter.when.empty())
        parameter.when = test(reading.changed, "==");
    }
  }

  void write_conditions() {
    std::vector<std::string>& all = survey_.conditions = source_.directives().conditions;
    for (const Finding& finding : multiples_) {
      std::optional<std::string> text = condition_for(finding.multiple, survey_.knobs);
      if (!text || !finding.is_run || std::ranges::count(all, *text) > 0) continue;
      if (!finding.changed.empty() && !text->starts_with(test(finding.changed, "==") + ' '))
        text = test(finding.changed, "==") + " or " + *text;
      if (std::ranges::count(all, *text) == 0) all.push_back(*text);
    }
  }

  const OpenSource& source_;
  Survey survey_;
  std::vector<const Reading*> readings_;
  std::vector<Finding> multiples_;
};

}  // namespace

Survey survey_source(OpenSource& source, const std::string& kernel) {
  // The defaults decide which code is read first, and that code bears on the defaults.
  constexpr int kMaxPasses = 3;
  Survey survey = Surveyor(source, {}).run(kernel);
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    std::map<std::string, std::vector<int>> values;
    for (const auto& [name, knob] : survey.knobs) {
      values[name] = {knob.preferred};
      values[name].insert(values[name].end(), knob.values.begin(), knob.values.end());
    }
    source.read_around(values);
    survey = Surveyor(source, std::move(survey.uses)).run(kernel);
    if (std::ranges::all_of(source.macros(), [&](const auto& macro) {
          return macro.second.value == survey.knobs.at(macro.first).preferred;
        })) {
      break;
    }
  }
  return survey;
}

std::vector<std::string> kernel_names(const Program& program) {
  std::vector<std::string> names;
  for (const Function& function : program.functions) {
    if (function.is_kernel && (function.body != nullptr || !function.failure.empty()))
      names.push_back(function.name);
  }
  return names;
}

}  // namespace shortlist::kernels::analysis
