#include "server/worker/buffer_comparator.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "server/worker/poison.h"

namespace shortlist::worker {
namespace {

// Components that the quick passes take at a time. One that they cannot settle sends only its own
// chunk down the slow path.
constexpr size_t kChunk = 1024;

// It leaves NaNs, infinities and padding to the slow path.
template <typename T>
bool all_near(const std::byte* got_bytes, const std::byte* expected_bytes, size_t count, T absolute,
              T relative) {
  const auto* got = reinterpret_cast<const T*>(got_bytes);
  const auto* expected = reinterpret_cast<const T*>(expected_bytes);
  int far = 0;
#pragma omp simd reduction(| : far)
  for (size_t i = 0; i < count; ++i) {
    const T slack = absolute + relative * std::abs(expected[i]) - std::abs(got[i] - expected[i]);
    far |= slack >= 0 ? 0 : 1;
  }
  return far == 0;
}

// A chunk of halves or bfloat16s as floats. A table is several times quicker than converting each.
std::array<float, kChunk> widened(const kernels::ElementType& type, const std::byte* bytes,
                                  size_t count) {
  const auto every_value = [](const char* name) {
    const kernels::ElementType narrow = kernels::parse_type(name).value();
    std::vector<float> values(UINT16_MAX + 1);
    for (size_t bits = 0; bits < values.size(); ++bits) {
      values[bits] = static_cast<float>(kernels::decode(narrow, &bits));
    }
    return values;
  };
  static const std::array tables{every_value("half"), every_value("bfloat16")};
  const std::vector<float>& table = tables.at(type.is_bfloat ? 1 : 0);
  std::array<float, kChunk> wide{};
  for (size_t i = 0; i < count; ++i) wide[i] = table[reinterpret_cast<const uint16_t*>(bytes)[i]];
  return wide;
}

bool is_same(const Components& first, const Components& second, size_t begin, size_t end) {
  return std::memcmp(first.at(begin), second.at(begin),
                     (end - begin) * first.type.component_bytes) == 0;
}

std::string spelled(const Components& all, size_t i) {
  return all.is_float() ? fmt::format("{:.9g}", all.value(i)) : fmt::format("{:.0f}", all.value(i));
}

}  // namespace

BufferComparator::BufferComparator(Comparison comparison, std::unique_ptr<const Contents> expected)
    : comparison_(std::move(comparison)),
      expected_(std::move(expected)),
      relative_(comparison_.relative.value_or(default_relative_tolerance(expected_->type()))) {
  if (comparison_.absolute) {
    absolute_ = *comparison_.absolute;
  } else if (relative_ > 0) {
    std::vector<double> operands = comparison_.operands;
    // A kernel without such inputs computes from constants and indexes.
    if (operands.empty()) operands.push_back(1);
    // Whoever gives a relative bound has said how much rounding to allow.
    if (comparison_.relative) operands.clear();
    absolute_ = estimate_.emplace(*expected_, relative_, std::move(operands)).everywhere();
  }
}

std::optional<std::string> BufferComparator::mismatch(const Contents& got) const {
  return compare(got, true);
}

std::optional<std::string> BufferComparator::mismatch_outside_padding(const Contents& got) const {
  return compare(got, false);
}

Range BufferComparator::with_neighbours(Range part) const {
  return {part.begin - std::min(part.begin, AbsoluteTolerance::kNeighbours),
          std::min(part.end + AbsoluteTolerance::kNeighbours, expected_->size())};
}

std::optional<std::string> BufferComparator::compare(const Contents& got,
                                                     bool checks_padding) const {
  // Every error adds to a total, however small it is.
  const Bounds harmless = comparison_.total ? Bounds{} : Bounds{absolute_, relative_};
  double total = 0;
  for (const Range part : expected_->parts_unlike(got, harmless, checks_padding)) {
    const Range read = with_neighbours(part);
    const Components should = expected_->read(read);
    const Components is = got.read(read);
    const Range inside{part.begin - read.begin, part.end - read.begin};
    if (const size_t i = first_wrong(should, is, inside, checks_padding, total); i < inside.end) {
      return fmt::format("{}[{}] is {}{}", comparison_.name, read.begin + i, spelled(is, i),
                         describe(should, is, i));
    }
  }
  if (comparison_.total && total > *comparison_.total) {
    return fmt::format("the errors in {} add up to {:.3g}, over {:.3g}", comparison_.name, total,
                       *comparison_.total);
  }
  return std::nullopt;
}

// The range's end if there is none. Then `total` has grown by the range's errors.
size_t BufferComparator::first_wrong(const Components& wanted, const Components& got, Range range,
                                     bool checks_padding, double& total) const {
  size_t first = range.end;
  double errors = 0;
#pragma omp parallel for reduction(min : first) \
    reduction(+ : errors) if (wanted.size() > kParallelComponents)
  for (size_t begin = range.begin; begin < range.end; begin += kChunk) {
    const size_t end = std::min(begin + kChunk, range.end);
    if (first < begin || surely_passes(wanted, got, {begin, end})) continue;
    for (size_t i = begin; i < end && i < first; ++i) {
      if (wanted.role(i) == Role::kCompared) {
        if (!passes(wanted, got, i)) first = i;
        if (comparison_.total && std::isfinite(wanted.value(i))) {
          errors += std::abs(got.value(i) - wanted.value(i));
        }
      } else if (wanted.role(i) == Role::kPadding && checks_padding) {
        if (!is_same(got, wanted, i, i + 1)) first = i;
      }
    }
  }
  total += errors;
  return first;
}

bool BufferComparator::surely_passes(const Components& wanted, const Components& got,
                                     Range chunk) const {
  const auto [begin, end] = chunk;
  if (is_same(got, wanted, begin, end)) return true;
  const size_t count = end - begin;
  if (comparison_.total || !wanted.is_float() ||
      (!wanted.roles.empty() &&
       std::memchr(&wanted.roles[begin], static_cast<int>(Role::kPadding), count) != nullptr)) {
    return false;
  }
  if (wanted.type.component_bytes == sizeof(float)) {
    return all_near<float>(got.at(begin), wanted.at(begin), count, absolute_, relative_);
  }
  if (wanted.type.component_bytes == sizeof(double)) {
    return all_near<double>(got.at(begin), wanted.at(begin), count, absolute_, relative_);
  }
  const auto is = widened(wanted.type, got.at(begin), count);
  const auto should = widened(wanted.type, wanted.at(begin), count);
  return all_near<float>(std::as_bytes(std::span(is)).data(),
                         std::as_bytes(std::span(should)).data(), count, absolute_, relative_);
}

bool BufferComparator::passes(const Components& wanted, const Components& got, size_t i) const {
  const double is = got.value(i);
  const double should = wanted.value(i);
  if (!std::isfinite(is) || !std::isfinite(should)) {
    return is == should || (std::isnan(is) && std::isnan(should));
  }
  double error = std::abs(is - should);
  // Two 64-bit integers can differ and still be one double.
  if (error == 0 && !wanted.is_float() && !is_same(got, wanted, i, i + 1)) error = 1;
  const double share = relative_ * std::abs(should);
  return error <= absolute_ + share || (estimate_ && error <= estimate_->at(wanted, i) + share);
}

// What follows the wrong value in a message.
std::string BufferComparator::describe(const Components& wanted, const Components& got,
                                       size_t i) const {
  if (wanted.role(i) == Role::kPadding) {
    return " but should be left alone, as the reference leaves it; if it is padding that may hold "
           "anything, exclude it with `compare`";
  }
  const double should = wanted.value(i);
  const double absolute = estimate_ ? estimate_->at(wanted, i) : absolute_;
  SecondPoison::Pattern poison{};
  write_poison(wanted, i, poison.data());
  const bool is_unwritten = comparison_.is_poisoned &&
                            std::memcmp(got.at(i), poison.data(), got.type.component_bytes) == 0;
  return fmt::format(" but should be {}, within {:.2g}{}", spelled(wanted, i),
                     std::isfinite(should) ? absolute + relative_ * std::abs(should) : 0,
                     is_unwritten ? "; it seems to be unwritten" : "");
}

bool BufferComparator::is_like_zeros() const {
  for (const Range part : expected_->parts()) {
    const Range read = with_neighbours(part);
    const Components wanted = expected_->read(read);
    for (size_t i = part.begin - read.begin; i < part.end - read.begin; ++i) {
      if (wanted.role(i) != Role::kCompared) continue;
      const double error = std::abs(wanted.value(i)) * (1 - relative_);
      if (!std::isfinite(error) || error <= absolute_) continue;
      if (!estimate_ || error > estimate_->at(wanted, i)) return false;
    }
  }
  return true;
}

bool BufferComparator::resembles_poison(const Components& wanted, size_t i) const {
  if (wanted.is_float()) return std::isnan(wanted.value(i));
  if (absolute_ == 0 && relative_ == 0) return is_poison(wanted.at(i), wanted.type.component_bytes);
  const uint64_t poison = UINT64_MAX;
  const double should = wanted.value(i);
  return std::abs(kernels::decode(wanted.type, &poison) - should) <=
         absolute_ + relative_ * std::abs(should);
}

void BufferComparator::write_poison(const Components& wanted, size_t i,
                                    std::byte* component) const {
  const size_t size = wanted.type.component_bytes;
  if (wanted.role(i) != Role::kPadding && !resembles_poison(wanted, i)) {
    std::memset(component, kPoison, size);
  } else if (wanted.role(i) == Role::kPadding || wanted.is_float()) {
    std::memset(component, kCanary, size);
  } else {
    // With its top bit flipped, an integer is half its type's range away.
    static_assert(std::endian::native == std::endian::little);
    std::memcpy(component, wanted.at(i), size);
    component[size - 1] ^= std::byte{0x80};
  }
}

void BufferComparator::patch_poison(const Patch& patch) const {
  const size_t size = expected_->type().component_bytes;
  std::vector<std::byte> bytes;
  for (const Range part : expected_->parts_like_poison({absolute_, relative_})) {
    const Components wanted = expected_->read(part);
    const size_t count = wanted.size();
    const auto is_special = [&](size_t i) {
      return wanted.role(i) == Role::kCompared ? resembles_poison(wanted, i)
                                               : wanted.role(i) == Role::kPadding;
    };
    bool has_special = false;
#pragma omp parallel for reduction(|| : has_special) if (count > kParallelComponents)
    for (size_t i = 0; i < count; ++i) has_special = has_special || is_special(i);
    if (!has_special) continue;

    bytes.assign(count * size, std::byte{kPoison});
#pragma omp parallel for if (count > kParallelComponents)
    for (size_t i = 0; i < count; ++i) {
      if (is_special(i)) write_poison(wanted, i, &bytes[i * size]);
    }
    patch(part.begin * size, bytes);
  }
}

}  // namespace shortlist::worker
