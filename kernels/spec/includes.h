#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shortlist::kernels {

inline constexpr size_t kMaxSourceBytes = 4 << 20;

// Gives a file's clean text, or nothing if there is no such file.
using FileReader = std::function<std::optional<std::string>(const std::filesystem::path&)>;

std::optional<std::string> read_if_present(const std::filesystem::path& file);

struct Includes {
  FileReader read = read_if_present;
  std::vector<std::filesystem::path> folders;
  // Grows with each header that could not be found, and so became an #error.
  std::vector<std::string> missing;
  // Such a header is left to the compiler instead, as a toolkit include.
  bool has_toolkit = false;

  // See expand_includes(). The compiler's messages will call the source `name`.
  std::string expand(std::string_view source, const std::filesystem::path& file,
                     const std::string& name);
};

// Whether the line is just `#include <NAME>`, where NAME cannot lead out of the compiler's folders.
bool is_toolkit_include(std::string_view line);

// The text with spaces in place of its comments, line ends inside them included.
std::string without_comments(std::string text);

// Where the source might make a compiler open a file, or npos. Compilers differ on where comments
// and strings end, so it errs towards finding something.
size_t find_file_access(std::string_view source);

}  // namespace shortlist::kernels
