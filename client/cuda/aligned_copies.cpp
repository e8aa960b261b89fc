#include "client/cuda/aligned_copies.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/core/definition.h"

namespace shortlist::client::cuda {
namespace {

size_t bytes_of(const GivenBuffer& buffer) { return buffer.argument->size_bytes(); }

bool is_written(const GivenBuffer& buffer) { return buffer.argument->access() != v1::Argument::IN; }

void check_apart(const GivenBuffer& copied, const GivenBuffer& other) {
  if (other.address == copied.address || (!is_written(copied) && !is_written(other)) ||
      other.address >= copied.address + bytes_of(copied) ||
      copied.address >= other.address + bytes_of(other)) {
    return;
  }
  refuse(fmt::format("'{}' must be aligned to {} bytes: it overlaps '{}', so it cannot be copied",
                     copied.argument->name(), copied.alignment, other.argument->name()));
}

}  // namespace

AlignedCopies::~AlignedCopies() {
  for (const Copy& copy : copies_) {
    if (copy.aligned != 0) driver_.free_in_order.attempt(copy.aligned, stream_);
  }
}

void AlignedCopies::replace(std::span<GivenBuffer> buffers) {
  for (const GivenBuffer& buffer : buffers) {
    if (buffer.is_aligned() || std::ranges::count(copies_, buffer.address, &Copy::original) > 0) {
      continue;
    }
    Copy& copy = copies_.emplace_back(Copy{buffer.address});
    for (const GivenBuffer& same : buffers) {
      if (same.address != buffer.address) continue;
      for (const GivenBuffer& other : buffers) {
        check_apart({same.argument, buffer.alignment, same.address}, other);
      }
      copy.bytes = std::max(copy.bytes, bytes_of(same));
      if (is_written(same)) copy.written_bytes = std::max(copy.written_bytes, bytes_of(same));
    }
  }
  for (Copy& copy : copies_) {
    driver_.allocate_in_order(&copy.aligned, copy.bytes, stream_);
    // An output too, since a kernel need not write all of it.
    driver_.common.copy(copy.aligned, copy.original, copy.bytes, stream_);
  }
  for (GivenBuffer& buffer : buffers) {
    const auto copy = std::ranges::find(copies_, buffer.address, &Copy::original);
    if (copy != copies_.end()) buffer.address = copy->aligned;
  }
}

void AlignedCopies::write_back() const {
  for (const Copy& copy : copies_) {
    if (copy.written_bytes == 0) continue;
    driver_.common.copy(copy.original, copy.aligned, copy.written_bytes, stream_);
  }
}

}  // namespace shortlist::client::cuda
