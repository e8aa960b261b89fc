#include "kernels/analysis/draft/open_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "kernels/analysis/cuda/parse_cuda.h"
#include "kernels/analysis/draft/naming.h"
#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/parser.h"
#include "kernels/analysis/parser/predefined.h"

namespace shortlist::kernels::analysis {
namespace {

// Each round can bring code to light that needs more macros.
constexpr int kMaxRounds = 64;
// Once this many tokens have been read, a second or so of work, only first readings are made.
constexpr size_t kMaxTokensRead = 4'000'000;
constexpr double kLargestFallback = 1 << 28;
// The faults of a source that does not parse: more than one that does will have.
constexpr int kUnreadable = 1 << 20;
// Each width that OpenCL C has vectors of.
constexpr std::array kVectorWidths{2, 3, 4, 8, 16};

bool is_upper_case(const std::string& name) {
  return std::ranges::none_of(name, [](unsigned char c) { return std::islower(c); });
}

// Whether OpenCL C has names that are this and a vector's width.
bool takes_width(std::string_view stem) {
  if (stem.starts_with("vload") || stem.starts_with("vstore")) return !stem.ends_with('_');
  for (const std::string_view verb : {"convert_", "as_"}) {
    if (stem.starts_with(verb)) stem.remove_prefix(verb.size());
  }
  return built_in_type(std::string(stem) + '4') != nullptr;
}

std::optional<int> whole_number(std::string_view text) {
  while (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  const std::optional<Number> number = parse_number(text);
  if (!number || number->type != int_type() || number->value < 0 ||
      number->value > kLargestFallback) {
    return std::nullopt;
  }
  return static_cast<int>(number->value);
}

// Whether a name that is not declared stands as in `NAME x` or `(NAME)x`.
bool stands_as_type(const std::string& name, const std::vector<std::string>& tokens) {
  const auto is_word = [&](size_t i) { return is_name_character(tokens[i][0]); };
  for (size_t i = 2; i + 2 < tokens.size(); ++i) {
    if (tokens[i] != name) continue;
    const bool is_cast = tokens[i - 1] == "(" && tokens[i + 1] == ")" &&
                         (!is_word(i - 2) || tokens[i - 2] == "return") &&
                         (is_word(i + 2) || tokens[i + 2] == "(");
    if (is_cast || is_word(i + 1)) return true;
  }
  return false;
}

// Enough to take each branch that a test of the macro leads to.
std::set<int> trial_values(const OpenMacro& macro, const MacroUses& uses) {
  if (!macro.alternatives.empty()) return {macro.alternatives.begin(), macro.alternatives.end()};
  if (macro.is_width) return {1, 2, 4, 8};
  std::set<int> values = uses.thresholds;
  values.insert({0, 1, 2});
  for (const int value : uses.equals) values.insert({value, value + 1, 2 * value});
  return values;
}

}  // namespace

OpenSource::OpenSource(std::string_view source, bool is_cuda)
    : source_(source), is_cuda_(is_cuda), declared_(declared_names(source_)) {
  read_around({});
}

bool OpenSource::is_the_drivers(const std::string& name) const {
  return name.starts_with("cl_") || name.starts_with("CL_") || name.starts_with("FP_FAST") ||
         name.starts_with('_') || predefined_constant(name) || (is_cuda_ && is_toolkit_macro(name));
}

void OpenSource::read_around(const std::map<std::string, std::vector<int>>& values) {
  for (auto& [name, macro] : macros_) {
    const auto given = values.find(name);
    if (given == values.end()) continue;
    macro.value = given->second[0];
    macro.alternatives = given->second;
  }
  failures_.clear();
  for (int i = 0; i < kMaxRounds; ++i) {
    if (round()) return;
  }
  throw AnalysisError("it leaves too many macros undefined");
}

// Returns whether the readings are final.
bool OpenSource::round() {
  const Attempt first = attempt({});
  if (first.text.exhausted) throw AnalysisError(first.failure);
  if (learn(first)) return false;
  std::set<std::string> names;
  for (const auto& [name, macro] : macros_) names.insert(name);
  directives_ = read_directives(source_, names);
  if (first.faults > 0 && (mend(first) || learn_type(first, /*is_last_resort=*/true))) return false;
  if (first.program == nullptr) throw AnalysisError(first.failure);

  bool has_learnt = false;
  for (const std::string& name : first.program->symbols) has_learnt |= add(name);
  for (const Variable& variable : first.program->variables) variables_.insert(variable.name);
  readings_ = {{"", first.program}};
  MacroValues all_changed;
  for (const auto& [name, value] : changes()) {
    if (tokens_read_ > kMaxTokensRead) break;
    const Attempt other = attempt({{name, value}});
    has_learnt |= learn(other);
    const bool is_flag = flags_.contains(name);
    if (other.faults > first.faults) {
      if (!is_flag && !has_learnt) macros_[name].refused.insert(value);
      continue;
    }
    // A flag whose value is used is a macro like the others.
    if (is_flag && other.program->macro_symbols.contains(name)) has_learnt |= add(name);
    if (!is_flag && value != 0) all_changed.emplace(name, value);
    readings_.push_back({name, other.program});
  }
  if (all_changed.size() > 1) {
    const Attempt other = attempt(all_changed);
    has_learnt |= learn(other);
    if (other.faults <= first.faults) readings_.push_back({"", other.program});
  }
  return !has_learnt;
}

// Those that can alter the code, and not only a number in it.
std::vector<OpenSource::Change> OpenSource::changes() const {
  std::vector<Change> all;
  for (const auto& [name, macro] : macros_) {
    if (!macro.is_width && !directives_.macros.contains(name)) continue;
    const auto uses = directives_.uses.find(name);
    for (const int value :
         trial_values(macro, uses != directives_.uses.end() ? uses->second : MacroUses())) {
      if (value != macro.value && !macro.refused.contains(value)) all.emplace_back(name, value);
    }
  }
  for (const std::string& flag : flags_) all.emplace_back(flag, 1);
  return all;
}

// Each macro is defined as `(symbol + value)`. An #if takes a name for 0, so it sees the value, and
// the code is then left with the symbol.
OpenSource::Attempt OpenSource::attempt(const MacroValues& changed) {
  MacroValues values = changed;
  for (const auto& [name, macro] : macros_) values.emplace(name, macro.value);
  std::set<std::string> spelt;
  Attempt result;
  do {
    Macros all = is_cuda_ ? predefined_cuda_macros() : predefined_macros(true, true);
    if (is_cuda_) all["__CUDA_ARCH__"] = kUsualCudaArchitecture;
    all.insert(types_.begin(), types_.end());
    for (const auto& [name, value] : values) {
      all[name] = spelt.contains(name) ? std::to_string(value)
                                       : fmt::format("({}{} + {})", kSymbolPrefix, name, value);
    }
    result = {.text = preprocess(source_, all)};
    tokens_read_ += result.text.tokens.size() + source_.lines().size();
  } while (!restore_symbols(result, values, spelt));
  try {
    if (!result.text.failure.empty()) throw AnalysisError(result.text.failure);
    result.program = is_cuda_ ? parse_cuda(result.text, {}) : Parser::parse(result.text.tokens);
  } catch (const AnalysisError& refusal) {
    result.failure = refusal.what();
    result.faults = kUnreadable;
    return result;
  }
  for (const Function& function : result.program->functions) {
    result.faults += function.failure.empty() ? 0 : 1;
    if (result.failure.empty()) result.failure = function.failure;
  }
  for (const std::string& symbol : result.program->symbols) result.faults += is_misplaced(symbol);
  return result;
}

// Returns false if pasting made the name of a macro, which takes another pass with a plain number.
bool OpenSource::restore_symbols(Attempt& attempt, const MacroValues& values,
                                 std::set<std::string>& spelt) {
  const std::vector<std::string> tokens = std::move(attempt.text.tokens);
  std::vector<std::string>& restored = attempt.text.tokens;
  restored.clear();
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_symbol = tokens[i].starts_with(kSymbolPrefix) && !restored.empty() &&
                           restored.back().ends_with('(') && i + 3 < tokens.size();
    const auto value =
        is_symbol ? values.find(tokens[i].substr(kSymbolPrefix.size())) : values.end();
    if (value == values.end()) {
      restored.push_back(tokens[i]);
      continue;
    }
    const std::string stem = restored.back().substr(0, restored.back().size() - 1);
    const std::string ending = tokens[i + 3].substr(1);
    const std::string pasted = fmt::format("{}{}{}", stem, value->second, ending);
    restored.back() = stem.empty() && ending.empty() ? tokens[i] : pasted;
    i += 3;
    if (stem.empty()) continue;
    const auto macro = macros_.find(value->first);
    if (macro != macros_.end() && (takes_width(stem) || declared_.contains(stem + '2')))
      macro->second.is_width = true;
    if (declared_.contains(pasted)) {
      if (spelt.insert(value->first).second) return false;
    } else if (takes_width(stem) ? std::ranges::count(kVectorWidths, value->second) == 0
                                 : declared_.contains(stem + '2')) {
      ++attempt.faults;
    }
  }
  return true;
}

// Whether the source gives the name a meaning in some branch other than the one taken.
bool OpenSource::is_misplaced(const std::string& symbol) const {
  return !macros_.contains(symbol) && (declared_.contains(symbol) || variables_.contains(symbol));
}

// Returns whether the attempt showed a macro that was not known.
bool OpenSource::learn(const Attempt& attempt) {
  const Preprocessed& text = attempt.text;
  bool has_learnt = false;
  for (const auto& [name, definition] : text.fallbacks) {
    const std::optional<int> value = whole_number(definition);
    if (value && text.used_fallbacks.contains(name))
      has_learnt |= add(name, {.fallback = value, .value = *value});
  }
  for (const std::string& name : text.tested) {
    if (text.fallbacks.contains(name) || is_the_drivers(name)) continue;
    if (text.compared.contains(name)) {
      has_learnt |= add(name);
    } else if (!declared_.contains(name) && !macros_.contains(name)) {
      has_learnt |= flags_.insert(name).second;
    }
  }
  if (has_learnt || learn_widths(attempt) || learn_type(attempt, /*is_last_resort=*/false))
    return true;
  if (attempt.program == nullptr) return false;
  for (const std::string& name : attempt.program->symbols) {
    // As `float1` is, when a macro is tried at a width that no vector has.
    const bool has_bad_width = std::isdigit(static_cast<unsigned char>(name.back())) != 0 &&
                               takes_width(name.substr(0, name.find_last_not_of("0123456789") + 1));
    if (!is_misplaced(name) && !flags_.contains(name) && !has_bad_width) has_learnt |= add(name);
  }
  return has_learnt;
}

bool OpenSource::learn_widths(const Attempt& attempt) {
  bool has_learnt = false;
  for (const std::string& name : attempt.text.pasted) {
    if (declared_.contains(name) || built_in_type(name) != nullptr) continue;
    const bool is_width = std::ranges::any_of(attempt.text.tokens, [&](const std::string& token) {
      const size_t start = token.rfind(name);
      if (start == 0 || start == std::string::npos || declared_.contains(token)) return false;
      const std::string stem = token.substr(0, start);
      const size_t end = start + name.size();
      return (end == token.size() || token[end] == '_') &&
             (takes_width(stem) || declared_.contains(stem + '2'));
    });
    if (is_width) has_learnt |= add(name, {.is_width = true, .value = 2});
  }
  return has_learnt;
}

// A name in lower case is more likely a type that some other value of a macro would declare.
bool OpenSource::learn_type(const Attempt& attempt, bool is_last_resort) {
  const std::string unknown = UnknownType("").what();
  std::string name =
      attempt.failure.starts_with(unknown) ? attempt.failure.substr(unknown.size()) : "";
  if (name.empty() && attempt.program != nullptr && !attempt.failure.empty()) {
    const auto& symbols = attempt.program->symbols;
    const auto found = std::ranges::find_if(symbols, [&](const std::string& symbol) {
      return stands_as_type(symbol, attempt.text.tokens);
    });
    if (found != symbols.end()) name = *found;
  }
  // As in REAL##4.
  for (const std::string& part : attempt.text.pasted) {
    if (name.starts_with(part) && is_upper_case(part)) name = part;
  }
  if (name.empty() || name.starts_with(kSymbolPrefix) || name.find('(') != std::string::npos ||
      (!is_last_resort && (!is_upper_case(name) || declared_.contains(name)))) {
    return false;
  }
  flags_.erase(name);
  return types_.emplace(name, mentions(name, "^int ^uint index ^idx$ key") ? "int" : "float")
      .second;
}

bool OpenSource::add(const std::string& name, OpenMacro macro) {
  if (is_the_drivers(name) || types_.contains(name)) return false;
  flags_.erase(name);
  return macros_.emplace(name, std::move(macro)).second;
}

// Moves to a value of some macro at which less is wrong, or the preprocessor gets further.
bool OpenSource::mend(const Attempt& first) {
  failures_.insert(first.failure);
  for (const auto& [name, value] : changes()) {
    const bool is_flag = flags_.contains(name);
    if (tokens_read_ > kMaxTokensRead || (!is_flag && macros_[name].fallback)) continue;
    const Attempt other = attempt({{name, value}});
    const bool gets_further = !first.text.failure.empty() && !failures_.contains(other.failure) &&
                              other.text.tokens.size() >= first.text.tokens.size();
    // A flag is set for good only where the source cannot do without it.
    const bool is_better = other.faults < first.faults && (!is_flag || first.program == nullptr);
    if (!is_better && !gets_further) continue;
    if (is_flag) return add(name);
    macros_[name].refused.insert(macros_[name].value);
    macros_[name].value = value;
    return true;
  }
  return false;
}

}  // namespace shortlist::kernels::analysis
