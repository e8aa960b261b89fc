#pragma once

// A store that is named by a path, in the layout that is safe there.

#include "datasets/store/store.h"

namespace shortlist::datasets {

// Where the store that `file` names is, if nodes share it.
std::filesystem::path shared_folder_of(const std::filesystem::path& file);

// On a local disk, the SQLite file. On a file system that nodes share, and wherever that folder
// exists already, the shared folder, which first takes in what any SQLite file there holds.
std::unique_ptr<Store> open_file_store(const std::filesystem::path& file,
                                       uint64_t program_cache_bytes = kDefaultProgramCacheBytes);

}  // namespace shortlist::datasets
