#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "kernels/base/home.h"
#include "server/base/options.h"

namespace shortlist::server {

// Where the daemon listens, and who may call it there. It holds its sockets against other daemons.
class Access {
 public:
  // Nowhere.
  Access() = default;
  // Throws BadInput for options that would leave the daemon open to others than they name.
  Access(const DaemonOptions& options, const std::filesystem::path& home);

  struct Socket {
    std::filesystem::path file;
    kernels::SocketName name;
    kernels::Descriptor claim;
  };
  const std::vector<Socket>& sockets() const { return sockets_; }
  // Once the sockets exist, opens them to the group, if there is one.
  void admit_group() const;

  struct Tcp {
    // Each is HOST:PORT.
    std::vector<std::string> addresses;
    // In PEM.
    std::string certificate;
    std::string key;
    // At least one of these is not empty, and a caller must satisfy each that is not.
    std::string client_ca;
    std::string token;
  };
  const Tcp& tcp() const { return tcp_; }

 private:
  void add_socket(const std::filesystem::path& file);

  std::optional<gid_t> group_;
  std::vector<Socket> sockets_;
  Tcp tcp_;
};

// Throws, naming `what`, if another daemon holds the lock.
kernels::Descriptor claim(const std::filesystem::path& lock_file,
                          const std::filesystem::path& what);

}  // namespace shortlist::server
