#include "server/storage/blob_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/base/posix.h"

namespace shortlist::server {

namespace fs = std::filesystem;
using kernels::Descriptor;
using kernels::throw_errno;

BlobCache::BlobCache(fs::path folder, uint64_t max_total_bytes)
    : folder_(std::move(folder)), max_total_bytes_(max_total_bytes) {}

std::string BlobCache::add(const std::function<bool(std::string&)>& read) {
  fs::create_directories(folder_);
  // Nameless until it is whole, so that a failed upload leaves nothing behind.
  const Descriptor file(open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  if (file.number() < 0) throw_errno("cannot store data in " + folder_.string());
  kernels::Sha256 hash;
  uint64_t size = 0;
  for (std::string chunk; read(chunk);) {
    size += chunk.size();
    if (size > kMaxBlobBytes) {
      throw kernels::BadInput(
          fmt::format("an argument's data may have at most {} GiB", kMaxBlobBytes >> 30));
    }
    hash.add(chunk);
    for (std::string_view rest = chunk; !rest.empty();) {
      const ssize_t written = write(file.number(), rest.data(), rest.size());
      if (written < 0) throw_errno("cannot store data in " + folder_.string());
      rest.remove_prefix(written);
    }
  }
  std::string blob = hash.hex();
  const std::string nameless = fmt::format("/proc/self/fd/{}", file.number());
  const fs::path named = folder_ / blob;
  if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, named.c_str(), AT_SYMLINK_FOLLOW) != 0 &&
      errno != EEXIST) {
    throw_errno("cannot store " + named.string());
  }
  evict();
  return blob;
}

std::optional<fs::path> BlobCache::find(const std::string& blob) const {
  if (blob.size() != 64 || blob.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw kernels::BadInput("a blob must be named by its SHA-256, in lower-case hex");
  }
  std::error_code missing;
  fs::last_write_time(folder_ / blob, fs::file_time_type::clock::now(), missing);
  if (missing) return std::nullopt;
  return folder_ / blob;
}

void BlobCache::evict() const {
  struct Entry {
    fs::file_time_type used;
    uint64_t bytes;
    fs::path file;
  };
  std::vector<Entry> entries;
  // Another upload may be evicting too.
  std::error_code gone;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_)) {
    Entry entry{file.last_write_time(gone), file.file_size(gone), file.path()};
    if (!gone) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  uint64_t kept = 0;
  for (const Entry& entry : entries) {
    kept += entry.bytes;
    if (kept > max_total_bytes_) fs::remove(entry.file, gone);
  }
}

}  // namespace shortlist::server
