#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/preprocess.h"

namespace shortlist::kernels::analysis {

// A bound on the preprocessor's work was reached.
class Exhausted : public AnalysisError {
  using AnalysisError::AnalysisError;
};

// The macros that are defined, and C's rules for replacing them. It notes in `result` what the
// outcome depends on. Tokens that it is given must outlast it. Each call may throw AnalysisError.
class MacroExpander {
 public:
  explicit MacroExpander(Preprocessed& result) : result_(result) {}

  // From the tokens that follow `#define`.
  void define(std::span<const Token> line);
  void undefine(std::string_view name) { macros_.erase(name); }
  // As `#ifdef` asks.
  bool test(std::string_view name);

  // In a condition, `defined` is worked out too.
  Tokens expand(std::span<const Token> tokens, bool is_condition = false);

 private:
  struct Macro {
    bool is_function = false;
    // The last is __VA_ARGS__ if it takes any number.
    std::vector<std::string_view> parameters;
    std::span<const Token> body;
    bool is_fallback = false;
    bool is_expanding = false;
  };
  // What is left to read, with the next token last, and where each open expansion ends.
  struct Input {
    Tokens tokens;
    std::vector<std::pair<size_t, Macro*>> expansions;

    bool next_is(std::string_view text) const {
      return !tokens.empty() && tokens.back().text == text;
    }
    Token take();
    void close_ended();
  };

  Token take_defined(Input& input);
  static std::vector<Tokens> take_arguments(Input& input, const Macro& macro);
  Tokens substitute(const Macro& macro, const std::vector<Tokens>& arguments);
  void note_spelt(const Tokens& argument);
  Token make_token(std::string text);
  void charge(size_t bytes);

  Preprocessed& result_;
  std::unordered_map<std::string_view, Macro> macros_;
  // Of tokens that were pasted or stringised.
  std::deque<std::string> texts_;
  size_t expanded_bytes_ = 0;
  int depth_ = 0;
};

}  // namespace shortlist::kernels::analysis
