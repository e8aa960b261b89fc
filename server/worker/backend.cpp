#include "server/worker/backend.h"

#include <map>

namespace shortlist::worker {

// The build embeds them.
const std::map<std::string_view, std::string_view>& worker_files();

std::string own_source(const std::string& file) { return std::string(worker_files().at(file)); }

}  // namespace shortlist::worker
