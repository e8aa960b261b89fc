#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "server/worker/contents.h"
#include "server/worker/tolerance.h"

namespace shortlist::worker {

// How one output is verified, whatever it is expected to hold.
struct Comparison {
  std::string name;
  // Those that the spec gives. See v1::Tolerance.
  std::optional<double> absolute;
  std::optional<double> relative;
  std::optional<double> total;
  // The typical magnitudes of the problem's floating-point inputs.
  std::vector<double> operands;
  // It has no fill, and so starts each run as BufferComparator::patch_poison() says.
  bool is_poisoned = false;
};

// Compares an output with what it must hold.
class BufferComparator {
 public:
  using Patch = std::function<void(size_t offset_bytes, std::span<const std::byte> bytes)>;

  BufferComparator(Comparison comparison, std::unique_ptr<const Contents> expected);

  // How the output is wrong, if it is.
  std::optional<std::string> mismatch(const Contents& got) const;
  // The same for a run that started from another poison, and so has other padding.
  std::optional<std::string> mismatch_outside_padding(const Contents& got) const;

  // Turns kPoison throughout into contents that are wrong in every compared component, and right in
  // the padding. Most outputs need no patch.
  void patch_poison(const Patch& patch) const;

  // Whether an output of zeros would pass wherever a finite value is expected.
  bool is_like_zeros() const;

  const Contents& expected() const { return *expected_; }

 private:
  Range with_neighbours(Range part) const;
  std::optional<std::string> compare(const Contents& got, bool checks_padding) const;
  // In the rest, `wanted` and `got` are one part of each, and indexes count from its start.
  size_t first_wrong(const Components& wanted, const Components& got, Range range,
                     bool checks_padding, double& total) const;
  bool surely_passes(const Components& wanted, const Components& got, Range chunk) const;
  bool passes(const Components& wanted, const Components& got, size_t i) const;
  std::string describe(const Components& wanted, const Components& got, size_t i) const;
  bool resembles_poison(const Components& wanted, size_t i) const;
  void write_poison(const Components& wanted, size_t i, std::byte* component) const;

  Comparison comparison_;
  std::unique_ptr<const Contents> expected_;
  double relative_;
  double absolute_ = 0;
  // Where `absolute_` came from, unless the spec gives it.
  std::optional<AbsoluteTolerance> estimate_;
};

}  // namespace shortlist::worker
