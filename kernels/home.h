#pragma once

// Where the daemon and its clients meet.

#include <filesystem>

namespace shortlist::kernels {

inline constexpr int kMaxMessageBytes = 64 << 20;

// SHORTLIST_HOME, or else the XDG data folder. It need not exist.
std::filesystem::path home_folder();

// The socket that a daemon in this home listens on by default.
std::filesystem::path socket_path(const std::filesystem::path& home);

}  // namespace shortlist::kernels
