#pragma once

#include <filesystem>
#include <string_view>

#include "kernels/base/posix.h"

namespace shortlist::cli {

// A file that gets its name only once it is whole, so that a failure spoils nothing.
class NewFile {
 public:
  // Throws BadInput if it cannot be made there.
  NewFile(std::filesystem::path file, std::filesystem::perms permissions);
  ~NewFile();
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  void write(std::string_view bytes);
  void finish();

 private:
  std::filesystem::path file_;
  std::filesystem::path draft_;
  kernels::Descriptor descriptor_;
};

}  // namespace shortlist::cli
