#pragma once

#include <map>
#include <string>

#include "server/worker/backend.h"

namespace shortlist::worker {

// The programs that were loaded last.
class ProgramCache {
 public:
  explicit ProgramCache(const Context& context) : context_(context) {}

  // By its id or, if it has none, by its text. Throws BuildError.
  std::shared_ptr<const LoadedProgram> load(const v1::Program& program) {
    std::string key = program.id();
    if (key.empty()) {
      key = program.build_options() + '\n' + program.source();
      for (const std::string& name : program.names()) key += '\n' + name;
    }
    if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
    if (programs_.size() == kMaxLoadedPrograms) programs_.clear();
    return programs_.emplace(key, context_.load(program)).first->second;
  }

 private:
  // A usual search loads fewer, so its final round loads none again. `collect` loads thousands,
  // and each holds device memory or a shared library.
  static constexpr size_t kMaxLoadedPrograms = 32;

  const Context& context_;
  std::map<std::string, std::shared_ptr<const LoadedProgram>> programs_;
};

}  // namespace shortlist::worker
