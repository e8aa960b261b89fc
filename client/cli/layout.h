#pragma once

#include <string>

#include "shortlist/v1/calls.pb.h"

namespace shortlist::cli {

// How a daemon keeps its state.
struct Layout {
  // `server` is as for --server.
  Layout(const v1::GetStatusResponse& status, const std::string& server);

  // "sqlite", "shared" or "postgresql".
  std::string store;
  // Where its socket and locks are. Empty for a daemon that was named, which may be on any node.
  std::string node_folder;
  std::string description;
};

}  // namespace shortlist::cli
