#include "kernels/spec/problem_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "kernels/base/error.h"

namespace shortlist::kernels {
namespace {

void add(Settings& settings, const std::string& key, const Value& value, std::string_view what) {
  if (!settings.emplace(key, value).second) {
    throw BadInput(fmt::format("the {} gives '{}' twice: keep one", what, key));
  }
}

Settings parse(std::string_view text, std::string_view what, std::string_view example) {
  Settings settings;
  std::istringstream pairs{std::string(text)};
  for (std::string pair; std::getline(pairs, pair, ',');) {
    const size_t equals = pair.find('=');
    const std::string key = boost::trim_copy(pair.substr(0, equals));
    const std::string value = boost::trim_copy(pair.substr(equals + 1));
    if (std::ranges::count(pair, '=') != 1 || key.empty() || value.empty()) {
      throw BadInput(
          fmt::format("a {} is KEY=VALUE pairs with commas between them, as in {}, not '{}'", what,
                      example, pair));
    }
    add(settings, key, value, what);
  }
  return settings;
}

}  // namespace

void add_key(Problem& problem, const std::string& key, const Value& value) {
  add(problem, key, value, "problem");
}

Problem parse_problem(std::string_view text) { return parse(text, "problem", "m=512,n=256"); }

Config parse_config(std::string_view text) { return parse(text, "config", "GROUP=64,TILE=2"); }

}  // namespace shortlist::kernels
