#include "server/worker/backend.h"

#include <map>

namespace shortlist::worker {

// The build embeds them.
const std::map<std::string_view, std::string_view>& worker_files();

std::string own_source(const std::string& file) { return std::string(worker_files().at(file)); }

const LoadedProgram& Context::own_program(const std::string& name,
                                          const std::string& options) const {
  auto& loaded = own_programs_[name + " " + options];
  if (!loaded) {
    v1::Program program;
    program.set_source(own_source(own_file(name)));
    program.set_build_options(options);
    loaded = load(program);
  }
  return *loaded;
}

}  // namespace shortlist::worker
