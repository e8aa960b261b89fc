// Finds a source's comments, and what in it could make a compiler open a file.

#include <algorithm>
#include <array>

#include "kernels/spec/includes.h"
#include "kernels/spec/source_cursor.h"

namespace shortlist::kernels {
namespace {

using namespace preprocessing;

// The name or number that the text ends in.
std::string_view last_word(std::string_view text) {
  // A bound keeps the scan linear.
  constexpr size_t kLongest = 200;
  size_t size = 0;
  while (size < std::min(text.size(), kLongest) && is_letter(text[text.size() - size - 1])) ++size;
  return text.substr(text.size() - size);
}

// Whether a quote after this text separates digits, as in 1'000 and 0xFF'FF'FF.
bool ends_in_number(std::string_view before) {
  const std::string_view word = last_word(before);
  before.remove_suffix(word.size());
  return !word.empty() &&
         (std::isdigit(static_cast<unsigned char>(word[0])) != 0 || before.ends_with('\''));
}

bool opens_file(Cursor cursor) {
  constexpr auto kOpeners = std::to_array<std::string_view>(
      {"include", "include_next", "import", "embed", "__include_macros"});
  const std::optional<std::string> name = cursor.directive();
  if (!name) return false;
  // A comment could hide any name.
  if (name->empty()) return cursor.accept("/*");
  if (name == "pragma") return !cursor.word().empty() && cursor.word() == "dependency";
  return std::ranges::count(kOpeners, *name) != 0;
}

// The same for what needs no directive: operators, and the assembler's words.
bool names_file(std::string_view before, Cursor cursor) {
  if (cursor.accept("_Pragma")) {
    const std::string_view rest = cursor.rest().substr(0, 200);
    return rest.substr(0, rest.find(')')).find("dependency") != kNone;
  }
  if (cursor.accept(".incbin")) {
    // A struct's member follows a name, which an escape such as \n is not.
    const std::string_view owner = last_word(before);
    before.remove_suffix(owner.size());
    const bool is_member = !owner.empty() && (before.ends_with(' ') || before.ends_with('('));
    return !is_letter(cursor.peek()) && !is_member;
  }
  return cursor.accept("__has_include") || cursor.accept("__has_embed") ||
         cursor.accept(".include \\");
}

}  // namespace

std::string without_comments(std::string text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view pair = std::string_view(text).substr(i, 2);
    size_t end = i;
    if (pair == "/*") {
      end = std::min(text.find("*/", i + 2), text.size() - 2) + 2;
    } else if (pair == "//") {
      while (end < text.size() && (text[end] != '\n' || text[end - 1] == '\\')) ++end;
    } else if (text[i] == '\'' && ends_in_number(std::string_view(text).substr(0, i))) {
      continue;
    } else if (const char quote = text[i]; quote == '"' || quote == '\'') {
      for (++i; i < text.size() && text[i] != quote && text[i] != '\n'; ++i) {
        if (text[i] == '\\') ++i;
      }
    }
    if (end <= i) continue;
    std::fill(&text[i], &text[end], ' ');
    i = end - 1;
  }
  return text;
}

size_t find_file_access(std::string_view source) {
  // A directive starts a line or follows a comment, whose last '*' may be a splice away.
  bool may_start = true;
  for (size_t i = 0; i < source.size(); ++i) {
    const char letter = source[i];
    if (is_blank(letter)) continue;
    const bool is_hash = letter == '#' || letter == '%' || letter == '?';
    if (may_start && is_hash && opens_file(Cursor(source.substr(i)))) return i;
    if ((letter == '_' || letter == '.') &&
        names_file(source.substr(0, i), Cursor(source.substr(i)))) {
      return i;
    }
    may_start =
        letter == '\n' || letter == '\r' || (letter == '/' && (i == 0 || source[i - 1] != '/'));
  }
  return kNone;
}

}  // namespace shortlist::kernels
