#include <algorithm>
#include <utility>

#include "kernels/analysis/cuda/cuda_parser.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

// Whether the parenthesis that follows it holds no parameters.
bool takes_brackets(std::string_view word) {
  return is_any(word, "__attribute__", "__launch_bounds__", "__cluster_dims__", "__maxnreg__",
                "__align__", "__builtin_align__", "alignas", "decltype");
}

}  // namespace

void CudaParser::read() {
  members(nullptr);
  if (peek().empty()) return read_all_kernels();
  expect(kKernelsMacro);
  read_listed_kernels();
}

void CudaParser::read_listed_kernels() {
  while (!peek().empty()) {
    const Name name = qualified_name();
    expect(";");
    Instance* kernel = nullptr;
    for (Deferred* function : name.entity ? name.entity->functions : std::vector<Deferred*>()) {
      Instance* instance = function->is_kernel ? candidate(*function, name.arguments, {}) : nullptr;
      if (instance != nullptr && (!kernel || function->arguments_position != 0)) kernel = instance;
    }
    if (kernel == nullptr) {
      throw AnalysisError("the source has no kernel named " + std::string(name.last) +
                          " whose parameters can be read");
    }
    read_body(*kernel);
    program_.launched.push_back(kernel->index);
  }
}

// A template is read for floats, with symbols for its values.
void CudaParser::read_all_kernels() {
  // Reading one may add lambdas.
  for (size_t i = 0, count = deferred_.size(); i < count; ++i) {
    Deferred& function = deferred_[i];
    if (!function.is_kernel || function.body_position == 0 || function.arguments_position != 0)
      continue;
    TemplateArguments arguments;
    std::string written;
    for (const TemplateParameter& parameter : function.parameters) {
      const Node* value = parameter.is_type ? nullptr : symbol(parameter.name);
      arguments.push_back({parameter.is_type ? cuda_type("float") : nullptr, value});
      written +=
          (written.empty() ? "<" : ", ") + (value ? program_.symbols[value->index] : "float");
    }
    Instance* kernel = candidate(function, arguments, {}, /*may_throw=*/true);
    if (kernel == nullptr) continue;
    read_body(*kernel);
    std::string& name = program_.functions[kernel->index].name;
    if (!written.empty()) name += written + '>';
    for (const Scope* scope = function.scope; scope != nullptr; scope = scope->parent) {
      if (!scope->name.empty()) name.insert(0, std::string(scope->name) + "::");
    }
  }
}

// Of a class, or of a namespace if there is no owner. What cannot be read is left undeclared.
void CudaParser::members(Type* owner) {
  const Nesting nesting(depth_);
  while (!is_any(peek(), "", "}", kKernelsMacro)) {
    const Context start = context();
    const bool may_be_field = owner != nullptr && !is_any(peek(), "static", "using", "typedef",
                                                          "template", "friend", "enum");
    try {
      member(owner);
    } catch (const AnalysisError&) {
      if (may_be_field) throw;
      go_to(start);
      do {
        skip_group();
      } while (!is_any(tokens_[position_ - 1], ";", "}") && !is_any(peek(), "}", kKernelsMacro));
    }
  }
}

void CudaParser::member(Type* owner) {
  if (accept(";")) return;
  if (is_any(peek(), "public", "protected", "private")) {
    take();
    expect(":");
  } else if (is_any(peek(), "static_assert", "_Pragma", kUnrollMarker)) {
    take();
    skip_group();
  } else if (peek() == "extern" && peek(2) == "{") {
    position_ += 3;
    members(nullptr);
    expect("}");
  } else if (peek() == "namespace" || (peek() == "inline" && peek(1) == "namespace")) {
    namespace_definition();
  } else if (accept("using")) {
    using_declaration();
  } else if (accept("template")) {
    template_declaration(owner);
  } else if (!accept_function({.scope = scope_, .start = position_, .owner = owner})) {
    variables(owner, /*is_local=*/false);
  }
}

void CudaParser::namespace_definition() {
  const bool is_inline = accept("inline");
  expect("namespace");
  Scope* const outer = scope_;
  if (peek(1) == "=") {
    const std::string_view alias = take();
    take();
    const Name target = qualified_name();
    if (target.entity != nullptr) scope_->names[alias] = {.scope = target.entity->scope};
    return expect(";");
  }
  while (at_name()) {
    const std::string_view name = take();
    accept("::");
    if (is_inline) continue;
    Scope*& inner = scope_->names[name].scope;
    if (inner == nullptr) inner = make_scope(scope_);
    inner->name = name;
    scope_ = inner;
  }
  expect("{");
  members(nullptr);
  expect("}");
  scope_ = outer;
}

void CudaParser::using_declaration() {
  if (peek(1) == "=") {
    const std::string_view alias = take();
    take();
    const Type* type = type_id();
    scope_->names[alias] = {.type = type};
    return expect(";");
  }
  const bool is_directive = accept("namespace");
  accept("typename");
  const Name name = qualified_name();
  expect(";");
  if (name.entity == nullptr) return;
  if (!is_directive) {
    scope_->names[name.last] = Entity(*name.entity);
  } else if (name.entity->scope != nullptr && name.entity->scope != scope_) {
    scope_->also.push_back(name.entity->scope);
  }
}

// Skims a function, if one starts here. Its types may depend on a template's parameters, so only
// the punctuation shows where its parts are.
bool CudaParser::accept_function(Deferred function) {
  bool is_member = function.owner != nullptr;
  size_t name_position = position_;
  while (peek() != "(" || position_ == 0 || takes_brackets(tokens_[position_ - 1])) {
    const std::string_view word = peek();
    if (is_any(word, "", "=", ";", "{", "}", ":", ",", "typedef") ||
        (word == "[" && peek(1) != "[")) {
      position_ = function.start;
      return false;
    }
    function.is_kernel |= word == "__global__";
    function.is_constexpr |= word == "constexpr" || word == "consteval";
    is_member &= word != "static" && word != "friend";
    // A friend is found from outside its class, and sees what is within.
    if (word == "friend") function.scope = &scopes_.front();
    if (word == "<") {
      function.arguments_position = position_;
      skip_angles();
    } else if (at_name()) {
      name_position = position_;
      function.arguments_position = 0;
      function.name = take();
      if (word != "operator") continue;
      has_operators_ |= position_ > source_start_;
      const bool converts = at_name();
      if (converts) function.start = position_;
      do {
        function.name += take();
      } while (peek() != "(");
      if (converts) function.name = kConversion;
    } else {
      skip_group();
    }
  }
  if (is_any(peek(1), "*", "&")) {
    position_ = function.start;
    return false;
  }
  if (function.owner != nullptr && tokens_[name_position] == function.owner->name) {
    function.name = kConstructor;
    function.start = 0;
  }
  if (!is_member) function.owner = nullptr;
  function.parameters_position = position_;
  skip_group();
  skip_function_tail(function);
  add_function(std::move(function), name_position);
  return true;
}

void CudaParser::add_function(Deferred function, size_t name_position) {
  const std::string_view before =
      name_position > 1 ? tokens_[name_position - 1] : std::string_view();
  if (before == "~") return;
  Scope* home = std::exchange(function.scope, scope_);
  if (before == "::") {
    const Entity* outer = look_up(tokens_[name_position - 2]);
    if (outer == nullptr || inside(*outer) == nullptr) return;
    home = function.scope = inside(*outer);
    if (function.name == tokens_[name_position - 2]) {
      function.name = kConstructor;
      function.start = 0;
    }
  }
  Deferred& kept = deferred_.emplace_back(std::move(function));
  Entity& entity = home->names[kept.name];
  if (kept.body_position == 0) {
    entity.prototype = &kept;
    return;
  }
  kept.prototype = entity.prototype;
  if (before == "::" && kept.prototype != nullptr) kept.owner = kept.prototype->owner;
  entity.functions.push_back(&kept);
}

// From after its parameters.
void CudaParser::skip_function_tail(Deferred& function) {
  function.is_const = peek() == "const";
  skip_to({"{", ";", ":"});
  if (accept(";")) return;
  function.body_position = position_;
  while (accept(":") || accept(",")) {
    skip_to({"(", "{"});
    skip_group();
  }
  skip_group();
}

const Node* CudaParser::variables(Type* owner, bool is_local) {
  const Words words = leading_words();
  Node* all = make(Kind::kBlock);
  if (owner != nullptr && peek() == ";" && words.type->kind == Type::Kind::kStruct &&
      words.type->name.empty()) {
    fail("a name");
  }
  if (accept(";")) return all;
  do {
    const Declarator declared = named_part(words);
    if (declared.name.empty()) fail("a name");
    if (words.is_typedef) {
      scope_->names[declared.name] = {.type = declared.type};
    } else if (owner != nullptr && !words.is_static) {
      if (peek() == ":" || declared.is_reference || declared.type->kind == Type::Kind::kOpaque) {
        throw AnalysisError("the field " + std::string(declared.name) + " cannot be laid out");
      }
      owner->fields.push_back({std::string(declared.name), declared.type});
      scope_->names[declared.name] = {.is_field = true};
      if (alignment_ != nullptr) owner->alignment = std::exchange(alignment_, nullptr);
      skip_to({",", ";"});
    } else if (const Node* one = define(words, declared, initial_value(), is_local)) {
      (is_local ? all->children : program_.globals).push_back(one);
    }
  } while (accept(","));
  expect(";");
  return all->children.size() == 1 ? all->children[0] : all;
}

const Node* CudaParser::initial_value() {
  if (accept("=")) return assignment();
  if (peek() == "{") return braced_list();
  return peek() == "(" ? make_cast(list_type_, arguments()) : nullptr;
}

// Returns null for a constant, which needs no declaration where it stands.
const Node* CudaParser::define(const Words& words, Declarator declared, const Node* value,
                               bool is_local) {
  const bool is_list = value != nullptr && value->type == list_type_;
  if (innermost(declared.type) == auto_type_) {
    if (is_list && value->children.size() == 1) value = value->children[0];
    if (value == nullptr) fail("a value");
    declared.type = declared.is_reference ? type_of(*value) : decayed(type_of(*value));
  } else if (declared.type->kind == Type::Kind::kArray && !declared.type->length && is_list) {
    Type sized = *declared.type;
    sized.length = make_number(static_cast<double>(value->children.size()));
    declared.type = make_type(sized);
  }
  declared.is_reference &= value != nullptr && !is_copied(declared);
  AddressSpace space = words.space;
  if (!is_local && space == AddressSpace::kPrivate) {
    space = declared.is_const ? AddressSpace::kConstant : AddressSpace::kGlobal;
  }
  const bool is_input = !is_local && !declared.is_const && space != AddressSpace::kLocal;
  if (is_input) value = nullptr;

  if (value != nullptr) {
    value =
        declared.is_reference ? address_of(value, !declared.is_const) : adapt(value, declared.type);
    const bool is_scalar = declared.type->is_number() && declared.type->lanes == 1;
    if (declared.is_const && is_scalar && constants_.is_constant(*value)) {
      const Node* folded = constant(make_cast(declared.type, {value}));
      scope_->names[declared.name] = {.value = folded};
      return nullptr;
    }
  } else if (space == AddressSpace::kPrivate && has_constructor(declared.type)) {
    value = construct(declared.type, {});
  }
  // As an array, it is read from memory each time.
  const bool is_boxed = space == AddressSpace::kGlobal && declared.type->kind != Type::Kind::kArray;
  if (is_boxed) {
    declared.type = make_type({.kind = Type::Kind::kArray, .element = declared.type});
  }
  Node* node = make(Kind::kDeclare, {value});
  node->index = add_variable(declared, space);
  if (is_boxed) scope_->names[declared.name].value = dereference(variable_node(node->index));
  if (is_input) program_.inputs.push_back(node->index);
  return node;
}

int CudaParser::add_variable(const Declarator& declared, AddressSpace space) {
  const int index = static_cast<int>(program_.variables.size());
  program_.variables.push_back(
      {std::string(declared.name),
       declared.is_reference ? pointer_to(declared.type, declared.is_const) : declared.type,
       space});
  if (!declared.name.empty()) {
    const Node* node = variable_node(index);
    scope_->names[declared.name] = {.value = declared.is_reference ? dereference(node) : node};
  }
  return index;
}

const Node* CudaParser::variable_node(int index) {
  Node* node = make(Kind::kVariable);
  node->index = index;
  return node;
}

// A number, or else a variable that is set before the kernel starts. So a constant that depends on
// symbols is worked out once for each config, and one parse serves them all.
const Node* CudaParser::constant(const Node* value) {
  if (value->kind == Kind::kNumber || value->kind == Kind::kSymbol || is_deducing_) return value;
  if (!constants_.is_constant(*value)) fail("a constant");
  if (value->kind == Kind::kVariable) return value;
  const Type* const type = type_of(*value);
  if (const auto number = constants_.value(*value, /*use_symbols=*/false)) {
    return make_number(*number, type);
  }
  const Node*& known = hoisted_[key_of(*value)];
  if (known == nullptr) {
    Node* node = make(Kind::kDeclare, {value});
    node->index = add_variable({.type = type}, AddressSpace::kConstant);
    constants_.define(node->index, *value);
    program_.globals.push_back(node);
    known = variable_node(node->index);
  }
  return known;
}

}  // namespace shortlist::kernels::analysis
