#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "server/worker/backend.h"
#include "server/worker/poison.h"

namespace shortlist::worker {

// A buffer between two guard zones, or an image. Commands go to the context's queue. A copy
// refers to the same memory.
class DeviceMemory {
 public:
  // Its contents are poisoned until it is loaded.
  DeviceMemory(const Context& context, v1::PlanArgument layout);

  const v1::PlanArgument& layout() const { return layout_; }
  const Buffer& handle() const { return is_image() ? image_ : buffer_; }

  // The initial contents are a copy on the device, which `restore` brings back. `make_initial`
  // leaves it to the caller to write them.
  const Buffer& make_initial();
  void load_poison();
  void load_present_contents();
  const Buffer& initial() const { return initial_; }
  void restore() const;

  // These leave the initial contents as they are.
  void overwrite_with_poison() const;
  void overwrite(const SecondPoison& poison) const;

  // The present contents. An image's are copied to a buffer.
  const Buffer& contents() const;

  // Where a kernel wrote outside the buffer, if it did.
  std::optional<std::string> guard_damage() const;

 private:
  bool is_image() const { return layout_.kind() == v1::Argument::IMAGE; }
  void fill(const Buffer& buffer, unsigned char byte, size_t offset, size_t size_bytes) const;
  const Buffer& linear() const;

  const Context* context_;
  v1::PlanArgument layout_;
  size_t guard_bytes_;
  Buffer guarded_;
  // For an image, it is made on first use and holds copies of the pixels.
  mutable Buffer buffer_;
  Buffer image_;
  Buffer initial_;
};

// Host memory that the device transfers to and from at full speed.
class Staging {
 public:
  explicit Staging(const Context& context) : context_(context) {}

  // Valid until the next call.
  std::span<std::byte> bytes(size_t size);

 private:
  const Context& context_;
  std::shared_ptr<std::byte> memory_;
  size_t size_bytes_ = 0;
};

}  // namespace shortlist::worker
