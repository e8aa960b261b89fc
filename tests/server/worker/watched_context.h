#pragma once

#include "server/worker/backend.h"

namespace shortlist::testing {

// A real context that counts what crosses the bus, and can pass for another device.
template <typename Real>
class Watched : public Real {
 public:
  using Real::Real;

  const v1::Device& device() const override { return described; }
  uint64_t large_buffer_bytes() const override { return large_bytes; }
  void write(const worker::Buffer& buffer, size_t offset,
             std::span<const std::byte> bytes) const override {
    crossed_bytes += bytes.size();
    Real::write(buffer, offset, bytes);
  }
  void read(const worker::Buffer& buffer, size_t offset, std::span<std::byte> into) const override {
    crossed_bytes += into.size();
    Real::read(buffer, offset, into);
  }

  v1::Device described = Real::device();
  uint64_t large_bytes = Real::large_buffer_bytes();
  mutable size_t crossed_bytes = 0;
};

}  // namespace shortlist::testing
