#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernels/expression/element_type.h"
#include "kernels/program/plan.h"

namespace shortlist::worker {

// Compares an output with what it must hold.
class BufferComparator {
 public:
  BufferComparator(const kernels::Task& task, const kernels::Memory& memory,
                   std::span<const std::byte> bytes);

  // How the output is wrong, if it is.
  std::optional<std::string> mismatch(std::span<const std::byte> got) const;

  bool is_all_nan() const;

 private:
  double typical_magnitude() const;
  bool passes(const std::byte* got, size_t component) const;
  bool surely_passes(std::span<const std::byte> got) const;

  std::string name_;
  kernels::ElementType type_;
  size_t components_;
  // In a vector of 3, the fourth component is padding.
  bool padded_;
  std::unique_ptr<std::byte[]> bytes_;
  double absolute_ = 0;
  double relative_ = 0;
  std::optional<double> total_;
};

}  // namespace shortlist::worker
