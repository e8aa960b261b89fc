#pragma once

#include "datasets/store/store.h"

namespace shortlist::server {

// Gives a program its binary and all else that its build left, if the store still has that.
inline void add_stored_binary(datasets::Store& store, v1::Program& program) {
  const std::optional<v1::Program> built = store.program(program.id());
  if (!built) return;
  program.clear_names();
  program.clear_lowered_names();
  program.MergeFrom(*built);
}

}  // namespace shortlist::server
