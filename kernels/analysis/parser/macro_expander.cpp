#include "kernels/analysis/parser/macro_expander.h"

#include <algorithm>
#include <optional>

namespace shortlist::kernels::analysis {
namespace {

// Four times the longest source.
constexpr size_t kMaxExpandedBytes = 4 << 20;
// Far more than real macros have.
constexpr size_t kMaxOpenExpansions = 500;
constexpr size_t kMaxParameters = 256;
constexpr std::string_view kVariadic = "__VA_ARGS__";

size_t bytes_of(std::span<const Token> tokens) {
  size_t bytes = 1;
  for (const Token& token : tokens) bytes += token.text.size() + 1;
  return bytes;
}

}  // namespace

void MacroExpander::define(std::span<const Token> line) {
  if (line.empty() || !line[0].is_name()) throw AnalysisError("a #define has no name");
  const std::string name(line[0].text);
  Macro macro{.is_function = line.size() > 1 && line[1].text == "(" && !line[1].follows_space};
  size_t next = 1;
  for (bool is_open = macro.is_function; is_open;) {
    if (++next >= std::min(line.size(), 2 * kMaxParameters))
      throw AnalysisError("the parameters of " + name + " do not end");
    const std::string_view text = line[next].text;
    is_open = text != ")";
    if (is_open && text != ",") macro.parameters.push_back(text == "..." ? kVariadic : text);
  }
  macro.body = line.subspan(macro.is_function ? next + 1 : 1);
  macro.is_fallback = result_.tested.contains(name);
  if (macro.is_fallback) {
    std::string text;
    for (const Token& token : macro.body) text += token.text;
    result_.fallbacks.emplace(name, macro.is_function ? "" : text);
  }
  macros_[line[0].text] = std::move(macro);
}

bool MacroExpander::test(std::string_view name) {
  if (!macros_.contains(name)) result_.tested.emplace(name);
  return macros_.contains(name);
}

void MacroExpander::Input::close_ended() {
  for (; !expansions.empty() && expansions.back().first >= tokens.size(); expansions.pop_back()) {
    expansions.back().second->is_expanding = false;
  }
}

Token MacroExpander::Input::take() {
  if (tokens.empty()) throw AnalysisError("a macro's arguments do not end");
  close_ended();
  const Token token = tokens.back();
  tokens.pop_back();
  return token;
}

Tokens MacroExpander::expand(std::span<const Token> tokens, bool is_condition) {
  const Nesting nesting(depth_);
  Input input{{tokens.rbegin(), tokens.rend()}};
  Tokens output;
  while (!input.tokens.empty()) {
    Token token = input.take();
    if (is_condition && token.text == "defined") token = take_defined(input);
    const auto found =
        token.is_name() && !token.is_final ? macros_.find(token.text) : macros_.end();
    Macro* const macro = found == macros_.end() ? nullptr : &found->second;
    if (macro == nullptr || macro->is_expanding || (macro->is_function && !input.next_is("("))) {
      token.is_final |= macro != nullptr && macro->is_expanding;
      output.push_back(token);
      continue;
    }
    if (macro->is_fallback && !macro->is_function) result_.used_fallbacks.emplace(token.text);
    const Tokens replacement = substitute(*macro, take_arguments(input, *macro));
    if (input.expansions.size() == kMaxOpenExpansions)
      throw Exhausted("the macros are nested too deeply");
    input.expansions.emplace_back(input.tokens.size(), macro);
    macro->is_expanding = true;
    input.tokens.insert(input.tokens.end(), replacement.rbegin(), replacement.rend());
  }
  input.close_ended();
  return output;
}

Token MacroExpander::take_defined(Input& input) {
  const bool has_brackets = input.next_is("(");
  if (has_brackets) input.take();
  const bool is_defined = test(input.take().text);
  if (has_brackets && input.take().text != ")") throw AnalysisError("`defined` takes one name");
  return {is_defined ? "1" : "0"};
}

std::vector<Tokens> MacroExpander::take_arguments(Input& input, const Macro& macro) {
  if (!macro.is_function) return {};
  const size_t count = macro.parameters.size();
  const bool is_variadic = count > 0 && macro.parameters.back() == kVariadic;
  std::vector<Tokens> arguments(1);
  input.take();
  for (int depth = 0;;) {
    const Token token = input.take();
    depth += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
    if (depth < 0) break;
    if (depth == 0 && token.text == "," && !(is_variadic && arguments.size() == count)) {
      arguments.emplace_back();
    } else {
      arguments.back().push_back(token);
    }
  }
  if (is_variadic && arguments.size() + 1 == count) arguments.emplace_back();
  if (arguments.size() != std::max<size_t>(count, 1))
    throw AnalysisError("a macro has the wrong number of arguments");
  return arguments;
}

Tokens MacroExpander::substitute(const Macro& macro, const std::vector<Tokens>& arguments) {
  charge(bytes_of(macro.body));
  for (const Tokens& argument : arguments) charge(bytes_of(argument));
  std::vector<std::optional<Tokens>> expanded(arguments.size());
  const auto is = [&](size_t i, std::string_view text) {
    return i < macro.body.size() && macro.body[i].text == text;
  };
  Tokens output;
  // Whether there is a token to paste to, which an empty argument is not.
  bool has_left = false;
  for (size_t i = 0; i < macro.body.size(); ++i) {
    if (is(i, "##") || (macro.is_function && is(i, "#"))) continue;
    const size_t parameter =
        std::ranges::find(macro.parameters, macro.body[i].text) - macro.parameters.begin();
    const bool is_pasted = is(i - 1, "##");
    std::span<const Token> part = macro.body.subspan(i, 1);
    Token quoted;
    if (parameter < macro.parameters.size()) {
      const Tokens& argument = arguments[parameter];
      if (is_pasted || is(i + 1, "##") || is(i - 1, "#")) {
        note_spelt(argument);
        part = argument;
      } else {
        if (!expanded[parameter]) expanded[parameter] = expand(argument);
        part = *expanded[parameter];
      }
      charge(bytes_of(part));
      if (is(i - 1, "#")) {
        std::string text;
        for (const Token& token : argument)
          text.append(token.follows_space && !text.empty() ? " " : "").append(token.text);
        quoted = make_token('"' + text + '"');
        part = {&quoted, 1};
      }
    }
    // As in `, ## __VA_ARGS__`, where the comma goes if nothing follows.
    const bool follows_comma = is_pasted && is(i - 2, ",") && macro.body[i].text == kVariadic;
    if (follows_comma && part.empty()) output.pop_back();
    const bool joins = is_pasted && has_left && !follows_comma && !part.empty();
    has_left = !part.empty() || (is_pasted && has_left && !follows_comma);
    if (joins) output.back() = make_token(std::string(output.back().text).append(part[0].text));
    output.insert(output.end(), part.begin() + (joins ? 1 : 0), part.end());
  }
  return output;
}

void MacroExpander::note_spelt(const Tokens& argument) {
  for (const Token& token : argument) {
    if (token.is_name() && !result_.note_if_symbol(token.text)) result_.pasted.emplace(token.text);
  }
}

Token MacroExpander::make_token(std::string text) {
  charge(text.size());
  return {texts_.emplace_back(std::move(text))};
}

void MacroExpander::charge(size_t bytes) {
  expanded_bytes_ += bytes;
  if (expanded_bytes_ > kMaxExpandedBytes) throw Exhausted("the macros expand to too much text");
}

}  // namespace shortlist::kernels::analysis
