#include "kernels/expression/element_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "kernels/base/error.h"

namespace shortlist::kernels {
namespace {

using Kind = ElementType::Kind;

struct Scalar {
  std::string_view name;
  Kind kind;
  size_t bytes;
  bool is_bfloat = false;
};

constexpr auto kScalars = std::to_array<Scalar>({
    {"char", Kind::kSigned, 1},
    {"short", Kind::kSigned, 2},
    {"int", Kind::kSigned, 4},
    {"long", Kind::kSigned, 8},
    {"uchar", Kind::kUnsigned, 1},
    {"ushort", Kind::kUnsigned, 2},
    {"uint", Kind::kUnsigned, 4},
    {"ulong", Kind::kUnsigned, 8},
    {"half", Kind::kFloat, 2},
    {"float", Kind::kFloat, 4},
    {"double", Kind::kFloat, 8},
    {"bfloat16", Kind::kFloat, 2, true},
});

constexpr auto kWidths = std::to_array<std::pair<std::string_view, size_t>>(
    {{"", 1}, {"2", 2}, {"3", 4}, {"4", 4}, {"8", 8}, {"16", 16}});

template <typename Number>
void store(Number number, void* component) {
  std::memcpy(component, &number, sizeof number);
}

template <typename Number>
double load(const void* component) {
  Number number;
  std::memcpy(&number, component, sizeof number);
  return static_cast<double>(number);
}

// Returns whether the value fits.
template <typename Real>
bool store_real(double value, void* component) {
  const auto rounded = static_cast<Real>(value);
  store(rounded, component);
  return std::isfinite(static_cast<double>(rounded)) || !std::isfinite(value);
}

double from_bfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

// Rounds to the nearest, and ties to even.
bool store_bfloat(double value, void* component) {
  const auto wide = std::bit_cast<uint32_t>(static_cast<float>(value));
  const auto bits = static_cast<uint16_t>(
      std::isnan(value) ? 0x7FC0 : (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16);
  store(bits, component);
  return std::isfinite(from_bfloat(bits)) || !std::isfinite(value);
}

template <typename Signed, typename Unsigned>
bool store_integer(bool is_signed, int64_t value, void* component) {
  store(static_cast<Unsigned>(value), component);
  return is_signed ? std::in_range<Signed>(value) : std::in_range<Unsigned>(value);
}

bool try_encode(const ElementType& type, const Value& value, void* component) {
  if (type.kind == Kind::kFloat) {
    if (type.is_bfloat) return store_bfloat(value.real(), component);
    if (type.component_bytes == 2) return store_real<_Float16>(value.real(), component);
    if (type.component_bytes == 4) return store_real<float>(value.real(), component);
    return store_real<double>(value.real(), component);
  }
  const bool is_signed = type.kind == Kind::kSigned;
  switch (type.component_bytes) {
    case 1:
      return store_integer<int8_t, uint8_t>(is_signed, value.integer(), component);
    case 2:
      return store_integer<int16_t, uint16_t>(is_signed, value.integer(), component);
    case 4:
      return store_integer<int32_t, uint32_t>(is_signed, value.integer(), component);
    default:
      return store_integer<int64_t, uint64_t>(is_signed, value.integer(), component);
  }
}

}  // namespace

std::string ElementType::component_name() const {
  for (const Scalar& scalar : kScalars) {
    if (scalar.kind == kind && scalar.bytes == component_bytes && scalar.is_bfloat == is_bfloat) {
      return std::string(scalar.name);
    }
  }
  return "uchar";
}

std::optional<ElementType> parse_type(std::string_view name) {
  if (name == "bytes") return ElementType{};
  if (constexpr std::string_view kPacked = "packed_"; name.starts_with(kPacked)) {
    std::optional<ElementType> type = parse_type(name.substr(kPacked.size()));
    if (!type || !name.ends_with('3') || type->components == 3) return std::nullopt;
    type->components = 3;
    return type;
  }
  for (const Scalar& scalar : kScalars) {
    if (!name.starts_with(scalar.name)) continue;
    for (const auto& [suffix, components] : kWidths) {
      if (name.substr(scalar.name.size()) == suffix) {
        return ElementType{scalar.kind, scalar.bytes, components, scalar.is_bfloat};
      }
    }
  }
  return std::nullopt;
}

void encode(const ElementType& type, const Value& value, void* component) {
  if (!try_encode(type, value, component)) {
    throw BadInput(fmt::format("{} does not fit the type {}", value.repr(), type.component_name()));
  }
}

double decode(const ElementType& type, const void* component) {
  const bool is_signed = type.kind == Kind::kSigned;
  const bool is_float = type.kind == Kind::kFloat;
  switch (type.component_bytes) {
    case 1:
      return is_signed ? load<int8_t>(component) : load<uint8_t>(component);
    case 2:
      if (type.is_bfloat) return from_bfloat(static_cast<uint16_t>(load<uint16_t>(component)));
      if (is_float) return load<_Float16>(component);
      return is_signed ? load<int16_t>(component) : load<uint16_t>(component);
    case 4:
      if (is_float) return load<float>(component);
      return is_signed ? load<int32_t>(component) : load<uint32_t>(component);
    default:
      if (is_float) return load<double>(component);
      return is_signed ? load<int64_t>(component) : load<uint64_t>(component);
  }
}

}  // namespace shortlist::kernels
