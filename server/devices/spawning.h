#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace shortlist::server {

// Starts a worker on `socket`, in a process group of its own. Of the daemon's environment it gets
// only what drivers need, and the variables that `passed_on` names. One that only `compiles` gets a
// lighter context.
pid_t spawn_worker(int socket, const std::vector<std::string>& passed_on, bool compiles);

}  // namespace shortlist::server
