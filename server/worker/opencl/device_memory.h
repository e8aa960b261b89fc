#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "server/worker/opencl/context.h"
#include "server/worker/poison.h"

namespace shortlist::worker {

// A buffer between two guard zones, or an image. Commands go to the context's queue. A copy
// refers to the same memory.
class DeviceMemory {
 public:
  // Its contents are poisoned until it is loaded.
  DeviceMemory(const Context& context, v1::PlanArgument layout);

  const v1::PlanArgument& layout() const { return layout_; }
  const cl::Memory& handle() const;

  // These set the initial contents: a copy on the device, which `restore` brings back.
  void load(std::span<const std::byte> initial);
  void load_poison();
  void load_present_contents();
  const cl::Buffer& initial() const { return initial_; }
  void restore() const;

  // These leave the initial contents as they are.
  void overwrite_with_poison() const;
  void overwrite(const SecondPoison& poison) const;

  // The present contents. An image's are copied to a buffer.
  const cl::Buffer& contents() const;
  void read(std::span<std::byte> into) const;

  // Where a kernel wrote outside the buffer, if it did.
  std::optional<std::string> guard_damage() const;

 private:
  bool is_image() const { return layout_.kind() == v1::Argument::IMAGE; }
  cl::array<size_t, 3> region() const { return {layout_.width(), layout_.height(), 1}; }
  void make_initial();
  const cl::Buffer& linear() const;

  const Context* context_;
  v1::PlanArgument layout_;
  size_t guard_bytes_;
  cl::Buffer guarded_;
  // For an image, it is made on first use and holds copies of the pixels.
  mutable cl::Buffer buffer_;
  cl::Image2D image_;
  cl::Buffer initial_;
};

// Host memory that the device transfers to and from at full speed.
class Staging {
 public:
  explicit Staging(const Context& context) : context_(context) {}
  ~Staging() { unmap(); }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  // Valid until the next call.
  std::span<std::byte> bytes(size_t size);

 private:
  void unmap();

  const Context& context_;
  cl::Buffer buffer_;
  std::span<std::byte> mapped_;
};

}  // namespace shortlist::worker
