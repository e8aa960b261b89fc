#include "kernels/analysis/parser/lines.h"

#include <algorithm>
#include <cctype>

#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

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

std::string_view take_name(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const auto length = std::ranges::find_if_not(text, is_name_character) - text.begin();
  const std::string_view name = text.substr(0, length);
  text.remove_prefix(length);
  return name;
}

// Takes one line, less its comments, from text that ends in a newline.
std::string take_line(std::string_view& text) {
  std::string line;
  while (text[0] != '\n') {
    size_t length = 1;
    if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      const size_t end = text.find("*/", 2);
      length = end == kNowhere ? text.size() - 1 : end + 2;
      line += ' ';
    } else if (text[0] == '"' || text[0] == '\'') {
      length = literal_length(text);
      line += text.substr(0, length);
      if (length == 0) length = text[0] == '"' ? text.find('\n') : 1;
    } else if (is_name_character(text[0])) {
      const std::string_view name = take_name(text);
      line += name == "_Pragma" ? kPragmaMarker : name;
      length = 0;
    } else if (text.starts_with("%:") || text.starts_with("??")) {
      // Other spellings of '#' would get past simplify().
      line += {text[0], ' '};
    } else if (text[0] != '\\') {
      line += text[0];
    }
    text.remove_prefix(length);
  }
  text.remove_prefix(1);
  return line;
}

std::string simplify(const std::string& line) {
  const size_t start = line.find_first_not_of(' ');
  if (start == kNowhere) return "";
  if (line[start] != '#') return line.substr(start) + '\n';

  std::string_view rest = std::string_view(line).substr(start + 1);
  const std::string directive(take_name(rest));
  const std::string whole = '#' + directive + std::string(rest) + '\n';
  if (directive == "if" || directive == "elif") {
    const auto nests = [](char c) { return kNestingOperators.find(c) != kNowhere; };
    if (std::ranges::count_if(rest, nests) > kMaxNestingOperators) {
      throw AnalysisError("an #if has too many operators");
    }
    return rest.find_first_not_of(' ') == kNowhere ? '#' + directive + " ()\n" : whole;
  }
  if (directive == "define") return "#undef " + std::string(take_name(rest)) + '\n' + whole;
  if (directive == "ifdef" || directive == "ifndef" || directive == "undef") {
    return '#' + directive + ' ' + std::string(take_name(rest)) + '\n';
  }
  if (directive == "else" || directive == "endif") return '#' + directive + '\n';
  if (directive == "error") return "#error " + std::string(rest) + " \n";
  if (directive.starts_with("include")) return "#error a header is missing\n";
  if (directive == "pragma") {
    const std::string_view name = take_name(rest);
    if (name == "nounroll") rest = "1";
    if (name == "unroll" || name == "nounroll") {
      return std::string(kUnrollMarker) + '(' + std::string(rest) + ")\n";
    }
  }
  return "";
}

}  // namespace

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

std::string simplify_lines(std::string_view source) {
  const std::string spliced = splice(source);
  std::string result;
  for (std::string_view text = spliced; !text.empty();) result += simplify(take_line(text));
  return result;
}

}  // namespace shortlist::kernels::analysis
