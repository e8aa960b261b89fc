#include "kernels/spec/problem_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "kernels/base/error.h"

namespace shortlist::kernels {

void add_key(Problem& problem, const std::string& key, const Value& value) {
  if (!problem.emplace(key, value).second) {
    throw BadInput(fmt::format("the problem gives '{}' twice: keep one", key));
  }
}

Problem parse_problem(std::string_view text) {
  Problem problem;
  std::istringstream pairs{std::string(text)};
  for (std::string pair; std::getline(pairs, pair, ',');) {
    const size_t equals = pair.find('=');
    const std::string key = boost::trim_copy(pair.substr(0, equals));
    const std::string value = boost::trim_copy(pair.substr(equals + 1));
    if (std::ranges::count(pair, '=') != 1 || key.empty() || value.empty()) {
      throw BadInput(fmt::format(
          "a problem is KEY=VALUE pairs with commas between them, as in m=512,n=256, not '{}'",
          pair));
    }
    add_key(problem, key, value);
  }
  return problem;
}

}  // namespace shortlist::kernels
