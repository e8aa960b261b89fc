#include <algorithm>
#include <utility>

#include "kernels/analysis/cuda/cuda_parser.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

// It is more than any number of conversions cost.
constexpr int kUnsuited = 1000;

// How far an argument is from a parameter. Types are worked out roughly, so none is ruled out.
int distance(const Type* given, const Type* wanted) {
  if (given == wanted) return 0;
  if (given->is_number() && wanted->is_number() && given->lanes == wanted->lanes) {
    if (given->kind == wanted->kind) return given->bytes() == wanted->bytes() ? 1 : 2;
    return given->lanes == 1 ? 3 : kUnsuited;
  }
  if (given->is_address() && wanted->is_address()) {
    if (wanted->element->kind == Type::Kind::kOpaque) return 2;
    return distance(given->element, wanted->element) == 0 ? 0 : kUnsuited;
  }
  return are_alike(given, wanted) ? 1 : kUnsuited;
}

}  // namespace

std::vector<Declarator> CudaParser::parameter_list() {
  std::vector<Declarator> all;
  // A lambda need not have one.
  if (!accept("(")) return all;
  if (peek() == "void" && peek(1) == ")") take();
  while (!accept(")")) {
    Declarator parameter = named_part(leading_words());
    if (!parameter.is_reference && parameter.type->kind == Type::Kind::kArray) {
      parameter.type = pointer_to(parameter.type->element, parameter.is_const);
    }
    if (accept("=")) {
      parameter.default_position = position_;
      skip_to({",", ")"});
    }
    all.push_back(parameter);
    if (peek() != ")") expect(",");
  }
  return all;
}

// Deduces the template arguments that are not given. Null if that fails.
Instance* CudaParser::candidate(Deferred& function, TemplateArguments arguments,
                                std::span<const Type* const> types, bool may_throw) try {
  if (function.arguments_position != 0) {
    // A specialisation is an overload that takes only its own arguments.
    const Detour detour(*this, {function.arguments_position, function.scope});
    const TemplateArguments own = template_arguments();
    TemplateArguments none(function.parameters.size());
    for (size_t i = 0; i < std::min(own.size(), arguments.size()); ++i) {
      if (!unify(function, own[i], arguments[i], none)) return nullptr;
    }
    arguments.clear();
  }
  if (arguments.size() < function.parameters.size() && !types.empty()) {
    if (!function.patterns) {
      const Detour detour(*this, {function.parameters_position, bind_placeholders(function), true});
      function.patterns = parameter_list();
    }
    arguments.resize(function.parameters.size());
    for (size_t i = 0; i < std::min(types.size(), function.patterns->size()); ++i) {
      const Declarator& pattern = (*function.patterns)[i];
      if (types[i] == list_type_) continue;
      unify(function, {pattern.type}, {pattern.is_reference ? types[i] : decayed(types[i])},
            arguments);
    }
  }
  const Detour detour(*this, {function.parameters_position, function.scope});
  Instance instance{.from = &function, .scope = scope_ = bind(function, arguments)};
  if (instance.scope == nullptr) return nullptr;
  instance.parameters = parameter_list();
  instance.tail = position_;
  if (function.prototype != nullptr && function.parameters.empty() &&
      function.prototype->parameters.empty()) {
    position_ = function.prototype->parameters_position;
    const std::vector<Declarator> declared = parameter_list();
    for (size_t i = 0; declared.size() == instance.parameters.size() && i < declared.size(); ++i) {
      if (declared[i].default_position != 0)
        instance.parameters[i].default_position = declared[i].default_position;
    }
  }
  for (size_t i = 0; i < std::min(types.size(), instance.parameters.size()); ++i) {
    Declarator& parameter = instance.parameters[i];
    if (innermost(parameter.type) != auto_type_) continue;
    parameter.type = parameter.is_reference ? types[i] : decayed(types[i]);
    arguments.push_back({parameter.type});
  }
  for (Declarator& parameter : instance.parameters) {
    parameter.is_reference &= function.is_kernel || !is_copied(parameter);
  }
  position_ = function.start;
  instance.result =
      function.start != 0 ? pointer_part(leading_words()) : Declarator{.type = auto_type_};
  return &function.instances.try_emplace(key_of(arguments), std::move(instance)).first->second;
} catch (const AnalysisError&) {
  if (may_throw) throw;
  return nullptr;
}

Instance* CudaParser::best_overload(const std::vector<Deferred*>& functions,
                                    const TemplateArguments& given, const Nodes& values,
                                    bool must_suit) {
  std::vector<const Type*> types;
  types.reserve(values.size());
  for (const Node* value : values) types.push_back(type_of(*value));
  Instance* best = nullptr;
  // Of two that suit as well, the less general wins.
  std::pair<int, size_t> least;
  for (Deferred* function : functions) {
    Instance* instance = candidate(*function, given, types, !must_suit && functions.size() == 1);
    if (instance == nullptr) continue;
    const std::vector<Declarator>& parameters = instance->parameters;
    if (parameters.size() < types.size() ||
        (parameters.size() > types.size() && parameters[types.size()].default_position == 0)) {
      continue;
    }
    std::pair<int, size_t> cost(0, function->parameters.size());
    for (size_t i = 0; i < types.size(); ++i) {
      if (types[i] != list_type_) cost.first += distance(types[i], parameters[i].type);
    }
    // A specialisation converts nothing, unless it is asked for by its arguments.
    if (function->arguments_position != 0 && given.empty() && cost.first > 0) continue;
    if ((must_suit && cost.first >= kUnsuited) || (best != nullptr && least <= cost)) continue;
    best = instance;
    least = cost;
  }
  return best;
}

void CudaParser::read_body(Instance& instance) {
  if (instance.index >= 0) {
    instance.repeats |= instance.is_being_read;
    return;
  }
  const Deferred& from = *instance.from;
  const Detour detour(*this, {instance.tail, make_scope(instance.scope)});
  instance.index = static_cast<int>(program_.functions.size());
  program_.functions.push_back({.name = from.name, .result = instance.result.type});
  if (from.is_constexpr) constants_.allow_calls(instance.index);

  // A loop around the whole body notes which variables it sets outside itself.
  std::vector<OpenLoop> outer_loops =
      std::exchange(loops_, {{static_cast<int>(program_.variables.size()), -1}});
  const int outer_branch_depth = std::exchange(branch_depth_, 0);
  Instance* const caller = std::exchange(function_, &instance);
  instance.is_being_read = true;
  Function function{.name = from.name, .is_kernel = from.is_kernel};
  try {
    read_definition(instance, function);
  } catch (const AnalysisError& refusal) {
    function.failure = refusal.what();
  }
  instance.is_being_read = false;
  for (const auto& [variable, update] : loops_.front().updates)
    instance.written.push_back(variable);
  loops_ = std::move(outer_loops);
  branch_depth_ = outer_branch_depth;
  function_ = caller;

  Declarator& result = instance.result;
  if (innermost(result.type) == auto_type_) result = {.type = int_type()};
  function.result = result.is_reference ? pointer_to(result.type) : result.type;
  program_.functions[instance.index] = std::move(function);
}

void CudaParser::read_definition(Instance& instance, Function& function) {
  const Deferred& from = *instance.from;
  if (from.owner != nullptr) {
    function.parameters.push_back(
        add_variable({"this", pointer_to(from.owner)}, AddressSpace::kPrivate));
  }
  for (const Declarator& parameter : instance.parameters) {
    function.parameters.push_back(add_variable(parameter, AddressSpace::kPrivate));
  }
  skip_to({"->", "{", ":"});
  if (accept("->")) instance.result = pointer_part(leading_words());
  position_ = from.body_position;
  const Node* initialisers = peek() == ":" ? member_initialisers() : nullptr;
  Node* body = block();
  if (initialisers != nullptr) body->children.insert(body->children.begin(), initialisers);
  function.body = body;
}

const Node* CudaParser::member_initialisers() {
  Node* all = make(Kind::kBlock);
  while (accept(":") || accept(",")) {
    const Node* field = make_member(self(), take());
    const Node* value = initial_value();
    if (value == nullptr) fail("a value");
    all->children.push_back(make(Kind::kAssign, {field, adapt(value, type_of(*field))}));
  }
  return all;
}

const Node* CudaParser::make_call(Instance& instance, const Node* object, Nodes values) {
  const Deferred& from = *instance.from;
  read_body(instance);
  for (size_t i = 0; i < instance.parameters.size(); ++i) {
    const Declarator& parameter = instance.parameters[i];
    if (i == values.size()) {
      const Detour detour(*this, {parameter.default_position, instance.scope});
      values.push_back(assignment());
    }
    values[i] = adapt(values[i], parameter.type);
    if (parameter.is_reference) values[i] = address_of(values[i], !parameter.is_const);
  }
  if (from.owner != nullptr) {
    values.insert(values.begin(), address_of(object != nullptr ? object : self(), !from.is_const));
  }
  for (const int variable : instance.written) {
    note_update(variable_node(variable), Operator::kNone, nullptr);
  }
  Node* node = make(Kind::kCall, std::move(values));
  node->index = instance.index;
  if (function_ != nullptr) function_->repeats |= instance.repeats;
  if (instance.repeats && constants_.is_constant(*node)) {
    if (const auto number = constants_.value(*node, /*use_symbols=*/true)) {
      return make_number(*number, instance.result.type);
    }
  }
  return instance.result.is_reference ? dereference(node) : node;
}

// The object as it is, if its class has no conversion operator.
const Node* CudaParser::call_conversion(const Node* object, const Type* type) {
  const Scope* const within = members_of(type_of(*object));
  const Entity* const all = within != nullptr ? find_in(*within, kConversion) : nullptr;
  for (Deferred* function : all != nullptr ? all->functions : std::vector<Deferred*>()) {
    Instance* instance = candidate(*function, {}, {});
    if (instance != nullptr && distance(instance->result.type, type) < kUnsuited) {
      return make_call(*instance, object, {});
    }
  }
  return object;
}

// With those in the namespaces of the arguments' classes.
std::vector<Deferred*> CudaParser::overloads(const Entity* entity, std::string_view name,
                                             const Nodes& values) {
  std::vector<Deferred*> all = entity != nullptr ? entity->functions : std::vector<Deferred*>();
  for (const Node* value : values) {
    const Type* type = innermost(type_of(*value));
    const Scope* scope = members_of(type);
    while (scope != nullptr && scope->name.empty()) scope = scope->parent;
    const Entity* found = scope != nullptr ? find_in(*scope, name) : nullptr;
    if (found == nullptr) continue;
    for (Deferred* function : found->functions) {
      if (std::ranges::count(all, function) == 0) all.push_back(function);
    }
  }
  return all;
}

const Node* CudaParser::call_named(const Name& name, const Node* object, const Nodes& values) {
  // A source may overload an intrinsic for its own types, as with `min` of two float3.
  const std::optional<Intrinsic> intrinsic = object ? std::nullopt : find_intrinsic(name.last);
  const std::vector<Deferred*> functions =
      overloads(name.entity, name.last, object ? Nodes() : values);
  if (Instance* best = best_overload(functions, name.arguments, values, intrinsic.has_value())) {
    return make_call(*best, object, values);
  }
  if (intrinsic) return call_intrinsic(*intrinsic, values);
  throw AnalysisError("no function named " + std::string(name.last) + " suits its call");
}

// Null if the source does not overload it for these operands.
const Node* CudaParser::call_operator(std::string_view sign, const Nodes& operands) {
  const std::string name = "operator" + std::string(sign);
  const Type* const first = type_of(*operands[0]);
  const Scope* const within = members_of(first);
  if (const Entity* methods = within != nullptr ? find_in(*within, name) : nullptr) {
    const Nodes rest(operands.begin() + 1, operands.end());
    Instance* best = best_overload(std::vector(methods->functions), {}, rest, sign != "()");
    if (best != nullptr) return make_call(*best, operands[0], rest);
  }
  const auto is_compound = [&](const Node* operand) {
    const Type* type = type_of(*operand);
    return type->kind == Type::Kind::kStruct || type->lanes > 1;
  };
  if (std::ranges::none_of(operands, is_compound)) return nullptr;
  const Detour outside(*this, context());
  // A class's own operators would hide the others.
  while (scope_->parent != nullptr && scope_->name.empty()) scope_ = scope_->parent;
  std::vector<Deferred*> functions = overloads(look_up(name), name, operands);
  Instance* best = best_overload(functions, {}, operands, /*must_suit=*/true);
  return best != nullptr ? make_call(*best, nullptr, operands) : nullptr;
}

const Node* CudaParser::call_intrinsic(const Intrinsic& intrinsic, Nodes values) {
  using enum Intrinsic::Form;
  const size_t fewest = intrinsic.form == kOperator || intrinsic.form == kStore ? 2
                        : intrinsic.form == kBuiltin && !intrinsic.takes_mask   ? 0
                                                                                : 1;
  if (values.size() < fewest) throw AnalysisError("a built-in function has too few arguments");
  // `__ldg(a + i)` is how CUDA writes `a[i]`.
  const auto element = [&] {
    const Node& address = *values[0];
    const bool is_sum = address.kind == Kind::kBinary && address.op == Operator::kAdd &&
                        type_of(*address.children[0])->is_address();
    return is_sum ? make(Kind::kIndex, address.children) : dereference(&address);
  };
  switch (intrinsic.form) {
    case kOperator:
      return Parser::make_binary(intrinsic.op, values[0], values[1]);
    case kLoad:
      return element();
    case kStore:
      return make(Kind::kAssign, {element(), values[1]});
    case kCast:
      return make_cast(intrinsic.builtin.type, std::move(values));
    case kFirst:
      return values[0];
    default:
      if (intrinsic.takes_mask) values.erase(values.begin());
      // OpenCL's takes the memory to order.
      if (intrinsic.builtin.kind == Builtin::Kind::kBarrier) values = {make_number(0)};
      return make_builtin(intrinsic.builtin, std::move(values));
  }
}

}  // namespace shortlist::kernels::analysis
