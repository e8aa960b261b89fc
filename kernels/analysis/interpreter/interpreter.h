#pragma once

#include <functional>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "kernels/analysis/interpreter/trace.h"

namespace shortlist::kernels::analysis {

// Walks a kernel once, with its calls inlined. It runs no loop: it works out the trip count, and
// visits the middle pass with that as its weight.
class Interpreter {
 public:
  Interpreter(const Program& program, const Launch& launch);
  Trace run(const Function& kernel);

 private:
  enum class Flow { kNext, kBreak, kContinue, kReturn };

  // How much the code at hand counts for.
  struct Weight {
    double runs = 1;
    // In the unrolled code.
    double copies = 1;
    // As `runs`, but nominal where a loop's trip count is 0 or is not known.
    double importance = 1;
    // The same, for whole subgroups.
    Site site;
  };
  // A variable, a function's result, or what a kernel's parameter points at. An array or a struct
  // holds one value that stands for all its parts.
  struct Object {
    AbstractValue value;
    uint32_t buffer_bit = 0;
    bool is_counted = false;
    // Of a local variable, until it is first used.
    double unused_local_bytes = 0;
    // What a loop over data has left of this counter's range, for a loop that mops up.
    double leftover = 0;
  };
  struct Place {
    AbstractValue address;
    const Type* type = nullptr;
    // Of a part of a vector, the whole vector's.
    const Type* whole_type = nullptr;
  };
  struct Layout {
    double bytes = -1;
    double alignment = 1;
  };
  // The fields of a struct that hold no data, by their offsets. It never changes once it is made.
  using Record = std::map<double, AbstractValue>;
  // A variable that each pass of a loop adds `step` to, or multiplies or divides by it.
  struct Counter {
    int variable = 0;
    Operator op = Operator::kAdd;
    AbstractValue start;
    AbstractValue step;
  };
  struct Trips {
    double count = 0;
    Known known = Known::kNever;
    // Empty if every sample has the same count.
    std::vector<double> of_samples;
  };

  // Statements, in interpreter.cpp.
  void spend(size_t steps);
  void count(double& feature, double amount = 1) const { feature += amount * weight_.runs; }
  void set(int object, const AbstractValue& value);
  template <typename Body>
  void arm(const AbstractValue& condition, bool taken, double share, const Site& site, Body body);
  AbstractValue peek(const Node& node);
  Flow execute(const Node& node);
  void declare(const Node& node);
  Flow branch(const Node& node);
  AbstractValue conditional(const Node& node);
  Flow select_case(const Node& node);
  Flow cases_from(const Node& node, size_t first);
  AbstractValue call(const Function& function, std::span<const AbstractValue> arguments);

  // Subgroups, in subgroups.cpp.
  SampleMask all_samples() const;
  double subgroup_mean(const std::function<double(int sample)>& value) const;
  Site restricted(const Site& site, SampleMask active) const;
  Site site_of_arm(const AbstractValue& condition, bool side) const;
  void note_branch(const AbstractValue& condition);
  void note_operation(Operation::Kind kind, double instructions, const AbstractValue& result);
  void note_memory(MemoryOperation::Kind kind, const Place& place);

  // Loops, in loops.cpp.
  void loop(const Node& node);
  std::vector<Counter> find_counters(const Node& node, int direction);
  void find_counters_by_running(const Node& node, std::vector<Counter>& counters);
  Trips trips_by_running(const Node& loop);
  void dry_run(const Node* code);
  static AbstractValue after_passes(const Counter& counter, double passes);
  void go_to_pass(std::span<const Counter> counters, double pass);
  Trips trips(const Node& loop, std::span<const Counter> counters);
  Trips linear_trips(const Node& condition, std::span<const Counter> counters);
  void enter_loop(const Node& node, int direction, const Trips& trips,
                  std::span<const Counter> counters);
  double unrolled_copies(const Node& loop, const Trips& trips);

  // Expressions and memory, in expressions.cpp.
  AbstractValue evaluate(const Node& node);
  AbstractValue binary(const Node& node);
  AbstractValue operate(Operator op, const AbstractValue& a, const AbstractValue& b);
  void count_operations(const Type* type, double each = 1, bool special = false);
  void note_arithmetic(Operator op, const AbstractValue& a, const AbstractValue& b,
                       const AbstractValue& result);
  void note_builtin(const Type* type, double each = 1, bool special = false);
  void note_pairing(Operator op, const AbstractValue& a, const AbstractValue& b);
  AbstractValue assign(const Node& node);
  AbstractValue cast(const Node& node);
  AbstractValue member(const Node& node);
  Layout layout(const Type* type);
  AbstractValue advance(const AbstractValue& pointer, const AbstractValue& elements);
  AbstractValue address_of(const Place& place);
  Place locate(const Node& node);
  Place member_of(Place owner, const std::string& name);
  AbstractValue load(const Place& place);
  void store(const Place& place, const AbstractValue& value);
  void store_part(AbstractValue& held, const AbstractValue& value) const;
  void note_access(const Place& place, bool is_store, const Origin& data);
  void record(const Place& place, bool is_store, const Origin& data);

  // The fields of CUDA's structs, in records.cpp.
  AbstractValue make_record(const Node& initialiser);
  const AbstractValue* recorded(const AbstractValue& held, const Place& place) const;
  void store_field(const Place& place, const AbstractValue& value);

  // Built-in functions, in builtins.cpp.
  AbstractValue builtin(const Node& node);
  AbstractValue work_item_query(Builtin::Kind kind, const AbstractValue& dimension);
  AbstractValue memory_builtin(const Builtin& function, std::span<const AbstractValue> arguments);
  AbstractValue arithmetic_builtin(const Builtin& function,
                                   std::span<const AbstractValue> arguments);

  // CUDA's copies and tensor cores, in cuda_builtins.cpp.
  AbstractValue cuda_builtin(Builtin::Kind kind, std::span<const AbstractValue> arguments);
  void copy_bytes(const AbstractValue& to, const AbstractValue& from, const AbstractValue& bytes);
  AbstractValue lane_id();
  AbstractValue move_tile(bool is_store, std::span<const AbstractValue> arguments);
  AbstractValue load_matrices(const AbstractValue& row, int matrices);

  const Program& program_;
  const Launch& launch_;
  Trace trace_;
  SourceFeatures& features_ = trace_.features;

  // The program's variables, then its functions' results, then the kernel's buffers.
  std::vector<Object> objects_;
  std::vector<Layout> layouts_;
  std::vector<Record> records_;
  // By what they point at. The source need not name the type of `&x`.
  std::map<const Type*, Type> pointer_types_;
  // The earlier values of the objects that the open arms have set.
  std::vector<std::pair<int, AbstractValue>> journal_;
  int open_arms_ = 0;
  // The objects for the results of the calls in progress.
  std::vector<int> results_;

  Weight weight_;
  Extents extents_{};
  // The local ids of each sample.
  std::array<std::array<double, kSampleCount>, 3> sample_ids_{};
  int depth_ = 0;
  size_t steps_ = 0;
  int loop_depth_ = 0;
  int loop_ = 0;
  int loops_seen_ = 0;
  int loops_known_ = 0;
  // Whether data decides when the loop at hand is left.
  bool leaves_on_data_ = false;

  // Sums over global accesses, by importance.
  double global_accesses_ = 0;
  double global_lanes_ = 0;
  double coalesced_accesses_ = 0;
};

}  // namespace shortlist::kernels::analysis
