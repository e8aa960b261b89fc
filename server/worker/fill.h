#pragma once

// The contents of a problem's buffers and images, on the host.

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernels/spec/task.h"
#include "kernels/expression/element_type.h"

namespace shortlist::worker {

// A NaN in every floating-point type.
inline constexpr unsigned char kPoison = 0xFF;

// The file of each blob.
using BlobFiles = std::map<std::string, std::string>;

// What a memory holds before a run. Throws BadInput if the fill does not fit it.
void fill_initial(const kernels::Task& task, const kernels::Memory& memory, const BlobFiles& blobs,
                  std::span<std::byte> bytes);
void fill(const kernels::Task& task, const kernels::Memory& memory, const v1::Fill& contents,
          const BlobFiles& blobs, std::span<std::byte> bytes);

// What an output must hold.
class Expectation {
 public:
  Expectation(const kernels::Task& task, const kernels::Memory& memory,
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
