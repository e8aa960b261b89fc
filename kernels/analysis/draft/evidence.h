#pragma once

// What a kernel's code shows about its macros, its buffers and its work-group.

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/analysis/draft/polynomial.h"

namespace shortlist::kernels::analysis {

// The ways in which a source uses one macro.
struct MacroUses {
  enum Use : uint32_t {
    kTruth = 1 << 0,           // if (M)
    kNumber = 1 << 1,          // anything but a test against a literal
    kUnrollCount = 1 << 2,     // #pragma unroll M
    kScalesGroupId = 1 << 3,   // get_group_id(0) * M
    kTile = 1 << 4,            // get_group_id(0) * M + i < n
    kPitch = 1 << 5,           // if (row < n) buffer[row * M]
    kHalo = 1 << 6,            // buffer[x - M]
    kReal = 1 << 7,            // 0.5f * M
    kDividesSize = 1 << 8,     // n / M
    kDividesLocalId = 1 << 9,  // get_local_id(0) % M
    kDivisor = 1 << 10,        // i / M
    kLoopStep = 1 << 11,       // i += M
    kLoopBound = 1 << 12,      // i < M
    kExponent = 1 << 13,       // 1 << M
    kAddend = 1 << 14,         // TILE + M
    kLocalLayout = 1 << 15,    // in a local array's length or index
    kGlobalAddress = 1 << 16,  // in a buffer's index
    kLength = 1 << 17,         // float a[M]
    kExtent = 1 << 18,         // get_global_id(0) < M
  };
  // An `if` with its `else if`s, or the same in directives, and the values that it singles out.
  struct Chain {
    std::set<int> values;
    bool has_else = false;
    bool operator<(const Chain& other) const {
      return values != other.values ? values < other.values : has_else < other.has_else;
    }
  };

  uint32_t ways = 0;
  // The literals that it is tested for, and those on either side of each inequality.
  std::set<int> equals;
  std::set<int> thresholds;
  std::set<Chain> chains;

  bool has(uint32_t any) const { return (ways & any) != 0; }
  bool is_tested() const { return has(kTruth) || !equals.empty() || !thresholds.empty(); }
};

using UsesByMacro = std::map<std::string, MacroUses>;

// The code seems to need one compile-time size to be a multiple of another.
struct Multiple {
  enum class Reason {
    kDivision,  // SIZE / UNIT
    kLoop,      // for (i = 0; i < SIZE; i += UNIT)
    kShared,    // for (i = get_local_id(0); i < SIZE; i += UNIT), which is only better so
  };
  Polynomial size;
  Polynomial unit;
  Reason reason = Reason::kDivision;

  bool operator==(const Multiple&) const = default;
};

// A sign of what the work-group's size along one axis is meant to be.
struct GroupClue {
  // The surest first.
  enum class Kind {
    kRequired,     // reqd_work_group_size(SIZE, 1, 1)
    kLoopStep,     // for (i = get_local_id(0); ...; i += SIZE)
    kItemStride,   // get_group_id(0) * SIZE * ITEMS + item * SIZE + get_local_id(0)
    kLocalArray,   // local float a[SIZE]; a[get_local_id(0)]
    kGroupStride,  // get_group_id(0) * SIZE + get_local_id(0)
    kRowLength,    // get_local_id(1) * SIZE + get_local_id(0)
  };
  Kind kind = Kind::kRequired;
  Polynomial size;
};

struct AxisEvidence {
  bool asks_global_id = false;
  bool asks_local_id = false;
  bool asks_group_id = false;
  std::vector<GroupClue> clues;
  // Of the teams that the work-items are split into, as by `get_local_id(0) % TEAM`.
  std::set<Polynomial> team_sizes;
};

struct BufferUse {
  bool is_read = false;
  bool is_written = false;
  bool is_updated_atomically = false;
  // Of local memory: the highest index of each access, and whether one has no known limit.
  std::set<Polynomial> last_indexes;
  bool is_unbounded = false;
};

struct KernelEvidence {
  std::array<AxisEvidence, 3> axes;
  bool has_barrier = false;
  // By the parameter's name.
  std::map<std::string, BufferUse> buffers;
  std::vector<Multiple> multiples;
  std::set<std::string> macros;
  // Why some of the code could not be followed, if so.
  std::string failure;
};

// In polynomials, the name of get_local_size(axis). Only names of what is not known when the kernel
// is compiled start with '#'.
inline std::string local_size_name(size_t axis) { return "#size" + std::to_string(axis); }

}  // namespace shortlist::kernels::analysis
