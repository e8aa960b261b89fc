#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace shortlist::kernels {

// Follows a source's directives, to tell where a guarded header is sure to have been read already,
// whatever macros the compiler is given.
class IncludeGuards {
 public:
  // Call it for every directive but a header's own guard. `rest` is what follows its name.
  void see(std::string_view directive, std::string_view rest);

  // A header that has this guard is included here. Returns whether that adds nothing.
  // `is_asked_for` says that the include stands alone between `#ifndef GUARD` and `#endif`.
  bool include(const std::string& guard, bool is_asked_for);
  // Whether the guard is this file's alone, so that nothing else can keep the file from being read.
  bool is_own(const std::string& guard, const std::string& file);

 private:
  std::string unique_condition();

  // Those of the open branches. Two that are equal hold or fail together.
  std::vector<std::string> conditions_;
  size_t unique_conditions_ = 0;
  // The macros that the source has defined or undefined so far.
  std::set<std::string, std::less<>> changed_;
  // By guard: each set of conditions under which its header was included.
  std::map<std::string, std::vector<std::set<std::string>>, std::less<>> included_;
  std::map<std::string, std::string> owners_;
};

// The names and numbers in a directive.
std::vector<std::string> words_in(std::string_view text);

}  // namespace shortlist::kernels
