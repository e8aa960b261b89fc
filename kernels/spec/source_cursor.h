#pragma once

#include <cctype>
#include <optional>
#include <string>
#include <string_view>

namespace shortlist::kernels::preprocessing {

inline constexpr size_t kNone = std::string_view::npos;

inline bool is_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

// Compilers skip control characters and some of Unicode as white space.
inline bool is_blank(char letter) {
  return letter != '\n' && letter != '\r' && (letter <= ' ' || letter > '~');
}

// Reads source as the preprocessor does, without its line splices.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  char peek() {
    while (rest_.starts_with('\\') || rest_.starts_with("?\?/")) {
      const size_t end = rest_.find_first_not_of(" \t\f\v", rest_[0] == '\\' ? 1 : 3);
      if (end == kNone || (rest_[end] != '\n' && rest_[end] != '\r')) break;
      const std::string_view pair = rest_.substr(end, 2);
      rest_.remove_prefix(end + (pair == "\r\n" || pair == "\n\r" ? 2 : 1));
    }
    return rest_.empty() ? '\n' : rest_[0];
  }

  bool accept(std::string_view symbol) {
    Cursor ahead = *this;
    for (const char letter : symbol) {
      if (ahead.peek() != letter) return false;
      ahead.rest_.remove_prefix(1);
    }
    *this = ahead;
    return true;
  }

  std::string word() {
    while (is_blank(peek())) rest_.remove_prefix(1);
    std::string letters;
    for (; is_letter(peek()); rest_.remove_prefix(1)) letters += peek();
    return letters;
  }

  // The name of the directive that starts here, if one does.
  std::optional<std::string> directive() {
    while (is_blank(peek())) rest_.remove_prefix(1);
    if (accept("#") || accept("%:") || accept("?\?=")) return word();
    return std::nullopt;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace shortlist::kernels::preprocessing
