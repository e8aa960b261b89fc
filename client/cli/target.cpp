#include "client/cli/target.h"

#include <fmt/core.h>

#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "client/cli/terminal.h"
#include "kernels/error.h"
#include "kernels/json.h"
#include "kernels/records.h"

namespace shortlist::cli {
namespace {

void add_key(kernels::Problem& problem, const std::string& key, const kernels::Value& value) {
  if (!problem.emplace(key, value).second) {
    throw kernels::BadInput(fmt::format("--problem gives '{}' twice: keep one", key));
  }
}

}  // namespace

kernels::Problem parse_problem(std::string_view text) {
  kernels::Problem problem;
  std::istringstream pairs{std::string(text)};
  for (std::string pair; std::getline(pairs, pair, ',');) {
    const size_t equals = pair.find('=');
    const std::string key = boost::trim_copy(pair.substr(0, equals));
    const std::string value = boost::trim_copy(pair.substr(equals + 1));
    if (std::ranges::count(pair, '=') != 1 || key.empty() || value.empty()) {
      throw kernels::BadInput(fmt::format(
          "--problem takes KEY=VALUE pairs with commas between them, as in m=512,n=256, not '{}'",
          pair));
    }
    add_key(problem, key, value);
  }
  return problem;
}

kernels::Problem merged_problem(const Options& options) {
  kernels::Problem merged;
  for (const kernels::Problem& problem : options.problems) {
    for (const auto& [key, value] : problem) add_key(merged, key, value);
  }
  return merged;
}

kernels::LoadedSpec load_spec(const Options& options) {
  kernels::LoadedSpec loaded = kernels::load_kernel(options.kernel);
  print_notes(loaded.notes);
  return loaded;
}

Subject load_subject(const Options& options, const kernels::Problem& problem) {
  Subject subject;
  if (kernels::is_built_in(options.kernel)) {
    subject.target.set_built_in(options.kernel);
  } else {
    kernels::LoadedSpec loaded = load_spec(options);
    *subject.target.mutable_spec() = std::move(loaded.spec);
    subject.blobs.insert(loaded.blobs.begin(), loaded.blobs.end());
  }
  *subject.target.mutable_problem() = kernels::to_proto(problem);
  if (!options.device_file.empty()) {
    *subject.target.mutable_device_profile() = kernels::load_device_file(options.device_file);
  } else if (!options.devices.empty()) {
    subject.target.set_device_selector(options.devices[0]);
  }
  return subject;
}

}  // namespace shortlist::cli
