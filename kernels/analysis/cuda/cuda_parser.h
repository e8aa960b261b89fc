#pragma once

#include <deque>
#include <optional>

#include "kernels/analysis/cuda/constants.h"
#include "kernels/analysis/cuda/entities.h"
#include "kernels/analysis/cuda/intrinsics.h"
#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/parser.h"

namespace shortlist::kernels::analysis {

// Lowers CUDA's C++ to the tree that OpenCL C gives. Templates are instantiated, references become
// pointers, and methods, operators and lambdas become functions.
//
// Functions and templates are only skimmed where they stand, and are read when they are first used.
// So host code, and whatever else a kernel does not reach, need not be readable.
class CudaParser : public Parser {
 public:
  // The tokens before `source_start` stand in for the toolkit's headers.
  CudaParser(std::span<const std::string> tokens, size_t source_start, Program& program,
             Constants& constants);
  // Throws AnalysisError.
  void read();

  using Parser::empty_program;

 private:
  using Nodes = std::vector<const Node*>;

  // What is said of a declaration before its declarators.
  struct Words {
    const Type* type = nullptr;
    AddressSpace space = AddressSpace::kPrivate;
    bool is_const = false;
    bool is_constexpr = false;
    bool is_static = false;
    bool is_typedef = false;
  };
  // A name as it is written, with its qualifiers and template arguments.
  struct Name {
    std::string_view last;
    // Null if nothing declares it.
    const Entity* entity = nullptr;
    // Of a function. Those of a class have gone into the entity.
    TemplateArguments arguments;
  };
  // Where the parser is, and in what.
  struct Context {
    size_t position = 0;
    Scope* scope = nullptr;
    // Whether types are being read as patterns, in which no template is instantiated.
    bool is_deducing = false;
    bool in_angles = false;
  };
  // Reads elsewhere for as long as it lives.
  class Detour {
   public:
    Detour(CudaParser& parser, const Context& to);
    ~Detour() { parser_.go_to(from_); }
    Detour(const Detour&) = delete;
    Detour& operator=(const Detour&) = delete;

   private:
    CudaParser& parser_;
    Nesting nesting_;
    Context from_;
  };

  // Scopes and names, in names.cpp.
  Context context() const { return {position_, scope_, is_deducing_, in_angles_}; }
  void go_to(const Context& context);
  void spend(size_t steps = 1);
  size_t open_scope() override;
  void close_scope(size_t names_before) override;
  Scope* make_scope(Scope* parent);
  const Entity* find_in(const Scope& scope, std::string_view name);
  const Entity* look_up(std::string_view name);
  Scope* members_of(const Type* type) const;
  Scope* inside(const Entity& entity) const;
  Name qualified_name();
  void finish_name(Name& name);
  void skip_group();
  void skip_angles();
  void skip_to(std::initializer_list<std::string_view> ends);
  bool accept_closing_angle();

  // Types, in types.cpp.
  bool accept_attribute() override;
  // OpenCL's, such as `kernel`, are plain names here.
  bool accept_qualifier(Specifiers& /*specifiers*/) override { return false; }
  bool accept_word(Words& words);
  bool at_declaration() override;
  Words leading_words();
  const Type* integer_type();
  const Type* class_type();
  void class_body(Type& type, std::string_view name, const Deferred* from);
  const Type* enum_type();
  const Type* pointer_to(const Type* element, bool read_only = false);
  const Type* decayed(const Type* type);
  Declarator pointer_part(const Words& words);
  Declarator named_part(const Words& words);
  const Type* type_id();
  const Type* type_of(const Node& node);
  const Type* type_of_builtin(const Node& node);

  // Declarations, in declarations.cpp.
  void members(Type* owner);
  void member(Type* owner);
  void namespace_definition();
  void using_declaration();
  bool accept_function(Deferred function);
  void add_function(Deferred function, size_t name_position);
  void skip_function_tail(Deferred& function);
  const Node* declaration() override { return variables(nullptr, /*is_local=*/true); }
  const Node* variables(Type* owner, bool is_local);
  const Node* initial_value();
  const Node* define(const Words& words, Declarator declared, const Node* value, bool is_local);
  int add_variable(const Declarator& declared, AddressSpace space);
  const Node* variable_node(int index);
  const Node* constant(const Node* value);
  void read_listed_kernels();
  void read_all_kernels();

  // Templates, in templates.cpp.
  void template_declaration(Type* owner);
  std::vector<TemplateParameter> template_parameters();
  TemplateArguments template_arguments();
  TemplateArgument template_argument();
  std::string key_of(const Node& value);
  std::string key_of(const TemplateArguments& arguments);
  Scope* bind(const Deferred& from, TemplateArguments& arguments);
  Scope* bind_placeholders(Deferred& from);
  bool unify(const Deferred& from, const TemplateArgument& pattern, const TemplateArgument& given,
             TemplateArguments& deduced);
  Deferred* specialisation(Deferred& primary, TemplateArguments& arguments);
  const Entity* instantiate(Deferred& primary, TemplateArguments arguments);

  // Functions, in functions.cpp.
  std::vector<Declarator> parameter_list();
  Instance* candidate(Deferred& function, TemplateArguments arguments,
                      std::span<const Type* const> types, bool may_throw = false);
  Instance* best_overload(const std::vector<Deferred*>& functions, const TemplateArguments& given,
                          const Nodes& values, bool must_suit);
  void read_body(Instance& instance);
  void read_definition(Instance& instance, Function& function);
  const Node* member_initialisers();
  const Node* make_call(Instance& instance, const Node* object, Nodes values);
  std::vector<Deferred*> overloads(const Entity* entity, std::string_view name,
                                   const Nodes& values);
  const Node* call_conversion(const Node* object, const Type* type);
  const Node* call_named(const Name& name, const Node* object, const Nodes& values);
  const Node* call_operator(std::string_view sign, const Nodes& operands);
  const Node* call_intrinsic(const Intrinsic& intrinsic, Nodes values);

  // Values, in values.cpp.
  const Node* make_cast(const Type* type, Nodes parts);
  const Node* make_builtin(Builtin builtin, Nodes values);
  const Node* make_member(const Node* owner, std::string_view name);
  const Node* self();
  const Node* make_temporary(const Type* type);
  bool has_constructor(const Type* type);
  const Node* dereference(const Node* pointer);
  const Node* address_of(const Node* value, bool may_change);
  const Node* adapt(const Node* value, const Type* type);
  const Node* construct(const Type* type, Nodes parts);
  const Node* make_binary(Operator op, const Node* left, const Node* right) override;
  const Node* make_assignment(Node::Kind kind, Operator op, const Node* target,
                              const Node* value) override;

  // Statements and expressions, in code.cpp.
  const Node* statement() override;
  const Node* return_statement();
  bool has_in_brackets(std::string_view token);
  const Node* branch_with_declaration();
  bool at_range_loop();
  const Node* range_loop();
  const Node* constant_branch();
  void skip_statement();
  const Node* unary() override;
  const Node* size_of(const Type* type);
  const Node* convert_to(const Declarator& target, const Node* value);
  const Node* suffixes(const Node* node);
  const Node* after_dot(const Node* owner);
  const Node* primary() override;
  const Node* braced_list();
  const Node* lambda();
  const Node* named_value();
  const Node* undeclared(std::string_view name);

  // In inline_assembly.cpp.
  const Node* assembly();
  const Node* instruction(std::string_view text, const Nodes& operands, size_t outputs);

  const size_t source_start_;
  Constants& constants_;
  size_t steps_ = 0;

  std::deque<Scope> scopes_;
  Scope* scope_;
  bool is_deducing_ = false;
  std::deque<Deferred> deferred_;
  std::map<const Type*, Class> classes_;
  std::map<std::pair<const Type*, bool>, const Type*> pointers_;
  // The variables that hold constants, by their expressions' keys.
  std::map<std::string, const Node*> hoisted_;
  // Names that have been read, by where they start, with where they end.
  std::map<std::pair<size_t, const Scope*>, std::pair<Name, size_t>> read_names_;
  // Those of the built-in types and the `decltype`s that have been named.
  std::map<const Type*, Entity> plain_types_;
  bool has_operators_ = false;

  // They stand for `auto`, for what a pattern cannot tell, and for the type of `{1, 2}`.
  const Type* auto_type_ = make_type({.name = "auto"});
  const Type* dependent_type_ = make_type({});
  const Type* list_type_ = make_type({});
  const Entity dependent_{.type = dependent_type_, .value = make_number(0)};

  // The function whose body is being read.
  Instance* function_ = nullptr;
  // From the last `alignas`.
  const Node* alignment_ = nullptr;
};

}  // namespace shortlist::kernels::analysis
