#include "datasets/store/file_store.h"
#include "datasets/store/shared/shared_store.h"
#include "kernels/base/error.h"
#include "kernels/base/node_folder.h"

namespace shortlist::datasets {

std::filesystem::path usual_store_file(const std::filesystem::path& home) {
  return home / "store.sqlite";
}

std::filesystem::path shared_folder_of(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path whole = weakly_canonical(absolute(file, error), error);
  return (error ? file : whole).string() + ".shared";
}

std::unique_ptr<Store> open_file_store(const std::filesystem::path& file,
                                       uint64_t program_cache_bytes) {
  const std::filesystem::path folder = shared_folder_of(file);
  // To the machine that serves it, the nodes' file system is a local disk.
  std::error_code absent;
  if (!is_directory(folder, absent) && kernels::shared_file_system(file).empty()) {
    return open_sqlite_store(file, program_cache_bytes);
  }
  std::unique_ptr<Store> store = shared::open_store(folder, program_cache_bytes);
  shared::take_in(weakly_canonical(file), folder, *store);
  return store;
}

std::unique_ptr<Store> open_store(const std::string& url, const std::filesystem::path& home) {
  if (url.empty()) return open_file_store(usual_store_file(home));
  if (is_postgres_url(url)) return open_postgres_store(url, home / "postgresql");
  for (const std::string_view scheme : {"sqlite://", "sqlite:"}) {
    if (url.starts_with(scheme)) return open_file_store(url.substr(scheme.size()));
  }
  if (url.find("://") != std::string::npos) {
    throw kernels::BadInput(
        "a store is postgresql://..., or a SQLite file as a path or sqlite:PATH");
  }
  return open_file_store(url);
}

}  // namespace shortlist::datasets
