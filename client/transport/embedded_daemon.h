#pragma once

// A daemon that serves one process, for want of one that is running.

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>

#include "client/transport/endpoint.h"

namespace shortlist::client {

class Channel;

// The caller owns the descriptors, and waits for the process.
struct EmbeddedDaemon {
  pid_t pid = 0;
  // Our end of its stdin. It exits when this closes, and so also if we are killed.
  int lifeline = -1;
  // Connected to it.
  int socket = -1;
};

// It writes to the descriptor `log`. Throws Error.
EmbeddedDaemon spawn_daemon(const std::filesystem::path& program, const std::filesystem::path& home,
                            int log);

// For one that has been told to stop. Returns its exit status, or 0 if it has none. It is safe in a
// signal handler.
int await_daemon(pid_t pid);

bool is_listening(const std::string& socket);

// To the endpoint's daemon or, if that has to be started, to this process's own for that home.
std::shared_ptr<const Channel> open_channel(const Endpoint& endpoint);

}  // namespace shortlist::client
