#pragma once

// Descriptors, file locks, the environment and errno.

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace shortlist::kernels {

// An open file descriptor, or none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// Takes the file's exclusive lock, which excludes other threads as well as other processes, and
// ends with the descriptor or the process. Absent if another has it.
std::optional<Descriptor> try_lock(const std::filesystem::path& file);

// The same, but it waits.
Descriptor lock(const std::filesystem::path& file);

// The folder of the running program, where the product's other programs are too.
std::filesystem::path program_folder();

// Empty if it is not set.
std::string environment_variable(const char* name);

[[noreturn]] void throw_errno(const std::string& what);

}  // namespace shortlist::kernels
