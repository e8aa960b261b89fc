#include <algorithm>
#include <utility>

#include "kernels/analysis/cuda/cuda_parser.h"
#include "kernels/analysis/interpreter/abstract_value.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

bool is_qualifier(std::string_view word) {
  return is_any(word, "const", "constexpr", "consteval", "static", "typedef", "typename",
                "volatile", "inline", "extern", "register", "mutable", "explicit", "friend",
                "__restrict__", "__restrict", "__global__", "__device__", "__host__", "__shared__",
                "__constant__", "__managed__", "__forceinline__", "__noinline__", "__inline__",
                "__inline", "__grid_constant__", "__volatile__");
}

bool is_integer_word(std::string_view word) {
  return is_any(word, "signed", "unsigned", "char", "short", "int", "long");
}

}  // namespace

bool CudaParser::accept_attribute() {
  if (peek() == "[" && peek(1) == "[") {
    skip_group();
  } else if (accept("alignas") || accept("__align__") || accept("__builtin_align__")) {
    const Detour within(*this, {position_, scope_, is_deducing_});
    expect("(");
    alignment_ = at_declaration() ? size_of(type_id()) : expression();
  } else if (is_any(peek(), "__attribute__", "__launch_bounds__", "__cluster_dims__",
                    "__maxnreg__")) {
    take();
    if (peek(2) == "aligned" && peek(3) == "(") {
      const Detour within(*this, {position_ + 4, scope_, is_deducing_});
      alignment_ = expression();
    }
  } else {
    return false;
  }
  if (peek() == "(") skip_group();
  return true;
}

bool CudaParser::accept_word(Words& words) {
  if (accept_attribute()) return true;
  if (!is_qualifier(peek())) return false;
  const std::string_view word = take();
  if (word == "extern" && peek().starts_with('"')) take();
  if (word == "__shared__") words.space = AddressSpace::kLocal;
  if (word == "__constant__") words.space = AddressSpace::kConstant;
  words.is_constexpr |= word == "constexpr";
  words.is_const |= word == "const" || word == "constexpr";
  words.is_static |= word == "static";
  words.is_typedef |= word == "typedef";
  return true;
}

// A type that starts an expression, as in `float(n) / 2`, does not count.
bool CudaParser::at_declaration() {
  if (!at_name() && peek() != "::") return false;
  if (is_any(peek(), "struct", "class", "union", "enum", "auto") ||
      (is_qualifier(peek()) && peek() != "typename")) {
    return true;
  }
  const Detour ahead(*this, context());
  accept("typename");
  if (is_integer_word(peek())) {
    take();
  } else if (const Entity* entity = qualified_name().entity; !entity || entity->type == nullptr) {
    return false;
  }
  if (peek() != "(") return peek() != "{";
  if (!is_any(peek(1), "*", "&")) return false;
  skip_group();
  return peek() == "[";
}

CudaParser::Words CudaParser::leading_words() {
  const Nesting nesting(depth_);
  Words words;
  while (accept_word(words)) continue;
  if (is_integer_word(peek())) {
    words.type = integer_type();
  } else if (is_any(peek(), "struct", "class", "union")) {
    words.type = class_type();
  } else if (accept("enum")) {
    words.type = enum_type();
  } else if (accept("auto")) {
    words.type = auto_type_;
  } else {
    const Name name = qualified_name();
    if (name.entity == nullptr || !name.entity->type) throw UnknownType(std::string(name.last));
    words.type = name.entity->type;
  }
  while (accept_word(words)) continue;
  return words;
}

const Type* CudaParser::integer_type() {
  std::string name = "int";
  bool is_unsigned = false;
  while (is_integer_word(peek())) {
    const std::string_view word = take();
    is_unsigned |= word == "unsigned";
    if (!is_any(word, "signed", "unsigned", "int")) name = word;
  }
  return accept("double") ? cuda_type("double") : cuda_type(is_unsigned ? 'u' + name : name);
}

const Type* CudaParser::class_type() {
  const bool is_union = take() == "union";
  alignment_ = nullptr;
  while (accept_attribute()) continue;
  const std::string_view name = at_name() ? take() : "";
  const bool has_body = is_any(peek(), "{", ":", "final");
  const Entity* known = has_body ? find_in(*scope_, name) : look_up(name);
  Type* type = nullptr;
  if (known != nullptr && classes_.contains(known->type))
    type = &program_.types[known->type->index];
  if (type == nullptr || (has_body && classes_[type].scope != nullptr)) {
    type = make_type({.kind = Type::Kind::kStruct, .is_union = is_union});
    classes_[type] = {};
    if (!name.empty()) scope_->names[name] = {.type = type};
  }
  if (has_body) class_body(*type, name, nullptr);
  return type;
}

// From after its name.
void CudaParser::class_body(Type& type, std::string_view name, const Deferred* from) {
  type.name = name;
  type.alignment = std::exchange(alignment_, nullptr);
  type.has_followed_fields = true;
  type.is_fragment = from != nullptr && name == "fragment" && position_ < source_start_;
  Scope* const within = classes_[&type].scope = make_scope(scope_);
  accept("final");
  while (accept(":") || accept(",")) {
    while (accept("public") || accept("protected") || accept("private")) continue;
    const Type* base = leading_words().type;
    if (members_of(base) == nullptr || base == &type) fail("a class");
    within->also.push_back(members_of(base));
    spend(base->fields.size());
    type.fields.insert(type.fields.end(), base->fields.begin(), base->fields.end());
    if (type.alignment == nullptr) type.alignment = base->alignment;
  }
  const Entity* outer = from != nullptr ? look_up(name) : nullptr;
  within->names[name] = {.type = &type, .pattern = outer != nullptr ? outer->pattern : nullptr};
  expect("{");
  scope_ = within;
  try {
    members(&type);
  } catch (const AnalysisError&) {
    // With some of its fields missing, its size would be wrong.
    type = {.name = type.name, .index = type.index};
    throw;
  }
  scope_ = within->parent;
  expect("}");
  while (accept_attribute()) continue;
  if (alignment_ != nullptr) type.alignment = std::exchange(alignment_, nullptr);
}

const Type* CudaParser::enum_type() {
  const bool is_scoped = accept("class") || accept("struct");
  const std::string_view name = at_name() ? take() : "";
  const Type* const type = accept(":") ? leading_words().type : int_type();
  if (!accept("{")) {
    const Entity* known = look_up(name);
    return known != nullptr && known->type != nullptr ? known->type : type;
  }
  Scope* const outer = scope_;
  open_scope();
  if (!name.empty()) outer->names[name] = {.type = type, .scope = scope_};
  const Node* next = make_number(0);
  while (!accept("}")) {
    const std::string_view enumerator = take();
    const Node* value = constant(accept("=") ? assignment() : next);
    scope_->names[enumerator] = {.value = value};
    if (!is_scoped) outer->names[enumerator] = {.value = value};
    next = Parser::make_binary(Operator::kAdd, value, make_number(1));
    if (peek() != "}") expect(",");
  }
  scope_ = outer;
  return type;
}

// The interpreter tells types apart by their addresses, so there is one of each.
const Type* CudaParser::pointer_to(const Type* element, bool read_only) {
  const Type*& type = pointers_[{element, read_only}];
  if (type == nullptr) {
    type = make_type({.kind = Type::Kind::kPointer,
                      .element = element,
                      .read_only = read_only,
                      .is_generic = true});
  }
  return type;
}

const Type* CudaParser::decayed(const Type* type) {
  return type->kind == Type::Kind::kArray ? pointer_to(type->element) : type;
}

Declarator CudaParser::pointer_part(const Words& words) {
  Declarator declared{.type = words.type, .is_const = words.is_const};
  while (is_any(peek(), "*", "&", "&&")) {
    const bool is_pointer = peek() == "*";
    declared.is_reference = take() == "&";
    Words after;
    while (accept_word(after)) continue;
    if (!is_pointer) break;
    declared.type = pointer_to(declared.type, std::exchange(declared.is_const, after.is_const));
  }
  return declared;
}

Declarator CudaParser::named_part(const Words& words) {
  Declarator declared = pointer_part(words);
  // As in `float (*rows)[16]` and `float (&row)[16]`.
  const bool is_nested = peek() == "(" && is_any(peek(1), "*", "&");
  const bool points_at_array = is_nested && peek(1) == "*";
  if (is_nested) position_ += 2;
  for (Words ignored; accept_word(ignored);) continue;
  if (at_name()) declared.name = take();
  if (is_nested) expect(")");
  const bool was_in_angles = std::exchange(in_angles_, false);
  if (peek(1) != "[") declared.type = array_suffixes(declared.type);
  in_angles_ = was_in_angles;
  if (points_at_array)
    declared.type = pointer_to(declared.type, std::exchange(declared.is_const, false));
  declared.is_reference |= is_nested && !points_at_array;
  while (accept_attribute()) continue;
  return declared;
}

const Type* CudaParser::type_id() { return named_part(leading_words()).type; }

const Type* CudaParser::type_of(const Node& node) {
  const Nesting nesting(depth_);
  spend();
  const auto of = [&](size_t child) { return type_of(*node.children[child]); };
  switch (node.kind) {
    case Kind::kNumber:
    case Kind::kCast:
      return node.type;
    case Kind::kSymbol:
      return constants_.type_of_symbol(node.index);
    case Kind::kVariable:
      return program_.variables[node.index].type;
    case Kind::kBinary: {
      if (node.op >= Operator::kLess) return int_type();
      const Type* left = of(0);
      const Type* right = of(1);
      if (left->is_address() && right->is_address()) return cuda_type("ptrdiff_t");
      const Type* common = decayed(common_type(left, right));
      const bool is_promoted =
          common->kind == Type::Kind::kInteger && common->lanes == 1 && common->component_bytes < 4;
      return is_promoted ? int_type() : common;
    }
    case Kind::kAssign:
    case Kind::kPostfix:
      return of(0);
    case Kind::kConditional:
      return decayed(common_type(of(1), of(2)));
    case Kind::kCall:
      return program_.functions[node.index].result;
    case Kind::kBuiltin:
      return type_of_builtin(node);
    case Kind::kIndex: {
      const Type* owner = of(0);
      return owner->element != nullptr ? owner->element : owner;
    }
    case Kind::kMember: {
      const Type* owner = of(0);
      const auto field = std::ranges::find(owner->fields, node.member, &Type::Field::name);
      return field != owner->fields.end() ? field->type : with_lanes(owner, 1);
    }
    case Kind::kAddressOf:
      return pointer_to(of(0));
    case Kind::kComma:
      return of(node.children.size() - 1);
    default:
      return int_type();
  }
}

const Type* CudaParser::type_of_builtin(const Node& node) {
  if (node.builtin.type != nullptr) return node.builtin.type;
  if (node.children.empty()) return int_type();
  const Type* first = type_of(*node.children[0]);
  if (first->is_address()) return first->element;
  const bool mixes = node.builtin.kind >= Builtin::Kind::kMinimum &&
                     node.builtin.kind <= Builtin::Kind::kMultiplyAdd && node.children.size() > 1;
  return mixes ? common_type(first, type_of(*node.children[1])) : first;
}

}  // namespace shortlist::kernels::analysis
