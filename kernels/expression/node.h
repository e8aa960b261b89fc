#pragma once

// The expression tree, and what the parser, the evaluator and Python's operations share.

#include <limits>

#include "kernels/expression/expression.h"

namespace shortlist::kernels {

enum class Op : uint8_t {
  kConstant,
  kInput,
  // Only until it is bound. Its one child, if any, stands in where the name is absent.
  kName,
  // A comprehension's variable.
  kLocal,
  // Its child's value, kept in a cell.
  kShared,
  // Throws the message in `value`.
  kFail,
  kList,
  kCall,
  // The lists that its second child gives, joined, with the cell set to each item of its first.
  kEach,
  // Condition, then, else.
  kChoose,
  kAnd,
  kOr,
  kNot,
  kNegate,
  kPositive,
  kInvert,
  // From here on they have two children, and need both.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kShiftLeft,
  kShiftRight,
  kBitAnd,
  kBitOr,
  kBitXor,
  kIndex,
  kIn,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
};

using Arguments = std::span<const Value>;

struct Function {
  std::string_view name;
  size_t min_arguments;
  size_t max_arguments;
  Value (*call)(Arguments arguments, Frame& frame);
};

struct Node {
  static constexpr size_t kNoLocal = std::numeric_limits<size_t>::max();

  Op op = Op::kConstant;
  std::vector<NodePointer> children;
  // A constant, a name or a message.
  Value value;
  // Of an input or a cell.
  size_t index = 0;
  const Function* function = nullptr;

  // What follows covers the children too, once the node is sealed.
  size_t size = 1;
  size_t depth = 1;
  size_t cells = 0;
  // The cell of the outermost comprehension variable that it uses and does not itself set.
  size_t free_local = kNoLocal;
  Inputs inputs;
  bool uses_absent = false;
  // Whether trying it in plain integers is likely to work.
  bool is_integral = true;
};

// Fills in what a node inherits. Throws BadInput if the tree is too large or too deep.
NodePointer seal(Node node);
NodePointer parse_expression(std::string_view text);
Value evaluate(const Node& node, Frame& frame);

Value apply_unary(Op op, const Value& operand);
Value apply_binary(Op op, const Value& left, const Value& right, Frame& frame);
// Throws BadInput, with the nearest name, if there is none.
const Function& find_function(const std::string& name);

// Whether it is an integer or a boolean.
bool is_whole(const Value& value);
// Unlike Value::integer, this refuses 2.0, as Python's indexes and bit operations do.
int64_t whole(const Value& value);
// Throws BadInput past 64 bits.
Value narrow(__int128_t value);
// The steps that it takes to walk all of a value.
uint64_t weight(const Value& value);
// A list as it is, or a string as a list of its letters.
Value as_list(const Value& value);

}  // namespace shortlist::kernels
