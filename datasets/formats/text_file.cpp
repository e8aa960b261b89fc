#include "datasets/formats/text_file.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cerrno>
#include <memory>
#include <system_error>

#include "kernels/base/error.h"

namespace shortlist::datasets {
namespace {

using kernels::BadInput;

constexpr unsigned kChunkBytes = 1 << 18;

[[noreturn]] void unreadable() {
  throw BadInput("cannot read it: " + std::generic_category().message(errno));
}

std::string unpack(const std::filesystem::path& file, size_t limit_bytes) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> input(gzopen(file.c_str(), "rbe"), gzclose);
  if (!input) unreadable();
  std::string text;
  std::string chunk(kChunkBytes, '\0');
  for (int size = 0; (size = gzread(input.get(), chunk.data(), kChunkBytes)) > 0;) {
    if (text.size() + size > limit_bytes) {
      throw BadInput(fmt::format("it holds more than the limit of {} MiB; import it in parts",
                                 limit_bytes >> 20));
    }
    text.append(chunk, 0, size);
  }
  int error = Z_OK;
  gzerror(input.get(), &error);
  if (error == Z_ERRNO) unreadable();
  if (error != Z_OK) throw BadInput("its gzip data is damaged or cut short; copy it again");
  return text;
}

void require_utf8(const std::string& text) {
  namespace utf = boost::locale::utf;
  for (auto next = text.begin(); next != text.end();) {
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) continue;
    throw BadInput(fmt::format("line {}: it is not UTF-8 text; save it as CSV or JSON in UTF-8",
                               std::count(text.begin(), next - 1, '\n') + 1));
  }
}

}  // namespace

std::string read_text(const std::filesystem::path& file, size_t limit_bytes) {
  std::string text = unpack(file, limit_bytes);
  require_utf8(text);
  if (text.starts_with("\ufeff")) text.erase(0, 3);
  return text;
}

}  // namespace shortlist::datasets
