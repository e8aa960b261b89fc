#pragma once

// Runs through a program's loops, for its plan, its shape and its rules.

#include <functional>
#include <span>
#include <vector>

#include "kernels/spec/compiled_task.h"

namespace shortlist::kernels {

// Each launch of a plan has a kernel object of its own, and the host spends some 5 µs on enqueuing
// it. So with more, a run would time the host.
inline constexpr int kMaxLaunches = 4096;
// With two rounds each, many more would pass that limit.
inline constexpr size_t kMaxLoopDepth = 8;

// Of all the spec's loops, without repeats. As inputs of expressions they follow the axes.
std::vector<std::string> counter_names(const v1::Spec& spec);

// Copies one argument's buffer to another's.
struct Copy {
  size_t to = 0;
  size_t from = 0;
};

class Unroller {
 public:
  using Visitor = std::function<void(const BoundLaunch&)>;

  Unroller(std::span<const Value> point, size_t counters);
  Unroller(const Unroller&) = delete;
  Unroller& operator=(const Unroller&) = delete;

  // Visits the launches that run, in order. Throws BadInput if an expression fails, or if there are
  // too many launches or rounds.
  void run(std::span<const BoundLaunch> launches, const Visitor& visit);
  // Ends a program. Returns the copies, in order, that bring the app's data back from the scratch
  // buffers where swaps have left it. Any later program starts with those done.
  std::vector<Copy> finish(const BoundProgram& program);

  // It has the counters of the launch that is being visited.
  Frame& frame() { return frame_; }
  // The argument whose buffer this one stands for, after the swaps so far.
  size_t buffer_of(size_t argument) const;

 private:
  void run_loop(const BoundLaunch& loop, const Visitor& visit);
  void swap(size_t first, size_t second);

  Point inputs_;
  Frame frame_;
  std::map<size_t, size_t> buffers_;
  int launches_ = 0;
};

// That the launches unroll within the limits. Absent if they have no loop, or cannot be worked out
// without knowing more of the device.
std::optional<Rule> rule_of_unrolling(const Task::Compiled& task,
                                      const std::vector<BoundLaunch>& launches);
// The rule with its test applied at each launch of the loop.
Rule in_every_round(const Task::Compiled& task, const BoundLaunch& loop, Rule rule);

}  // namespace shortlist::kernels
