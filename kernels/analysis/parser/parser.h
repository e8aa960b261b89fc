#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Reads preprocessed OpenCL C by recursive descent. It does not check types, so it takes some
// programs that a compiler would not. What is virtual is what CUDA reads differently.
class Parser {
 public:
  // Throws AnalysisError. A mistake within a function's body is only noted, in that function.
  static std::unique_ptr<Program> parse(std::span<const std::string> tokens);
  virtual ~Parser() = default;

 protected:
  // What a name stands for: a type if there is one, and otherwise a variable.
  struct Meaning {
    const Type* type = nullptr;
    int variable = 0;
  };
  struct Specifiers {
    const Type* type = nullptr;
    AddressSpace space = AddressSpace::kPrivate;
    bool is_const = false;
    bool is_typedef = false;
    bool is_kernel = false;
  };
  struct OpenLoop {
    int first_inner_variable = 0;
    int branch_depth = 0;
    bool in_header = true;
    std::map<int, Update> updates;
  };

  Parser(std::span<const std::string> tokens, Program& program)
      : tokens_(tokens), program_(program) {}

  // Tokens and names, in parse_declarations.cpp.
  static std::unique_ptr<Program> empty_program(std::span<const std::string> tokens);
  std::string_view peek(size_t ahead = 0) const;
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  [[noreturn]] void fail(std::string_view expected) const;
  bool at_name() const;
  void skip_brackets();
  Node* make(Node::Kind kind, std::vector<const Node*> children = {});
  const Node* make_number(double value, const Type* type = int_type());
  Type* make_type(Type type);
  const Meaning* find(const std::string& name) const;
  void name(const std::string& name, Meaning meaning);
  virtual size_t open_scope() { return names_.size(); }
  virtual void close_scope(size_t names_before);
  int declare(Variable variable);

  // Declarations.
  const Type* named_type(std::string_view name) const;
  bool at_type(size_t ahead = 0) const;
  virtual bool at_declaration() { return at_type(); }
  virtual bool accept_attribute();
  virtual bool accept_qualifier(Specifiers& specifiers);
  Specifiers specifiers();
  const Type* structure();
  const Type* enumeration();
  Variable declarator(Specifiers specifiers);
  const Type* array_suffixes(const Type* element);
  const Type* type_name();
  virtual const Node* declaration();
  const Node* initialiser(const Type* type);
  void function(const Specifiers& specifiers, const Variable& head);
  std::vector<int> parameters();

  // Statements and expressions, in parse_code.cpp.
  virtual const Node* statement();
  Node* block();
  const Node* branch();
  void accept_hints();
  const Node* loop();
  void close_loop(Node& loop);
  const Node* expression();
  const Node* assignment();
  const Node* binary(int lowest_precedence);
  virtual const Node* unary();
  const Node* cast();
  const Node* postfix(const Node* node);
  virtual const Node* primary();
  const Node* symbol(std::string_view name);
  const Node* call(std::string_view name);
  std::vector<const Node*> arguments();
  virtual const Node* make_binary(Operator op, const Node* left, const Node* right);
  virtual const Node* make_assignment(Node::Kind kind, Operator op, const Node* target,
                                      const Node* value);
  void note_update(const Node* target, Operator op, const Node* amount);

  std::span<const std::string> tokens_;
  Program& program_;
  size_t position_ = 0;
  int depth_ = 0;
  // Whether a `>` ends the expression at hand, as among a template's arguments.
  bool in_angles_ = false;

  // Each name's meanings from the outermost in, and the order in which they were given.
  std::unordered_map<std::string, std::vector<Meaning>> meanings_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, Type*> structs_;
  std::unordered_map<std::string, int> functions_;
  std::unordered_map<std::string, int> symbols_;

  std::vector<OpenLoop> loops_;
  int branch_depth_ = 0;
  // Attributes that wait for the loop or function which follows them.
  const Node* unroll_count_ = nullptr;
  std::vector<const Node*> local_size_;
};

}  // namespace shortlist::kernels::analysis
