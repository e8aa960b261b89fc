#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/worker/components.h"
#include "server/worker/tolerance.h"

namespace shortlist::worker {

// How one output is verified, whatever it is expected to hold.
struct Comparison {
  std::string name;
  kernels::ElementType type;
  // Empty if all components are compared.
  std::vector<Role> roles;
  // Those that the spec gives. See v1::Tolerance.
  std::optional<double> absolute;
  std::optional<double> relative;
  std::optional<double> total;
  // The typical magnitudes of the problem's floating-point inputs.
  std::vector<double> operands;
  // It has no fill, and so starts each run as BufferComparator::poison() says.
  bool is_poisoned = false;
};

// Compares an output with what it must hold.
class BufferComparator {
 public:
  BufferComparator(Comparison comparison, std::vector<std::byte> expected);

  // How the output is wrong, if it is.
  std::optional<std::string> mismatch(std::span<const std::byte> got) const;
  // The same for a run that did not start from poison(), and so has other padding.
  std::optional<std::string> mismatch_outside_padding(std::span<const std::byte> got) const;

  // Contents that are wrong in every compared component, and right in the padding. Absent if
  // kPoison throughout will do.
  std::optional<std::vector<std::byte>> poison() const;

  // Whether an output of zeros would pass wherever a finite value is expected.
  bool is_like_zeros() const;

  Components expected() const { return {comparison_.type, bytes_, comparison_.roles}; }

 private:
  std::optional<std::string> compare(const Components& got, bool checks_padding) const;
  bool surely_passes(const Components& got, size_t begin, size_t end) const;
  bool passes(const Components& got, size_t i) const;
  std::string describe(const Components& got, size_t i) const;
  bool resembles_poison(size_t i) const;
  void write_poison(size_t i, std::byte* component) const;

  Comparison comparison_;
  std::vector<std::byte> bytes_;
  double relative_;
  double absolute_ = 0;
  // Where `absolute_` came from, unless the spec gives it.
  std::optional<AbsoluteTolerance> estimate_;
};

}  // namespace shortlist::worker
