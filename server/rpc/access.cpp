#include "server/rpc/access.h"

#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>

#include "kernels/base/error.h"
#include "kernels/base/files.h"

namespace shortlist::server {
namespace {

namespace fs = std::filesystem;
using kernels::BadInput;

gid_t group_id(const std::string& name) {
  if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
  throw BadInput(fmt::format("--group: there is no group '{}'", name));
}

bool is_host_and_port(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == 0 || colon == std::string::npos || address.find('/') != std::string::npos) {
    return false;
  }
  uint16_t port = 0;
  const char* end = address.data() + address.size();
  const auto [rest, error] = std::from_chars(&address[colon + 1], end, port);
  return error == std::errc() && rest == end && port > 0 &&
         (address.front() == '[' || address.find(':') == colon) &&
         !address.starts_with("unix-abstract:");
}

std::string read_pem(const std::string& file) {
  std::string text = kernels::read_text_file(file);
  if (text.find("-----BEGIN ") == std::string::npos) throw BadInput(file + " is not a PEM file");
  return text;
}

}  // namespace

kernels::Descriptor claim(const fs::path& lock_file, const fs::path& what) {
  std::optional<kernels::Descriptor> lock = kernels::try_lock(lock_file);
  if (!lock) throw std::runtime_error(fmt::format("another daemon is using {}", what.string()));
  return std::move(*lock);
}

Access::Access(const DaemonOptions& options, const fs::path& home) {
  if (!options.group.empty()) group_ = group_id(options.group);
  if (options.listen.empty()) add_socket(kernels::socket_path(home));
  for (const std::string& address : options.listen) {
    if (address.starts_with("unix:")) {
      add_socket(address.substr(5));
    } else if (is_host_and_port(address)) {
      tcp_.addresses.push_back(address);
    } else {
      throw BadInput(fmt::format("--listen takes unix:PATH or HOST:PORT, not '{}'", address));
    }
  }
  if (tcp_.addresses.empty()) return;
  if (options.tls_cert.empty() || options.tls_key.empty() ||
      (options.token_file.empty() && options.client_ca.empty())) {
    throw BadInput(
        "TCP needs --tls-cert and --tls-key, and --token-file or --client-ca, on loopback too: "
        "whoever can connect can run code as the daemon's user");
  }
  tcp_.certificate = read_pem(options.tls_cert);
  tcp_.key = read_pem(options.tls_key);
  if (!options.client_ca.empty()) tcp_.client_ca = read_pem(options.client_ca);
  if (!options.token_file.empty()) tcp_.token = kernels::read_token(options.token_file);
}

void Access::add_socket(const fs::path& file) {
  const fs::path whole = fs::absolute(file).lexically_normal();
  struct stat folder{};
  if (stat(whole.parent_path().c_str(), &folder) != 0) {
    throw BadInput(fmt::format("--listen: there is no folder {}", whole.parent_path().string()));
  }
  if (group_ && (folder.st_mode & (folder.st_gid == *group_ ? S_IXGRP : S_IXOTH)) == 0) {
    throw BadInput(fmt::format(
        "the group cannot enter {}: give --listen unix:PATH in a folder that it can enter",
        whole.parent_path().string()));
  }
  // gRPC would take a live socket over from another daemon.
  sockets_.push_back({whole, kernels::SocketName(whole), claim(whole.string() + ".lock", whole)});
}

void Access::admit_group() const {
  if (!group_) return;
  for (const Socket& socket : sockets_) {
    if (chown(socket.file.c_str(), -1, *group_) != 0 || chmod(socket.file.c_str(), 0660) != 0) {
      kernels::throw_errno("cannot give " + socket.file.string() + " to the group");
    }
  }
}

}  // namespace shortlist::server
