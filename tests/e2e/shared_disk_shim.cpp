// Preloaded, it makes the folder SHARED_DISK seem to be on the file system whose statfs() number is
// SHARED_MAGIC, and the host seem to be NODE_NAME. What is not safe there fails, and is written to
// the file SHARED_MISUSE: locks, shared mappings and sockets. As on NFS, it has no nameless files.
// The process kills itself at the call of rename() or unlink() there whose number is KILL_AT.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace {

namespace fs = std::filesystem;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_shared(const fs::path& path) {
  const int before = errno;
  std::error_code ignored;
  const std::string whole = weakly_canonical(absolute(path, ignored), ignored) / "";
  errno = before;
  return whole.starts_with(setting("SHARED_DISK") + "/");
}

fs::path path_of(int file) { return "/proc/self/fd/" + std::to_string(file); }

bool refuses(const char* what, const fs::path& path) {
  if (!is_shared(path)) return false;
  std::ofstream(setting("SHARED_MISUSE"), std::ios::app) << what << ' ' << weakly_canonical(path);
  errno = ENOSYS;
  return true;
}

void count_change(const char* path) {
  static std::atomic<int> changes = 0;
  if (is_shared(path) && std::to_string(++changes) == setting("KILL_AT")) kill(getpid(), SIGKILL);
}

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int statfs(const char* path, struct statfs* found) noexcept {
  const int status = REAL(statfs)(path, found);
  if (status == 0 && is_shared(path)) found->f_type = std::stol(setting("SHARED_MAGIC"));
  return status;
}

int gethostname(char* name, size_t size) noexcept {
  std::snprintf(name, size, "%s", setting("NODE_NAME").c_str());
  return 0;
}

int flock(int file, int operation) noexcept {
  return refuses("flock", path_of(file)) ? -1 : REAL(flock)(file, operation);
}

// SQLite's calls are those for large files.
int fcntl64(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if ((command == F_SETLK || command == F_SETLKW) && refuses("lock", path_of(file))) return -1;
  return REAL(fcntl64)(file, command, argument);
}

void* mmap64(void* address, size_t size, int protection, int flags, int file,
             off64_t offset) noexcept {
  if ((flags & MAP_SHARED) != 0 && refuses("mmap", path_of(file))) return MAP_FAILED;
  return REAL(mmap64)(address, size, protection, flags, file, offset);
}

int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  if (address->sa_family == AF_UNIX &&
      refuses("bind", &reinterpret_cast<const sockaddr_un*>(address)->sun_path[0])) {
    return -1;
  }
  return REAL(bind)(socket, address, size);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  if ((flags & O_TMPFILE) == O_TMPFILE && is_shared(path)) {
    errno = EOPNOTSUPP;
    return -1;
  }
  return REAL(open)(path, flags, mode);
}

int rename(const char* from, const char* to) noexcept {
  count_change(to);
  return REAL(rename)(from, to);
}

int unlink(const char* path) noexcept {
  count_change(path);
  return REAL(unlink)(path);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
