#include "datasets/store/store.h"
#include "kernels/base/error.h"

namespace shortlist::datasets {

std::filesystem::path usual_store_file(const std::filesystem::path& home) {
  return home / "store.sqlite";
}

std::unique_ptr<Store> open_store(const std::string& url, const std::filesystem::path& home) {
  if (url.empty()) return open_sqlite_store(usual_store_file(home));
  if (is_postgres_url(url)) return open_postgres_store(url, home / "postgresql");
  for (const std::string_view scheme : {"sqlite://", "sqlite:"}) {
    if (url.starts_with(scheme)) return open_sqlite_store(url.substr(scheme.size()));
  }
  if (url.find("://") != std::string::npos) {
    throw kernels::BadInput(
        "a store is postgresql://..., or a SQLite file as a path or sqlite:PATH");
  }
  return open_sqlite_store(url);
}

}  // namespace shortlist::datasets
