// A claim is the folder claims/JOB with one file in it, whose time its holder keeps renewing. The
// file's name is the holder's own, so that removing a lapsed one never removes its successor.

#include "datasets/store/shared/claim.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <thread>

#include "datasets/store/shared/files.h"
#include "kernels/base/identity.h"
#include "kernels/base/posix.h"

namespace shortlist::datasets::shared {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kRenewal{3};
// Several renewals, so that a busy file server, or clocks a little apart, do not end a claim.
constexpr std::chrono::seconds kLease{15};

void renew(const fs::path& file) {
  std::error_code lapsed;
  last_write_time(file, fs::file_time_type::clock::now(), lapsed);
}

bool is_held(const fs::path& file) {
  // NFS gives a cached time for a file that has not been opened again.
  const kernels::Descriptor opened(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  return fstat(opened.number(), &status) == 0 &&
         std::abs(time(nullptr) - status.st_mtime) < kLease.count();
}

void keep_renewing(const std::stop_token& stop, const fs::path& file) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  while (!stopped.wait_for(lock, stop, kRenewal, [&] { return stop.stop_requested(); })) {
    renew(file);
  }
  unlink(file.c_str());
  rmdir(file.parent_path().c_str());
}

}  // namespace

std::shared_ptr<void> try_claim(const fs::path& store, const std::string& job) {
  const fs::path folder = store / "claims" / kernels::hash_parts({job});
  try {
    for (const std::string& holder : list(folder)) {
      if (is_held(folder / holder)) return nullptr;
      remove_file(folder / holder);
    }
    rmdir(folder.c_str());
    const std::string holder = unique_name();
    Draft draft(store);
    make_folder(draft.path());
    write_records(draft.path() / holder, {});
    renew(draft.path() / holder);
    if (!draft.try_publish(folder)) return nullptr;
    return std::make_shared<std::jthread>(keep_renewing, folder / holder);
  } catch (const StoreError&) {
    // The job may need no room, or else it will meet the fault itself.
    return std::make_shared<bool>();
  }
}

}  // namespace shortlist::datasets::shared
