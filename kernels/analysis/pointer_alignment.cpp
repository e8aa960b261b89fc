#include "kernels/analysis/pointer_alignment.h"

#include <algorithm>
#include <bitset>
#include <optional>
#include <utility>

#include "kernels/analysis/interpreter/abstract_value.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

// OpenCL's usual 1024 bytes of arguments hold 128 pointers, or 256 ints.
constexpr size_t kMaxParameters = 256;
// Each call is walked anew, so calls within calls multiply. This is some tens of milliseconds.
constexpr int kMaxSteps = 1'000'000;

using Parameters = std::bitset<kMaxParameters>;

// What is known of an expression.
struct Fact {
  // Null if it is not known.
  const Type* type = nullptr;
  // Present for an address: the kernel's parameters that it may point into.
  std::optional<Parameters> into;
  // Only from 0 to INT32_MAX, where all of C's wide integer types agree.
  std::optional<double> constant;
};

Fact number(double value, const Type* type) {
  const bool is_plain = type->kind == Type::Kind::kInteger && value >= 0 && value <= INT32_MAX;
  return {type, std::nullopt, is_plain ? std::optional(value) : std::nullopt};
}

// The address among two operands, or either if both are.
Fact either(const Fact& a, const Fact& b) {
  if (!a.into && !b.into) return {};
  if (!a.into || !b.into) return a.into ? a : b;
  return {a.type == b.type ? a.type : nullptr, *a.into | *b.into};
}

const Type* field_type(const Type* owner, const std::string& name) {
  if (owner == nullptr || owner->is_number()) return owner;
  const auto field = std::ranges::find(owner->fields, name, &Type::Field::name);
  return field == owner->fields.end() ? nullptr : field->type;
}

// Walks a kernel and its calls, without regard to the order of statements.
class PointerFlow {
 public:
  PointerFlow(const Program& program, const Macros& macros)
      : program_(program),
        macros_(macros),
        variables_(program.variables.size()),
        changes_(program.variables.size()),
        escapes_(program.variables.size()) {
    for (const Node& node : program.nodes) {
      const bool is_taken = node.kind == Kind::kAddressOf;
      if (!is_taken && node.kind != Kind::kAssign && node.kind != Kind::kPostfix) continue;
      const Node& target = *node.children[0];
      if (target.kind == Kind::kVariable) (is_taken ? escapes_ : changes_)[target.index] = true;
    }
  }

  std::vector<uint32_t> run(const Function& kernel) {
    if (kernel.parameters.size() > kMaxParameters) throw AnalysisError("it has too many arguments");
    alignments_.assign(kernel.parameters.size(), 1);
    for (const Node* declaration : program_.globals) walk(declaration);
    std::vector<Fact> arguments;
    arguments.reserve(kernel.parameters.size());
    for (size_t i = 0; i < kernel.parameters.size(); ++i) {
      const Type* type = program_.variables[kernel.parameters[i]].type;
      arguments.push_back(type->is_address() ? Fact{type, Parameters().set(i)} : Fact{type});
    }
    call(kernel, arguments);
    for (size_t i = 0; i < alignments_.size(); ++i) {
      if (made_numbers_[i] || perhaps_ > alignments_[i]) alignments_[i] = 0;
    }
    return alignments_;
  }

 private:
  void count_step() {
    if (++steps_ > kMaxSteps) throw AnalysisError("following its pointers takes too long");
  }

  uint32_t alignment_of(const Type& type) {
    const Nesting nesting(depth_);
    count_step();
    if (type.kind == Type::Kind::kArray) return alignment_of(*type.element);
    if (type.kind != Type::Kind::kStruct) return type.aligned_to();
    const std::optional<double> asked = type.alignment ? walk(type.alignment).constant : 1;
    if (!asked) throw AnalysisError("a struct's alignment is not known");
    auto most = static_cast<uint32_t>(*asked);
    for (const Type::Field& field : type.fields) most = std::max(most, alignment_of(*field.type));
    return most;
  }

  // By a cast, or by being assigned, passed or returned.
  Fact convert(const Fact& value, const Type* type) {
    if (type->kind == Type::Kind::kArray) return {type, Parameters()};
    if (type->kind != Type::Kind::kPointer) {
      if (type->is_number() && value.into) made_numbers_ |= *value.into;
      const bool fits = value.constant && type->lanes == 1 &&
                        (type->component_bytes >= 4 || *value.constant <= 1);
      return fits ? number(*value.constant, type) : Fact{type};
    }
    const bool is_elsewhere = value.constant || type->space == AddressSpace::kLocal;
    const Parameters into = value.into.value_or(is_elsewhere ? Parameters() : ~Parameters());
    const uint32_t bytes = into.any() ? alignment_of(*type->element) : 1;
    for (size_t i = 0; i < alignments_.size(); ++i) {
      if (type->is_generic && into.all()) {
        // It may as well point into shared memory.
        perhaps_ = std::max(perhaps_, bytes);
      } else if (into[i])
        alignments_[i] = std::max(alignments_[i], bytes);
    }
    return {type, into};
  }

  // An element, a member or a variable, as a place.
  Fact locate(const Node& node) {
    const Nesting nesting(depth_);
    if (node.kind == Kind::kMember) {
      const Fact owner = locate(*node.children[0]);
      return {field_type(owner.type, node.member), owner.into};
    }
    if (node.kind != Kind::kIndex) return {walk(&node).type, Parameters()};
    const Fact left = walk(node.children[0]);
    const Fact address = either(left, walk(node.children[1]));
    return {address.type != nullptr ? address.type->element : nullptr,
            address.into.value_or(~Parameters())};
  }

  Fact load(const Fact& place) {
    if (place.type == nullptr) return {};
    // A pointer that was kept in memory may be any.
    return place.type->kind == Type::Kind::kArray ? place : convert({}, place.type);
  }

  Fact address_of(const Node& target) {
    const Fact place = locate(target);
    if (place.type == nullptr) return place;
    return {&pointers_.emplace_back(Type{.kind = Type::Kind::kPointer, .element = place.type}),
            place.into};
  }

  void bind(int variable, const Fact& value) {
    const Type* type = program_.variables[variable].type;
    Fact& known = variables_[variable] = convert(value, type);
    if (escapes_[variable]) known = convert({}, type);
    if (changes_[variable]) known.constant.reset();
    if (known.into) *known.into |= assigned_[variable];
  }

  Fact assign(const Node& node) {
    const Node& target = *node.children[0];
    const Fact value = walk(node.children[1]);
    const bool is_variable = target.kind == Kind::kVariable;
    const Fact old = is_variable ? variables_[target.index] : load(locate(target));
    if (node.op != Operator::kNone || old.type == nullptr) return old;
    const Fact stored = convert(value, old.type);
    if (is_variable && old.into && stored.into && (*stored.into & ~*old.into).any()) {
      *variables_[target.index].into |= *stored.into;
      assigned_[target.index] |= *stored.into;
      is_stale_ = true;
    }
    return stored;
  }

  Fact call(const Function& function, const std::vector<Fact>& arguments) {
    if (function.body == nullptr || function.parameters.size() != arguments.size()) {
      throw AnalysisError("the function " + function.name + " cannot be followed");
    }
    const bool was_stale = is_stale_;
    auto outer_assigned = std::exchange(assigned_, {});
    const Fact outer_result = std::exchange(result_, {});
    // Until no pointer gains a parameter after it may have been used.
    do {
      is_stale_ = false;
      for (size_t i = 0; i < arguments.size(); ++i) bind(function.parameters[i], arguments[i]);
      walk(function.body);
    } while (is_stale_);
    is_stale_ = was_stale;
    assigned_ = std::move(outer_assigned);
    return convert(std::exchange(result_, outer_result), function.result);
  }

  Fact binary(const Node& node) {
    const Fact left = walk(node.children[0]);
    if (node.op == Operator::kAnd && left.constant == 0) return left;
    const Fact right = walk(node.children[1]);
    if (left.constant && right.constant) {
      const AbstractValue value =
          combine(node.op, uniform(*left.constant), uniform(*right.constant));
      return value.known == Known::kAlways ? number(value.here(), int_type()) : Fact();
    }
    const bool is_distance = left.into && right.into;
    const bool moves = node.op == Operator::kAdd || node.op == Operator::kSubtract;
    return moves && !is_distance ? either(left, right) : Fact();
  }

  Fact branch(const Node& node) {
    if (const std::optional<double> condition = walk(node.children[0]).constant) {
      return walk(node.children[*condition != 0 ? 1 : 2]);
    }
    const Fact chosen = walk(node.children[1]);
    const Fact otherwise = walk(node.children[2]);
    return either(chosen, otherwise);
  }

  Fact symbol(const std::string& name) const {
    const auto macro = macros_.find(name);
    const std::optional<Number> value =
        macro != macros_.end() ? parse_number(macro->second) : predefined_constant(name);
    return value ? number(value->value, value->type) : Fact();
  }

  Fact walk(const Node* node) {
    if (node == nullptr) return {};
    const Nesting nesting(depth_);
    count_step();
    switch (node->kind) {
      case Kind::kNumber:
        return number(node->number, node->type);
      case Kind::kSymbol:
        return symbol(program_.symbols[node->index]);
      case Kind::kVariable:
        return variables_[node->index];
      case Kind::kBinary:
        return binary(*node);
      case Kind::kAssign:
      case Kind::kPostfix:
        return assign(*node);
      case Kind::kConditional:
      case Kind::kIf:
        return branch(*node);
      case Kind::kIndex:
      case Kind::kMember:
        return load(locate(*node));
      case Kind::kAddressOf:
        return address_of(*node->children[0]);
      case Kind::kSizeOf:
      case Kind::kLanesOf:
        return {};
      default:
        return after_children(*node);
    }
  }

  Fact after_children(const Node& node) {
    std::vector<Fact> arguments;
    Fact last;
    for (const Node* child : node.children) {
      last = walk(child);
      if (node.kind == Kind::kCall) arguments.push_back(last);
    }
    if (node.kind == Kind::kCall) return call(program_.functions[node.index], arguments);
    if (node.kind == Kind::kCast) return convert(last, node.type);
    if (node.kind == Kind::kReturn) result_ = either(result_, last);
    if (node.kind == Kind::kDeclare) {
      const bool is_unset =
          node.children[0] == nullptr && program_.variables[node.index].type->is_address();
      bind(node.index, is_unset ? Fact{nullptr, Parameters()} : last);
    }
    return node.kind == Kind::kComma ? last : Fact();
  }

  const Program& program_;
  const Macros& macros_;
  // By variable: its value, whether it is ever assigned to, and whether its address is taken.
  std::vector<Fact> variables_;
  std::vector<bool> changes_;
  std::vector<bool> escapes_;
  std::deque<Type> pointers_;

  // Of the call that is being walked: what its pointers have been assigned, and what it returns.
  std::map<int, Parameters> assigned_;
  Fact result_;
  bool is_stale_ = false;

  std::vector<uint32_t> alignments_;
  Parameters made_numbers_;
  // The most that a generic pointer needs which cannot be followed.
  uint32_t perhaps_ = 1;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace

std::vector<uint32_t> pointer_alignments(const Program& program, const Function& kernel,
                                         const Macros& macros) {
  return PointerFlow(program, macros).run(kernel);
}

}  // namespace shortlist::kernels::analysis
