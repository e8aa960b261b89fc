#include "kernels/analysis/plan_source.h"

#include <algorithm>
#include <array>

#include "kernels/analysis/parser/predefined.h"

namespace shortlist::kernels::analysis {
namespace {

// Takes the next word, in which double quotes guard spaces.
std::string take_option(std::string_view& options) {
  options.remove_prefix(std::min(options.find_first_not_of(' '), options.size()));
  std::string word;
  for (bool quoted = false; !options.empty() && (quoted || options[0] != ' ');
       options.remove_prefix(1)) {
    if (options[0] == '"') {
      quoted = !quoted;
    } else {
      word += options[0];
    }
  }
  return word;
}

}  // namespace

Macros macros_of(std::string_view options) {
  Macros macros;
  while (!options.empty()) {
    const std::string option = take_option(options);
    if (!option.starts_with("-D")) continue;
    const std::string definition = option == "-D" ? take_option(options) : option.substr(2);
    const size_t equals = definition.find('=');
    macros[definition.substr(0, equals)] =
        equals == std::string::npos ? "1" : definition.substr(equals + 1);
  }
  return macros;
}

ParseCache& cache_for(const v1::Device& device) {
  static std::array<ParseCache, 4> caches{
      ParseCache(predefined_macros(false, false)), ParseCache(predefined_macros(false, true)),
      ParseCache(predefined_macros(true, false)), ParseCache(predefined_macros(true, true))};
  const bool has_double = !device.has_has_double() || device.has_double();
  const bool has_images = !device.has_has_images() || device.has_images();
  return caches.at((has_double ? 2 : 0) + (has_images ? 1 : 0));
}

}  // namespace shortlist::kernels::analysis
