#include "datasets/formats/trial_ids.h"

#include <fmt/core.h>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

struct Slot {
  uint64_t key = 0;
  // 0 in a free slot.
  uint64_t count = 0;
};

// 64 bits, in hex.
constexpr size_t kIdDigits = 16;
// Odd, so that no two groups have the same multiple.
constexpr uint64_t kGroupStride = 0x9E3779B97F4A7C15;

}  // namespace

TrialIds::TrialIds(uint64_t trials, const std::filesystem::path& scratch_folder)
    : table_(scratch_folder) {
  // At most half full, so that most searches end at the first slot.
  table_.grow((2 * trials + 1) * sizeof(Slot));
}

std::string TrialIds::next(size_t group, const v1::Trial& trial) {
  const std::string content = fmt::format("{} {} {}", kernels::status_name(trial.status()),
                                          trial.time_ms(), trial.unix_ms());
  std::string id =
      kernels::hash_parts({kernels::to_string(kernels::from_proto(trial.config())), content})
          .substr(0, kIdDigits);
  const uint64_t repeat = count(std::stoull(id, nullptr, 16) + group * kGroupStride);
  return repeat == 1 ? id : fmt::format("{}-{}", id, repeat);
}

uint64_t TrialIds::count(uint64_t key) {
  const uint64_t slots = table_.size() / sizeof(Slot);
  Slot slot;
  const std::span bytes(reinterpret_cast<char*>(&slot), sizeof slot);
  for (uint64_t index = key % slots;; index = (index + 1) % slots) {
    table_.read(index * sizeof slot, bytes);
    if (slot.count != 0 && slot.key != key) continue;
    slot = {key, slot.count + 1};
    table_.write(index * sizeof slot, bytes);
    return slot.count;
  }
}

}  // namespace shortlist::datasets
