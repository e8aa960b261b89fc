#include "kernels/analysis/draft/open_source.h"

#include <algorithm>
#include <cctype>

#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/parser.h"
#include "kernels/analysis/parser/predefined.h"

namespace shortlist::kernels::analysis {
namespace {

// Each round can bring code to light that needs more macros.
constexpr int kMaxRounds = 16;
constexpr double kLargestFallback = 1 << 20;

Knob sizes() { return {{1, 2, 4, 8}, 1}; }

Knob around(int fallback) {
  if (fallback == 0) return {{0, 1}, 0, true};
  if (fallback == 1) return {{1, 2, 4}, 1, true};
  if (fallback % 2 != 0) return {{fallback}, fallback, true};
  return {{fallback / 2, fallback, fallback * 2}, fallback, true};
}

bool is_upper_case(const std::string& name) {
  return std::ranges::none_of(name, [](unsigned char c) { return std::islower(c); });
}

class Search {
 public:
  // Returns whether the parse is final.
  bool round(const LexedSource& source) {
    changed_ = false;
    const Preprocessed text = preprocess(source, macros());
    if (text.exhausted) throw AnalysisError(text.failure);
    for (const std::string& name : text.needed_symbols) changed_ |= needed_.insert(name).second;
    if (changed_) return false;
    for (const auto& [name, definition] : text.fallbacks) {
      const std::optional<Number> number = parse_number(definition);
      if (number && number->type == int_type() && number->value >= 0 &&
          number->value <= kLargestFallback && text.used_fallbacks.contains(name)) {
        add(name, around(static_cast<int>(number->value)));
      }
    }
    if (changed_) return false;
    for (const std::string& name : text.pasted) {
      // A name that is whole once pasted is no macro, so these are only tried where it is not.
      if (is_upper_case(name)) pasted_.insert(name);
    }
    try {
      if (!text.failure.empty()) throw AnalysisError(text.failure);
      parse(text);
    } catch (const AnalysisError& refusal) {
      mend(text, refusal);
      if (!changed_) throw;
    }
    return !changed_;
  }

  OpenSource finish() { return std::move(found_); }

 private:
  Macros macros() const {
    Macros all = predefined_macros(true, true);
    for (const std::string& name : found_.types) all[name] = "float";
    for (const auto& [name, knob] : found_.knobs) {
      all[name] = needed_.contains(name) ? std::to_string(knob.preferred)
                                         : std::string(kSymbolPrefix) + name;
    }
    return all;
  }

  void add(const std::string& name, Knob knob) {
    if (name.starts_with("cl_") || name.starts_with("CL_") || predefined_constant(name)) return;
    changed_ |= found_.knobs.emplace(name, std::move(knob)).second;
  }

  void parse(const Preprocessed& text) {
    found_.program = Parser::parse(text.tokens);
    for (const std::string& name : found_.program->symbols) add(name, sizes());
    for (const std::string& name : text.compared) {
      if (!text.fallbacks.contains(name)) add(name, {{0, 1}, 0});
    }
    const auto failed = [](const Function& function) { return !function.failure.empty(); };
    if (std::ranges::any_of(found_.program->functions, failed)) add_vector_widths();
  }

  void add_vector_widths() {
    for (const std::string& name : pasted_) add(name, {{2, 4, 8}, 2});
  }

  // Looks for macros whose absence explains a failure.
  void mend(const Preprocessed& text, const AnalysisError& refusal) {
    add_vector_widths();
    const auto* unknown = dynamic_cast<const UnknownType*>(&refusal);
    if (!changed_ && unknown != nullptr && is_upper_case(unknown->name())) add_type(*unknown);
    if (changed_) return;
    for (const std::string& name : text.failure.empty() ? text.compared : text.tested) {
      if (!text.fallbacks.contains(name)) add(name, {{1, 2, 4}, 1});
    }
    if (!changed_ && unknown != nullptr) add_type(*unknown);
  }

  void add_type(const UnknownType& type) { changed_ = found_.types.insert(type.name()).second; }

  OpenSource found_;
  std::set<std::string> needed_;
  std::set<std::string> pasted_;
  bool changed_ = false;
};

}  // namespace

OpenSource parse_open_source(std::string_view source) {
  const LexedSource lexed(source);
  Search search;
  for (int round = 0; round < kMaxRounds; ++round) {
    if (search.round(lexed)) return search.finish();
  }
  throw AnalysisError("it leaves too many macros undefined");
}

}  // namespace shortlist::kernels::analysis
