// Makes the nodes that C++'s conversions, references and operators are lowered to.

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/analysis/cuda/cuda_parser.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;
using Query = Builtin::Kind;

std::string sign_of(Operator op) {
  constexpr std::array kSigns{"", "+", "-", "*",  "/", "%",  "<<", ">>", "&",  "|", "^",
                              "", "",  "<", "<=", ">", ">=", "==", "!=", "&&", "||"};
  return kSigns.at(static_cast<size_t>(op));
}

const Node* uncast(const Node* node) {
  while (node->kind == Kind::kCast && node->children.size() == 1 &&
         node->type->kind == Type::Kind::kInteger && node->type->component_bytes >= 4) {
    node = node->children[0];
  }
  return node;
}

// The axis that a query of that kind asks about, or -1.
double axis_of(const Node* node, Query query) {
  node = uncast(node);
  return node->kind == Kind::kBuiltin && node->builtin.kind == query ? node->children[0]->number
                                                                     : -1;
}

// The same, for a product of such a query and `blockDim`.
double axis_of_product(const Node* left, const Node* right, Query query) {
  if (axis_of(left, Query::kLocalSize) >= 0) std::swap(left, right);
  const double axis = axis_of(left, query);
  return axis == axis_of(right, Query::kLocalSize) ? axis : -1;
}

double axis_of_global_id(const Node* left, const Node* right) {
  if (axis_of(left, Query::kLocalId) >= 0) std::swap(left, right);
  left = uncast(left);
  if (left->kind != Kind::kBinary || left->op != Operator::kMultiply) return -1;
  const double axis = axis_of_product(left->children[0], left->children[1], Query::kGroupId);
  return axis == axis_of(right, Query::kLocalId) ? axis : -1;
}

}  // namespace

const Node* CudaParser::make_cast(const Type* type, Nodes parts) {
  Node* node = make(Kind::kCast, std::move(parts));
  node->type = type;
  return node;
}

const Node* CudaParser::make_builtin(Builtin builtin, Nodes values) {
  Node* node = make(Kind::kBuiltin, std::move(values));
  node->builtin = builtin;
  return node;
}

const Node* CudaParser::make_member(const Node* owner, std::string_view name) {
  // The lanes of `threadIdx` and its kin are queries of their own, even through a function.
  const Node* parts = owner;
  if (owner->kind == Kind::kCall && owner->children.empty()) {
    const Node* body = program_.functions[owner->index].body;
    if (body != nullptr && body->children.size() == 1 && body->children[0]->kind == Kind::kReturn) {
      parts = body->children[0]->children[0];
    }
  }
  if (parts != nullptr && parts->kind == Kind::kCast && parts->type->is_packed &&
      parts->children.size() == 3 && parts->children[0]->kind == Kind::kBuiltin &&
      is_any(name, "x", "y", "z")) {
    return parts->children[name[0] - 'x'];
  }
  Node* node = make(Kind::kMember, {owner});
  node->member = name;
  return node;
}

const Node* CudaParser::self() {
  const Entity* pointer = look_up("this");
  if (pointer == nullptr || pointer->value == nullptr)
    throw AnalysisError("a member is used outside its object");
  return dereference(pointer->value);
}

const Node* CudaParser::dereference(const Node* pointer) {
  return make(Kind::kIndex, {pointer, make_number(0)});
}

// A value that is in no place is put in a temporary.
const Node* CudaParser::address_of(const Node* value, bool may_change) {
  const Node* root = value;
  while (root->kind == Kind::kMember) root = root->children[0];
  if (root->kind == Kind::kVariable || root->kind == Kind::kIndex) {
    if (may_change) note_update(value, Operator::kNone, nullptr);
    return make(Kind::kAddressOf, {value});
  }
  const Node* temporary = make_temporary(type_of(*value));
  return make(Kind::kComma,
              {make(Kind::kAssign, {temporary, value}), make(Kind::kAddressOf, {temporary})});
}

// It is declared before the kernel starts, so that it has its type wherever it is first used.
const Node* CudaParser::make_temporary(const Type* type) {
  Node* node = make(Kind::kDeclare, {nullptr});
  node->index = add_variable({.type = type}, AddressSpace::kPrivate);
  program_.globals.push_back(node);
  return variable_node(node->index);
}

bool CudaParser::has_constructor(const Type* type) {
  const Scope* within = members_of(type);
  return within != nullptr && within->names.contains(kConstructor);
}

// Gives a list its type, and converts to and from classes. The interpreter converts all else.
const Node* CudaParser::adapt(const Node* value, const Type* type) {
  if (value->type == list_type_) return construct(type, value->children);
  if (type->kind != Type::Kind::kStruct) return call_conversion(value, type);
  const bool converts = has_constructor(type) && type_of(*value)->kind != Type::Kind::kStruct;
  return converts ? construct(type, {value}) : value;
}

const Node* CudaParser::construct(const Type* type, Nodes parts) {
  const Nesting nesting(depth_);
  if (parts.size() == 1 && are_alike(type, type_of(*parts[0]))) return parts[0];
  if (has_constructor(type)) {
    const std::vector<Deferred*> all = members_of(type)->names[kConstructor].functions;
    if (Instance* best = best_overload(all, {}, parts, /*must_suit=*/true)) {
      const Node* made = make_temporary(type);
      return make(Kind::kComma, {make(Kind::kAssign, {made, make_cast(type, {})}),
                                 make_call(*best, made, std::move(parts)), made});
    }
  }
  const bool is_scalar =
      type->kind == Type::Kind::kPointer || (type->is_number() && type->lanes == 1);
  if (is_scalar && parts.empty()) parts = {make_number(0)};
  for (size_t i = 0; i < parts.size(); ++i) {
    const Type* part = i < type->fields.size() ? type->fields[i].type : type->element;
    parts[i] = adapt(parts[i], is_scalar ? type : part != nullptr ? part : int_type());
  }
  return make_cast(type, std::move(parts));
}

// OpenCL has a query for each of `blockIdx * blockDim + threadIdx` and `gridDim * blockDim`, and
// they count for nothing there.
const Node* CudaParser::make_binary(Operator op, const Node* left, const Node* right) {
  const double axis = op == Operator::kAdd        ? axis_of_global_id(left, right)
                      : op == Operator::kMultiply ? axis_of_product(left, right, Query::kGroupCount)
                                                  : -1;
  if (axis >= 0) {
    return make_builtin({op == Operator::kAdd ? Query::kGlobalId : Query::kGlobalSize},
                        {make_number(axis)});
  }
  const Node* overloaded = has_operators_ ? call_operator(sign_of(op), {left, right}) : nullptr;
  return overloaded != nullptr ? overloaded : Parser::make_binary(op, left, right);
}

const Node* CudaParser::make_assignment(Kind kind, Operator op, const Node* target,
                                        const Node* value) {
  if (value->type == list_type_ ||
      (has_operators_ && type_of(*target)->kind != Type::Kind::kStruct))
    value = adapt(value, type_of(*target));
  const Node* overloaded =
      has_operators_ ? call_operator(sign_of(op) + '=', {target, value}) : nullptr;
  return overloaded != nullptr ? overloaded : Parser::make_assignment(kind, op, target, value);
}

}  // namespace shortlist::kernels::analysis
