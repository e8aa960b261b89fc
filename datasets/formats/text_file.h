#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace shortlist::datasets {

inline constexpr size_t kMaxTextBytes = size_t{1} << 30;

// A UTF-8 file, plain or gzipped, without its byte order mark. Throws BadInput if it is unreadable,
// in another encoding, or longer than the limit once unpacked.
std::string read_text(const std::filesystem::path& file, size_t limit_bytes = kMaxTextBytes);

}  // namespace shortlist::datasets
