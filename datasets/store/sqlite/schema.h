#pragma once

#include "datasets/store/sqlite/sqlite.h"

namespace shortlist::datasets {

// Readies a connection for writing, and brings the file to the current version. It throws, having
// written nothing, for a file that is damaged, another program's or from a newer version.
void prepare_store(sqlite::Connection& connection);

}  // namespace shortlist::datasets
