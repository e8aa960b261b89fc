#include "kernels/spec/includes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>

#include "kernels/base/error.h"
#include "kernels/base/files.h"
#include "kernels/base/identity.h"

namespace shortlist::kernels {
namespace {

namespace fs = std::filesystem;
constexpr size_t kNone = std::string_view::npos;
constexpr size_t kMaxNesting = 64;

// Compilers skip control characters and some of Unicode as white space.
bool is_blank(char letter) {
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
    for (; std::isalnum(static_cast<unsigned char>(peek())) != 0 || peek() == '_';
         rest_.remove_prefix(1)) {
      letters += peek();
    }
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
bool names_file(Cursor cursor) {
  if (cursor.accept("_Pragma")) {
    const std::string_view rest = cursor.rest().substr(0, 200);
    return rest.substr(0, rest.find(')')).find("dependency") != kNone;
  }
  return cursor.accept("__has_include") || cursor.accept("__has_embed") ||
         cursor.accept(".incbin") || cursor.accept(".include \\");
}

std::string line_directive(size_t line, std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return fmt::format("#line {} \"{}\"\n", line, name);
}

class Expander {
 public:
  explicit Expander(Includes& includes) : includes_(includes) {}

  void add_file(std::string_view source, const fs::path& file, const std::string& name) {
    // Bytes that are not UTF-8, as in a Latin-1 comment, cannot travel in a spec.
    const std::string text = boost::locale::conv::utf_to_utf<char>(clean_text(source, name)) + "\n";
    const std::string code = without_comments(text);
    open_.push_back(file.lexically_normal());
    output_ += line_directive(1, name);
    bool once = false;
    bool in_comment = false;
    bool has_included = false;
    size_t line = 1;
    for (size_t start = 0, end = 0; start + 1 < text.size(); start = end) {
      do {
        end = text.find('\n', end) + 1;
      } while (end < text.size() && end >= 2 && text[end - 2] == '\\');
      const std::string_view written = std::string_view(text).substr(start, end - start);
      const std::string_view seen = std::string_view(code).substr(start, end - start);
      line += std::ranges::count(written, '\n');
      Cursor cursor(seen);
      const std::string directive = cursor.directive().value_or("");
      const bool is_once = directive == "pragma" && cursor.word() == "once" && !once;
      const bool replaced = is_once || directive == "include";
      if (replaced && in_comment) output_ += "*/\n";
      if (is_once) {
        // A guard, unlike leaving the file out, is also right where the first use is dead code.
        const std::string guard = "SHORTLIST_ONCE_" + hash_parts({text}).substr(0, 16);
        output_ += fmt::format("#ifndef {0}\n#define {0}\n", guard);
        once = true;
      } else if (replaced) {
        add_header(cursor.rest(), file);
        has_included = true;
      } else {
        add_line(written, seen);
      }
      in_comment = seen.back() != '\n';
      // A #line in a skipped branch is skipped too, so say it again after each.
      const bool ends_branch = directive == "else" || directive == "elif" || directive == "endif";
      if (replaced || (ends_branch && has_included && !in_comment)) {
        output_ += line_directive(line, name) + (in_comment ? "/*" : "");
      }
      if (output_.size() > kMaxSourceBytes) {
        throw BadInput(
            fmt::format("with its headers, {} is over {} MiB", name, kMaxSourceBytes >> 20));
      }
    }
    if (once) output_ += "#endif\n";
    open_.pop_back();
  }

  std::string take() { return std::move(output_); }

 private:
  // What is left of a commented-out #include would be refused with the real ones.
  void add_line(std::string_view written, std::string_view seen) {
    std::string line(written);
    if (find_file_access(line) != kNone) {
      for (size_t i = 0; i < line.size(); ++i) {
        if (seen[i] == ' ' && (line[i] == '#' || line[i] == '_')) line[i] = ' ';
      }
    }
    output_ += line;
  }

  void add_header(std::string_view rest, const fs::path& from) {
    const size_t open = rest.find_first_not_of(" \t\\\n");
    const bool quoted = open != kNone && (rest[open] == '"' || rest[open] == '<');
    const size_t close = quoted ? rest.find(rest[open] == '<' ? '>' : '"', open + 1) : kNone;
    if (close == kNone) {
      output_ += "#error \"an include must name its file, in quotes or angle brackets\"\n";
      return;
    }
    std::string name(rest.substr(open + 1, close - open - 1));
    std::ranges::replace(name, '\\', '/');
    std::vector<fs::path> folders = includes_.folders;
    folders.insert(folders.begin(), from.parent_path());
    for (const fs::path& folder : folders) {
      const fs::path file = folder / name;
      // A header that leads back to itself can only end through its guard.
      if (std::ranges::count(open_, file.lexically_normal()) != 0) return;
      const std::optional<std::string> text = includes_.read(file);
      if (!text) continue;
      if (open_.size() > kMaxNesting) {
        throw BadInput(fmt::format("{} is included more than {} deep", name, kMaxNesting));
      }
      add_file(*text, file, name);
      return;
    }
    if (const std::string line = fmt::format("#include <{}>", name);
        includes_.has_toolkit && is_toolkit_include(line)) {
      output_ += line + "\n";
      return;
    }
    if (std::ranges::count(includes_.missing, name) == 0) includes_.missing.push_back(name);
    output_ += fmt::format("#error \"the header {} was not found\"\n", name);
  }

  Includes& includes_;
  std::vector<fs::path> open_;
  std::string output_;
};

}  // namespace

bool is_toolkit_include(std::string_view line) {
  constexpr std::string_view kStart = "#include <";
  if (!line.starts_with(kStart) || !line.ends_with('>')) return false;
  const std::string_view name = line.substr(kStart.size(), line.size() - kStart.size() - 1);
  return !name.empty() && name[0] != '/' && name.find("..") == kNone &&
         std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || std::string_view("_-./").find(letter) != kNone;
         });
}

std::string without_comments(std::string text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view pair = std::string_view(text).substr(i, 2);
    size_t end = i;
    if (pair == "/*") {
      end = std::min(text.find("*/", i + 2), text.size() - 2) + 2;
    } else if (pair == "//") {
      while (end < text.size() && (text[end] != '\n' || text[end - 1] == '\\')) ++end;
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

std::optional<std::string> read_if_present(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return std::nullopt;
  return read_text_file(file);
}

std::string Includes::expand(std::string_view source, const fs::path& file,
                             const std::string& name) {
  Expander expander(*this);
  expander.add_file(source, file, name);
  return expander.take();
}

size_t find_file_access(std::string_view source) {
  // A directive starts a line or follows a comment, whose last '*' may be a splice away.
  bool may_start = true;
  for (size_t i = 0; i < source.size(); ++i) {
    const char letter = source[i];
    if (is_blank(letter)) continue;
    const bool is_hash = letter == '#' || letter == '%' || letter == '?';
    if (may_start && is_hash && opens_file(Cursor(source.substr(i)))) return i;
    if ((letter == '_' || letter == '.') && names_file(Cursor(source.substr(i)))) return i;
    may_start =
        letter == '\n' || letter == '\r' || (letter == '/' && (i == 0 || source[i - 1] != '/'));
  }
  return kNone;
}

}  // namespace shortlist::kernels
