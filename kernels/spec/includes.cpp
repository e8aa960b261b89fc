#include "kernels/spec/includes.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cctype>
#include <map>
#include <utility>

#include "kernels/base/error.h"
#include "kernels/base/files.h"
#include "kernels/base/identity.h"
#include "kernels/spec/include_guards.h"
#include "kernels/spec/source_cursor.h"

namespace shortlist::kernels {
namespace {

namespace fs = std::filesystem;
using namespace preprocessing;

// As in GCC and Clang.
constexpr size_t kMaxNesting = 200;
// Which branch of a file that includes itself ends the recursion is for the compiler to say. So it
// is written out within itself this many times, or as often as keeps the source this small.
constexpr size_t kMaxRecursion = 16;
constexpr size_t kRecursionBytes = 128 << 10;

// The decoder drops the byte after a stray one too, so it is never shown the end of a line, a
// comment or a string there.
std::string without_stray_bytes(const std::string& text) {
  std::string valid;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    end = std::min(text.find_first_of("\n*\"'", start + 1), text.size());
    valid += boost::locale::conv::utf_to_utf<char>(&text[start], &text[end]);
  }
  return valid;
}

std::string line_directive(size_t line, std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return fmt::format("#line {} \"{}\"\n", line, boost::locale::conv::utf_to_utf<char>(name));
}

// A line, with those that splices join to it.
struct Line {
  std::string_view written;
  // With spaces for its comments.
  std::string_view seen;
  std::string directive;
  std::string_view rest;

  bool is_once() const { return directive == "pragma" && Cursor(rest).word() == "once"; }

  // The macro that it tests for being undefined, if that is all it does.
  std::string macro_asked_for() const {
    const std::vector<std::string> words = words_in(rest);
    if (directive == "ifndef" && words.size() == 1) return words[0];
    const bool is_negation = directive == "if" && std::ranges::count(rest, '!') == 1;
    return is_negation && words.size() == 2 && words[0] == "defined" ? words[1] : "";
  }
};

// A file's text as lines. It points into itself, so it stays where it is made.
struct SourceFile {
  SourceFile(std::string_view source, const std::string& name)
      // Bytes that are not UTF-8, as in a Latin-1 comment, cannot travel in a spec.
      : text(without_stray_bytes(clean_text(source, name)) + "\n"), code(without_comments(text)) {
    for (size_t start = 0, end = 0; start + 1 < text.size(); start = end) {
      do {
        end = text.find('\n', end) + 1;
      } while (end < text.size() && end >= 2 && text[end - 2] == '\\');
      Line& line = lines.emplace_back();
      line.written = std::string_view(text).substr(start, end - start);
      line.seen = std::string_view(code).substr(start, end - start);
      Cursor cursor(line.seen);
      line.directive = cursor.directive().value_or("");
      line.rest = cursor.rest();
    }
    find_guard();
  }
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;

  std::string once_macro() const { return "SHORTLIST_ONCE_" + hash_parts({text}).substr(0, 16); }

  void find_guard() {
    std::vector<const Line*> filled;
    // Where the first branch ends, among the filled lines.
    size_t end = 0;
    int depth = 0;
    for (const Line& line : lines) {
      if (line.is_once() && depth == 0 && guard.empty()) guard = once_macro();
      if (line.seen.find_first_not_of(" \t\n") == kNone || line.is_once()) continue;
      if (line.directive.starts_with("if")) ++depth;
      const bool ends_branch = line.directive == "endif" || line.directive.starts_with("el");
      if (ends_branch && depth == 1 && end == 0) end = filled.size();
      if (line.directive == "endif") --depth;
      filled.push_back(&line);
    }
    if (end < 2 || end + 1 != filled.size()) return;
    const std::string macro = filled[0]->macro_asked_for();
    // Once it is defined, the file cannot be read within itself.
    if (macro.empty() || filled[1]->directive != "define" ||
        Cursor(filled[1]->rest).word() != macro) {
      return;
    }
    guard = macro;
    guard_lines = {filled[0], filled[1], filled[end]};
  }

  std::string text;
  std::string code;
  std::vector<Line> lines;
  // The macro that keeps the file from being read twice, if there is one, and its directives.
  std::string guard;
  std::vector<const Line*> guard_lines;
};

// The name between quotes or angle brackets with which the text starts, and where it ends.
std::optional<std::pair<std::string, size_t>> header_name(std::string_view text) {
  const size_t open = text.find_first_not_of(" \t\\\n");
  if (open == kNone || (text[open] != '"' && text[open] != '<')) return std::nullopt;
  const size_t close = text.find(text[open] == '<' ? '>' : '"', open + 1);
  if (close == kNone) return std::nullopt;
  std::string name(text.substr(open + 1, close - open - 1));
  std::ranges::replace(name, '\\', '/');
  return std::pair(name, close + 1);
}

class Expander {
 public:
  // With `skips_repeats`, a guarded header is left out where it is sure to have been read already.
  Expander(Includes& includes, bool skips_repeats, size_t recursion)
      : includes_(includes), skips_repeats_(skips_repeats), recursion_(recursion) {}

  // Nothing if it would be over the limit.
  std::optional<std::string> expand(const SourceFile& source, const fs::path& file,
                                    const std::string& name) {
    add_file(source, file, name);
    if (output_.size() > kMaxSourceBytes) return std::nullopt;
    return std::move(output_);
  }

  bool has_cut_recursion() const { return has_cut_recursion_; }

 private:
  void add_file(const SourceFile& source, const fs::path& file, const std::string& name) {
    open_.push_back(file.lexically_normal());
    const bool has_own_guard = guards_.is_own(source.guard, open_.back().string());
    output_ += line_directive(1, name);
    bool once = false;
    bool in_comment = false;
    bool has_included = false;
    size_t number = 1;
    for (size_t i = 0; i < source.lines.size() && output_.size() <= kMaxSourceBytes; ++i) {
      const Line& line = source.lines[i];
      number += std::ranges::count(line.written, '\n');
      const std::string& directive = line.directive;
      const bool is_guard = has_own_guard && std::ranges::count(source.guard_lines, &line) != 0;
      if (!directive.empty() && !is_guard) guards_.see(directive, line.rest);
      const bool is_once = line.is_once() && !once;
      const bool replaced = is_once || directive == "include";
      if (replaced && in_comment) output_ += "*/\n";
      if (is_once) {
        // A guard, unlike leaving the file out, is also right where the first use is dead code.
        output_ += fmt::format("#ifndef {0}\n#define {0}\n", source.once_macro());
        once = true;
      } else if (replaced) {
        const bool stands_alone =
            i > 0 && i + 1 < source.lines.size() && source.lines[i + 1].directive == "endif";
        add_header(line.rest, file, stands_alone ? source.lines[i - 1].macro_asked_for() : "");
        has_included = true;
      } else {
        add_line(line, file, in_comment);
      }
      in_comment = line.seen.back() != '\n';
      // A #line in a skipped branch is skipped too, so say it again after each.
      const bool ends_branch = directive == "else" || directive == "elif" || directive == "endif";
      if (replaced || (ends_branch && has_included && !in_comment)) {
        output_ += line_directive(number, name) + (in_comment ? "/*" : "");
      }
    }
    if (once) output_ += "#endif\n";
    open_.pop_back();
  }

  // The daemon would refuse a comment that mentions a directive along with the real ones. So as
  // little of it is blanked as will do.
  void add_line(const Line& line, const fs::path& file, bool starts_in_comment) {
    std::string text(line.written);
    for (const std::string_view marks : {"#_", "%?."}) {
      if (find_file_access(text) == kNone) break;
      for (size_t i = 0; i < text.size(); ++i) {
        if (line.seen[i] == ' ' && marks.find(text[i]) != kNone) text[i] = ' ';
      }
    }
    if (find_file_access(text) != kNone) {
      if (!starts_in_comment && line.seen.ends_with('\n')) text = line.seen;
      if (line.directive.starts_with("if") || line.directive == "elif") answer_tests(text, file);
    }
    output_ += text;
  }

  // Puts 1 or 0 in place of each `__has_include(...)`, but for the toolkit's headers.
  void answer_tests(std::string& text, const fs::path& from) {
    constexpr std::string_view kTest = "__has_include";
    for (size_t at = text.find(kTest); at != kNone; at = text.find(kTest, at + 1)) {
      const size_t end = at + kTest.size();
      if (is_letter(text[end])) continue;
      const size_t open = text.find_first_not_of(" \t", end);
      if (open == kNone || text[open] != '(') {
        // It asks whether the test exists, and this macro always does.
        text.replace(at, kTest.size(), "__LINE__");
        continue;
      }
      const auto name = header_name(std::string_view(text).substr(open + 1));
      const size_t close = name ? text.find(')', open + 1 + name->second) : kNone;
      if (close == kNone) continue;
      std::string answer = "1";
      if (find_header(name->first, from) == nullptr) {
        answer = is_toolkits(name->first) ? fmt::format("{}(<{}>)", kTest, name->first) : "0";
      }
      text.replace(at, close + 1 - at, answer);
    }
  }

  bool is_toolkits(const std::string& name) const {
    return includes_.has_toolkit && is_toolkit_include(fmt::format("#include <{}>", name));
  }

  const std::pair<const fs::path, SourceFile>* find_header(const std::string& name,
                                                           const fs::path& from) {
    std::vector<fs::path> folders = includes_.folders;
    folders.insert(folders.begin(), from.parent_path());
    for (const fs::path& folder : folders) {
      const fs::path file = folder / name;
      if (const auto known = files_.find(file); known != files_.end()) return &*known;
      if (const std::optional<std::string> text = includes_.read(file)) {
        return &*files_.try_emplace(file, *text, name).first;
      }
    }
    return nullptr;
  }

  // `asked_for` is the macro of an `#ifndef` that holds this include alone.
  void add_header(std::string_view rest, const fs::path& from, const std::string& asked_for) {
    const auto written = header_name(rest);
    if (!written && Cursor(rest).word() != "__FILE__") {
      output_ += "#error \"an include must name its file, in quotes or angle brackets\"\n";
      return;
    }
    const std::string name = written ? written->first : from.filename().string();
    const auto* found = find_header(name, from);
    if (found == nullptr) return add_missing(name);
    const auto& [file, source] = *found;
    const size_t times_open = std::ranges::count(open_, file.lexically_normal());
    if (!source.guard.empty()) {
      if (times_open > 0) return;
      if (skips_repeats_ && guards_.include(source.guard, asked_for == source.guard)) return;
    } else if (times_open > recursion_) {
      has_cut_recursion_ = true;
      output_ += fmt::format("#error \"{} includes itself more than {} deep\"\n", name, recursion_);
      return;
    }
    if (open_.size() > kMaxNesting) {
      throw BadInput(fmt::format("{} is included more than {} deep", name, kMaxNesting));
    }
    add_file(source, file, name);
  }

  void add_missing(const std::string& name) {
    if (is_toolkits(name)) {
      output_ += fmt::format("#include <{}>\n", name);
      return;
    }
    if (std::ranges::count(includes_.missing, name) == 0) includes_.missing.push_back(name);
    output_ += fmt::format("#error \"the header {} was not found\"\n", name);
  }

  Includes& includes_;
  bool skips_repeats_;
  size_t recursion_;
  bool has_cut_recursion_ = false;
  IncludeGuards guards_;
  std::map<fs::path, SourceFile> files_;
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

std::optional<std::string> read_if_present(const fs::path& file) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return std::nullopt;
  return read_text_file(file);
}

std::string Includes::expand(std::string_view source, const fs::path& file,
                             const std::string& name) {
  const SourceFile main(source, name);
  // OpenCL sources keep their repeats where those fit, since stored ids are hashes of that text.
  bool skips_repeats = has_toolkit;
  std::optional<std::string> best;
  for (size_t recursion = 1; recursion <= kMaxRecursion;) {
    Expander expander(*this, skips_repeats, recursion);
    std::optional<std::string> text = expander.expand(main, file, name);
    if (best && (!text || text->size() > kRecursionBytes)) break;
    if (!text && std::exchange(skips_repeats, true)) {
      throw BadInput(
          fmt::format("with its headers, {} is over {} MiB", name, kMaxSourceBytes >> 20));
    }
    if (!text) continue;
    best = std::move(text);
    if (!expander.has_cut_recursion()) break;
    ++recursion;
  }
  return std::move(*best);
}

}  // namespace shortlist::kernels
