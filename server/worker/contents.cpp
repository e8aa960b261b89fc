#include "server/worker/contents.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "server/worker/poison.h"

namespace shortlist::worker {

Survey survey(const Components& all, std::span<const Stratum> strata,
              std::span<const double> sentinels) {
  std::vector<double> values(strata.size());
  double peak = 0;
#pragma omp parallel for reduction(max : peak) if (all.size() > kParallelComponents)
  for (size_t index = 0; index < strata.size(); ++index) {
    const Stratum& stratum = strata[index];
    double picked = 0;
    for (size_t i = stratum.begin; i < stratum.end; ++i) {
      const double value = all.finite_value(i);
      if (value == 0 || std::ranges::find(sentinels, value) != sentinels.end()) continue;
      peak = std::max(peak, std::abs(value));
      if (i <= stratum.pick || picked == 0) picked = value;
    }
    values[index] = picked;
  }
  return {std::move(values), peak};
}

void Contents::set_roles(std::vector<Role> roles) {
  roles_ = std::move(roles);
  take_roles();
}

Survey Contents::survey(std::span<const Stratum> strata, std::span<const double> sentinels) const {
  return worker::survey(read({0, size_}), strata, sentinels);
}

std::vector<Range> Contents::parts_unlike(const Contents& /*got*/, Bounds /*bounds*/,
                                          bool /*checks_padding*/) const {
  return parts();
}

std::vector<Range> Contents::parts_like_poison(Bounds /*bounds*/) const { return parts(); }

std::span<const Role> Contents::roles_in(Range range) const {
  return roles_.empty() ? roles() : roles().subspan(range.begin, range.end - range.begin);
}

void Contents::cover_padding(Range range, std::span<std::byte> bytes) const {
  const std::span<const Role> roles = roles_in(range);
  const size_t size = type_.component_bytes;
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i] == Role::kPadding) std::memset(&bytes[i * size], kCanary, size);
  }
}

Components HostContents::read(Range range) const {
  const size_t size = type().component_bytes;
  return {type(), std::span(bytes_).subspan(range.begin * size, (range.end - range.begin) * size),
          roles_in(range)};
}

}  // namespace shortlist::worker
