#include "server/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace shortlist::server {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<Descriptor> try_lock(const std::filesystem::path& file) {
  Descriptor descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (descriptor.number() < 0) throw_errno("cannot open " + file.string());
  if (flock(descriptor.number(), LOCK_EX | LOCK_NB) == 0) return descriptor;
  if (errno != EWOULDBLOCK) throw_errno("cannot lock " + file.string());
  return std::nullopt;
}

std::filesystem::path program_folder() {
  static const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return folder;
}

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace shortlist::server
