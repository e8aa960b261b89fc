#include "server/worker/profiling/device_contents.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "server/worker/fill.h"
#include "server/worker/profiling/buffer_kernels.h"

namespace shortlist::worker {
namespace {

// A read of this many blocks runs at the bus's speed, and is worth several threads' work.
constexpr size_t kMostBlocksInPart = 64;

// Joins neighbours. The parts start small, since the first often settles the matter.
std::vector<Range> join_blocks(std::span<const uint8_t> flags, size_t components) {
  std::vector<Range> parts;
  size_t most = 1;
  for (size_t block = 0; block < flags.size();) {
    const size_t first = block++;
    if (flags[first] == 0) continue;
    while (block < flags.size() && block - first < most && flags[block] != 0) ++block;
    parts.push_back({first * kBlockComponents, std::min(block * kBlockComponents, components)});
    most = std::min(2 * most, kMostBlocksInPart);
  }
  return parts;
}

uint64_t bits_of(const kernels::ElementType& type, double value) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t bits = 0;
  kernels::encode(type, value, &bits);
  return bits;
}

uint64_t repeated(unsigned char byte, size_t times) {
  uint64_t bits = 0;
  std::memset(&bits, byte, times);
  return bits;
}

// A little less than the bound, so that the device's few roundings cannot pass what the host fails.
template <typename Real>
Real tightened(double bound) {
  using Limits = std::numeric_limits<Real>;
  const double less = std::min<double>(bound, Limits::max()) * (1 - 0x1p-18);
  return less < Limits::min() ? 0 : static_cast<Real>(less);
}

// As the kernel flag_unlike takes them.
std::pair<uint64_t, uint64_t> bits_of(const kernels::ElementType& type, Bounds bounds) {
  const bool is_wide = type.component_bytes == sizeof(double);
  if (const bool are_sound = bounds.absolute >= 0 && bounds.relative >= 0; !are_sound) return {};
  if (type.kind != kernels::ElementType::Kind::kFloat) {
    // The host compares integers as doubles, which are too coarse for 64 bits.
    return {is_wide ? 0 : static_cast<uint64_t>(std::min(bounds.absolute, 0x1p32)), 0};
  }
  const auto bits = [&](double bound) -> uint64_t {
    return is_wide ? std::bit_cast<uint64_t>(tightened<double>(bound))
                   : std::bit_cast<uint32_t>(tightened<float>(bound));
  };
  return {bits(bounds.absolute), bits(bounds.relative)};
}

}  // namespace

DeviceContents::DeviceContents(const Context& context, Staging& staging,
                               const v1::PlanArgument& layout, Buffer buffer)
    : Contents(element_type(layout), layout.size_bytes()),
      context_(context),
      staging_(staging),
      buffer_(std::move(buffer)),
      roles_(buffer_) {}

void DeviceContents::take_roles() {
  if (roles().empty()) return;
  if (roles_ == buffer_) roles_ = context_.allocate(size());
  context_.write(roles_, 0, std::as_bytes(roles()));
}

Components DeviceContents::read(Range range) const {
  const std::span<std::byte> bytes = staging_.bytes((range.end - range.begin) * component_bytes());
  context_.read(buffer_, range.begin * component_bytes(), bytes);
  cover_padding(range, bytes);
  return {type(), bytes, roles_in(range)};
}

Survey DeviceContents::survey(std::span<const Stratum> strata,
                              std::span<const double> sentinels) const {
  // Integers are surveyed only where a spec gives them a relative tolerance alone.
  if (kind_of(type()) < Kind::kIeee) return Contents::survey(strata, sentinels);
  std::vector<uint64_t> words;
  for (const Stratum& each : strata) words.insert(words.end(), {each.begin, each.pick, each.end});
  const auto first_sentinel = static_cast<uint32_t>(words.size());
  for (const double sentinel : sentinels) words.push_back(bits_of(type(), sentinel));
  const Buffer asked = context_.allocate(std::span(words).size_bytes());
  context_.write(asked, 0, std::as_bytes(std::span(words)));

  std::vector<uint64_t> found(2 * strata.size());
  const Buffer answers = context_.allocate(std::span(found).size_bytes());
  BufferKernels(context_).enqueue("survey", strata.size(), answers, buffer_, component_bytes(),
                                  roles_, has_roles(), bits_of(type(), INFINITY), asked,
                                  first_sentinel, static_cast<uint32_t>(words.size()));
  context_.read(answers, 0, std::as_writable_bytes(std::span(found)));
  Survey result;
  for (size_t i = 0; i < found.size(); i += 2) {
    result.values.push_back(kernels::decode(type(), &found[i]));
    result.peak = std::max(result.peak, kernels::decode(type(), &found[i + 1]));
  }
  return result;
}

std::vector<Range> DeviceContents::parts() const {
  return join_blocks(std::vector<uint8_t>(blocks_of(size()), 1), size());
}

template <typename... Arguments>
std::vector<Range> DeviceContents::flagged_by(const std::string& kernel,
                                              const Arguments&... arguments) const {
  std::vector<uint8_t> flags(blocks_of(size()));
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(flags));
  if (!flags_) flags_ = context_.allocate(flags.size());
  context_.fill(flags_, bytes.first(1), 0, flags.size());
  BufferKernels(context_).enqueue(kernel, flags.size(), flags_, buffer_, uint64_t{size()},
                                  component_bytes(), roles_, has_roles(), arguments...);
  context_.read(flags_, 0, bytes);
  return join_blocks(flags, size());
}

std::vector<Range> DeviceContents::parts_unlike(const Contents& got, Bounds bounds,
                                                bool checks_padding) const {
  const auto [absolute, relative] = bits_of(type(), bounds);
  return flagged_by("flag_unlike", kind_of(type()),
                    dynamic_cast<const DeviceContents&>(got).buffer_, absolute, relative,
                    static_cast<uint32_t>(checks_padding), repeated(kCanary, component_bytes()));
}

std::vector<Range> DeviceContents::parts_like_poison(Bounds bounds) const {
  const uint64_t poison = repeated(kPoison, component_bytes());
  if (kind_of(type()) >= Kind::kIeee) {
    const uint64_t unsigned_bits = poison >> 1;
    const uint64_t first_nan = bits_of(type(), INFINITY) + 1;
    return flagged_by("flag_between", unsigned_bits, first_nan, unsigned_bits - first_nan);
  }
  const uint64_t reach = bits_of(type(), bounds).first;
  // The kernel has no relative bound, nor any for integers of 64 bits.
  if (bounds.relative != 0 || (bounds.absolute != 0 && reach == 0)) return parts();
  // Poison is -1, or else the largest value.
  return flagged_by("flag_between", poison, poison - reach,
                    kind_of(type()) == Kind::kSigned ? 2 * reach : reach);
}

}  // namespace shortlist::worker
