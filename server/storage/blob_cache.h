#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace shortlist::server {

// Callers' data for filling arguments, as files named by their SHA-256. It is a cache: past its
// limit, those that were used longest ago go, and callers send them again.
class BlobCache {
 public:
  static constexpr uint64_t kMaxBlobBytes = uint64_t{8} << 30;
  static constexpr uint64_t kMaxTotalBytes = uint64_t{16} << 30;

  explicit BlobCache(std::filesystem::path folder, uint64_t max_total_bytes = kMaxTotalBytes);

  // Stores the chunks that `read` gives until it returns false, and returns their hash.
  std::string add(const std::function<bool(std::string& chunk)>& read);

  // Throws BadInput if `blob` is not a hash.
  std::optional<std::filesystem::path> find(const std::string& blob) const;

 private:
  void evict() const;

  std::filesystem::path folder_;
  uint64_t max_total_bytes_;
};

}  // namespace shortlist::server
