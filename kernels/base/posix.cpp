#include "kernels/base/posix.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace shortlist::kernels {

namespace {

std::optional<Descriptor> take_lock(const std::filesystem::path& file, int flags) {
  Descriptor descriptor(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (descriptor.number() < 0) throw_errno("cannot open " + file.string());
  while (flock(descriptor.number(), LOCK_EX | flags) != 0) {
    if (errno == EWOULDBLOCK) return std::nullopt;
    if (errno != EINTR) throw_errno("cannot lock " + file.string());
  }
  return descriptor;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<Descriptor> try_lock(const std::filesystem::path& file) {
  return take_lock(file, LOCK_NB);
}

Descriptor lock(const std::filesystem::path& file) { return *take_lock(file, 0); }

std::filesystem::path program_folder() {
  static const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return folder;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void throw_errno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

}  // namespace shortlist::kernels
