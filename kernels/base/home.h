#pragma once

// Where the daemon and its clients meet.

#include <filesystem>
#include <string>

#include "kernels/base/posix.h"

namespace shortlist::kernels {

inline constexpr int kMaxMessageBytes = 64 << 20;
// How often a client with a call under way asks whether the daemon is still there.
inline constexpr int kClientPingMs = 10000;
// Calls with the same value in this header are one client's.
inline constexpr const char* kClientHeader = "shortlist-client";

// SHORTLIST_HOME, or else the XDG data folder. It need not exist.
std::filesystem::path home_folder();

// The socket that a daemon in this home listens on by default.
std::filesystem::path socket_path(const std::filesystem::path& home);

// A name by which this process can reach a socket while the object lasts. A socket's path may have
// only 107 bytes, so a longer one is reached through a descriptor of its folder.
class SocketName {
 public:
  explicit SocketName(const std::filesystem::path& socket);

  const std::string& path() const { return path_; }
  // As a gRPC address.
  std::string address() const;

 private:
  std::string path_;
  Descriptor folder_;
};

// The token in a file, less the white space around it. Throws BadInput if it is not one.
std::string read_token(const std::filesystem::path& file);

}  // namespace shortlist::kernels
