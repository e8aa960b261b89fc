#include "server/worker/opencl/device_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "kernels/base/error.h"
#include "kernels/expression/element_type.h"

namespace shortlist::worker {
namespace {

// It covers a whole stray work-group, of 1024 items that each write 16 bytes, and is still read
// back in microseconds.
constexpr size_t kGuardBytes = 16 << 10;

cl::ImageFormat image_format(const v1::PlanArgument& layout) {
  using Kind = kernels::ElementType::Kind;
  const kernels::ElementType type = kernels::parse_type(layout.type()).value();
  if (type.components > 4 || type.component_bytes > 4) {
    throw kernels::BadInput(
        fmt::format("image '{}' cannot have pixels of type {}", layout.name(), layout.type()));
  }
  const cl_channel_order order = type.components == 1   ? CL_R
                                 : type.components == 2 ? CL_RG
                                                        : CL_RGBA;
  if (type.kind == Kind::kFloat) {
    return {order, cl_channel_type(type.component_bytes == 2 ? CL_HALF_FLOAT : CL_FLOAT)};
  }
  // The codes for 8, 16 and 32 bits are consecutive.
  const cl_channel_type narrowest = type.kind == Kind::kSigned ? CL_SIGNED_INT8 : CL_UNSIGNED_INT8;
  return {order, narrowest + std::countr_zero(type.component_bytes)};
}

}  // namespace

DeviceMemory::DeviceMemory(const Context& context, v1::PlanArgument layout)
    : context_(&context),
      layout_(std::move(layout)),
      guard_bytes_(std::max<size_t>(kGuardBytes,
                                    context.device.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8)) {
  if (is_image()) {
    image_ = cl::Image2D(context.context, CL_MEM_READ_WRITE, image_format(layout_), layout_.width(),
                         layout_.height());
    return;
  }
  const cl_buffer_region inside{guard_bytes_, layout_.size_bytes()};
  guarded_ = cl::Buffer(context.context, CL_MEM_READ_WRITE, inside.size + 2 * guard_bytes_);
  context.queue.enqueueFillBuffer(guarded_, kCanary, 0, guard_bytes_);
  context.queue.enqueueFillBuffer(guarded_, kPoison, inside.origin, inside.size);
  context.queue.enqueueFillBuffer(guarded_, kCanary, inside.origin + inside.size, guard_bytes_);
  buffer_ = guarded_.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &inside);
}

const cl::Memory& DeviceMemory::handle() const {
  if (is_image()) return image_;
  return buffer_;
}

void DeviceMemory::make_initial() {
  if (initial_() != nullptr) return;
  initial_ = cl::Buffer(context_->context, CL_MEM_READ_ONLY, layout_.size_bytes());
}

void DeviceMemory::load(std::span<const std::byte> initial) {
  make_initial();
  context_->queue.enqueueWriteBuffer(initial_, CL_TRUE, 0, initial.size(), initial.data());
}

void DeviceMemory::load_poison() {
  make_initial();
  context_->queue.enqueueFillBuffer(initial_, kPoison, 0, layout_.size_bytes());
}

void DeviceMemory::load_present_contents() {
  make_initial();
  context_->queue.enqueueCopyBuffer(contents(), initial_, 0, 0, layout_.size_bytes());
}

const cl::Buffer& DeviceMemory::linear() const {
  if (buffer_() == nullptr) {
    buffer_ = cl::Buffer(context_->context, CL_MEM_READ_WRITE, layout_.size_bytes());
  }
  return buffer_;
}

const cl::Buffer& DeviceMemory::contents() const {
  if (is_image())
    context_->queue.enqueueCopyImageToBuffer(image_, linear(), {0, 0, 0}, region(), 0);
  return buffer_;
}

void DeviceMemory::overwrite_with_poison() const {
  context_->queue.enqueueFillBuffer(linear(), kPoison, 0, layout_.size_bytes());
  if (is_image()) context_->queue.enqueueCopyBufferToImage(buffer_, image_, 0, {0, 0, 0}, region());
}

void DeviceMemory::overwrite(const SecondPoison& poison) const {
  const auto fill_range = [&](const SecondPoison::Pattern& pattern, size_t begin, size_t end) {
    if (begin == end) return;
    // The C call, since the C++ one takes the pattern's size from its type.
    const cl_int status =
        clEnqueueFillBuffer(context_->queue(), linear()(), pattern.data(), poison.component_bytes,
                            begin, end - begin, 0, nullptr, nullptr);
    if (status != CL_SUCCESS) throw cl::Error(status, "clEnqueueFillBuffer");
  };
  fill_range(poison.high, 0, poison.middle_bytes);
  fill_range(poison.low, poison.middle_bytes, layout_.size_bytes());
  if (is_image()) context_->queue.enqueueCopyBufferToImage(buffer_, image_, 0, {0, 0, 0}, region());
}

void DeviceMemory::restore() const {
  if (is_image()) {
    context_->queue.enqueueCopyBufferToImage(initial_, image_, 0, {0, 0, 0}, region());
  } else {
    context_->queue.enqueueCopyBuffer(initial_, buffer_, 0, 0, layout_.size_bytes());
  }
}

void DeviceMemory::read(std::span<std::byte> into) const {
  if (is_image()) {
    context_->queue.enqueueReadImage(image_, CL_TRUE, {0, 0, 0}, region(), 0, 0, into.data());
  } else {
    context_->queue.enqueueReadBuffer(buffer_, CL_TRUE, 0, into.size(), into.data());
  }
}

std::optional<std::string> DeviceMemory::guard_damage() const {
  if (is_image()) return std::nullopt;
  std::vector<unsigned char> guard(guard_bytes_);
  for (const size_t start : {size_t{0}, guard_bytes_ + layout_.size_bytes()}) {
    context_->queue.enqueueReadBuffer(guarded_, CL_TRUE, start, guard.size(), guard.data());
    const auto changed = std::ranges::find_if(guard, [](auto byte) { return byte != kCanary; });
    if (changed == guard.end()) continue;
    const auto offset = static_cast<int64_t>(start - guard_bytes_) + (changed - guard.begin());
    return fmt::format("it wrote outside '{}': at byte {} of a buffer of {} bytes", layout_.name(),
                       offset, layout_.size_bytes());
  }
  return std::nullopt;
}

std::span<std::byte> Staging::bytes(size_t size) {
  if (size > mapped_.size()) {
    unmap();
    buffer_ = cl::Buffer(context_.context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size);
    mapped_ = {static_cast<std::byte*>(context_.queue.enqueueMapBuffer(
                   buffer_, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size)),
               size};
  }
  return mapped_.first(size);
}

void Staging::unmap() {
  if (mapped_.empty()) return;
  // The C calls, since this must not throw in a context that a kernel has broken.
  clEnqueueUnmapMemObject(context_.queue(), buffer_(), mapped_.data(), 0, nullptr, nullptr);
  clFinish(context_.queue());
  mapped_ = {};
}

}  // namespace shortlist::worker
