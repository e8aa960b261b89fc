#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "kernels/analysis/parser/preprocess.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Works out C++'s constant expressions while a program is being parsed. Unlike the interpreter it
// runs loops and recursion, pass by pass.
class Constants {
 public:
  // The symbols whose values it uses are added to `needed`.
  Constants(const Program& program, const Macros& macros, std::set<std::string>& needed)
      : program_(program), macros_(macros), needed_(needed) {}

  void define(int variable, const Node& value) { definitions_[variable] = &value; }
  void allow_calls(int function) { functions_.insert(function); }

  // Whether a compiler could work it out.
  bool is_constant(const Node& node);
  // Empty if it is no constant. Without `use_symbols`, it is empty too if it depends on one.
  std::optional<double> value(const Node& node, bool use_symbols);
  const Type* type_of_symbol(int symbol) const;

 private:
  enum class Flow { kNext, kBreak, kContinue, kReturn };

  // These give NaN for what is not known.
  double evaluate(const Node& node);
  double binary(const Node& node);
  double assign(const Node& node);
  double call(const Node& node);
  double symbol(int index);
  Flow execute(const Node* node);
  Flow loop(const Node& node);
  Flow give_up();

  const Program& program_;
  const Macros& macros_;
  std::set<std::string>& needed_;
  std::map<int, const Node*> definitions_;
  std::set<int> functions_;

  bool use_symbols_ = false;
  // Of the call at hand.
  std::map<int, double> variables_;
  double result_ = 0;
  int depth_ = 0;
  int steps_ = 0;
};

}  // namespace shortlist::kernels::analysis
