#include "client/cli/layout.h"

#include <fmt/core.h>

#include "client/transport/endpoint.h"
#include "kernels/base/node_folder.h"

namespace shortlist::cli {

Layout::Layout(const v1::GetStatusResponse& status, const std::string& server) {
  if (!status.store().starts_with('/')) {
    store = "postgresql";
    description = "a PostgreSQL database";
  } else if (status.store().ends_with(".shared")) {
    store = "shared";
    description = "files that nodes share";
  } else {
    store = "sqlite";
    description = "a SQLite file";
  }
  const std::string home = client::find_endpoint(server).home;
  if (home.empty()) return;
  node_folder = kernels::node_folder(home);
  const std::string file_system = kernels::shared_file_system(home);
  description += file_system.empty()
                     ? "; the home is on a local disk"
                     : fmt::format("; the home is on {}, so this node's socket and locks are in {}",
                                   file_system, node_folder);
}

}  // namespace shortlist::cli
