#include <algorithm>
#include <map>
#include <utility>

#include "kernels/analysis/cuda/cuda_parser.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

constexpr double kWarpSize = 32;

}  // namespace

const Node* CudaParser::statement() {
  const Nesting nesting(depth_);
  if (is_any(peek(), "asm", "__asm", "__asm__")) return assembly();
  if (accept("return")) return return_statement();
  if (peek() == "if" && peek(1) == "constexpr") return constant_branch();
  if (is_any(peek(), "using", "namespace", "static_assert")) {
    member(nullptr);
    return make(Kind::kBlock);
  }
  function_->repeats |= is_any(peek(), "for", "while", "do", kUnrollMarker);
  if (peek() == "if" && has_in_brackets(";")) return branch_with_declaration();
  if (at_range_loop()) return range_loop();
  return Parser::statement();
}

// Of the keyword at hand.
bool CudaParser::has_in_brackets(std::string_view token) {
  const Detour ahead(*this, context());
  take();
  expect("(");
  skip_to({token, ")"});
  return peek() == token;
}

const Node* CudaParser::branch_with_declaration() {
  open_scope();
  position_ += 2;
  const Node* first = statement();
  const Node* condition = expression();
  expect(")");
  const Node* rest = make(Kind::kIf, {condition, branch(), accept("else") ? branch() : nullptr});
  close_scope(0);
  return make(Kind::kBlock, {first, rest});
}

bool CudaParser::at_range_loop() {
  if (peek() != "for" && peek() != kUnrollMarker) return false;
  const Detour ahead(*this, context());
  if (accept(kUnrollMarker)) skip_group();
  return peek() == "for" && !has_in_brackets(";");
}

// Over an array. It becomes a loop with a counter.
const Node* CudaParser::range_loop() {
  accept_hints();
  const Node* const unroll_count = unroll_count_;
  open_scope();
  position_ += 2;
  const Words words = leading_words();
  const Declarator element = named_part(words);
  expect(":");
  const Node* const array = expression();
  expect(")");
  const Node* const length = type_of(*array)->length;
  if (length == nullptr) throw AnalysisError("it has a loop over a range that is no array");

  Node* start = make(Kind::kDeclare, {make_number(0)});
  start->index = add_variable({.type = int_type()}, AddressSpace::kPrivate);
  const Node* const counter = variable_node(start->index);
  loops_.push_back({static_cast<int>(program_.variables.size()), branch_depth_, false});
  const Node* step =
      Parser::make_assignment(Kind::kAssign, Operator::kAdd, counter, make_number(1));
  const Node* body =
      make(Kind::kBlock,
           {define(words, element, make(Kind::kIndex, {array, counter}), true), statement()});
  Node* node = make(Kind::kLoop, {Parser::make_binary(Operator::kLess, counter, length), step, body,
                                  unroll_count});
  close_loop(*node);
  close_scope(0);
  return make(Kind::kBlock, {start, node});
}

const Node* CudaParser::return_statement() {
  if (accept(";")) return make(Kind::kReturn, {nullptr});
  const Node* value = expression();
  expect(";");
  Declarator& result = function_->result;
  if (innermost(result.type) == auto_type_) {
    result.type = result.is_reference ? type_of(*value) : decayed(type_of(*value));
  }
  return make(Kind::kReturn, {result.is_reference ? address_of(value, !result.is_const)
                                                  : adapt(value, result.type)});
}

// The branch that is not taken need not make sense, and may instantiate templates without end.
const Node* CudaParser::constant_branch() {
  position_ += 2;
  const Node* condition = primary();
  const std::optional<double> holds = constants_.value(*condition, /*use_symbols=*/true);
  if (!holds) return make(Kind::kIf, {condition, branch(), accept("else") ? branch() : nullptr});
  const Node* taken = make(Kind::kBlock);
  for (const bool side : {true, false}) {
    if (!side && !accept("else")) break;
    if (side == (*holds != 0)) {
      taken = statement();
    } else {
      skip_statement();
    }
  }
  return taken;
}

void CudaParser::skip_statement() {
  const Nesting nesting(depth_);
  if (peek() == "{") return skip_group();
  if (accept("do")) {
    skip_statement();
  } else if (is_any(peek(), "if", "for", "while", "switch", "_Pragma", kUnrollMarker)) {
    const bool may_have_else = take() == "if";
    accept("constexpr");
    skip_group();
    skip_statement();
    if (may_have_else && accept("else")) skip_statement();
    return;
  }
  skip_to({";"});
  take();
}

const Node* CudaParser::unary() {
  const Nesting nesting(depth_);
  // The second half of a shift.
  if (position_ > 0 && tokens_[position_ - 1] == ">>") accept(">");
  if (accept("-")) {
    const Node* operand = unary();
    const Node* overloaded = has_operators_ ? call_operator("-", {operand}) : nullptr;
    return overloaded ? overloaded
                      : Parser::make_binary(Operator::kSubtract, make_number(0), operand);
  }
  if (is_any(peek(), "+", "!", "~", "*", "&", "++", "--")) return Parser::unary();
  const bool asks_size = accept("sizeof") || accept("alignof");
  if (accept("(")) {
    if (at_declaration()) {
      const Declarator target = named_part(leading_words());
      expect(")");
      return asks_size ? size_of(target.type) : convert_to(target, unary());
    }
    --position_;
  }
  return asks_size ? size_of(type_of(*unary())) : suffixes(primary());
}

const Node* CudaParser::size_of(const Type* type) {
  if (type->is_number()) return make_number(type->bytes());
  Node* node = make(Kind::kSizeOf);
  node->type = type;
  return node;
}

const Node* CudaParser::convert_to(const Declarator& target, const Node* value) {
  if (target.is_reference) {
    return dereference(make_cast(pointer_to(target.type), {address_of(value, !target.is_const)}));
  }
  return value->type == list_type_ ? adapt(value, target.type) : construct(target.type, {value});
}

const Node* CudaParser::suffixes(const Node* node) {
  while (true) {
    if (accept("[")) {
      const bool was_in_angles = std::exchange(in_angles_, false);
      const Node* index = expression();
      in_angles_ = was_in_angles;
      expect("]");
      const Node* overloaded = has_operators_ ? call_operator("[]", {node, index}) : nullptr;
      node = overloaded != nullptr ? overloaded : make(Kind::kIndex, {node, index});
    } else if (peek() == "(") {
      Nodes operands = arguments();
      operands.insert(operands.begin(), node);
      node = call_operator("()", operands);
      if (node == nullptr) throw AnalysisError("something that is not a function is called");
    } else if (peek() == "." || peek() == "->") {
      node = after_dot(take() == "->" ? dereference(node) : node);
    } else if (peek() == "++" || peek() == "--") {
      const Operator op = take() == "++" ? Operator::kAdd : Operator::kSubtract;
      node = make_assignment(Kind::kPostfix, op, node, make_number(1));
    } else {
      return node;
    }
  }
}

const Node* CudaParser::after_dot(const Node* owner) {
  accept("template");
  if (!at_name()) fail("a member");
  Name name{take()};
  const Type* const type = type_of(*owner);
  const Scope* const within = members_of(type);
  name.entity = within != nullptr ? find_in(*within, name.last) : nullptr;
  if (name.entity == nullptr || name.entity->is_field) return make_member(owner, name.last);
  if (name.entity->value != nullptr) return name.entity->value;
  finish_name(name);
  return call_named(name, owner, arguments());
}

const Node* CudaParser::primary() {
  if (accept("(")) {
    const bool was_in_angles = std::exchange(in_angles_, false);
    const Node* inner = expression();
    in_angles_ = was_in_angles;
    expect(")");
    return inner;
  }
  if (peek() == "{") return braced_list();
  if (peek() == "[") return lambda();
  if (is_any(peek(), "static_cast", "reinterpret_cast", "const_cast")) {
    take();
    expect("<");
    const Declarator target = named_part(leading_words());
    if (!accept_closing_angle()) fail("'>'");
    return convert_to(target, primary());
  }
  return at_name() || peek() == "::" ? named_value() : Parser::primary();
}

const Node* CudaParser::braced_list() {
  const Nesting nesting(depth_);
  expect("{");
  Nodes parts;
  while (!accept("}")) {
    // Designated fields are in order.
    if (peek() == "." && peek(2) == "=") position_ += 3;
    parts.push_back(assignment());
    if (peek() != "}") expect(",");
  }
  return make_cast(list_type_, std::move(parts));
}

// It sees the variables around it as they are when it is called, whatever it says it captures.
const Node* CudaParser::lambda() {
  skip_group();
  accept("__device__");
  Deferred function{.name = "a lambda", .scope = scope_, .parameters_position = position_};
  if (peek() == "(") skip_group();
  skip_function_tail(function);
  if (function.body_position == 0) fail("a lambda's body");
  const Type* const type = make_type({.kind = Type::Kind::kStruct});
  Scope* const within = classes_[type].scope = make_scope(scope_);
  within->names["operator()"].functions = {&deferred_.emplace_back(std::move(function))};
  return make_cast(type, {});
}

const Node* CudaParser::named_value() {
  accept("typename");
  if (accept("unsigned")) return make_cast(cuda_type("uint"), {primary()});
  const Name name = qualified_name();
  const Entity* const entity = name.entity;
  if (entity != nullptr && entity->value != nullptr) return entity->value;
  if (entity != nullptr && entity->is_field) return make_member(self(), name.last);
  if (entity != nullptr && entity->type != nullptr) {
    return construct(entity->type, peek() == "{" ? braced_list()->children : arguments());
  }
  if (peek() == "(") return call_named(name, nullptr, arguments());
  if (entity != nullptr) throw AnalysisError(std::string(name.last) + " is used as a value");
  return undeclared(name.last);
}

const Node* CudaParser::undeclared(std::string_view name) {
  static const std::map<std::string_view, Builtin::Kind> queries{
      {"threadIdx", Builtin::Kind::kLocalId},
      {"blockIdx", Builtin::Kind::kGroupId},
      {"blockDim", Builtin::Kind::kLocalSize},
      {"gridDim", Builtin::Kind::kGroupCount}};
  if (const auto query = queries.find(name); query != queries.end()) {
    const auto along = [&](int axis) { return make_builtin({query->second}, {make_number(axis)}); };
    if (peek() != "." || !is_any(peek(1), "x", "y", "z")) {
      return make_cast(cuda_type("dim3"), {along(0), along(1), along(2)});
    }
    take();
    return along(take()[0] - 'x');
  }
  if (name == "warpSize") return make_number(kWarpSize);
  if (is_any(name, "nullptr", "false", "true")) return make_number(name == "true" ? 1 : 0);
  // The values of these have no bearing on the analysis, like those that they are taken for.
  if (name.starts_with("CUDART_")) return symbol("FLT_MAX");
  const auto starts = [&](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
  if (starts("INT", "UINT", "LLONG", "ULLONG", "SIZE_") &&
      (name.ends_with("_MAX") || name.ends_with("_MIN"))) {
    return symbol("INT_MAX");
  }
  return symbol(name);
}

}  // namespace shortlist::kernels::analysis
