#include "datasets/formats/text_file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <system_error>
#include <utility>

namespace shortlist::datasets {
namespace {

// More than a title and a header of a few hundred columns take.
constexpr unsigned kPieceBytes = 1 << 20;

[[noreturn]] void unreadable() {
  throw UnreadableText("cannot read it: " + std::generic_category().message(errno));
}

}  // namespace

TextFile::TextFile(const std::filesystem::path& file)
    : input_(gzopen(file.c_str(), "rbe"), gzclose) {
  if (!input_) unreadable();
  read_piece();
  if (piece_.starts_with("\ufeff")) piece_.erase(0, 3);
}

std::string_view TextFile::next() {
  if (std::exchange(has_begun_, true)) read_piece();
  return piece_;
}

void TextFile::read_piece() {
  lines_before_ += std::ranges::count(piece_, '\n');
  piece_.assign(held_).resize(held_.size() + kPieceBytes);
  const int size = gzread(input_.get(), &piece_[held_.size()], kPieceBytes);
  int error = Z_OK;
  gzerror(input_.get(), &error);
  if (error == Z_ERRNO) unreadable();
  if (error != Z_OK) throw UnreadableText("its gzip data is damaged or cut short; copy it again");
  piece_.resize(held_.size() + size);
  const bool has_more = std::cmp_equal(size, kPieceBytes);

  namespace utf = boost::locale::utf;
  size_t end = piece_.size() - (has_more && piece_.ends_with('\r') ? 1 : 0);
  for (auto next = piece_.begin(); next != piece_.end();) {
    const auto start = next;
    const utf::code_point letter = utf::utf_traits<char>::decode(next, piece_.end());
    if (utf::is_valid_codepoint(letter)) continue;
    if (letter != utf::incomplete || !has_more) {
      throw UnreadableText(
          fmt::format("line {}: it is not UTF-8 text; save it as CSV or JSON in UTF-8",
                      lines_before_ + std::count(piece_.begin(), start, '\n') + 1));
    }
    end = start - piece_.begin();
  }
  held_ = piece_.substr(end);
  piece_.resize(end);
}

}  // namespace shortlist::datasets
