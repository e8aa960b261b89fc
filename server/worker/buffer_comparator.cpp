#include "server/worker/buffer_comparator.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "server/worker/timing.h"

namespace shortlist::worker {
namespace {

using Kind = kernels::ElementType::Kind;

double default_tolerance(const kernels::ElementType& type) {
  if (type.kind != Kind::kFloat) return 0;
  return type.component_bytes == 2 ? 1e-2 : type.component_bytes == 4 ? 1e-4 : 1e-10;
}

// A quick pass for large outputs. It leaves NaNs and infinities to the exact one.
template <typename T>
bool all_near(const std::byte* got_bytes, const std::byte* expected_bytes, size_t count, T absolute,
              T relative) {
  const auto* got = reinterpret_cast<const T*>(got_bytes);
  const auto* expected = reinterpret_cast<const T*>(expected_bytes);
  int far = 0;
#pragma omp parallel for simd reduction(| : far) if (parallel : count > 1 << 18)
  for (size_t i = 0; i < count; ++i) {
    const T slack = absolute + relative * std::abs(expected[i]) - std::abs(got[i] - expected[i]);
    far |= slack >= 0 ? 0 : 1;
  }
  return far == 0;
}

}  // namespace

BufferComparator::BufferComparator(const kernels::Task& task, const kernels::Memory& memory,
                                   std::span<const std::byte> bytes)
    : name_(memory.layout.name()),
      type_(kernels::parse_type(memory.layout.type()).value()),
      components_(bytes.size() / type_.component_bytes),
      padded_(memory.layout.type().ends_with('3')),
      bytes_(std::make_unique_for_overwrite<std::byte[]>(bytes.size())) {
  std::memcpy(bytes_.get(), bytes.data(), bytes.size());
  const v1::Tolerance& tolerance = memory.argument->tolerance();
  const auto given_or = [&](const std::string& expression, double otherwise) {
    return expression.empty() ? otherwise : task.evaluate(expression).real();
  };
  relative_ = given_or(tolerance.relative(), default_tolerance(type_));
  // An element that cancels to near 0 still carries the rounding errors of its neighbours' size.
  absolute_ = given_or(tolerance.absolute(), relative_ * typical_magnitude());
  if (!tolerance.total().empty()) total_ = task.evaluate(tolerance.total()).real();
}

double BufferComparator::typical_magnitude() const {
  std::vector<double> magnitudes;
  for (size_t i = 0; i < components_; i += components_ / 4096 | 1) {
    const double value = kernels::decode(type_, &bytes_[i * type_.component_bytes]);
    if (std::isnormal(value)) magnitudes.push_back(std::abs(value));
  }
  return magnitudes.empty() ? 0 : median(magnitudes);
}

bool BufferComparator::is_all_nan() const {
  for (size_t i = 0; i < components_; ++i) {
    if (!std::isnan(kernels::decode(type_, &bytes_[i * type_.component_bytes]))) return false;
  }
  return true;
}

bool BufferComparator::passes(const std::byte* got, size_t component) const {
  const std::byte* expected = &bytes_[component * type_.component_bytes];
  if (std::memcmp(got, expected, type_.component_bytes) == 0) return true;
  const double is = kernels::decode(type_, got);
  const double should = kernels::decode(type_, expected);
  if (!std::isfinite(is) || !std::isfinite(should)) return std::isnan(is) && std::isnan(should);
  // Two 64-bit integers can differ and still be one double.
  const double least = type_.kind == Kind::kFloat ? 0 : 1;
  return std::max(std::abs(is - should), least) <= absolute_ + relative_ * std::abs(should);
}

bool BufferComparator::surely_passes(std::span<const std::byte> got) const {
  if (std::memcmp(got.data(), bytes_.get(), got.size()) == 0) return true;
  if (total_ || type_.kind != Kind::kFloat) return false;
  if (type_.component_bytes == sizeof(float)) {
    return all_near<float>(got.data(), bytes_.get(), components_, absolute_, relative_);
  }
  return type_.component_bytes == sizeof(double) &&
         all_near<double>(got.data(), bytes_.get(), components_, absolute_, relative_);
}

std::optional<std::string> BufferComparator::mismatch(std::span<const std::byte> got) const {
  if (surely_passes(got)) return std::nullopt;
  const size_t size = type_.component_bytes;
  double total = 0;
  for (size_t i = 0; i < components_; ++i) {
    if (padded_ && i % 4 == 3) continue;
    const double is = kernels::decode(type_, &got[i * size]);
    const double should = kernels::decode(type_, &bytes_[i * size]);
    if (!passes(&got[i * size], i)) {
      return fmt::format("{}[{}] is {:.9g} but should be {:.9g}, within {:.2g}", name_, i, is,
                         should, std::isnan(should) ? 0 : absolute_ + relative_ * std::abs(should));
    }
    if (std::isfinite(should)) total += std::abs(is - should);
  }
  if (total_ && total > *total_) {
    return fmt::format("the errors in {} add up to {:.3g}, over {:.3g}", name_, total, *total_);
  }
  return std::nullopt;
}

}  // namespace shortlist::worker
