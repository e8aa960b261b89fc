#include <algorithm>
#include <array>
#include <utility>

#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/lexer.h"
#include "kernels/analysis/parser/parser.h"
#include "kernels/analysis/parser/preprocess.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

constexpr size_t kMaxLoopDepth = 32;

struct Infix {
  std::string_view text;
  Operator op;
  int precedence;
};

const Infix* find_infix(std::string_view text) {
  using enum Operator;
  static constexpr std::array<Infix, 18> kInfixes{{{"||", kOr, 1},
                                                   {"&&", kAnd, 2},
                                                   {"|", kBitOr, 3},
                                                   {"^", kBitXor, 4},
                                                   {"&", kBitAnd, 5},
                                                   {"==", kEqual, 6},
                                                   {"!=", kNotEqual, 6},
                                                   {"<", kLess, 7},
                                                   {"<=", kLessEqual, 7},
                                                   {">", kGreater, 7},
                                                   {">=", kGreaterEqual, 7},
                                                   {"<<", kShiftLeft, 8},
                                                   {">>", kShiftRight, 8},
                                                   {"+", kAdd, 9},
                                                   {"-", kSubtract, 9},
                                                   {"*", kMultiply, 10},
                                                   {"/", kDivide, 10},
                                                   {"%", kRemainder, 10}}};
  const auto found = std::ranges::find(kInfixes, text, &Infix::text);
  return found == kInfixes.end() ? nullptr : &*found;
}

bool same_variable(const Node* a, const Node* b) {
  return a->kind == Kind::kVariable && b->kind == Kind::kVariable && a->index == b->index;
}

}  // namespace

const Node* Parser::statement() {
  const Nesting nesting(depth_);
  accept_hints();
  if (peek() == "for" || peek() == "while" || peek() == "do") return loop();
  if (peek() == "{") return block();
  if (peek() == "}" || accept(";")) return make(Kind::kBlock);
  if (at_declaration()) return declaration();
  if (accept("if")) {
    expect("(");
    const Node* condition = expression();
    expect(")");
    return make(Kind::kIf, {condition, branch(), accept("else") ? branch() : nullptr});
  }
  if (accept("switch")) {
    const Node* value = primary();
    ++branch_depth_;
    Node* cases = block();
    --branch_depth_;
    cases->kind = Kind::kSwitch;
    cases->children.insert(cases->children.begin(), value);
    return cases;
  }
  if (peek() == "case" || peek() == "default") {
    const Node* label = make(Kind::kCase, {take() == "case" ? assignment() : nullptr});
    expect(":");
    return label;
  }
  if (peek() == "goto") throw AnalysisError("it uses goto");
  if (peek() == "asm" || peek() == "__asm" || peek() == "__asm__") {
    throw AnalysisError("it has inline assembly");
  }
  if (at_name() && peek(1) == ":") {
    position_ += 2;
    return statement();
  }
  const Node* node = accept("break")      ? make(Kind::kBreak)
                     : accept("continue") ? make(Kind::kContinue)
                     : accept("return")
                         ? make(Kind::kReturn, {peek() == ";" ? nullptr : expression()})
                         : expression();
  expect(";");
  return node;
}

Node* Parser::block() {
  const size_t names_before = open_scope();
  expect("{");
  Node* node = make(Kind::kBlock);
  while (!accept("}")) node->children.push_back(statement());
  close_scope(names_before);
  return node;
}

const Node* Parser::branch() {
  ++branch_depth_;
  const Node* node = statement();
  --branch_depth_;
  return node;
}

void Parser::accept_hints() {
  unroll_count_ = nullptr;
  while (true) {
    if (accept(kUnrollMarker)) {
      const std::vector<const Node*> count = arguments();
      unroll_count_ = count.empty() ? make_number(0) : count[0];
    } else if (accept("_Pragma")) {
      constexpr std::string_view kUnroll = "\"unroll ";
      const std::string_view text = peek(1);
      if (text.starts_with(kUnroll)) {
        const auto count =
            parse_number(text.substr(kUnroll.size(), text.size() - kUnroll.size() - 1));
        if (count) unroll_count_ = make_number(count->value);
      }
      skip_brackets();
    } else if (!accept_attribute()) {
      return;
    }
  }
}

const Node* Parser::loop() {
  if (loops_.size() >= kMaxLoopDepth) throw AnalysisError("the loops are nested too deeply");
  const Node* const unroll_count = unroll_count_;
  const size_t names_before = open_scope();
  const std::string_view keyword = take();
  const Node* start = nullptr;
  const Node* condition = nullptr;
  const Node* step = nullptr;
  if (keyword == "for") {
    expect("(");
    start = statement();
  }
  loops_.push_back({static_cast<int>(program_.variables.size()), branch_depth_});
  if (keyword == "for") {
    if (peek() != ";") condition = expression();
    expect(";");
    if (peek() != ")") step = expression();
    expect(")");
  } else if (keyword == "while") {
    condition = primary();
  }
  loops_.back().in_header = false;
  const Node* const body = statement();
  if (keyword == "do") {
    expect("while");
    condition = primary();
    expect(";");
  }
  Node* node =
      make(keyword == "do" ? Kind::kDoLoop : Kind::kLoop, {condition, step, body, unroll_count});
  close_loop(*node);
  close_scope(names_before);
  return start != nullptr ? make(Kind::kBlock, {start, node}) : node;
}

void Parser::close_loop(Node& loop) {
  for (auto& [variable, update] : loops_.back().updates) loop.updates.push_back(std::move(update));
  loops_.pop_back();
}

void Parser::note_update(const Node* target, Operator op, const Node* amount) {
  for (; target->kind == Kind::kMember; target = target->children[0]) op = Operator::kNone;
  if (target->kind != Kind::kVariable) return;
  const Type& type = *program_.variables[target->index].type;
  for (OpenLoop& open : loops_) {
    if (target->index >= open.first_inner_variable) continue;
    Update& update = open.updates[target->index];
    update.variable = target->index;
    update.regular &= op != Operator::kNone && &open == &loops_.back() &&
                      branch_depth_ == open.branch_depth &&
                      (type.kind != Type::Kind::kFloat || open.in_header);
    if (update.regular) update.steps.push_back({op, amount});
  }
}

const Node* Parser::make_binary(Operator op, const Node* left, const Node* right) {
  Node* node = make(Kind::kBinary, {left, right});
  node->op = op;
  return node;
}

const Node* Parser::make_assignment(Kind kind, Operator op, const Node* target, const Node* value) {
  if (op == Operator::kNone && value->kind == Kind::kBinary) {
    // `i = i + 1` and `i = 2 * i` are steps too.
    const bool commutes = value->op == Operator::kAdd || value->op == Operator::kMultiply;
    const bool left = same_variable(target, value->children[0]);
    if (left || (commutes && same_variable(target, value->children[1]))) {
      op = value->op;
      value = value->children[left ? 1 : 0];
    }
  }
  note_update(target, op, value);
  Node* node = make(kind, {target, value});
  node->op = op;
  return node;
}

const Node* Parser::expression() {
  const Node* first = assignment();
  if (peek() != ",") return first;
  Node* all = make(Kind::kComma, {first});
  while (accept(",")) all->children.push_back(assignment());
  return all;
}

const Node* Parser::assignment() {
  const Nesting nesting(depth_);
  const Node* left = binary(1);
  if (accept("?")) {
    const Node* chosen = expression();
    expect(":");
    return make(Kind::kConditional, {left, chosen, assignment()});
  }
  if (!peek().ends_with('=')) return left;
  const std::string_view sign = take();
  const Infix* infix = find_infix(sign.substr(0, sign.size() - 1));
  return make_assignment(Kind::kAssign, infix != nullptr ? infix->op : Operator::kNone, left,
                         assignment());
}

const Node* Parser::binary(int lowest_precedence) {
  const Nesting nesting(depth_);
  const Node* left = unary();
  for (const Infix* infix = find_infix(peek());
       infix != nullptr && infix->precedence >= lowest_precedence; infix = find_infix(peek())) {
    if (in_angles_ && (infix->op == Operator::kGreater || infix->op == Operator::kShiftRight))
      break;
    take();
    left = make_binary(infix->op, left, binary(infix->precedence + 1));
  }
  return left;
}

const Node* Parser::unary() {
  const Nesting nesting(depth_);
  if (accept("+")) return unary();
  if (accept("-")) return make_binary(Operator::kSubtract, make_number(0), unary());
  if (accept("!")) return make_binary(Operator::kEqual, unary(), make_number(0));
  if (accept("~")) return make_binary(Operator::kBitXor, unary(), make_number(-1));
  if (accept("*")) return make(Kind::kIndex, {unary(), make_number(0)});
  if (accept("&")) {
    const Node* target = unary();
    note_update(target, Operator::kNone, nullptr);
    return make(Kind::kAddressOf, {target});
  }
  if (peek() == "++" || peek() == "--") {
    const Operator op = take() == "++" ? Operator::kAdd : Operator::kSubtract;
    return make_assignment(Kind::kAssign, op, unary(), make_number(1));
  }
  if (peek() == "sizeof" || peek() == "vec_step") {
    Node* node = make(take() == "sizeof" ? Kind::kSizeOf : Kind::kLanesOf);
    if (at_type(1) && accept("(")) {
      node->type = type_name();
      expect(")");
    } else {
      node->children = {unary()};
    }
    return node;
  }
  return peek() == "(" && at_type(1) ? cast() : postfix(primary());
}

const Node* Parser::cast() {
  expect("(");
  const Type* type = type_name();
  expect(")");
  if (peek() == "{") return postfix(initialiser(type));
  Node* node = make(Kind::kCast);
  node->type = type;
  if (type->lanes > 1 && peek() == "(" && !at_type(1)) {
    node->children = arguments();
    return postfix(node);
  }
  node->children = {unary()};
  return node;
}

const Node* Parser::postfix(const Node* node) {
  while (true) {
    if (accept("[")) {
      node = make(Kind::kIndex, {node, expression()});
      expect("]");
    } else if (peek() == "." || peek() == "->") {
      if (take() == "->") node = make(Kind::kIndex, {node, make_number(0)});
      if (!at_name()) fail("a member");
      Node* member = make(Kind::kMember, {node});
      member->member = take();
      node = member;
    } else if (peek() == "++" || peek() == "--") {
      const Operator op = take() == "++" ? Operator::kAdd : Operator::kSubtract;
      node = make_assignment(Kind::kPostfix, op, node, make_number(1));
    } else {
      return node;
    }
  }
}

const Node* Parser::primary() {
  if (accept("(")) {
    const Node* inner = expression();
    expect(")");
    return inner;
  }
  if (peek().starts_with('"') || peek().starts_with('\'')) {
    const std::string_view text = take();
    while (peek().starts_with('"')) take();
    return make_number(text.size() == 3 ? text[1] : 0);
  }
  if (!at_name()) {
    const std::optional<Number> number = parse_number(peek());
    if (!number) fail("a value");
    take();
    return make_number(number->value, number->type);
  }
  if (at_type()) fail("a value");
  const std::string_view word = take();
  if (peek() == "(") return call(word);
  if (const Meaning* meaning = find(std::string(word))) {
    Node* variable = make(Kind::kVariable);
    variable->index = meaning->variable;
    return variable;
  }
  return symbol(word);
}

const Node* Parser::symbol(std::string_view name) {
  if (name.starts_with(kSymbolPrefix)) name.remove_prefix(kSymbolPrefix.size());
  const auto [entry, is_new] = symbols_.emplace(name, program_.symbols.size());
  if (is_new) program_.symbols.emplace_back(name);
  Node* node = make(Kind::kSymbol);
  node->index = entry->second;
  return node;
}

const Node* Parser::call(std::string_view name) {
  Node* node = make(Kind::kCall, arguments());
  if (const auto found = functions_.find(std::string(name)); found != functions_.end()) {
    node->index = found->second;
  } else {
    node->kind = Kind::kBuiltin;
    node->builtin = classify_builtin(name);
  }
  return node;
}

std::vector<const Node*> Parser::arguments() {
  expect("(");
  const bool was_in_angles = std::exchange(in_angles_, false);
  std::vector<const Node*> all;
  while (!accept(")")) {
    all.push_back(assignment());
    if (peek() != ")") expect(",");
  }
  in_angles_ = was_in_angles;
  return all;
}

}  // namespace shortlist::kernels::analysis
