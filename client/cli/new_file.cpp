#include "client/cli/new_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "kernels/base/error.h"

namespace shortlist::cli {

NewFile::NewFile(std::filesystem::path file, std::filesystem::perms permissions)
    : file_(std::move(file)), draft_(fmt::format("{}.{}.part", file_.string(), getpid())) {
  if (exists(file_) && !is_regular_file(file_)) {
    throw kernels::BadInput(fmt::format("{} is not a plain file: name one", file_.string()));
  }
  descriptor_ = kernels::Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                         static_cast<mode_t>(permissions)));
  if (descriptor_.number() < 0) {
    throw kernels::BadInput(
        fmt::format("cannot write {}: {}", file_.string(), std::strerror(errno)));
  }
}

NewFile::~NewFile() { unlink(draft_.c_str()); }

void NewFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_.number(), bytes.data(), bytes.size());
    if (written < 0) kernels::throw_errno("cannot write " + file_.string());
    bytes.remove_prefix(written);
  }
}

void NewFile::finish() {
  if (fsync(descriptor_.number()) != 0) kernels::throw_errno("cannot write " + file_.string());
  rename(draft_, file_);
}

}  // namespace shortlist::cli
