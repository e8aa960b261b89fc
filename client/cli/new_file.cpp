#include "client/cli/new_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "kernels/base/error.h"

namespace shortlist::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kCopyBytes = 1 << 20;

// While it lasts, a signal to stop waits. Blocking would not do, since another thread may take it.
class HeldSignals {
 public:
  HeldSignals() {
    struct sigaction hold{};
    hold.sa_handler = [](int signal) { held = signal; };
    hold.sa_flags = SA_RESTART;
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &hold, &before_[i]);
  }
  ~HeldSignals() {
    for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
    if (const int signal = held.exchange(0); signal != 0) raise(signal);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
  static inline std::atomic<int> held = 0;
  std::array<struct sigaction, kSignals.size()> before_{};
};

kernels::Descriptor create(const fs::path& file, int flags, fs::perms permissions) {
  return kernels::Descriptor(
      open(file.c_str(), flags | O_RDWR | O_CLOEXEC, static_cast<mode_t>(permissions)));
}

bool write_all(const kernels::Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.number(), bytes.data(), bytes.size());
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace

NewFile::NewFile(fs::path file, fs::perms permissions)
    : file_(std::move(file)),
      draft_(fmt::format("{}.{}.part", file_.string(), getpid())),
      permissions_(permissions) {
  if (exists(file_) && !is_regular_file(file_)) {
    throw kernels::BadInput(fmt::format("{} is not a plain file: name one", file_.string()));
  }
  descriptor_ = create(absolute(file_).parent_path(), O_TMPFILE, permissions);
  if (descriptor_.number() >= 0) return;
  // NFS, for one, cannot make a file that has no name.
  const HeldSignals held;
  descriptor_ = create(draft_, O_CREAT | O_EXCL, permissions);
  if (descriptor_.number() >= 0 && unlink(draft_.c_str()) == 0) return;
  const std::string failure = "cannot write " + file_.string();
  if (errno == ENOSPC || errno == EDQUOT || errno == EIO) kernels::throw_errno(failure);
  throw kernels::BadInput(fmt::format("{}: {}", failure, std::strerror(errno)));
}

void NewFile::write(std::string_view bytes) {
  if (!write_all(descriptor_, bytes)) kernels::throw_errno("cannot write " + file_.string());
}

void NewFile::finish() {
  if (fsync(descriptor_.number()) != 0) kernels::throw_errno("cannot write " + file_.string());
  const HeldSignals held;
  try {
    name_draft();
    rename(draft_, file_);
  } catch (...) {
    unlink(draft_.c_str());
    throw;
  }
}

void NewFile::name_draft() const {
  const std::string self = fmt::format("/proc/self/fd/{}", descriptor_.number());
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) == 0) return;
  // A file that has lost its name cannot get another.
  const kernels::Descriptor copy = create(draft_, O_CREAT | O_EXCL, permissions_);
  std::string bytes(kCopyBytes, '\0');
  for (off_t offset = 0; copy.number() >= 0;) {
    const ssize_t size = pread(descriptor_.number(), bytes.data(), bytes.size(), offset);
    if (size == 0 && fsync(copy.number()) == 0) return;
    if (size <= 0 || !write_all(copy, std::string_view(bytes).substr(0, size))) break;
    offset += size;
  }
  kernels::throw_errno("cannot write " + file_.string());
}

}  // namespace shortlist::cli
