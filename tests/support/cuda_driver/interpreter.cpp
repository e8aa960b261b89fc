#include "tests/support/cuda_driver/interpreter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "tests/support/cuda_driver/arithmetic.h"
#include "tests/support/cuda_driver/status.h"

namespace stand_in {
namespace {

constexpr size_t kWarpSize = 32;
// A thread gives way after so many branches, since it may be spinning on another's store.
constexpr int kBranchesPerTurn = 4096;
// No type needs more.
constexpr size_t kSharedAlignment = 128;

struct Thread {
  uint64_t* registers = nullptr;
  char* local = nullptr;
  // Among the blocks that run together.
  size_t block = 0;
  size_t next = 0;
  const Instruction* waits_at = nullptr;
  bool has_ended = false;

  bool waits_for(Action action) const { return waits_at != nullptr && waits_at->action == action; }
  uint64_t input(int index) const { return registers[waits_at->inputs[index]]; }
  void resume(uint64_t result) {
    registers[waits_at->data[0]] = result;
    waits_at = nullptr;
  }
};

Dimensions position(uint64_t index, const Dimensions& size) {
  return {static_cast<unsigned>(index % size[0]), static_cast<unsigned>(index / size[0] % size[1]),
          static_cast<unsigned>(index / size[0] / size[1])};
}

void set(uint64_t* registers, Slot first, const Dimensions& values) {
  std::ranges::copy(values, registers + first);
}

// Of a fixed size, so that it is one move.
void copy_value(void* to, const void* from, unsigned bytes) {
  if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else {
    std::memcpy(to, from, bytes);
  }
}

// The lane that a shuffle reads, or -1 if that is out of its range.
int shuffled_lane(const Thread& thread, int lane) {
  const int step = static_cast<int>(thread.input(1) & 31);
  const int segment = static_cast<int>(thread.input(2) >> 8 & 31);
  const int bound = (lane & segment) | (static_cast<int>(thread.input(2) & 31) & ~segment);
  const int mode = thread.waits_at->mode;
  if (mode == kUp) return lane - step >= bound ? lane - step : -1;
  const int source = mode == kDown        ? lane + step
                     : mode == kButterfly ? lane ^ step
                                          : (lane & segment) | (step & ~segment);
  return source <= bound ? source : -1;
}

// Resumes the lanes that wait with this one, if they all have come.
void release_lanes(std::span<Thread> warp, const Thread& first) {
  const Instruction& in = *first.waits_at;
  const uint64_t named = in.action == Action::kActiveMask ? ~0U
                         : in.action == Action::kShuffle  ? first.input(3)
                                                          : first.input(1);
  uint32_t members = 0;
  uint32_t ballot = 0;
  std::array<uint64_t, kWarpSize> values{};
  for (size_t lane = 0; lane < warp.size(); ++lane) {
    const Thread& thread = warp[lane];
    if ((named >> lane & 1) == 0 || thread.has_ended) continue;
    if (in.action == Action::kActiveMask && thread.waits_at != &in) continue;
    if (!thread.waits_for(in.action)) return;
    members |= 1U << lane;
    values[lane] = thread.input(0);
    ballot |= (values[lane] & 1) << lane;
  }
  for (int lane = 0; lane < std::ssize(warp); ++lane) {
    if ((members >> lane & 1) == 0) continue;
    Thread& thread = warp[lane];
    if (in.action == Action::kShuffle) {
      const int source = shuffled_lane(thread, lane);
      thread.registers[thread.waits_at->data[1]] = source >= 0;
      thread.resume(values[source >= 0 ? source : lane]);
    } else if (in.mode == kAll || in.mode == kAny) {
      thread.resume(in.mode == kAll ? ballot == members : ballot != 0);
    } else {
      thread.resume(in.mode == kBallot ? ballot : members);
    }
  }
}

// A block's barrier has a number, and may have a count of threads or a predicate to reduce.
void release_barrier(std::span<Thread> threads, Action barrier) {
  const auto first = std::ranges::find_if(threads, [&](auto& t) { return t.waits_for(barrier); });
  if (first == threads.end()) return;
  const uint64_t number = first->input(0);
  const int mode = first->waits_at->mode;
  const auto has_come = [&](const Thread& t) {
    return t.waits_for(barrier) && t.input(0) == number;
  };
  const int64_t come = std::ranges::count_if(threads, has_come);
  const int64_t live = std::ranges::count(threads, false, &Thread::has_ended);
  if (come < live && (mode != kNoMode || come != static_cast<int32_t>(first->input(1)))) return;
  const int64_t count =
      std::ranges::count_if(threads, [&](auto& t) { return has_come(t) && (t.input(1) & 1) != 0; });
  for (Thread& thread : threads) {
    if (has_come(thread))
      thread.resume(mode == kAll ? count == come : mode == kAny ? count > 0 : count);
  }
}

// Runs a cluster at a time or, in a cooperative launch, all at once.
class Interpreter {
 public:
  Interpreter(const Kernel& kernel, const Launch& launch, uint64_t& clock)
      : kernel_(kernel), launch_(launch), clock_(clock), last_used_(kernel.code.size()) {
    for (int i = 0; i < 3; ++i) clusters_[i] = launch.grid[i] / launch.cluster[i];
    const size_t blocks = launch.is_cooperative ? volume(launch.grid) : cluster_blocks_;
    const size_t dynamic_start =
        (kernel.shared_bytes + kSharedAlignment - 1) / kSharedAlignment * kSharedAlignment;
    shared_bytes_ =
        launch.shared_bytes == 0 ? kernel.shared_bytes : dynamic_start + launch.shared_bytes;
    threads_.resize(blocks * block_threads_);
    shared_.resize(blocks * shared_bytes_, '\xa5');
    local_.resize(threads_.size() * kernel.local_bytes);
    registers_.reserve(threads_.size() * kernel.registers.size());
    if (launch.is_cooperative) {
      // Cooperative groups keep the grid's barrier here.
      workspace_ = allocate(sizeof(uint64_t), true);
      std::memset(pointer_to(workspace_), 0, sizeof(uint64_t));
    }
    for (size_t i = 0; i < threads_.size(); ++i) {
      uint64_t* r =
          &*registers_.insert(registers_.end(), kernel.registers.begin(), kernel.registers.end());
      threads_[i] = {r, local_.data() + i * kernel.local_bytes, i / block_threads_};
      set(r, kThreadId, position(i % block_threads_, launch.block));
      set(r, kBlockSize, launch.block);
      set(r, kGridSize, launch.grid);
      set(r, kClusterSize, launch.cluster);
      set(r, kClusterCount, clusters_);
      r[kClusterRank] = threads_[i].block % cluster_blocks_;
      set(r, kBlockInCluster, position(r[kClusterRank], launch.cluster));
      r[kClusterBlocks] = cluster_blocks_;
      r[kLane] = i % block_threads_ % kWarpSize;
      r[kWarp] = i % block_threads_ / kWarpSize;
      r[kLanesBelow] = (1U << r[kLane]) - 1;
      r[kDynamicSharedStart] = dynamic_start;
      r[kDynamicSharedSize] = launch.shared_bytes;
      r[kWorkspaceHigh] = workspace_ >> 32;
      r[kWorkspaceLow] = static_cast<uint32_t>(workspace_);
    }
  }
  Interpreter(const Interpreter&) = delete;
  ~Interpreter() { release(workspace_); }

  void run() {
    const size_t cluster_threads = cluster_blocks_ * block_threads_;
    for (uint64_t cluster = 0; cluster < volume(clusters_);) {
      for (size_t i = 0; i < threads_.size(); i += cluster_threads) {
        start(std::span(threads_).subspan(i, cluster_threads), position(cluster++, clusters_));
      }
      while (take_turns()) {
        for (size_t i = 0; i < threads_.size(); i += block_threads_) {
          release_block(std::span(threads_).subspan(i, block_threads_));
        }
        for (size_t i = 0; i < threads_.size(); i += cluster_threads) {
          release_barrier(std::span(threads_).subspan(i, cluster_threads), Action::kClusterBarrier);
        }
      }
    }
  }

 private:
  void start(std::span<Thread> cluster, const Dimensions& id) const {
    for (Thread& thread : cluster) {
      uint64_t* r = thread.registers;
      set(r, kClusterId, id);
      for (uint32_t i = 0; i < 3; ++i) {
        r[kBlockId + i] = id[i] * r[kClusterSize + i] + r[kBlockInCluster + i];
      }
      std::ranges::copy(launch_.arguments, thread.local);
      thread.next = 0;
      thread.has_ended = false;
    }
  }

  // Whether any thread is left.
  bool take_turns() {
    bool is_any_left = false;
    for (Thread& thread : threads_) {
      if (!thread.has_ended && thread.waits_at == nullptr) take_turn(thread);
      is_any_left |= !thread.has_ended;
    }
    return is_any_left;
  }

  static void release_block(std::span<Thread> block) {
    for (size_t i = 0; i < block.size(); ++i) {
      if (block[i].waits_at == nullptr || block[i].waits_at->action < Action::kActiveMask) continue;
      const size_t first = i - i % kWarpSize;
      release_lanes(block.subspan(first, std::min(kWarpSize, block.size() - first)), block[i]);
    }
    release_barrier(block, Action::kBlockBarrier);
  }

  char* locate(const Thread& thread, const Instruction& in) {
    const uint64_t address = thread.registers[in.inputs[0]] + in.offset;
    const uint64_t bytes = in.type.bytes() * in.count;
    require((address & (bytes - 1)) == 0, kMisalignedAddress);
    const uint64_t window = in.space == Space::kShared  ? kSharedWindow
                            : in.space == Space::kLocal ? kLocalWindow
                                                        : address >> 32 << 32;
    uint64_t offset = static_cast<uint32_t>(address);
    if (window == kLocalWindow) {
      require(offset + bytes <= kernel_.local_bytes, kIllegalAddress);
      return thread.local + offset;
    }
    if (window == kSharedWindow) {
      const uint64_t rank = offset >> kRankShift;
      offset -= rank << kRankShift;
      require(rank <= cluster_blocks_ && offset + bytes <= shared_bytes_, kIllegalAddress);
      const size_t block =
          thread.block + (rank == 0 ? 0 : rank - 1 - thread.registers[kClusterRank]);
      return &shared_[block * shared_bytes_ + offset];
    }
    Allocation& allocation = last_used_[&in - kernel_.code.data()];
    if (!allocation.holds(address, bytes)) {
      allocation = allocation_at(address);
      require(allocation.holds(address, bytes), kIllegalAddress);
    }
    return pointer_to(address);
  }

  void access(const Thread& thread, const Instruction& in) {
    uint64_t* r = thread.registers;
    const unsigned bytes = in.type.bytes();
    char* at = locate(thread, in);
    for (int i = 0; i < in.count; ++i, at += bytes) {
      if (in.action == Action::kStore) {
        copy_value(at, &r[in.data[i]], bytes);
        continue;
      }
      uint64_t value = 0;
      copy_value(&value, at, bytes);
      if (in.action == Action::kAtomic) {
        const uint64_t changed = in.operation(in, value, r[in.inputs[1]], r[in.inputs[2]]);
        copy_value(at, &changed, bytes);
      }
      r[in.data[i]] = extend(in.type, value);
    }
  }

  static void repack(uint64_t* r, const Instruction& in) {
    const Type part{Type::kUnsigned, static_cast<uint8_t>(in.type.bits / in.count)};
    uint64_t whole = in.action == Action::kPack ? 0 : r[in.inputs[0]];
    for (int i = 0; i < in.count; ++i) {
      if (in.action == Action::kPack) {
        whole |= extend(part, r[in.data[i]]) << i * part.bits;
      } else {
        r[in.data[i]] = whole >> i * part.bits;
      }
    }
    if (in.action == Action::kPack) r[in.inputs[0]] = whole;
  }

  void take_turn(Thread& thread) {
    uint64_t* const r = thread.registers;
    const Instruction* const code = kernel_.code.data();
    const Instruction* next = code + thread.next;
    uint64_t clock = clock_;
    for (int branches = kBranchesPerTurn; branches > 0;) {
      const Instruction& in = *next++;
      ++clock;
      if (((r[in.guard] & 1) != 0) == in.skipped_if) continue;
      switch (in.action) {
        case Action::kReadClock:
          r[kClock] = clock;
          [[fallthrough]];
        case Action::kCompute:
          r[in.data[0]] = in.operation(in, r[in.inputs[0]], r[in.inputs[1]], r[in.inputs[2]]);
          break;
        case Action::kPack:
        case Action::kUnpack:
          repack(r, in);
          break;
        case Action::kLoad:
        case Action::kStore:
        case Action::kAtomic:
          access(thread, in);
          break;
        case Action::kBranch:
          next = code + in.offset;
          --branches;
          break;
        case Action::kFault:
          throw Failure(static_cast<Status>(in.offset));
        default:
          thread.has_ended = in.action == Action::kExit;
          thread.waits_at = thread.has_ended ? nullptr : &in;
          branches = 0;
      }
    }
    thread.next = next - code;
    clock_ = clock;
  }

  const Kernel& kernel_;
  const Launch& launch_;
  uint64_t& clock_;
  const size_t block_threads_ = volume(launch_.block);
  const size_t cluster_blocks_ = volume(launch_.cluster);
  Dimensions clusters_{};
  size_t shared_bytes_ = 0;
  uint64_t workspace_ = 0;
  // By instruction.
  std::vector<Allocation> last_used_;
  std::vector<Thread> threads_;
  std::vector<uint64_t> registers_;
  std::vector<char> shared_;
  std::vector<char> local_;
};

}  // namespace

void run(const Kernel& kernel, const Launch& launch, uint64_t& clock) {
  Interpreter(kernel, launch, clock).run();
}

}  // namespace stand_in
