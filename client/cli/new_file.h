#pragma once

#include <filesystem>
#include <string_view>

#include "kernels/base/posix.h"

namespace shortlist::cli {

// A file that gets its name only once it is whole, so that neither a failure nor a signal leaves
// part of one.
class NewFile {
 public:
  // Throws BadInput if it cannot be made there.
  NewFile(std::filesystem::path file, std::filesystem::perms permissions);

  void write(std::string_view bytes);
  void finish();

 private:
  void name_draft() const;

  std::filesystem::path file_;
  // A name that it has for a moment, beside its own.
  std::filesystem::path draft_;
  std::filesystem::perms permissions_;
  kernels::Descriptor descriptor_;
};

}  // namespace shortlist::cli
