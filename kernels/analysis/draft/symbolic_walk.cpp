#include "kernels/analysis/draft/symbolic_walk.h"

#include <algorithm>
#include <utility>

#include "kernels/analysis/draft/symbolic_value.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;
using Value = SymbolicValue;
using enum MacroUses::Use;

// Calls are inlined, so a few lines can stand for any number of steps.
constexpr int kMaxSteps = 100'000;

bool is_a(const Type* type, Type::Kind kind) { return type != nullptr && type->kind == kind; }

class Walk {
 public:
  Walk(const Program& program, UsesByMacro& uses, KernelEvidence& evidence)
      : program_(program), uses_(uses), evidence_(evidence), math_(uses, evidence) {}

  void run(const Function& kernel) {
    for (const Node* global : program_.globals) visit(global);
    for (size_t axis = 0; axis < std::min<size_t>(kernel.local_size.size(), 3); ++axis) {
      const Value size = visit(kernel.local_size[axis]);
      math_.note(size.macros, kNumber);
      if (size.is_constant())
        evidence_.axes[axis].clues.push_back({GroupClue::Kind::kRequired, size.form});
    }
    std::vector<Value> arguments;
    for (const int parameter : kernel.parameters) {
      const auto& [name, type, space] = program_.variables[parameter];
      Value& value = arguments.emplace_back(math_.unknown({.sources = Value::kArgument}));
      if (type->kind != Type::Kind::kPointer && type->kind != Type::Kind::kImage) continue;
      value = math_.unknown({.type = type, .buffers = {name}});
      value.most = Polynomial();
      value.is_local = type->space == AddressSpace::kLocal;
    }
    call(kernel, arguments);
  }

  Value visit(const Node* node) {
    if (node == nullptr) return {};
    const Nesting nesting(depth_);
    if (++steps_ > kMaxSteps) throw AnalysisError("it is too large once its calls are inlined");
    const std::vector<const Node*>& children = node->children;
    switch (node->kind) {
      case Kind::kNumber:
        return math_.converted(constant(Polynomial(node->number)), node->type);
      case Kind::kSymbol:
        return symbol(program_.symbols[node->index]);
      case Kind::kVariable:
        return variable(node->index);
      case Kind::kBinary: {
        const Value left = visit(children[0]);
        return math_.combine(node->op, left, visit(children[1]));
      }
      case Kind::kAssign:
      case Kind::kPostfix:
        return assign(*node);
      case Kind::kConditional: {
        const Value condition = visit(children[0]);
        const Value chosen = visit(children[1]);
        return math_.choose(condition, chosen, visit(children[2]));
      }
      case Kind::kCall:
        return call(program_.functions[node->index], visit_all(children));
      case Kind::kBuiltin:
        return math_.builtin(node->builtin, visit_all(children));
      case Kind::kIndex:
      case Kind::kMember:
        return load(place(*node));
      case Kind::kAddressOf:
        return math_.unknown(place(*children[0]).address);
      case Kind::kCast:
        return cast(*node);
      case Kind::kSizeOf:
      case Kind::kLanesOf:
        return math_.unknown();
      case Kind::kComma:
        return visit_all(children).back();
      case Kind::kDeclare:
        declare(*node);
        break;
      case Kind::kIf:
        branch(node);
        break;
      case Kind::kLoop:
      case Kind::kDoLoop:
        loop(*node);
        break;
      case Kind::kSwitch:
        select_case(*node);
        break;
      case Kind::kReturn: {
        const Value value = visit(children[0]);
        if (!results_.empty()) results_.back().push_back(value);
        break;
      }
      default:
        for (const Node* child : children) visit(child);
    }
    return {};
  }

 private:
  // Where something lies, and its type if that is known.
  struct Place {
    Value address;
    const Type* type = nullptr;
  };

  std::vector<Value> visit_all(const std::vector<const Node*>& nodes) {
    std::vector<Value> values;
    values.reserve(nodes.size());
    for (const Node* node : nodes) values.push_back(visit(node));
    return values;
  }

  Value symbol(const std::string& name) {
    const std::optional<Number> known = predefined_constant(name);
    return known ? math_.converted(math_.unknown(), known->type) : math_.macro(name);
  }

  Value& variable(int index) {
    const auto [entry, is_new] = variables_.try_emplace(index);
    if (is_new) entry->second = math_.converted(math_.unknown(), program_.variables[index].type);
    return entry->second;
  }

  Value cast(const Node& node) {
    const std::vector<Value> parts = visit_all(node.children);
    if (parts.size() == 1 && !is_a(node.type, Type::Kind::kStruct) &&
        !is_a(node.type, Type::Kind::kArray)) {
      return math_.converted(parts[0], node.type);
    }
    Value whole = math_.unknown();
    for (const Value& part : parts) {
      math_.note(part.macros, kNumber);
      math_.lose_track(part);
      if (part.buffers.empty()) whole.inherit(part);
    }
    return math_.converted(whole, node.type);
  }

  void declare(const Node& node) {
    const Variable& declared = program_.variables[node.index];
    const bool is_local = declared.space == AddressSpace::kLocal;
    for (const Type* type = declared.type; is_a(type, Type::Kind::kArray); type = type->element) {
      const Value length = visit(type->length);
      math_.note(length.macros, is_local ? kNumber | kLocalLayout : kNumber);
      if (length.form.name()) math_.note(length.macros, kLength);
    }
    Value value = node.children[0] != nullptr ? visit(node.children[0]) : math_.unknown();
    value.is_local |= is_local;
    variables_[node.index] = math_.converted(value, declared.type);
  }

  Place place(const Node& node) {
    const Nesting nesting(depth_);
    if (node.kind == Kind::kMember) {
      Place owner = place(*node.children[0]);
      if (is_a(owner.type, Type::Kind::kStruct)) {
        const auto field = std::ranges::find(owner.type->fields, node.member, &Type::Field::name);
        owner.type = field != owner.type->fields.end() ? field->type : nullptr;
      }
      return owner;
    }
    if (node.kind != Kind::kIndex) {
      Value held = visit(&node);
      held.buffers.clear();
      return {held, node.kind == Kind::kVariable ? program_.variables[node.index].type : nullptr};
    }
    const Value base = visit(node.children[0]);
    const Value index = visit(node.children[1]);
    if (base.is_local && is_a(base.type, Type::Kind::kArray) && base.type->length != nullptr)
      math_.note_local_index(index, visit(base.type->length).form);
    return {math_.combine(Operator::kAdd, base, index),
            base.type != nullptr ? base.type->element : nullptr};
  }

  Value load(const Place& from) {
    if (is_a(from.type, Type::Kind::kArray))
      return math_.converted(math_.unknown(from.address), from.type);
    math_.touch(from.address, &BufferUse::is_read);
    // A private array or vector stands for all that has been put in it.
    const bool is_private = from.address.buffers.empty() && !from.address.is_local;
    return math_.converted(math_.unknown(is_private ? Value{.sources = from.address.sources,
                                                            .tiles = from.address.tiles}
                                                    : Value{}),
                           from.type);
  }

  Value assign(const Node& node) {
    const Node* target = node.children[0];
    Value value = visit(node.children[1]);
    if (target->kind == Kind::kVariable) {
      const Value before = variable(target->index);
      if (node.op != Operator::kNone) value = math_.combine(node.op, before, value);
      // The assignment may be in a branch that is not taken.
      value.buffers.insert(before.buffers.begin(), before.buffers.end());
      return variables_[target->index] =
                 math_.converted(value, program_.variables[target->index].type);
    }
    const Place to = place(*target);
    if (node.op != Operator::kNone) value = math_.combine(node.op, load(to), value);
    math_.touch(to.address, &BufferUse::is_written);
    math_.lose_track(value);
    math_.note(value.macros, kNumber);
    while (target->kind == Kind::kIndex || target->kind == Kind::kMember)
      target = target->children[0];
    if (target->kind == Kind::kVariable && to.address.buffers.empty() && !to.address.is_local)
      variable(target->index).tiles.insert(value.tiles.begin(), value.tiles.end());
    return math_.converted(value, to.type);
  }

  void branch(const Node* node) {
    std::map<std::string, MacroUses::Chain> chains;
    for (; node != nullptr && node->kind == Kind::kIf; node = node->children[2]) {
      const Value condition = visit(node->children[0]);
      math_.note_truth(condition);
      if (condition.equality)
        chains[condition.equality->first].values.insert(condition.equality->second);
      visit(node->children[1]);
    }
    visit(node);
    for (auto& [name, chain] : chains) {
      chain.has_else = node != nullptr;
      uses_[name].chains.insert(chain);
    }
  }

  void select_case(const Node& node) {
    const Value value = visit(node.children[0]);
    MacroUses::Chain chain;
    for (size_t i = 1; i < node.children.size(); ++i) {
      const Node& child = *node.children[i];
      if (child.kind != Kind::kCase) {
        visit(&child);
      } else if (child.children[0] == nullptr) {
        chain.has_else = true;
      } else if (const Value test =
                     math_.combine(Operator::kEqual, value, visit(child.children[0]));
                 test.equality) {
        chain.values.insert(test.equality->second);
      }
    }
    if (!chain.values.empty()) uses_[*value.form.name()].chains.insert(chain);
  }

  void loop(const Node& node) {
    math_.note(visit(node.children[3]).macros, kNumber | kUnrollCount);
    // The counter is what the first test of the condition is about.
    const Node* test = node.children[0];
    while (test != nullptr && test->op == Operator::kAnd) test = test->children[0];
    const bool has_counter = test != nullptr && test->kind == Kind::kBinary &&
                             test->op >= Operator::kLess &&
                             test->children[0]->kind == Kind::kVariable;
    bool swaps_pointers = false;
    for (const Update& update : node.updates) {
      const Value start = variable(update.variable);
      const bool is_counter = has_counter && test->children[0]->index == update.variable;
      const bool adds =
          update.regular && update.steps.size() == 1 && update.steps[0].op == Operator::kAdd;
      const Value step = adds ? visit(update.steps[0].amount) : math_.unknown();
      Value during = adds ? math_.count_from(start, step) : math_.unknown(start);
      if (is_counter) {
        const Value bound = visit(test->children[1]);
        math_.note_loop(start, step, bound);
        if (test->op == Operator::kLess && bound.most) during.most = *bound.most - Polynomial(1);
        if (test->op == Operator::kLessEqual) during.most = bound.most;
        if (test->op == Operator::kGreater || test->op == Operator::kGreaterEqual)
          during.most = start.most;
      }
      swaps_pointers |= !update.regular && !start.buffers.empty();
      variables_[update.variable] = during;
    }
    for (int pass = 0; pass < (swaps_pointers ? 2 : 1); ++pass) {
      for (const int part : {0, 2, 1}) visit(node.children[part]);
    }
  }

  Value call(const Function& function, const std::vector<Value>& arguments) {
    if (function.body == nullptr || arguments.size() != function.parameters.size()) {
      evidence_.failure = function.failure.empty()
                              ? "a call of " + function.name + " has no match"
                              : "in " + function.name + ": " + function.failure;
      for (const Value& argument : arguments) math_.lose_track(argument);
      return math_.unknown();
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const int parameter = function.parameters[i];
      variables_[parameter] = math_.converted(arguments[i], program_.variables[parameter].type);
    }
    results_.emplace_back();
    visit(function.body);
    const std::vector<Value> results = std::move(results_.back());
    results_.pop_back();
    Value result = results.size() == 1 ? results[0] : math_.unknown();
    for (const Value& each : results) result.inherit(each);
    return math_.converted(result, function.result);
  }

  const Program& program_;
  UsesByMacro& uses_;
  KernelEvidence& evidence_;
  SymbolicOperations math_;
  std::map<int, Value> variables_;
  // What each open call has returned.
  std::vector<std::vector<Value>> results_;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace

void gather_evidence(const Program& program, const Function& function, UsesByMacro& uses,
                     KernelEvidence& evidence) {
  try {
    Walk(program, uses, evidence).run(function);
  } catch (const AnalysisError& refusal) {
    evidence.failure = refusal.what();
  }
}

std::optional<std::string> condition_text(const Program& program, const Function& function) {
  if (function.body == nullptr) return std::nullopt;
  UsesByMacro uses;
  KernelEvidence evidence;
  const Value value = Walk(program, uses, evidence).visit(function.body->children[0]->children[0]);
  return value.is_constant() ? std::optional(value.form.operand()) : std::nullopt;
}

}  // namespace shortlist::kernels::analysis
