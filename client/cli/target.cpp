#include "client/cli/target.h"

#include "client/cli/terminal.h"
#include "kernels/base/records.h"
#include "kernels/spec/json.h"
#include "kernels/spec/problem_text.h"

namespace shortlist::cli {

kernels::Problem merged_problem(const Options& options) {
  kernels::Problem merged;
  for (const kernels::Problem& problem : options.problems) {
    for (const auto& [key, value] : problem) kernels::add_key(merged, key, value);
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
  subject.target.set_cache(options.cache);
  if (!options.device_file.empty()) {
    *subject.target.mutable_device_profile() = kernels::load_device_file(options.device_file);
  } else if (!options.devices.empty()) {
    subject.target.set_device_selector(options.devices[0]);
  }
  return subject;
}

}  // namespace shortlist::cli
