#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <chrono>
#include <thread>

#include "datasets/store/shared/files.h"
#include "datasets/store/shared/shared_store.h"
#include "kernels/base/files.h"
#include "kernels/base/identity.h"
#include "kernels/base/node_folder.h"
#include "kernels/base/posix.h"

namespace shortlist::datasets::shared {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kPollInterval{200};
// Each that fails means that a daemon which still uses the file has moved its log into it.
constexpr int kMaxCopies = 10;

fs::path log_of(const fs::path& file) { return file.string() + "-wal"; }

// It changes when the file does. Empty if there is none.
std::string stamp(const fs::path& file) {
  std::error_code absent;
  const uintmax_t size = file_size(file, absent);
  if (absent || size == 0) return "";
  return fmt::format("{} {}", size, last_write_time(file, absent).time_since_epoch().count());
}

// Any first part of a log is sound, for as long as the file that it belongs to stays the same.
void copy_with_log(const fs::path& file, const fs::path& copy) {
  for (int tries = 0; tries < kMaxCopies; ++tries) {
    remove_all(copy.parent_path());
    create_directory(copy.parent_path());
    const std::string before = stamp(file);
    copy_file(file, copy);
    if (!stamp(log_of(file)).empty()) copy_file(log_of(file), log_of(copy));
    if (stamp(file) != before) continue;
    for (const auto& entry : fs::directory_iterator(copy.parent_path())) {
      permissions(entry, fs::perms::owner_write, fs::perm_options::add);
    }
    return;
  }
  throw StoreError(StoreError::Cause::kFailed,
                   file.string() + " keeps changing; stop the daemon that uses it, and try again");
}

void add_copy(const fs::path& file, const fs::path& copy, const fs::path& folder, Store& store) {
  copy_with_log(file, copy);
  // A home that is copied has new times, and must not get back what was pruned or forgotten.
  const std::string log = exists(log_of(copy)) ? kernels::hash_file(log_of(copy)) : "";
  const std::string contents = kernels::hash_parts({kernels::hash_file(copy), log});
  if (!list(folder / "taken-in", contents).empty()) return;
  const std::unique_ptr<Store> old = open_sqlite_store(copy);
  copy_store(*old, store);
  publish_records(folder, folder / "taken-in" / contents, {});
}

}  // namespace

void take_in(const fs::path& file, const fs::path& folder, Store& store) {
  if (stamp(file).empty()) return;
  const std::string stamps = kernels::hash_parts({stamp(file), stamp(log_of(file))});
  // Nodes that start together would each add the models.
  const auto is_done = [&] { return !list(folder / "taken-in", stamps).empty(); };
  std::shared_ptr<void> claim;
  while (!is_done() && !(claim = store.try_claim("taking in"))) {
    std::this_thread::sleep_for(kPollInterval);
  }
  if (is_done()) return;
  const fs::path node = kernels::node_folder(folder);
  const kernels::Descriptor lock = kernels::lock(node / "copy.lock");
  const fs::path copy = node / "copy" / file.filename();
  try {
    add_copy(file, copy, folder, store);
  } catch (const fs::filesystem_error& error) {
    remove_all(copy.parent_path());
    throw StoreError(StoreError::Cause::kFailed,
                     fmt::format("the store {} cannot be copied to {}: {}", file.string(),
                                 node.string(), error.code().message()));
  } catch (const std::runtime_error& error) {
    remove_all(copy.parent_path());
    throw StoreError(
        StoreError::Cause::kFailed,
        boost::replace_all_copy(std::string(error.what()), copy.string(), file.string()));
  }
  remove_all(copy.parent_path());
  publish_records(folder, folder / "taken-in" / stamps, {});
}

}  // namespace shortlist::datasets::shared
