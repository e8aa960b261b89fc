#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "server/worker/buffer_comparator.h"
#include "server/worker/profiling/bound_plan.h"
#include "server/worker/profiling/problem_buffers.h"

namespace shortlist::worker {

// A plan ran, and did not do what it must.
class WrongResult : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// It wrote outside a buffer. There is no telling how far, so the buffers cannot be trusted.
class StrayWrite : public WrongResult {
 public:
  using WrongResult::WrongResult;
};

// A plan to verify.
struct Candidate {
  // Its place in the request.
  size_t index;
  const BoundPlan& plan;
  // What runs after it, if anything does.
  const BoundPlan* check;
  // It is the spec's reference kernels, which may change inputs.
  bool is_reference;
  // It has passed with the first poison.
  bool is_second_check;
};

// Runs plans and decides whether their results are right. Its methods throw WrongResult, and
// whatever launching does.
class Verifier {
 public:
  struct Verdict {
    // It may include a driver's compile, so it is only an upper bound.
    double first_run_ms;
    // What the comparisons leave unverified.
    std::vector<std::string> doubts;
  };

  // Throws BadInput for expected data, a tolerance or a `compare` that cannot be worked out.
  Verifier(const Context& context, ProblemBuffers& buffers, Announce announce);

  Verdict verify(const Candidate& candidate);
  // The plan's outputs become the expected ones, where the spec has no expected data. If it throws,
  // the earlier ones stay.
  Verdict adopt(const Candidate& candidate);

 private:
  // What the outputs without a fill, and the scratch buffers, start as. The last has the second
  // poison's halves exchanged.
  enum class Start { kAsLoaded, kFirstPoison, kSecondPoison, kThirdPoison };
  using Comparators = std::map<std::string, BufferComparator>;
  // An output that has no expected data and is compared at all.
  struct Unknown {
    Comparison comparison;
    std::vector<Role> roles;
  };

  double run(const Candidate& candidate, Start start);
  std::vector<const DeviceMemory*> poisoned(const BoundPlan& plan) const;
  double launch(const BoundPlan& plan, size_t index);
  void compare(const Comparators& comparators, Start start);
  double run_and_compare(const Candidate& candidate, Start start);
  BufferComparator learn(const Candidate& candidate, const std::string& name,
                         std::unique_ptr<Contents> first);
  void load_poison(const std::string& name, const BufferComparator& comparator);

  const Context& context_;
  ProblemBuffers& buffers_;
  Announce announce_;
  std::map<std::string, Unknown> to_adopt_;
  // About the outputs that `compare` leaves out wholly.
  std::vector<std::string> spec_doubts_;
  Comparators given_;
  Comparators adopted_;
};

}  // namespace shortlist::worker
