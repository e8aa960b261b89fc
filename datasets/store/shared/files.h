#pragma once

// Files that nodes share without locks. Each is written by one process under a name of its own, is
// then renamed into place, and never changes. Failures throw StoreError.

#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/store/store.h"

namespace shortlist::datasets::shared {

// The file is not there, or was removed while it was being read.
class Gone : public StoreError {
 public:
  explicit Gone(const std::filesystem::path& file);
};

std::string unique_name();

// Sorted. Empty if there is no such folder.
std::vector<std::string> list(const std::filesystem::path& folder, std::string_view prefix = "");
void make_folder(const std::filesystem::path& folder);
// Waits until the folder's entries are on the disk.
void sync_folder(const std::filesystem::path& folder);
// Returns whether it was there.
bool remove_file(const std::filesystem::path& file);
// Does nothing if another process has moved it.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to);

// A name in the store's `drafts` for a file or folder, which goes unless it is published.
class Draft {
 public:
  explicit Draft(const std::filesystem::path& store);
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // A file replaces any other.
  void publish(const std::filesystem::path& to);
  // For a folder. It gives false if there is one of that name that holds anything.
  bool try_publish(const std::filesystem::path& to);

  // Removes those that killed processes have left.
  static void sweep(const std::filesystem::path& store);

 private:
  std::filesystem::path path_;
};

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

// A new file of records, each with its size and checksum.
class RecordWriter {
 public:
  explicit RecordWriter(std::filesystem::path file);

  void add(std::string_view record);
  // Marks the end, and waits for the disk.
  void finish();

 private:
  void write(const void* bytes, size_t size);

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

// Throws Gone.
class RecordReader {
 public:
  explicit RecordReader(std::filesystem::path file);

  // Returns false at the end.
  bool next(google::protobuf::MessageLite& record);
  // The next record, which must be there.
  std::string bytes();
  template <typename Record>
  Record record() {
    Record found;
    if (!next(found)) refuse("a record is missing");
    return found;
  }

 private:
  bool advance();
  void read(void* bytes, size_t size);
  [[noreturn]] void refuse(std::string_view symptom) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
  uint64_t unread_ = 0;
  std::string current_;
};

void write_records(const std::filesystem::path& file,
                   std::initializer_list<std::string_view> records);
// Writes or replaces a file of the store.
void publish_records(const std::filesystem::path& store, const std::filesystem::path& file,
                     std::initializer_list<std::string_view> records);

// What `read` makes of the file's RecordReader, or nothing if there is no such file.
template <typename Read>
auto read_if_there(const std::filesystem::path& file, const Read& read)
    -> std::optional<std::invoke_result_t<Read, RecordReader&>> {
  // A file that was replaced while it was being read is there at the next try.
  for (int tries = 0; tries < 2; ++tries) {
    bool was_there = false;
    try {
      RecordReader reader(file);
      was_there = true;
      return read(reader);
    } catch (const Gone&) {
      if (!was_there) break;
    }
  }
  return std::nullopt;
}

}  // namespace shortlist::datasets::shared
