#pragma once

#include "datasets/store/store.h"

namespace shortlist::datasets::shared {

// A store that is a folder of files, for nodes that share a file system. It needs no lock and no
// shared memory. docs/store.md describes the files.
std::unique_ptr<Store> open_store(const std::filesystem::path& folder,
                                  uint64_t program_cache_bytes);

// Adds what a SQLite store holds to the `store` in `folder`, once for each state of that file. The
// file and its log, which need not exist, are only copied, so they get no lock and do not change.
void take_in(const std::filesystem::path& file, const std::filesystem::path& folder, Store& store);

}  // namespace shortlist::datasets::shared
