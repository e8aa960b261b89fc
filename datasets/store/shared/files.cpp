#include "datasets/store/shared/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <random>

#include "kernels/base/posix.h"

namespace shortlist::datasets::shared {
namespace {

namespace fs = std::filesystem;

struct Header {
  uint32_t size;
  uint32_t crc;
  bool operator==(const Header&) const = default;
};
static_assert(std::endian::native == std::endian::little, "headers are written as they are held");
constexpr Header kEnd{UINT32_MAX, 0};

// Far longer than any import takes.
constexpr std::chrono::hours kDraftLifetime{24};

uint32_t crc_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// NFS says ESTALE of a file that another node has removed.
bool means_gone(int error) { return error == ENOENT || error == ESTALE; }

[[noreturn]] void fail(const char* verb, const fs::path& path) {
  const int error = errno;
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    throw StoreError(StoreError::Cause::kFull,
                     fmt::format("the store cannot write {}: its disk is full or a quota is "
                                 "reached; free some space and try again. What it holds is intact",
                                 path.string()));
  }
  throw StoreError(StoreError::Cause::kFailed,
                   fmt::format("the store cannot {} {}: {}", verb, path.string(),
                               std::generic_category().message(error)));
}

kernels::Descriptor open_folder(const fs::path& folder) {
  return kernels::Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

std::FILE* open_file(const fs::path& file, int flags, const char* mode) {
  const int descriptor = open(file.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
  return descriptor < 0 ? nullptr : fdopen(descriptor, mode);
}

}  // namespace

Gone::Gone(const fs::path& file)
    : StoreError(Cause::kFailed, fmt::format("the store's file {} has gone", file.string())) {}

std::string unique_name() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}", entropy(), entropy());
}

std::vector<std::string> list(const fs::path& folder, std::string_view prefix) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
  while (entries) {
    errno = 0;
    const dirent* entry = readdir(entries.get());
    if (entry == nullptr) break;
    // NFS keeps a file that is removed while it is open as .nfsXXXX.
    const std::string_view name = entry->d_name;
    if (!name.starts_with('.') && name.starts_with(prefix)) names.emplace_back(name);
  }
  if (errno != 0 && !means_gone(errno)) fail("list", folder);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

void make_folder(const fs::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail("make", folder);
}

void sync_folder(const fs::path& folder) {
  // EINVAL comes from a file system that has no such call.
  if (fsync(open_folder(folder).number()) != 0 && errno != EINVAL) fail("write", folder);
}

bool remove_file(const fs::path& file) {
  if (unlink(file.c_str()) == 0) return true;
  if (!means_gone(errno)) fail("remove", file);
  return false;
}

void move_file(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0 && !means_gone(errno)) fail("write", to);
}

Draft::Draft(const fs::path& store) : path_(store / "drafts" / unique_name()) {}

Draft::~Draft() {
  std::error_code ignored;
  if (!path_.empty()) remove_all(path_, ignored);
}

void Draft::publish(const fs::path& to) {
  if (!try_publish(to)) fail("write", to);
}

bool Draft::try_publish(const fs::path& to) {
  if (rename(path_.c_str(), to.c_str()) != 0) {
    if (errno == EEXIST || errno == ENOTEMPTY) return false;
    // If its reply is lost, NFS renames a second time, and that fails.
    if (errno != ENOENT || access(to.c_str(), F_OK) != 0) fail("write", to);
  }
  path_.clear();
  return true;
}

void Draft::sweep(const fs::path& store) {
  for (const std::string& name : list(store / "drafts")) {
    const fs::path draft = store / "drafts" / name;
    std::error_code gone;
    const auto written = last_write_time(draft, gone);
    if (!gone && written + kDraftLifetime < fs::file_time_type::clock::now()) {
      remove_all(draft, gone);
    }
  }
}

RecordWriter::RecordWriter(fs::path file)
    : path_(std::move(file)), file_(open_file(path_, O_WRONLY | O_CREAT | O_TRUNC, "w")) {
  if (!file_) fail("write", path_);
}

void RecordWriter::add(std::string_view record) {
  const Header header{static_cast<uint32_t>(record.size()), crc_of(record)};
  write(&header, sizeof header);
  write(record.data(), record.size());
}

void RecordWriter::finish() {
  write(&kEnd, sizeof kEnd);
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0 ||
      std::fclose(file_.release()) != 0) {
    fail("write", path_);
  }
}

void RecordWriter::write(const void* bytes, size_t size) {
  if (std::fwrite(bytes, 1, size, file_.get()) != size) fail("write", path_);
}

RecordReader::RecordReader(fs::path file) : path_(std::move(file)) {
  // NFS remembers for up to a minute that a name is absent, unless its folder is opened again.
  open_folder(path_.parent_path());
  file_.reset(open_file(path_, O_RDONLY, "r"));
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) {
    if (means_gone(errno)) throw Gone(path_);
    fail("read", path_);
  }
  unread_ = status.st_size;
}

bool RecordReader::next(google::protobuf::MessageLite& record) {
  if (!advance()) return false;
  if (!record.ParseFromString(current_)) refuse("a record is unreadable");
  return true;
}

std::string RecordReader::bytes() {
  if (!advance()) refuse("a record is missing");
  return std::move(current_);
}

bool RecordReader::advance() {
  Header header{};
  read(&header, sizeof header);
  if (header == kEnd) return false;
  if (header.size > unread_) refuse("it is cut short");
  current_.resize(header.size);
  read(current_.data(), current_.size());
  if (crc_of(current_) != header.crc) refuse("a record fails its checksum");
  return true;
}

void RecordReader::read(void* bytes, size_t size) {
  unread_ -= size;
  if (std::fread(bytes, 1, size, file_.get()) == size) return;
  if (std::ferror(file_.get()) == 0) refuse("it is cut short");
  if (means_gone(errno)) throw Gone(path_);
  fail("read", path_);
}

void RecordReader::refuse(std::string_view symptom) const {
  // Some file systems free a file's data while other nodes have it open.
  open_folder(path_.parent_path());
  if (access(path_.c_str(), F_OK) != 0) throw Gone(path_);
  throw StoreError(StoreError::Cause::kDamaged,
                   fmt::format("the store's file {} is damaged ({}) and is left as it is; restore "
                               "a backup, or move it away to go on without what it held",
                               path_.string(), symptom));
}

void write_records(const fs::path& file, std::initializer_list<std::string_view> records) {
  RecordWriter writer(file);
  for (const std::string_view record : records) writer.add(record);
  writer.finish();
}

void publish_records(const fs::path& store, const fs::path& file,
                     std::initializer_list<std::string_view> records) {
  Draft draft(store);
  write_records(draft.path(), records);
  draft.publish(file);
}

}  // namespace shortlist::datasets::shared
