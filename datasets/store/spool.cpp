#include "datasets/store/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace shortlist::datasets {
namespace {

// Enough that a usual file of timings needs no disk.
constexpr size_t kMaxMemoryBytes = 8 << 20;
// Enough that each of a thousand interleaved lists is written a page at a time.
constexpr size_t kMaxUnsavedBytes = 4 << 20;

void split(std::string_view bytes, const std::function<void(std::string_view)>& take) {
  while (!bytes.empty()) {
    uint32_t size = 0;
    std::memcpy(&size, bytes.data(), sizeof size);
    take(bytes.substr(sizeof size, size));
    bytes.remove_prefix(sizeof size + size);
  }
}

}  // namespace

void Scratch::grow(uint64_t bytes) {
  size_ += bytes;
  if (folder_.empty() || size_ <= kMaxMemoryBytes) return memory_.resize(size_);
  if (file_.number() < 0) {
    std::string name = folder_ / "shortlist-XXXXXX";
    file_ = kernels::Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (file_.number() < 0 || unlink(name.c_str()) != 0) fail();
    write(0, memory_);
    std::string().swap(memory_);
  }
  if (ftruncate(file_.number(), static_cast<off_t>(size_)) != 0) fail();
}

void Scratch::write(uint64_t offset, std::span<const char> bytes) {
  if (file_.number() < 0) {
    std::ranges::copy(bytes, memory_.data() + offset);
    return;
  }
  while (!bytes.empty()) {
    const ssize_t done =
        pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done <= 0) fail();
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void Scratch::read(uint64_t offset, std::span<char> bytes) const {
  if (file_.number() < 0) {
    memory_.copy(bytes.data(), bytes.size(), offset);
    return;
  }
  while (!bytes.empty()) {
    const ssize_t done =
        pread(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done <= 0) fail();
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void Scratch::fail() const {
  kernels::throw_errno("cannot keep a temporary file in " + folder_.string());
}

size_t Spool::add_list() {
  lists_.emplace_back();
  return lists_.size() - 1;
}

void Spool::add(size_t list, std::string_view record) {
  const auto size = static_cast<uint32_t>(record.size());
  lists_[list].unsaved.append(reinterpret_cast<const char*>(&size), sizeof size).append(record);
  unsaved_bytes_ += sizeof size + size;
  if (unsaved_bytes_ > kMaxUnsavedBytes) save();
}

void Spool::save() {
  uint64_t offset = scratch_.size();
  scratch_.grow(std::exchange(unsaved_bytes_, 0));
  for (List& list : lists_) {
    if (list.unsaved.empty()) continue;
    scratch_.write(offset, list.unsaved);
    list.saved.push_back({offset, list.unsaved.size()});
    offset += list.unsaved.size();
    std::string().swap(list.unsaved);
  }
}

void Spool::for_each(size_t list, const std::function<void(std::string_view)>& take) const {
  std::string bytes;
  for (const Extent& extent : lists_[list].saved) {
    bytes.resize(extent.size);
    scratch_.read(extent.offset, bytes);
    split(bytes, take);
  }
  split(lists_[list].unsaved, take);
}

}  // namespace shortlist::datasets
