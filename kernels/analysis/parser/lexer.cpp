#include "kernels/analysis/parser/lexer.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxSourceBytes = 1 << 20;

// Joins continued lines, and leaves only printable ASCII and newlines.
std::string splice(std::string_view source) {
  std::string text;
  for (size_t i = 0; i < source.size(); ++i) {
    char c = source[i];
    if (c == '\r' && !source.substr(i + 1).starts_with('\n')) c = '\n';
    if (c == '\n') {
      const size_t last = text.find_last_not_of(' ');
      if (last != kNowhere && text[last] == '\\') {
        text.resize(last);
        continue;
      }
    }
    text += c == '\n' || (c > ' ' && c <= '~') ? c : ' ';
  }
  return text + '\n';
}

// The length of the quoted literal that `text` starts with, or 0 if it does not end on its line.
size_t literal_length(std::string_view text) {
  constexpr size_t kLongestCharacter = 8;
  if (text[0] == '\'') text = text.substr(0, kLongestCharacter);
  for (size_t i = 1; i < text.size() && text[i] != '\n'; ++i) {
    if (text[i] == text[0]) return i + 1;
    if (text[i] == '\\') ++i;
  }
  return 0;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Of the token that `text` starts with. The text ends in a newline.
size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return literal_length(text);
  const bool is_number = is_digit(text[0]) || (text[0] == '.' && is_digit(text[1]));
  const auto continues_number = [&](size_t i) {
    const bool is_sign = text[i] == '+' || text[i] == '-';
    return text[i] == '.' || (is_sign && std::string_view("eEpP").find(text[i - 1]) != kNowhere);
  };
  size_t length = 0;
  while (is_name_character(text[length]) || (is_number && continues_number(length))) ++length;
  if (length > 0) return length;
  constexpr std::array<std::string_view, 23> kOperators{
      "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
      "&&",  "||",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##"};
  const auto* found =
      std::ranges::find_if(kOperators, [&](std::string_view op) { return text.starts_with(op); });
  return found != kOperators.end() ? found->size() : 1;
}

}  // namespace

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

LexedSource::LexedSource(std::string_view source) {
  if (source.size() > kMaxSourceBytes) throw AnalysisError("the source is over 1 MiB");
  text_ = splice(source);
  Tokens line;
  bool follows_space = false;
  for (std::string_view text = text_; !text.empty();) {
    size_t length = 1;
    bool is_token = false;
    if (text[0] == '\n') {
      if (!line.empty()) lines_.push_back(std::exchange(line, {}));
    } else if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      const size_t end = text.find("*/", 2);
      length = end == kNowhere ? text.size() - 1 : end + 2;
    } else if (text[0] != ' ' && text[0] != '\\') {
      length = token_length(text);
      is_token = length > 0;
      if (!is_token) length = text[0] == '"' ? text.find('\n') : 1;
    }
    if (is_token) line.push_back({text.substr(0, length), follows_space});
    follows_space = !is_token;
    text.remove_prefix(length);
  }
}

}  // namespace shortlist::kernels::analysis
