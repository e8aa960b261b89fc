#include <algorithm>
#include <array>
#include <boost/container_hash/hash.hpp>
#include <cctype>
#include <utility>

#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/lexer.h"
#include "kernels/analysis/parser/parser.h"
#include "kernels/analysis/parser/preprocess.h"

namespace shortlist::kernels::analysis {
namespace {

constexpr size_t kMaxTokens = 200'000;

// OpenCL C takes its keywords with or without leading underscores.
std::string_view bare(std::string_view word) {
  if (!word.starts_with("__")) return word;
  word.remove_prefix(2);
  return word.ends_with("__") ? word.substr(0, word.size() - 2) : word;
}

bool is_qualifier(std::string_view word) {
  return is_any(bare(word), "global", "local", "constant", "private", "generic", "const", "typedef",
                "kernel", "volatile", "restrict", "static", "inline", "extern", "register",
                "read_only", "write_only", "read_write", "forceinline");
}

}  // namespace

std::unique_ptr<Program> Parser::empty_program(std::span<const std::string> tokens) {
  if (tokens.size() > kMaxTokens) throw AnalysisError("the source has over 200,000 tokens");
  auto program = std::make_unique<Program>();
  program->token_hash = boost::hash_range(tokens.begin(), tokens.end());
  for (const std::string& token : tokens) {
    if (token.starts_with(kSymbolPrefix))
      program->macro_symbols.insert(token.substr(kSymbolPrefix.size()));
  }
  return program;
}

std::unique_ptr<Program> Parser::parse(std::span<const std::string> tokens) {
  std::unique_ptr<Program> program = empty_program(tokens);
  Parser parser(tokens, *program);
  while (!parser.peek().empty()) {
    parser.accept_hints();
    if (!parser.accept(";")) program->globals.push_back(parser.declaration());
  }
  return program;
}

std::string_view Parser::peek(size_t ahead) const {
  if (position_ + ahead >= tokens_.size()) return {};
  return tokens_[position_ + ahead];
}

std::string_view Parser::take() {
  if (peek().empty()) fail("more");
  return tokens_[position_++];
}

bool Parser::accept(std::string_view token) {
  const bool found = peek() == token;
  position_ += found;
  return found;
}

void Parser::expect(std::string_view token) {
  if (!accept(token)) fail('\'' + std::string(token) + '\'');
}

void Parser::fail(std::string_view expected) const {
  constexpr size_t kContext = 6;
  constexpr size_t kLongestToken = 40;
  std::string before;
  for (size_t i = position_ - std::min(position_, kContext); i < position_; ++i) {
    before += (before.empty() ? "" : " ") + tokens_[i].substr(0, kLongestToken);
  }
  const std::string found(peek().substr(0, kLongestToken));
  throw AnalysisError("expected " + std::string(expected) + " but found " +
                      (found.empty() ? "the end" : '\'' + found + '\'') +
                      (before.empty() ? "" : " after '" + before + '\''));
}

bool Parser::at_name() const {
  return !peek().empty() && is_name_character(peek()[0]) && !std::isdigit(peek()[0]);
}

void Parser::skip_brackets() {
  const std::string_view open = take();
  const std::string_view close = open == "{" ? "}" : ")";
  for (int level = 1; level > 0;) {
    if (peek().empty()) expect(close);
    const std::string_view token = take();
    level += (token == open) - (token == close);
  }
}

Node* Parser::make(Node::Kind kind, std::vector<const Node*> children) {
  return &program_.nodes.emplace_back(Node{.kind = kind, .children = std::move(children)});
}

const Node* Parser::make_number(double value, const Type* type) {
  Node* node = make(Node::Kind::kNumber);
  node->number = value;
  node->type = type;
  return node;
}

Type* Parser::make_type(Type type) {
  type.index = static_cast<int>(program_.types.size());
  return &program_.types.emplace_back(std::move(type));
}

const Parser::Meaning* Parser::find(const std::string& name) const {
  const auto found = meanings_.find(name);
  return found == meanings_.end() || found->second.empty() ? nullptr : &found->second.back();
}

void Parser::name(const std::string& name, Meaning meaning) {
  meanings_[name].push_back(meaning);
  names_.push_back(name);
}

void Parser::close_scope(size_t names_before) {
  for (; names_.size() > names_before; names_.pop_back()) meanings_[names_.back()].pop_back();
}

int Parser::declare(Variable variable) {
  const int index = static_cast<int>(program_.variables.size());
  name(variable.name, {.variable = index});
  program_.variables.push_back(std::move(variable));
  return index;
}

const Type* Parser::named_type(std::string_view name) const {
  const Meaning* meaning = find(std::string(name));
  return meaning != nullptr ? meaning->type : built_in_type(name);
}

bool Parser::at_type(size_t ahead) const {
  const std::string_view word = peek(ahead);
  if (word.empty() || !is_name_character(word[0])) return false;
  return named_type(word) != nullptr || is_qualifier(word) ||
         is_any(word, "struct", "union", "enum", "signed", "unsigned");
}

bool Parser::accept_attribute() {
  if (!is_any(peek(), "__attribute__", "__attribute")) return false;
  take();
  expect("(");
  expect("(");
  while (!accept(")")) {
    const std::string_view word = bare(take());
    if (peek() != "(") continue;
    if (word == "reqd_work_group_size") {
      local_size_ = arguments();
    } else if (word == "opencl_unroll_hint") {
      unroll_count_ = primary();
    } else {
      skip_brackets();
    }
  }
  expect(")");
  return true;
}

bool Parser::accept_qualifier(Specifiers& specifiers) {
  if (accept_attribute()) return true;
  if (!is_qualifier(peek())) return false;
  const std::string_view word = bare(take());
  if (word == "global") specifiers.space = AddressSpace::kGlobal;
  if (word == "local") specifiers.space = AddressSpace::kLocal;
  if (word == "constant") specifiers.space = AddressSpace::kConstant;
  specifiers.is_const |= word == "const" || word == "constant";
  specifiers.is_typedef |= word == "typedef";
  specifiers.is_kernel |= word == "kernel";
  return true;
}

Parser::Specifiers Parser::specifiers() {
  const Nesting nesting(depth_);
  Specifiers result;
  // C's integers are named by several words in any order.
  std::string integer;
  bool is_unsigned = false;
  while (true) {
    if (accept_qualifier(result)) continue;
    if (result.type != nullptr) break;
    if (is_any(peek(), "signed", "unsigned", "char", "short", "int", "long")) {
      const std::string_view word = take();
      is_unsigned |= word == "unsigned";
      if (!is_any(word, "signed", "unsigned", "int")) integer = word;
      if (integer.empty()) integer = "int";
    } else if (!integer.empty()) {
      result.type = built_in_type(is_unsigned ? 'u' + integer : integer);
    } else if (is_any(peek(), "struct", "union")) {
      result.type = structure();
    } else if (accept("enum")) {
      result.type = enumeration();
    } else {
      result.type = named_type(peek());
      if (result.type == nullptr && at_name()) throw UnknownType(std::string(peek()));
      if (result.type == nullptr) fail("a type");
      take();
    }
  }
  return result;
}

const Type* Parser::structure() {
  const bool is_union = take() == "union";
  while (accept_attribute()) continue;
  Type* anonymous = nullptr;
  Type*& known = at_name() ? structs_[std::string(take())] : anonymous;
  if (known == nullptr || (peek() == "{" && !known->fields.empty())) {
    known = make_type({.kind = Type::Kind::kStruct, .is_union = is_union});
  }
  Type* const type = known;
  if (!accept("{")) return type;
  while (!accept("}")) {
    const Specifiers shared = specifiers();
    do {
      const Variable field = declarator(shared);
      type->fields.push_back({field.name, field.type});
    } while (accept(","));
    expect(";");
  }
  return type;
}

const Type* Parser::enumeration() {
  if (at_name()) take();
  if (!accept("{")) return int_type();
  const Node* next = make_number(0);
  while (!accept("}")) {
    const std::string constant(take());
    Node* node = make(Node::Kind::kDeclare, {accept("=") ? assignment() : next});
    node->index = declare({constant, int_type(), AddressSpace::kConstant});
    program_.globals.push_back(node);
    Node* previous = make(Node::Kind::kVariable);
    previous->index = node->index;
    next = make_binary(Operator::kAdd, previous, make_number(1));
    if (peek() != "}") expect(",");
  }
  return int_type();
}

Variable Parser::declarator(Specifiers specifiers) {
  const Type* type = specifiers.type;
  const auto point_at = [&](const Type* element) {
    type = make_type({.kind = Type::Kind::kPointer,
                      .element = element,
                      .space = std::exchange(specifiers.space, AddressSpace::kPrivate),
                      .read_only = std::exchange(specifiers.is_const, false)});
  };
  const auto skip_qualifiers = [&] {
    for (Specifiers ignored; accept_qualifier(ignored);) continue;
  };
  while (accept("*")) {
    point_at(type);
    skip_qualifiers();
  }
  // As in `local float (*rows)[16]`.
  const bool points_at_array = peek() == "(" && peek(1) == "*";
  if (points_at_array) position_ += 2;
  skip_qualifiers();
  const std::string variable(at_name() ? take() : "");
  if (points_at_array) expect(")");
  type = array_suffixes(type);
  if (points_at_array) point_at(type);
  while (accept_attribute()) continue;
  return {variable, type, specifiers.space};
}

const Type* Parser::array_suffixes(const Type* element) {
  if (!accept("[")) return element;
  const Nesting nesting(depth_);
  for (Specifiers ignored; accept_qualifier(ignored);) continue;
  const Node* length = peek() == "]" ? nullptr : expression();
  expect("]");
  return make_type(
      {.kind = Type::Kind::kArray, .element = array_suffixes(element), .length = length});
}

const Type* Parser::type_name() { return declarator(specifiers()).type; }

const Node* Parser::declaration() {
  const Specifiers shared = specifiers();
  Node* all = make(Node::Kind::kBlock);
  if (accept(";")) return all;
  do {
    Variable variable = declarator(shared);
    if (variable.name.empty()) fail("a name");
    if (peek() == "(") {
      function(shared, variable);
      return all;
    }
    if (shared.is_typedef) {
      name(variable.name, {.type = variable.type});
      continue;
    }
    const Node* value = accept("=") ? initialiser(variable.type) : nullptr;
    if (variable.type->kind == Type::Kind::kArray && !variable.type->length && value != nullptr) {
      Type sized = *variable.type;
      sized.length = make_number(static_cast<double>(value->children.size()));
      variable.type = make_type(sized);
    }
    Node* one = make(Node::Kind::kDeclare, {value});
    one->index = declare(std::move(variable));
    all->children.push_back(one);
  } while (accept(","));
  expect(";");
  return all->children.size() == 1 ? all->children[0] : all;
}

const Node* Parser::initialiser(const Type* type) {
  if (!accept("{")) return assignment();
  const Nesting nesting(depth_);
  Node* list = make(Node::Kind::kCast);
  list->type = type;
  while (!accept("}")) {
    if (is_any(peek(), ".", "[")) {
      while (take() != "=") continue;
    }
    list->children.push_back(initialiser(type->element != nullptr ? type->element : type));
    if (peek() != "}") expect(",");
  }
  return list;
}

std::vector<int> Parser::parameters() {
  expect("(");
  if (peek() == "void" && peek(1) == ")") take();
  std::vector<int> result;
  while (!accept(")")) {
    if (accept("...")) continue;
    const Specifiers words = specifiers();
    Variable parameter = declarator(words);
    if (parameter.type->kind == Type::Kind::kArray) {
      parameter.type = make_type({.kind = Type::Kind::kPointer,
                                  .element = parameter.type->element,
                                  .space = parameter.space,
                                  .read_only = words.is_const});
    } else if (parameter.type->kind == Type::Kind::kPointer &&
               parameter.space != AddressSpace::kPrivate) {
      Type placed = *parameter.type;
      placed.space = parameter.space;
      parameter.type = make_type(placed);
    }
    parameter.space = AddressSpace::kPrivate;
    result.push_back(declare(std::move(parameter)));
    if (peek() != ")") expect(",");
  }
  return result;
}

void Parser::function(const Specifiers& specifiers, const Variable& head) {
  const size_t names_before = names_.size();
  Function result{head.name, specifiers.is_kernel, head.type, parameters()};
  while (accept_attribute()) continue;
  result.local_size = std::exchange(local_size_, {});

  const auto [entry, is_new] = functions_.emplace(head.name, program_.functions.size());
  const int index = entry->second;
  if (is_new) program_.functions.push_back(result);
  if (!accept(";")) {
    if (peek() != "{" || depth_ > 0) fail("a declaration");
    const size_t start = position_;
    try {
      result.body = block();
    } catch (const AnalysisError& refusal) {
      result.failure = refusal.what();
      loops_.clear();
      position_ = start;
      skip_brackets();
    }
    program_.functions[index] = std::move(result);
  }
  close_scope(names_before);
}

}  // namespace shortlist::kernels::analysis
