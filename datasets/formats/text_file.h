#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/base/error.h"

struct gzFile_s;

namespace shortlist::datasets {

// The file is unreadable or in another encoding. The message has any line that it needs.
class UnreadableText : public kernels::BadInput {
 public:
  using BadInput::BadInput;
};

// A UTF-8 file, plain or gzipped, without its byte order mark. It is read once, so it may be a
// pipe. Each call may throw UnreadableText.
class TextFile {
 public:
  explicit TextFile(const std::filesystem::path& file);

  // The first piece, which is long enough to tell the format by. Valid until next() is called.
  std::string_view head() const { return piece_; }
  // The first or next piece, which is empty at the end and valid until the next call. It splits
  // neither a character nor a CR from its LF.
  std::string_view next();

 private:
  void read_piece();

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> input_;
  std::string piece_;
  // What was read past the piece's end.
  std::string held_;
  bool has_begun_ = false;
  size_t lines_before_ = 0;
};

}  // namespace shortlist::datasets
