#include "kernels/base/home.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/un.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>

#include "kernels/base/error.h"
#include "kernels/base/files.h"
#include "kernels/base/node_folder.h"

namespace shortlist::kernels {

std::filesystem::path home_folder() {
  const std::filesystem::path home = environment_variable("SHORTLIST_HOME");
  if (!home.empty()) return absolute(home);
  const std::filesystem::path data = environment_variable("XDG_DATA_HOME");
  if (data.is_absolute()) return data / "shortlist";
  const std::filesystem::path user = environment_variable("HOME");
  if (!user.empty()) return user / ".local/share/shortlist";
  throw BadInput("there is no folder to keep state in: set SHORTLIST_HOME");
}

std::filesystem::path socket_path(const std::filesystem::path& home) {
  return node_folder(home) / "shortlistd.sock";
}

SocketName::SocketName(const std::filesystem::path& socket) : path_(socket) {
  if (path_.size() < sizeof(sockaddr_un::sun_path)) return;
  // If there is no such folder, the name leads nowhere, as the path would.
  folder_ = Descriptor(open(socket.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  path_ = fmt::format("/proc/self/fd/{}/{}", folder_.number(), socket.filename().string());
  if (path_.size() >= sizeof(sockaddr_un::sun_path)) {
    throw BadInput(fmt::format("the name {} is too long for a socket", socket.filename().string()));
  }
}

std::string SocketName::address() const {
  // An address is a URI, and a path may hold any character.
  std::string address = "unix:";
  for (const unsigned char letter : path_) {
    const bool plain = letter < 0x80 && (std::isalnum(letter) != 0 || letter == '/');
    address += plain ? std::string(1, letter) : fmt::format("%{:02X}", letter);
  }
  return address;
}

std::string read_token(const std::filesystem::path& file) {
  std::string token = boost::trim_copy(read_text_file(file));
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (token.size() < 16 || token.size() > 1024 || !std::ranges::all_of(token, is_plain)) {
    throw BadInput(fmt::format(
        "{} must hold one word of 16 to 1024 ASCII characters; `openssl rand -hex 32` makes one",
        file.string()));
  }
  return token;
}

}  // namespace shortlist::kernels
