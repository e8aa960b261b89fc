#pragma once

// PTX, decoded for the interpreter. Every operand is a slot of a thread's 64-bit registers:
// constants and special registers have slots too. Parameters lie in a thread's local memory, and
// calls are inlined.

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/cuda_driver/memory.h"

namespace stand_in {

using Dimensions = std::array<unsigned, 3>;
inline uint64_t volume(const Dimensions& size) { return uint64_t{size[0]} * size[1] * size[2]; }

// The slots that every kernel has. The first eight of the special registers have x, y and z.
enum Slot : uint32_t {
  kThreadId = 0,
  kBlockSize = 3,
  kBlockId = 6,
  kGridSize = 9,
  kBlockInCluster = 12,
  kClusterSize = 15,
  kClusterId = 18,
  kClusterCount = 21,
  kClusterRank = 24,
  kClusterBlocks,
  kLane,
  kWarp,
  kLanesBelow,
  kDynamicSharedStart,
  kDynamicSharedSize,
  kWorkspaceHigh,
  kWorkspaceLow,
  kClock,
  kCarry,
  kZero,
  kDiscarded,
  kFixedSlots,
};

// A generic address with one of these bits is in that space.
inline constexpr uint64_t kSharedWindow = 1ULL << 60;
inline constexpr uint64_t kLocalWindow = 1ULL << 61;
// From this bit up, a shared address has one more than its block's rank, or zero for one's own.
inline constexpr int kRankShift = 24;

struct Type {
  enum Kind : uint8_t { kUnsigned, kSigned, kFloat, kBfloat };
  Kind kind = kUnsigned;
  uint8_t bits = 0;
  // Two numbers of 16 bits.
  bool is_pair = false;

  bool is_float() const { return kind >= kFloat; }
  unsigned bytes() const { return bits / (is_pair ? 4 : 8); }
};

enum class Rounding : uint8_t { kNearest, kToZero, kDown, kUp };
enum class Space : uint8_t { kGeneric, kShared, kLocal };

enum class Action : uint8_t {
  kCompute,
  kReadClock,
  kPack,
  kUnpack,
  kLoad,
  kStore,
  kAtomic,
  kBranch,
  kExit,
  kFault,
  // From here on, a thread waits for others.
  kBlockBarrier,
  kClusterBarrier,
  kActiveMask,
  kShuffle,
  kVote,
};

// Of a shuffle, and of a vote or a barrier.
enum Mode : uint8_t { kUp, kDown, kButterfly, kIndex, kAll, kAny, kBallot, kCount, kNoMode };

struct Instruction;
using Operation = uint64_t (*)(const Instruction&, uint64_t a, uint64_t b, uint64_t c);

struct Instruction {
  Action action = Action::kCompute;
  Operation operation = nullptr;
  Type type;
  Type source_type;
  Rounding rounding = Rounding::kNearest;
  bool rounds_to_integer = false;
  bool saturates = false;
  Space space = Space::kGeneric;
  // A Mode, or the outcomes of a comparison that make it true.
  uint8_t mode = kNoMode;
  // It is skipped if the guard's lowest bit is this.
  bool skipped_if = true;
  uint32_t guard = kZero;
  // The size of `data`.
  uint8_t count = 0;
  // The results, or the values that are stored or packed.
  std::array<uint32_t, 4> data{kDiscarded, kDiscarded, kDiscarded, kDiscarded};
  // An address comes first.
  std::array<uint32_t, 4> inputs{kZero, kZero, kZero, kZero};
  // What is added to the address, where a branch goes, or a fault's status.
  int64_t offset = 0;
};

// Bytes of local memory.
struct Extent {
  size_t offset = 0;
  size_t size = 0;
};

struct Kernel {
  std::vector<Instruction> code;
  // As a thread starts.
  std::vector<uint64_t> registers = std::vector<uint64_t>(kFixedSlots);
  std::vector<Extent> parameters;
  size_t local_bytes = 0;
  size_t shared_bytes = 0;
  uint64_t max_threads = 1024;
  // Zeros, unless the source fixes them.
  Dimensions required_block{};
  Dimensions required_cluster{};
};

struct Program {
  Program() = default;
  Program(const Program&) = delete;
  ~Program() {
    for (const auto& [name, variable] : variables) release(variable.start);
  }

  std::map<std::string, Kernel, std::less<>> kernels;
  std::map<std::string, Allocation, std::less<>> variables;
};

// Throws Failure, which names what it does not know.
void parse(std::string_view ptx, Program& program);

}  // namespace stand_in
