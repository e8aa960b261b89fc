#pragma once

// What the names of a CUDA source stand for. Positions are indexes of its tokens.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

struct Deferred;
struct Scope;

struct Entity {
  const Type* type = nullptr;
  // Of a variable or a constant, the expression that its name is.
  const Node* value = nullptr;
  // Of a namespace or an enumeration.
  Scope* scope = nullptr;
  // A template of a class, an alias or a variable.
  Deferred* pattern = nullptr;
  std::vector<Deferred*> functions;
  // The last declaration of a function that has no body yet.
  const Deferred* prototype = nullptr;
  bool is_field = false;
};

struct Scope {
  Scope* parent = nullptr;
  // Of a namespace.
  std::string_view name;
  std::unordered_map<std::string_view, Entity> names;
  // The namespaces that it uses, or its base classes.
  std::vector<const Scope*> also;
};

// A type or a value. It has neither until it has been deduced.
struct TemplateArgument {
  const Type* type = nullptr;
  const Node* value = nullptr;

  bool is_set() const { return type != nullptr || value != nullptr; }
};
using TemplateArguments = std::vector<TemplateArgument>;

struct TemplateParameter {
  std::string_view name;
  bool is_type = false;
  // 0 if it has no default.
  size_t default_position = 0;
  // What stands for it in a pattern.
  TemplateArgument placeholder;
};

struct Declarator {
  std::string_view name;
  // Of a reference, what it refers to.
  const Type* type = nullptr;
  bool is_reference = false;
  bool is_const = false;
  // Of a parameter. 0 if it has no default.
  size_t default_position = 0;
};

// A function with its template arguments.
struct Instance {
  const Deferred* from = nullptr;
  Scope* scope = nullptr;
  Declarator result;
  std::vector<Declarator> parameters;
  // Where its parameters end.
  size_t tail = 0;
  // In the program, once it has been called.
  int index = -1;
  bool is_being_read = false;
  // Whether it has loops or recursion, which the interpreter does not work out exactly.
  bool repeats = false;
  // The variables from outside that it sets, as a lambda does.
  std::vector<int> written;
};

// A function or a template, which is read when it is used.
struct Deferred {
  std::string name;
  Scope* scope = nullptr;
  std::vector<TemplateParameter> parameters;
  // Where the declaration starts after any `template <...>`, and the arguments of a specialisation.
  size_t start = 0;
  size_t arguments_position = 0;

  // Of a template of a class, an alias or a variable.
  std::vector<Deferred*> specialisations;
  std::map<std::string, Entity> entities;

  // Of a function. A constructor or a lambda has no `start`.
  size_t parameters_position = 0;
  size_t body_position = 0;
  // Its earlier declaration, which may have the default arguments.
  const Deferred* prototype = nullptr;
  // The class of its `this`.
  const Type* owner = nullptr;
  bool is_kernel = false;
  bool is_constexpr = false;
  bool is_const = false;
  // Its parameters in terms of the placeholders.
  std::optional<std::vector<Declarator>> patterns;
  std::map<std::string, Instance> instances;
};

struct Class {
  // Null in a pattern.
  Scope* scope = nullptr;
  const Deferred* from = nullptr;
  TemplateArguments arguments;
};

// Whether a reference may as well be a copy, which the interpreter follows better.
inline bool is_copied(const Declarator& reference) {
  return reference.is_const &&
         (reference.type->is_number() || reference.type->kind == Type::Kind::kPointer);
}

inline bool is_placeholder(const Deferred& from, const Node* value) {
  return std::ranges::any_of(from.parameters, [&](const TemplateParameter& parameter) {
    return parameter.placeholder.value == value;
  });
}

// Of structs. Instances of one template may be the same once their symbols have values.
inline bool are_alike(const Type* one, const Type* other) {
  return one->kind == Type::Kind::kStruct && other->kind == Type::Kind::kStruct &&
         (one == other || (!one->name.empty() && one->name == other->name));
}

inline const Type* innermost(const Type* type) {
  while (type->is_address()) type = type->element;
  return type;
}

// What a class's constructors and conversion operators are called in its scope.
inline constexpr std::string_view kConstructor = "(constructor)";
inline constexpr std::string_view kConversion = "(conversion)";

}  // namespace shortlist::kernels::analysis
