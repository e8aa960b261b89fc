#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "server/worker/components.h"

namespace shortlist::worker {

// Some of a buffer's components.
struct Range {
  size_t begin;
  size_t end;
};

// A part of a buffer, and the component that is to stand for it.
struct Stratum {
  uint64_t begin;
  uint64_t pick;
  uint64_t end;
};

// Of the compared components that are finite, and neither 0 nor a sentinel.
struct Survey {
  // For each stratum, the last of them up to its pick, or else the first after it, or else 0.
  std::vector<double> values;
  // The largest magnitude.
  double peak = 0;
};

Survey survey(const Components& all, std::span<const Stratum> strata,
              std::span<const double> sentinels);

// A value is within them if |value - expected| <= absolute + relative * |expected|.
struct Bounds {
  double absolute = 0;
  double relative = 0;
};

// A buffer's contents, on the host or on the device. Only the host judges components. The device
// may tell it which parts need no look, so that those never cross the bus.
class Contents {
 public:
  virtual ~Contents() = default;

  const kernels::ElementType& type() const { return type_; }
  size_t size() const { return size_; }
  // Empty if all components are compared.
  std::span<const Role> roles() const { return roles_; }
  void set_roles(std::vector<Role> roles);

  // Padding reads as kCanary. It is valid until the next read.
  virtual Components read(Range range) const = 0;
  virtual Survey survey(std::span<const Stratum> strata, std::span<const double> sentinels) const;

  // All of it, in order, for a search that may end early.
  virtual std::vector<Range> parts() const { return {{0, size_}}; }
  // Outside these, each compared component of `got` is the same as this one's, or within the bounds
  // of it. If `checks_padding`, the padding of `got` is kCanary there too.
  virtual std::vector<Range> parts_unlike(const Contents& got, Bounds bounds,
                                          bool checks_padding) const;
  // Outside these there is no padding, and no compared component is a NaN, or an integer that has
  // kPoison within its bounds.
  virtual std::vector<Range> parts_like_poison(Bounds bounds) const;

 protected:
  Contents(const kernels::ElementType& type, size_t size_bytes)
      : type_(type), size_(size_bytes / type.component_bytes) {}

  std::span<const Role> roles_in(Range range) const;
  // `bytes` holds the range's components.
  void cover_padding(Range range, std::span<std::byte> bytes) const;

 private:
  virtual void take_roles() = 0;

  kernels::ElementType type_;
  size_t size_;
  std::vector<Role> roles_;
};

class HostContents : public Contents {
 public:
  HostContents(const kernels::ElementType& type, std::span<const std::byte> bytes)
      : Contents(type, bytes.size()), bytes_(bytes.begin(), bytes.end()) {}

  Components read(Range range) const override;

 private:
  void take_roles() override { cover_padding({0, size()}, bytes_); }

  std::vector<std::byte> bytes_;
};

}  // namespace shortlist::worker
