#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "kernels/analysis/cuda/cuda_parser.h"

namespace shortlist::kernels::analysis {

// From after `template`.
void CudaParser::template_declaration(Type* owner) {
  // An explicit instantiation adds nothing.
  if (peek() != "<") return skip_to({";"});
  Deferred declared{.scope = scope_, .parameters = template_parameters(), .owner = owner};
  declared.start = position_;
  const bool is_class = is_any(peek(), "struct", "class", "union");
  if (!is_class && peek() != "using" && accept_function(declared)) return;

  std::string_view name;
  while (!is_any(peek(), "=", ";", "{", ":", "final")) {
    if (at_name() && peek(1) != "(") {
      name = peek();
      declared.arguments_position = peek(1) == "<" ? position_ + 1 : 0;
    }
    peek() == "<" ? skip_angles() : skip_group();
  }
  declared.name = name;
  declared.body_position = position_;
  skip_to({";"});
  Deferred* const kept = &deferred_.emplace_back(std::move(declared));
  Deferred*& primary = scope_->names[name].pattern;
  if (kept->arguments_position == 0) {
    if (primary != nullptr) kept->specialisations = primary->specialisations;
    primary = kept;
  } else if (primary != nullptr) {
    primary->specialisations.push_back(kept);
  }
}

std::vector<TemplateParameter> CudaParser::template_parameters() {
  const auto at_end = [&] { return is_any(peek(), ",", ">", ">>"); };
  const auto skip = [&] { peek() == "<" ? skip_angles() : skip_group(); };
  std::vector<TemplateParameter> all;
  expect("<");
  while (!accept_closing_angle()) {
    TemplateParameter& parameter = all.emplace_back();
    parameter.is_type = is_any(peek(), "typename", "class") && peek(2) != "::";
    for (skip(); !at_end() && peek() != "="; skip()) parameter.name = peek();
    if (accept("=")) parameter.default_position = position_;
    while (!at_end()) skip();
    accept(",");
  }
  return all;
}

TemplateArguments CudaParser::template_arguments() {
  expect("<");
  TemplateArguments all;
  while (!accept_closing_angle()) {
    if (!all.empty()) expect(",");
    all.push_back(template_argument());
  }
  return all;
}

TemplateArgument CudaParser::template_argument() {
  const Nesting nesting(depth_);
  const bool was_in_angles = std::exchange(in_angles_, true);
  const TemplateArgument argument = at_declaration()
                                        ? TemplateArgument{.type = type_id()}
                                        : TemplateArgument{.value = constant(assignment())};
  in_angles_ = was_in_angles;
  return argument;
}

// Expressions that are written alike have the same.
std::string CudaParser::key_of(const Node& value) {
  const Nesting nesting(depth_);
  spend();
  if (value.kind == Node::Kind::kNumber && value.type->kind == Type::Kind::kInteger) {
    return fmt::to_string(value.number);
  }
  std::string key = fmt::format("{}.{}.{}.{}.{}.{}(", static_cast<int>(value.kind),
                                static_cast<int>(value.op), static_cast<int>(value.builtin.kind),
                                value.index, value.number, fmt::ptr(value.type));
  for (const Node* child : value.children) key += key_of(*child) + ',';
  return key + ')';
}

std::string CudaParser::key_of(const TemplateArguments& arguments) {
  std::string key;
  for (const TemplateArgument& argument : arguments) {
    key += argument.value ? key_of(*argument.value) : fmt::to_string(fmt::ptr(argument.type));
    key += ';';
  }
  return key;
}

// Fills in the defaults. Returns null if the arguments do not suit the parameters.
Scope* CudaParser::bind(const Deferred& from, TemplateArguments& arguments) {
  if (arguments.size() > from.parameters.size()) return nullptr;
  arguments.resize(from.parameters.size());
  Scope* const scope = make_scope(from.scope);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TemplateParameter& parameter = from.parameters[i];
    if (!arguments[i].is_set() && parameter.default_position != 0) {
      const Detour detour(*this, {parameter.default_position, scope, is_deducing_});
      arguments[i] = template_argument();
    }
    if (arguments[i].type == dependent_type_ && !parameter.is_type)
      arguments[i] = {.value = dependent_.value};
    if (parameter.is_type ? arguments[i].type == nullptr : !arguments[i].value) return nullptr;
    scope->names[parameter.name] = {arguments[i].type, arguments[i].value};
  }
  return scope;
}

Scope* CudaParser::bind_placeholders(Deferred& from) {
  TemplateArguments placeholders;
  for (TemplateParameter& parameter : from.parameters) {
    if (!parameter.placeholder.is_set()) {
      parameter.placeholder = parameter.is_type ? TemplateArgument{.type = make_type({})}
                                                : TemplateArgument{.value = make_number(0)};
    }
    placeholders.push_back(parameter.placeholder);
  }
  return bind(from, placeholders);
}

// Deduces what the placeholders stand for, and says whether the pattern matches. It goes on after a
// mismatch, since a function's argument may yet be converted.
bool CudaParser::unify(const Deferred& from, const TemplateArgument& pattern,
                       const TemplateArgument& given, TemplateArguments& deduced) {
  const Nesting nesting(depth_);
  spend();
  TemplateArgument wanted = pattern;
  for (size_t i = 0; i < from.parameters.size(); ++i) {
    const TemplateArgument& placeholder = from.parameters[i].placeholder;
    if (placeholder.type != pattern.type || placeholder.value != pattern.value) continue;
    if (!deduced[i].is_set()) deduced[i] = given;
    wanted = deduced[i];
  }
  if (wanted.type == given.type && wanted.value == given.value) return true;
  if (wanted.value != nullptr && given.value != nullptr) {
    if (key_of(*wanted.value) == key_of(*given.value)) return true;
    const std::optional<double> number = constants_.value(*wanted.value, /*use_symbols=*/true);
    return number && number == constants_.value(*given.value, /*use_symbols=*/true);
  }
  const Type* const type = pattern.type;
  if (type == dependent_type_) return true;
  if (type == nullptr || given.type == nullptr || type->kind != given.type->kind) return false;
  if (type->is_address()) {
    const bool is_as_long =
        type->length == nullptr || given.type->length == nullptr ||
        !is_placeholder(from, type->length) ||
        unify(from, {.value = type->length}, {.value = constant(given.type->length)}, deduced);
    return unify(from, {type->element}, {given.type->element}, deduced) && is_as_long;
  }
  if (type->kind != Type::Kind::kStruct) return false;
  const Class& shape = classes_[type];
  const Class& instance = classes_[given.type];
  if (shape.from == nullptr || shape.from != instance.from) return false;
  bool matches = true;
  for (size_t i = 0; i < shape.arguments.size(); ++i) {
    matches &= unify(from, shape.arguments[i], instance.arguments[i], deduced);
  }
  return matches;
}

// Of those that match, the one with the fewest parameters, whose arguments then replace the given.
Deferred* CudaParser::specialisation(Deferred& primary, TemplateArguments& arguments) {
  Deferred* best = &primary;
  const TemplateArguments given = arguments;
  for (Deferred* other : std::vector(primary.specialisations)) {
    const Detour detour(*this, {other->arguments_position, bind_placeholders(*other), true});
    TemplateArguments patterns = template_arguments();
    TemplateArguments deduced(other->parameters.size());
    bool matches = bind(primary, patterns) != nullptr;
    for (size_t i = 0; matches && i < given.size(); ++i) {
      matches = unify(*other, patterns[i], given[i], deduced);
    }
    if (matches && (best == &primary || other->parameters.size() < best->parameters.size())) {
      best = other;
      arguments = deduced;
    }
  }
  return best;
}

const Entity* CudaParser::instantiate(Deferred& primary, TemplateArguments arguments) {
  Scope* scope = bind(primary, arguments);
  if (scope == nullptr) throw AnalysisError(primary.name + " has the wrong template arguments");
  const std::string_view keyword = tokens_[primary.start];
  const bool is_class = is_any(keyword, "struct", "class", "union");
  if (is_deducing_ && !is_class && keyword != "using") return &dependent_;
  // Patterns are never shared, since their placeholders look like numbers.
  const std::string key = is_deducing_ ? fmt::format("pattern {}", steps_++) : key_of(arguments);
  if (const auto known = primary.entities.find(key); known != primary.entities.end()) {
    return &known->second;
  }
  const Class made{.from = &primary, .arguments = arguments};
  const Deferred* const chosen = is_deducing_ ? &primary : specialisation(primary, arguments);
  if (chosen != &primary) scope = bind(*chosen, arguments);
  if (scope == nullptr) throw AnalysisError(primary.name + " has the wrong template arguments");

  const Detour detour(*this, {chosen->body_position, scope, is_deducing_});
  if (!is_class) {
    expect("=");
    const TemplateArgument meaning = keyword == "using"
                                         ? TemplateArgument{.type = type_id()}
                                         : TemplateArgument{.value = constant(assignment())};
    return &(primary.entities[key] = {meaning.type, meaning.value});
  }
  Type* const type = make_type({.kind = Type::Kind::kStruct, .is_union = keyword == "union"});
  classes_[type] = made;
  const Entity* const entity = &(primary.entities[key] = {.type = type});
  if (is_deducing_) return entity;
  position_ = chosen->start + 1;
  alignment_ = nullptr;
  while (accept_attribute()) continue;
  const std::string_view name = take();
  position_ = chosen->body_position;
  class_body(*type, name, &primary);
  return entity;
}

}  // namespace shortlist::kernels::analysis
