#include "server/worker/backend.h"

#include <map>

namespace shortlist::worker {

// The build embeds them.
const std::map<std::string_view, std::string_view>& worker_files();

std::string own_source(const std::string& file) { return std::string(worker_files().at(file)); }

uint64_t Context::large_buffer_bytes() const {
  // A CPU has no bus, and the host's loops take a third of the time that the kernels do there.
  if (device().type() == "cpu") return UINT64_MAX;
  // Moving and checking this much, in all of a tuning's trials, takes about as long as one build.
  return 16 << 20;
}

const LoadedProgram& Context::own_program(const std::string& name,
                                          const std::string& options) const {
  auto& loaded = own_programs_[name + " " + options];
  if (!loaded) {
    v1::Program program;
    const std::string shared = "profiling/" + name + ".cl";
    program.set_source(worker_files().contains(shared)
                           ? own_source(own_file("dialect")) + own_source(shared)
                           : own_source(own_file(name)));
    program.set_build_options(options);
    loaded = load(program);
  }
  return *loaded;
}

}  // namespace shortlist::worker
