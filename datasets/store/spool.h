#pragma once

// Room for more than memory should hold. A fault of the disk throws std::system_error.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/posix.h"

namespace shortlist::datasets {

// Bytes that move from memory to a file once they are many. The file has no name, so it goes with
// the process, however that ends.
class Scratch {
 public:
  // With no folder, the bytes stay in memory.
  explicit Scratch(std::filesystem::path folder) : folder_(std::move(folder)) {}

  uint64_t size() const { return size_; }
  // Adds zeros.
  void grow(uint64_t bytes);
  // These two stay within the size.
  void write(uint64_t offset, std::span<const char> bytes);
  void read(uint64_t offset, std::span<char> bytes) const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path folder_;
  uint64_t size_ = 0;
  std::string memory_;
  kernels::Descriptor file_;
};

// Lists of records, which may grow in any order and are then read one list at a time.
class Spool {
 public:
  explicit Spool(std::filesystem::path folder) : scratch_(std::move(folder)) {}

  // Returns its number.
  size_t add_list();
  void add(size_t list, std::string_view record);
  // In the order in which they were added. `take` may not add to this spool.
  void for_each(size_t list, const std::function<void(std::string_view)>& take) const;

 private:
  struct Extent {
    uint64_t offset;
    uint64_t size;
  };
  struct List {
    std::vector<Extent> saved;
    std::string unsaved;
  };

  void save();

  Scratch scratch_;
  std::vector<List> lists_;
  size_t unsaved_bytes_ = 0;
};

}  // namespace shortlist::datasets
