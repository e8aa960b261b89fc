#include "kernels/base/files.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <functional>

#include "kernels/base/error.h"
#include "kernels/base/identity.h"

namespace shortlist::kernels {
namespace {

constexpr size_t kMaxTextBytes = 16 << 20;

void read_chunks(const std::filesystem::path& file,
                 const std::function<void(std::string_view)>& take) {
  std::ifstream stream(file, std::ios::binary);
  std::string chunk(1 << 16, '\0');
  while (stream.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    take(std::string_view(chunk).substr(0, stream.gcount()));
  }
  if (!stream.eof()) {
    throw BadInput(
        fmt::format("cannot read {}: {}", file.string(), std::generic_category().message(errno)));
  }
}

}  // namespace

std::string clean_text(std::string_view text, const std::string& name) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.find('\0') != std::string_view::npos) {
    throw BadInput(fmt::format("{} is UTF-16 or binary; save it as UTF-8 text", name));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string clean;
  clean.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text.substr(i + 1).starts_with('\n')) continue;
    clean += text[i] == '\r' ? '\n' : text[i];
  }
  return clean;
}

std::string read_text_file(const std::filesystem::path& file) {
  std::string text;
  read_chunks(file, [&](std::string_view chunk) {
    if (text.append(chunk).size() > kMaxTextBytes) {
      throw BadInput(fmt::format("{} is over {} MiB", file.string(), kMaxTextBytes >> 20));
    }
  });
  return clean_text(text, file.string());
}

std::string hash_file(const std::filesystem::path& file) {
  Sha256 hash;
  read_chunks(file, [&](std::string_view chunk) { hash.add(chunk); });
  return hash.hex();
}

}  // namespace shortlist::kernels
