#include "kernels/home.h"

#include <cstdlib>

#include "kernels/error.h"

namespace shortlist::kernels {
namespace {

std::filesystem::path variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::filesystem::path home_folder() {
  if (const auto home = variable("SHORTLIST_HOME"); !home.empty()) return absolute(home);
  if (const auto data = variable("XDG_DATA_HOME"); data.is_absolute()) return data / "shortlist";
  if (const auto user = variable("HOME"); !user.empty()) return user / ".local/share/shortlist";
  throw BadInput("there is no folder to keep state in: set SHORTLIST_HOME");
}

std::filesystem::path socket_path(const std::filesystem::path& home) {
  return home / "shortlistd.sock";
}

}  // namespace shortlist::kernels
