#include "server/worker/transform.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/base/error.h"
#include "server/worker/components.h"

namespace shortlist::worker {
namespace {

using kernels::ElementType;

template <typename T>
constexpr bool kIsReal = !std::is_integral_v<T>;

// Calls `use` with the bytes as a span of the C++ type of their components.
template <typename Use>
void with_components(const ElementType& type, std::span<std::byte> bytes, Use use) {
  const auto as = [&]<typename T>(T /*tag*/) {
    use(std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)));
  };
  const bool is_float = type.kind == ElementType::Kind::kFloat;
  const bool is_signed = type.kind == ElementType::Kind::kSigned;
  switch (type.component_bytes) {
    case 1:
      return is_signed ? as(int8_t{}) : as(uint8_t{});
    case 2:
      return is_float ? as(_Float16{}) : is_signed ? as(int16_t{}) : as(uint16_t{});
    case 4:
      return is_float ? as(float{}) : is_signed ? as(int32_t{}) : as(uint32_t{});
    default:
      return is_float ? as(double{}) : is_signed ? as(int64_t{}) : as(uint64_t{});
  }
}

template <typename T>
void sort(std::span<T> components, size_t lanes) {
  const auto is_less = [](T first, T second) {
    if constexpr (kIsReal<T>) {
      if (std::isnan(static_cast<double>(second))) return !std::isnan(static_cast<double>(first));
    }
    return first < second;
  };
  if (lanes == 1) return std::sort(components.begin(), components.end(), is_less);
  const std::vector<T> unsorted(components.begin(), components.end());
  std::vector<std::span<const T>> elements;
  for (size_t i = 0; i < unsorted.size(); i += lanes) elements.emplace_back(&unsorted[i], lanes);
  std::ranges::sort(elements, [&](std::span<const T> first, std::span<const T> second) {
    return std::ranges::lexicographical_compare(first, second, is_less);
  });
  auto next = components.begin();
  for (const std::span<const T> element : elements) next = std::ranges::copy(element, next).out;
}

// Returns whether every sum fits.
template <typename T>
bool prefix_sum(std::span<T> components, size_t lanes) {
  for (size_t lane = 0; lane < lanes; ++lane) {
    // Reals are summed as doubles, so that a long sum of floats does not drift.
    std::conditional_t<kIsReal<T>, double, T> sum = 0;
    bool fits = true;
    for (size_t i = lane; i < components.size(); i += lanes) {
      if (!fits) return false;
      const T term = std::exchange(components[i], static_cast<T>(sum));
      if constexpr (kIsReal<T>) {
        sum += static_cast<double>(term);
        fits = !std::isfinite(sum) || std::isfinite(static_cast<double>(static_cast<T>(sum)));
      } else {
        fits = !__builtin_add_overflow(sum, term, &sum);
      }
    }
  }
  return true;
}

// Fisher and Yates's. std::shuffle may differ among libraries, and a fill may not.
void shuffle(std::span<std::byte> bytes, size_t element_bytes, uint64_t seed) {
  for (size_t left = bytes.size() / element_bytes; left > 1; --left) {
    const size_t picked = random_bits(seed, left) % left;
    if (picked == left - 1) continue;
    std::ranges::swap_ranges(bytes.subspan(picked * element_bytes, element_bytes),
                             bytes.subspan((left - 1) * element_bytes, element_bytes));
  }
}

// C++ has no such type, so they are floats meanwhile.
void transform_bfloat(v1::Fill::Transform kind, const ElementType& type,
                      std::span<std::byte> bytes) {
  std::vector<float> wide(bytes.size() / 2);
  for (size_t i = 0; i < wide.size(); ++i) {
    wide[i] = static_cast<float>(kernels::decode(type, &bytes[2 * i]));
  }
  transform(kind, {type.kind, sizeof(float), type.components}, 0,
            std::as_writable_bytes(std::span(wide)));
  for (size_t i = 0; i < wide.size(); ++i) kernels::encode(type, double{wide[i]}, &bytes[2 * i]);
}

}  // namespace

void transform(v1::Fill::Transform kind, const ElementType& type, uint64_t seed,
               std::span<std::byte> bytes) {
  if (kind == v1::Fill::SHUFFLE) {
    shuffle(bytes, type.bytes(), seed);
  } else if (type.is_bfloat && kind != v1::Fill::NONE) {
    transform_bfloat(kind, type, bytes);
  } else if (kind == v1::Fill::SORT) {
    with_components(type, bytes, [&](auto components) { sort(components, type.components); });
  } else if (kind == v1::Fill::PREFIX_SUM) {
    with_components(type, bytes, [&](auto components) {
      if (prefix_sum(components, type.components)) return;
      throw kernels::BadInput(
          fmt::format("its prefix sum does not fit the type {}; use a wider type or smaller values",
                      type.component_name()));
    });
  }
}

}  // namespace shortlist::worker
