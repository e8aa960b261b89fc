#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace shortlist::kernels {

// Text less its byte order mark and carriage returns. Throws BadInput, with `name`, for UTF-16.
std::string clean_text(std::string_view text, const std::string& name);

// A file's clean_text(). Throws BadInput if it cannot be read, or is over 16 MiB.
std::string read_text_file(const std::filesystem::path& file);

// The SHA-256 of a file of any size. Throws BadInput if it cannot be read.
std::string hash_file(const std::filesystem::path& file);

}  // namespace shortlist::kernels
