#include "kernels/analysis/parser/preprocess.h"

#include "kernels/analysis/parser/condition.h"
#include "kernels/analysis/parser/macro_expander.h"

namespace shortlist::kernels::analysis {
namespace {

// Follows the directives.
class Preprocessor {
 public:
  Preprocessor(Preprocessed& result, bool is_cuda)
      : result_(result), macros_(result), is_cuda_(is_cuda) {}

  void read(const LexedSource& source) {
    for (const Tokens& line : source.lines()) {
      if (line[0].text != "#") {
        if (is_live()) text_.insert(text_.end(), line.begin(), line.end());
      } else if (line.size() > 1) {
        directive(line[1].text, std::span(line).subspan(2));
      }
    }
    if (!open_.empty()) throw AnalysisError("an #if has no #endif");
    flush();
  }

 private:
  // An #if that has not ended.
  struct Group {
    bool is_live = false;
    // Whether no later branch of it can be taken.
    bool is_settled = false;
  };

  bool is_live() const { return open_.empty() || open_.back().is_live; }

  void directive(std::string_view name, std::span<const Token> rest) {
    const bool opens = name == "if" || name == "ifdef" || name == "ifndef";
    if (opens) open_.push_back({.is_settled = !is_live()});
    if (opens || name == "elif" || name == "else" || name == "endif") {
      if (open_.empty()) throw AnalysisError("an #" + std::string(name) + " has no #if");
      if (name == "endif") return open_.pop_back();
      Group& group = open_.back();
      group.is_live = !group.is_settled && (name == "else" || holds(name, rest));
      group.is_settled |= group.is_live;
    } else if (is_live()) {
      act(name, rest);
    }
  }

  bool holds(std::string_view name, std::span<const Token> rest) {
    if (rest.empty()) throw AnalysisError("an #" + std::string(name) + " has no condition");
    if (name.ends_with("def")) return macros_.test(rest[0].text) == (name == "ifdef");
    const Tokens tokens = macros_.expand(rest, /*is_condition=*/true);
    for (const Token& token : tokens) {
      if (token.is_name() && !result_.note_if_symbol(token.text) && !macros_.test(token.text)) {
        result_.compared.emplace(token.text);
      }
    }
    return evaluate_condition(tokens);
  }

  void act(std::string_view name, std::span<const Token> rest) {
    // The text so far is read with the macros as they were.
    if (name == "define" || name == "undef") flush();
    if (name == "define") macros_.define(rest);
    if (name == "undef" && !rest.empty()) macros_.undefine(rest[0].text);
    if (name == "pragma" && !rest.empty()) pragma(rest[0].text, rest.subspan(1));
    if (name.starts_with("include") && !is_toolkit_header(rest)) {
      throw AnalysisError("a header is missing");
    }
    if (name == "error") {
      std::string message = "#error";
      for (const Token& token : rest)
        message.append(token.follows_space ? " " : "").append(token.text);
      throw AnalysisError(message);
    }
  }

  // CUDA's parser knows what those declare.
  bool is_toolkit_header(std::span<const Token> name) const {
    return is_cuda_ && !name.empty() && name[0].text == "<";
  }

  void pragma(std::string_view name, std::span<const Token> rest) {
    if (name != "unroll" && name != "nounroll") {
      result_.dropped_pragma |= name != "once" && name != "OPENCL";
      return;
    }
    text_.insert(text_.end(), {{kUnrollMarker}, {"("}});
    if (name == "nounroll") text_.push_back({"1"});
    text_.insert(text_.end(), rest.begin(), rest.end());
    text_.push_back({")"});
  }

  void flush() {
    for (const Token& token : macros_.expand(text_)) result_.tokens.emplace_back(token.text);
    text_.clear();
  }

  Preprocessed& result_;
  MacroExpander macros_;
  bool is_cuda_;
  std::vector<Group> open_;
  // Not yet expanded, since a macro's arguments may span lines.
  Tokens text_;
};

}  // namespace

bool Preprocessed::note_if_symbol(std::string_view token) {
  if (!token.starts_with(kSymbolPrefix)) return false;
  needed_symbols.emplace(token.substr(kSymbolPrefix.size()));
  return true;
}

Preprocessed preprocess(const LexedSource& source, const Macros& macros) {
  std::string text;
  for (const auto& [name, value] : macros)
    text.append("#define ").append(name).append(" ").append(value) += '\n';
  Preprocessed result;
  try {
    const LexedSource definitions(text);
    Preprocessor preprocessor(result, macros.contains("__CUDACC__"));
    preprocessor.read(definitions);
    preprocessor.read(source);
    if (macros.contains(kKernelsMacro)) {
      result.tokens.emplace_back(kKernelsMacro);
      preprocessor.read(LexedSource(kKernelsMacro));
    }
  } catch (const AnalysisError& error) {
    result.failure = error.what();
    result.exhausted = dynamic_cast<const Exhausted*>(&error) != nullptr;
  }
  return result;
}

}  // namespace shortlist::kernels::analysis
