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

void mark_padding(Contents& first, const Contents& second) {
  const size_t size = first.type().component_bytes;
  const SecondPoison poison(first.type(), first.size() * size);
  std::vector<Role> roles;
  bool has_padding = false;
  for (const Range part : first.parts_like_poison({})) {
    const Components one = first.read(part);
    const Components other = second.read(part);
    if (std::memcmp(one.bytes.data(), other.bytes.data(), one.bytes.size()) == 0) continue;
    if (roles.empty()) roles.assign(first.roles().begin(), first.roles().end());
    roles.resize(first.size(), Role::kCompared);
    const size_t count = one.size();
#pragma omp parallel for reduction(|| : has_padding) if (count > kParallelComponents)
    for (size_t i = 0; i < count; ++i) {
      if (one.role(i) != Role::kCompared || !is_poison(one.at(i), size)) continue;
      const bool is_high = (part.begin + i) * size < poison.middle_bytes;
      if (std::memcmp(other.at(i), (is_high ? poison.high : poison.low).data(), size) != 0)
        continue;
      roles[part.begin + i] = Role::kPadding;
      has_padding = true;
    }
  }
  if (has_padding) first.set_roles(std::move(roles));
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
