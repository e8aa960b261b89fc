#include "kernels/base/node_folder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>
#include <vector>

#include "kernels/base/identity.h"
#include "kernels/base/posix.h"

namespace shortlist::kernels {
namespace {

namespace fs = std::filesystem;

struct FileSystem {
  // As statfs() gives it.
  uint32_t magic;
  const char* name;
};

constexpr uint32_t kFuse = 0x65735546;
constexpr auto kShared = std::to_array<FileSystem>({
    {0x6969, "NFS"},
    {0x0BD00BD0, "Lustre"},
    {0x47504653, "GPFS"},
    {0x19830326, "BeeGFS"},
    {0x00C36400, "CephFS"},
    {0xAAD7AAEA, "PanFS"},
    {0x18031977, "WekaFS"},
    {0x20030528, "OrangeFS"},
    {0xBEEFDEAD, "StorNext"},
    {0x01161970, "GFS2"},
    {0x7461636F, "OCFS2"},
    {0x5346414F, "AFS"},
    {0x6B414653, "AFS"},
    {0x517B, "SMB"},
    {0xFF534D42, "SMB"},
    {0xFE534D42, "SMB"},
    {kFuse, "FUSE"},
});

// These serve a disk of the machine or of its host. Any other, such as GlusterFS, may be shared.
constexpr std::array kLocalFuseTypes{"fuseblk", "virtiofs", "fuse.fuse-overlayfs", "fuse.mergerfs"};

// 64 bits tell one user's folders apart, and leave a socket's path well within 107 bytes.
constexpr size_t kNameDigits = 16;

bool is_local_fuse(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return false;
  const std::string device = fmt::format(" {}:{} ", major(status.st_dev), minor(status.st_dev));
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(device) == std::string::npos) continue;
    return std::ranges::any_of(kLocalFuseTypes, [&](const char* type) {
      return line.find(fmt::format(" - {} ", type)) != std::string::npos;
    });
  }
  return false;
}

// Another user may have taken the name, to be handed our kernels or to hand us binaries.
bool make_private(const fs::path& folder) {
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

// Not TMPDIR or XDG_RUNTIME_DIR, which differ between a user's jobs and logins on one node.
std::vector<std::string> places() {
  const fs::path chosen = environment_variable("SHORTLIST_NODE_DIR");
  if (!chosen.empty()) return {absolute(chosen)};
  return {"/tmp", "/var/tmp", "/dev/shm"};
}

}  // namespace

std::string shared_file_system(const fs::path& path) {
  std::error_code ignored;
  fs::path nearest = absolute(path, ignored);
  struct statfs found{};
  while (statfs(nearest.c_str(), &found) != 0) {
    if (errno == EINTR) continue;
    if (!nearest.has_relative_path()) return "";
    nearest = nearest.parent_path();
  }
  const auto magic = static_cast<uint32_t>(found.f_type);
  const auto* const kind = std::ranges::find(kShared, magic, &FileSystem::magic);
  return kind == kShared.end() || (magic == kFuse && is_local_fuse(nearest)) ? "" : kind->name;
}

fs::path node_folder(const fs::path& folder) {
  const std::string kind = shared_file_system(folder);
  if (kind.empty()) return folder;
  // Containers may share a /tmp, and still be different nodes.
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  const fs::path whole = weakly_canonical(absolute(folder)) / "";
  const std::string name = hash_parts({host.data(), whole.string()}).substr(0, kNameDigits);
  for (const fs::path place : places()) {
    const fs::path own = place / fmt::format("shortlist-{}", geteuid());
    if (shared_file_system(place).empty() && make_private(own) && make_private(own / name)) {
      return own / name;
    }
  }
  throw std::runtime_error(fmt::format(
      "{} is on {}, so sockets and locks need a private folder on this node, and none can be made "
      "in {}; set SHORTLIST_NODE_DIR to a folder on a local disk",
      folder.string(), kind, fmt::join(places(), ", ")));
}

}  // namespace shortlist::kernels
