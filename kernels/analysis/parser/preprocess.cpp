#include "kernels/analysis/parser/preprocess.h"

#include <algorithm>
#include <boost/wave.hpp>
#include <boost/wave/cpplexer/cpp_lex_iterator.hpp>
#include <boost/wave/cpplexer/cpp_lex_token.hpp>
#include <cctype>
#include <cstdint>
#include <mutex>

#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/lines.h"

namespace shortlist::kernels::analysis {
namespace {

namespace wave = boost::wave;
using Token = wave::cpplexer::lex_token<>;

constexpr size_t kMaxSourceBytes = 1 << 20;
constexpr size_t kMaxExpandedBytes = 4 << 20;
constexpr uintptr_t kMaxStackBytes = 256 << 10;

std::string_view text_of(const Token& token) {
  return {token.get_value().c_str(), token.get_value().size()};
}

bool is_space(const Token& token) {
  return IS_CATEGORY(token, wave::WhiteSpaceTokenType) || IS_CATEGORY(token, wave::EOLTokenType) ||
         IS_CATEGORY(token, wave::EOFTokenType);
}

bool is_name(const Token& token) { return IS_CATEGORY(token, wave::IdentifierTokenType); }

uintptr_t stack_position() { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); }

// Bounds Wave's work, and notes what the outcome depends on. Wave fixes the hooks' names.
class Hooks : public wave::context_policies::default_preprocessing_hooks {
 public:
  explicit Hooks(Preprocessed& result) : result_(&result) {}

  template <typename Context, typename Tokens, typename Iterator>
  bool expanding_function_like_macro(const Context&, const Token&,
                                     const std::vector<Token>& parameters, const Tokens& definition,
                                     const Token&, const std::vector<Tokens>& arguments,
                                     const Iterator&, const Iterator&) {
    charge(parameters.size() * definition.size());
    size_t copies = 1;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const bool variadic = text_of(parameters[i]) == "...";
      const std::string_view name = variadic ? "__VA_ARGS__" : text_of(parameters[i]);
      const auto [uses, spelt] = uses_of(name, definition);
      copies = std::max(copies, uses);
      for (size_t j = i; j < arguments.size() && (j == i || variadic); ++j) {
        charge(bytes_of(arguments[j]) * (uses + 1));
        if (spelt) note_spelt(arguments[j]);
      }
    }
    copies_.push_back(copies);
    return false;
  }

  template <typename Context, typename Tokens>
  bool expanding_object_like_macro(const Context&, const Token& macro, const Tokens& definition,
                                   const Token&) {
    const std::string name(text_of(macro));
    if (result_->fallbacks.contains(name)) result_->used_fallbacks.insert(name);
    charge(bytes_of(definition));
    copies_.push_back(1);
    return false;
  }

  template <typename Context, typename Tokens>
  void expanded_macro(const Context&, const Tokens& tokens) {
    for (const Token& token : tokens) {
      if (text_of(token) == "_Pragma") throw AnalysisError("_Pragma is pasted together");
    }
  }

  template <typename Context, typename Tokens>
  void rescanned_macro(const Context& context, const Tokens& tokens) {
    if (!copies_.empty()) copies_.pop_back();
    // If this is an argument, it is about to be copied to each of its uses.
    charge(bytes_of(tokens) * (copies_.empty() ? 1 : copies_.back()));
    if (!in_condition_ || !copies_.empty()) return;
    for (const Token& token : tokens) {
      if (is_name(token) && !note_symbol(token)) note_tested(context, token, true);
      operators_ += text_of(token).find_first_of(kNestingOperators) == 0;
    }
    if (operators_ > kMaxNestingOperators) throw AnalysisError("an #if has too many operators");
  }

  template <typename Context>
  bool found_directive(const Context&, const Token& directive) {
    in_condition_ = directive == wave::T_PP_IF || directive == wave::T_PP_ELIF;
    operators_ = 0;
    return false;
  }

  template <typename Context, typename Tokens>
  bool evaluated_conditional_expression(const Context& context, const Token&, const Tokens& tokens,
                                        bool) {
    bool value_is_used = in_condition_;
    for (const Token& token : tokens) {
      if (text_of(token) == "defined") {
        value_is_used = false;
      } else if (is_name(token)) {
        note_tested(context, token, value_is_used);
        value_is_used = true;
      }
    }
    in_condition_ = false;
    return false;
  }

  // An #elif after a branch that was taken is found, but never evaluated.
  template <typename Context>
  const Token& generated_token(const Context&, const Token& token) {
    in_condition_ = false;
    return token;  // NOLINT(bugprone-return-const-ref-from-parameter): Wave fixes the type.
  }

  template <typename Context, typename Parameters, typename Tokens>
  void defined_macro(const Context&, const Token& macro, bool is_function, const Parameters&,
                     const Tokens& definition, bool) {
    const std::string name(text_of(macro));
    if (!result_->tested.contains(name)) return;
    std::string text;
    for (const Token& token : definition) text += text_of(token);
    result_->fallbacks.emplace(name, is_function ? "" : text);
  }

  template <typename Context>
  bool locate_include_file(Context&, std::string&, bool, const char*, std::string&, std::string&) {
    return false;
  }

 private:
  template <typename Tokens>
  static size_t bytes_of(const Tokens& tokens) {
    size_t bytes = 1;
    for (const Token& token : tokens) bytes += token.get_value().size() + 1;
    return bytes;
  }

  // How often a definition uses a parameter, and whether it pastes or stringises it.
  template <typename Tokens>
  static std::pair<size_t, bool> uses_of(std::string_view parameter, const Tokens& definition) {
    size_t uses = 0;
    bool spelt = false;
    std::string_view previous;
    for (const Token& token : definition) {
      if (is_space(token)) continue;
      const std::string_view text = text_of(token);
      uses += text == parameter;
      spelt |= text == parameter && previous.starts_with('#');
      spelt |= text == "##" && previous == parameter;
      previous = text;
    }
    return {uses, spelt};
  }

  template <typename Tokens>
  void note_spelt(const Tokens& argument) {
    for (const Token& token : argument) {
      if (is_name(token) && !note_symbol(token)) result_->pasted.emplace(text_of(token));
    }
  }

  bool note_symbol(const Token& token) {
    const std::string_view text = text_of(token);
    if (!text.starts_with(kSymbolPrefix)) return false;
    result_->needed_symbols.emplace(text.substr(kSymbolPrefix.size()));
    return true;
  }

  template <typename Context>
  void note_tested(const Context& context, const Token& name, bool value_is_used) {
    if (context.is_defined_macro(name.get_value())) return;
    result_->tested.emplace(text_of(name));
    if (value_is_used) result_->compared.emplace(text_of(name));
  }

  void charge(size_t bytes) {
    expanded_bytes_ += bytes;
    if (expanded_bytes_ > kMaxExpandedBytes)
      throw AnalysisError("the macros expand to too much text");
    if (stack_position() + kMaxStackBytes < stack_start_) {
      throw AnalysisError("the macros are nested too deeply");
    }
  }

  Preprocessed* result_;
  uintptr_t stack_start_ = stack_position();
  size_t expanded_bytes_ = 0;
  // For each macro that is being expanded, the most uses that one of its parameters has.
  std::vector<size_t> copies_;
  bool in_condition_ = false;
  int operators_ = 0;
};

// Wave splits the numbers that C++ lacks, such as 1.0h and 0x1p-3f.
bool continues_number(std::string_view number, std::string_view next) {
  const size_t digit = number.starts_with('.') && number.size() > 1 ? 1 : 0;
  if (!std::isdigit(static_cast<unsigned char>(number[digit]))) return false;
  const bool in_exponent = number.ends_with('p') || number.ends_with('P');
  return is_name_character(next[0]) || next[0] == '.' ||
         (in_exponent && (next == "-" || next == "+"));
}

void run_wave(std::string text, Preprocessed& result) {
  // Wave's tokens share static strings whose reference counts are not atomic.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);

  wave::context<std::string::iterator, wave::cpplexer::lex_iterator<Token>,
                wave::iteration_context_policies::load_file_to_string, Hooks>
      context(text.begin(), text.end(), "<Unknown>", Hooks(result));
  context.set_language(static_cast<wave::language_support>(
      wave::support_c99 | wave::support_option_no_character_validation |
      wave::support_option_va_opt));
  bool adjacent = false;
  for (const Token& token : context) {
    const std::string_view spelling = is_space(token) ? "" : text_of(token);
    if (spelling.empty()) {
      adjacent = false;
    } else if (adjacent && continues_number(result.tokens.back(), spelling)) {
      result.tokens.back() += spelling;
    } else {
      result.tokens.emplace_back(spelling);
      adjacent = true;
    }
  }
}

}  // namespace

Preprocessed preprocess(std::string_view source, const Macros& macros) {
  Preprocessed result;
  try {
    std::string text;
    for (const auto& [name, value] : macros)
      text.append("#define ").append(name).append(" ").append(value) += '\n';
    if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
    if (text.size() + source.size() > kMaxSourceBytes)
      throw AnalysisError("the source is over 1 MiB");
    // Wave looks past a macro's name for arguments, and must find some token there.
    run_wave(simplify_lines(text.append(source)) + ";\n", result);
  } catch (const wave::cpp_exception& error) {
    result.failure = error.description();
  } catch (const wave::cpplexer::cpplexer_exception& error) {
    result.failure = error.description();
  } catch (const std::exception& error) {
    result.failure = error.what();
    result.exhausted = true;
  }
  return result;
}

}  // namespace shortlist::kernels::analysis
