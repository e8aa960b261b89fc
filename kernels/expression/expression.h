#pragma once

// Python expressions, compiled once and evaluated for many configs.

#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/value.h"

namespace shortlist::kernels {

inline constexpr size_t kMaxInputs = 256;
using Inputs = std::bitset<kMaxInputs>;

struct Node;
using NodePointer = std::shared_ptr<const Node>;

// The inputs and the working memory of evaluations. It is for one thread.
class Frame {
 public:
  struct Cell {
    Value value;
    uint64_t epoch = 0;
  };

  // The values must outlive the evaluations. Call it again after changing one.
  void set_inputs(std::span<const Value> inputs) {
    inputs_ = inputs;
    ++epoch_;
  }
  const Value& input(size_t index) const { return inputs_[index]; }

  // Starts one evaluation, with a fresh allowance of steps.
  void begin(size_t cells);
  // Throws BadInput once the allowance is spent.
  void charge(uint64_t steps);
  // The steps of every evaluation so far.
  uint64_t steps() const { return steps_; }

  Cell& cell(size_t index) { return cells_[index]; }
  uint64_t epoch() const { return epoch_; }

 private:
  std::span<const Value> inputs_;
  std::vector<Cell> cells_;
  uint64_t epoch_ = 1;
  uint64_t steps_ = 0;
  uint64_t limit_ = 0;
};

// Immutable and cheap to copy. Evaluating throws BadInput where Python would raise.
class Expression {
 public:
  Expression() = default;
  explicit Expression(NodePointer node) : node_(std::move(node)) {}

  static Expression constant(Value value);
  static Expression input(size_t index);
  // A value that nobody has told us. Evaluating it throws `message`.
  static Expression absent(const std::string& message);

  bool empty() const { return node_ == nullptr; }
  const NodePointer& node() const { return node_; }
  const Inputs& inputs() const;
  bool uses_absent() const;
  // False if it is empty, uses something absent, or fails whatever the inputs.
  bool is_known() const;

  Value evaluate(Frame& frame) const;
  // These two are quicker than evaluate().
  bool holds(Frame& frame) const;
  double real(Frame& frame) const;

  // The operands of its outermost `and`s.
  std::vector<Expression> conjuncts() const;
  // 0 if it holds. Otherwise it grows with the gap in the comparisons that fail.
  double violation(Frame& frame) const;

 private:
  NodePointer node_;
};

// What a name such as "n" or "device.name" stands for. It throws BadInput for an unknown one.
using Resolver = std::function<Expression(const std::string& name)>;

// Compiles expressions that may share a Frame, within one bound on the work for all of them.
class Compiler {
 public:
  // Works out at once whatever needs no input. Throws BadInput for bad syntax.
  Expression compile(std::string_view text, const Resolver& resolve);
  // The same value, worked out at most once for each Frame::set_inputs.
  Expression share(const Expression& expression);

 private:
  using Locals = std::vector<std::pair<std::string, size_t>>;
  NodePointer bind(const Node& node, const Resolver& resolve, Locals& locals, int depth);
  NodePointer fold(Node node);

  Frame frame_;
  size_t cells_ = 0;
  int depth_ = 0;
};

// The value of an expression that names nothing.
Value evaluate_constant(std::string_view text);

// Whether an expression could refer to something by this name.
bool is_name(std::string_view text);

}  // namespace shortlist::kernels
