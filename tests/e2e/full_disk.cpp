// Preloaded into the daemon, it makes SQLite's writes find no space while the file that FULL_DISK
// names exists.

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  if (const char* flag = std::getenv("FULL_DISK"); flag != nullptr && access(flag, F_OK) == 0) {
    errno = ENOSPC;
    return -1;
  }
  return reinterpret_cast<decltype(&pwrite64)>(dlsym(RTLD_NEXT, "pwrite64"))(file, bytes, size,
                                                                             offset);
}
