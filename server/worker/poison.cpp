#include "server/worker/poison.h"

#include <cstring>

namespace shortlist::worker {

SecondPoison::SecondPoison(const kernels::ElementType& type, size_t size_bytes)
    : component_bytes(type.component_bytes),
      middle_bytes((size_bytes / component_bytes + 1) / 2 * component_bytes) {
  using Kind = kernels::ElementType::Kind;
  // An unsigned type's high poison is the first run's, so here it is all zeros.
  if (type.kind != Kind::kFloat && type.kind != Kind::kSigned) return;
  // Above most data, yet a float still changes when such data is added, and an integer still fits.
  const kernels::Value size = type.kind == Kind::kFloat
                                  ? kernels::Value(100.0)
                                  : kernels::Value(int64_t{1} << (8 * component_bytes - 2));
  kernels::encode(type, size, high.data());
  kernels::encode(type, -size.integer(), low.data());
}

std::vector<Role> find_padding(const Components& first, std::span<const std::byte> second) {
  std::vector<Role> roles(first.roles.begin(), first.roles.end());
  if (std::memcmp(first.bytes.data(), second.data(), second.size()) == 0) return roles;
  const SecondPoison poison(first.type, second.size());
  const size_t size = poison.component_bytes;
  const size_t count = first.size();
  roles.resize(count, Role::kCompared);
  bool has_exceptions = !first.roles.empty();
#pragma omp parallel for reduction(|| : has_exceptions) if (count > kParallelComponents)
  for (size_t i = 0; i < count; ++i) {
    if (roles[i] != Role::kCompared || !is_poison(first.at(i), size)) continue;
    const auto& pattern = i * size < poison.middle_bytes ? poison.high : poison.low;
    if (std::memcmp(&second[i * size], pattern.data(), size) != 0) continue;
    roles[i] = Role::kPadding;
    has_exceptions = true;
  }
  if (!has_exceptions) return {};
  return roles;
}

bool is_between_rows(std::span<const Role> roles) {
  const auto is_padding = [](Role role) { return role == Role::kPadding; };
  const auto gap = std::ranges::find_if(roles, is_padding);
  const size_t length = gap - roles.begin();
  const size_t pitch = std::find_if_not(gap, roles.end(), is_padding) - roles.begin();
  if (length == 0 || roles.size() % pitch != length) return false;
  for (size_t row = pitch; row < roles.size(); row += pitch) {
    const std::span<const Role> rest = roles.subspan(row, std::min(pitch, roles.size() - row));
    if (!std::ranges::equal(rest, roles.first(rest.size()))) return false;
  }
  return true;
}

}  // namespace shortlist::worker
