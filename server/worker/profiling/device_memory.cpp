#include "server/worker/profiling/device_memory.h"

#include <fmt/core.h>

#include <algorithm>

namespace shortlist::worker {
namespace {

// It covers a whole stray work-group, of 1024 items that each write 16 bytes, and is still read
// back in microseconds.
constexpr size_t kGuardBytes = 16 << 10;

}  // namespace

DeviceMemory::DeviceMemory(const Context& context, v1::PlanArgument layout)
    : context_(&context),
      layout_(std::move(layout)),
      guard_bytes_(std::max(kGuardBytes, context.alignment_bytes())) {
  if (is_image()) {
    image_ = context.allocate_image(layout_);
    return;
  }
  const size_t size_bytes = layout_.size_bytes();
  guarded_ = context.allocate(size_bytes + 2 * guard_bytes_);
  fill(guarded_, kCanary, 0, guard_bytes_);
  fill(guarded_, kPoison, guard_bytes_, size_bytes);
  fill(guarded_, kCanary, guard_bytes_ + size_bytes, guard_bytes_);
  buffer_ = context.part(guarded_, guard_bytes_, size_bytes);
}

void DeviceMemory::fill(const Buffer& buffer, unsigned char byte, size_t offset,
                        size_t size_bytes) const {
  context_->fill(buffer, std::as_bytes(std::span(&byte, 1)), offset, size_bytes);
}

const Buffer& DeviceMemory::make_initial() {
  if (!initial_) initial_ = context_->allocate(layout_.size_bytes());
  return initial_;
}

void DeviceMemory::load_poison() { fill(make_initial(), kPoison, 0, layout_.size_bytes()); }

void DeviceMemory::load_present_contents() {
  context_->copy(contents(), make_initial(), layout_.size_bytes());
}

const Buffer& DeviceMemory::linear() const {
  if (!buffer_) buffer_ = context_->allocate(layout_.size_bytes());
  return buffer_;
}

const Buffer& DeviceMemory::contents() const {
  if (is_image()) context_->copy(image_, linear(), layout_.size_bytes());
  return buffer_;
}

void DeviceMemory::overwrite_with_poison() const {
  fill(linear(), kPoison, 0, layout_.size_bytes());
  if (is_image()) context_->copy(buffer_, image_, layout_.size_bytes());
}

void DeviceMemory::overwrite(const SecondPoison& poison) const {
  const auto fill_range = [&](const SecondPoison::Pattern& pattern, size_t begin, size_t end) {
    if (begin == end) return;
    context_->fill(linear(), std::span(pattern).first(poison.component_bytes), begin, end - begin);
  };
  fill_range(poison.high, 0, poison.middle_bytes);
  fill_range(poison.low, poison.middle_bytes, layout_.size_bytes());
  if (is_image()) context_->copy(buffer_, image_, layout_.size_bytes());
}

void DeviceMemory::restore() const { context_->copy(initial_, handle(), layout_.size_bytes()); }

std::optional<std::string> DeviceMemory::guard_damage() const {
  if (is_image()) return std::nullopt;
  std::vector<unsigned char> guard(guard_bytes_);
  for (const size_t start : {size_t{0}, guard_bytes_ + layout_.size_bytes()}) {
    context_->read(guarded_, start, std::as_writable_bytes(std::span(guard)));
    const auto changed = std::ranges::find_if(guard, [](auto byte) { return byte != kCanary; });
    if (changed == guard.end()) continue;
    const auto offset = static_cast<int64_t>(start - guard_bytes_) + (changed - guard.begin());
    return fmt::format("it wrote outside '{}': at byte {} of a buffer of {} bytes", layout_.name(),
                       offset, layout_.size_bytes());
  }
  return std::nullopt;
}

std::span<std::byte> Staging::bytes(size_t size) {
  if (size > size_bytes_) {
    // First, so that the two are never held at once.
    memory_ = nullptr;
    size_bytes_ = 0;
    memory_ = context_.allocate_host(size);
    size_bytes_ = size;
  }
  return {memory_.get(), size};
}

}  // namespace shortlist::worker
