#pragma once

// Folders that several nodes mount. Locks on them may be refused (Lustre's noflock) or hold within
// one node only (its localflock, and NFS's nolock), and a socket in one leads to one node alone.

#include <filesystem>
#include <string>

namespace shortlist::kernels {

// The kind of file system that `path` is on or would be made on, such as "NFS". Empty for a local
// one.
std::string shared_file_system(const std::filesystem::path& path);

// Where this node keeps the sockets, locks and caches that belong to `folder`. On a local disk that
// is `folder` itself. Otherwise it is a private one, which this call makes, and which may be wiped
// between jobs.
std::filesystem::path node_folder(const std::filesystem::path& folder);

}  // namespace shortlist::kernels
