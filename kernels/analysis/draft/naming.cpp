#include "kernels/analysis/draft/naming.h"

#include <algorithm>
#include <cctype>

namespace shortlist::kernels::analysis {

bool mentions(std::string_view name, std::string_view patterns) {
  std::string words = "^";
  unsigned char previous = ' ';
  for (const unsigned char c : name) {
    if (c == '_' || (std::isupper(c) && std::islower(previous))) words += "$^";
    if (c != '_') words += static_cast<char>(std::tolower(c));
    previous = c;
  }
  words += '$';
  while (!patterns.empty()) {
    const size_t length = std::min(patterns.find(' '), patterns.size());
    if (words.find(patterns.substr(0, length)) != std::string::npos) return true;
    patterns.remove_prefix(std::min(length + 1, patterns.size()));
  }
  return false;
}

std::string lower_case(std::string name) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

std::string short_name(const std::string& kernel) {
  const std::string name = kernel.substr(0, kernel.find('<'));
  return name.substr(name.rfind(':') + 1);
}

}  // namespace shortlist::kernels::analysis
