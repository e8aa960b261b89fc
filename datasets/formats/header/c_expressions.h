#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/expression/node.h"

namespace shortlist::datasets {

// Writes expressions as the statements of one C function, whose array `sizes` holds their inputs.
// The C has only whole numbers, and SHORTLIST_SAVED_UNKNOWN for whatever it cannot work out. It is
// exact wherever it gives a number, and no text from the expressions gets into it.
class CExpressions {
 public:
  // The inputs as they were when the choice was made.
  explicit CExpressions(std::vector<kernels::Value> tuned);
  CExpressions(const CExpressions&) = delete;
  CExpressions& operator=(const CExpressions&) = delete;

  static bool can_hold(const kernels::Value& value);

  // Gives an input this value if it is unknown. Call it before the input is used.
  void set_default(size_t input, const kernels::Expression& value);
  // An operand that is 1 only if the expression has the value that it has for the tuned inputs.
  std::string is_unchanged(const kernels::Expression& expression);
  // The statements, which return whether all of these operands are 1.
  std::string function_body(std::span<const std::string> tests) const;

 private:
  using NodePointer = kernels::NodePointer;

  // For the tuned inputs. Absent unless it is a number that the C can hold.
  std::optional<int64_t> tuned_value(const NodePointer& node);
  // Each of these returns an operand: a number, an input or an earlier result.
  std::string value(const NodePointer& node);
  std::optional<std::string> translate(const kernels::Node& node);
  std::optional<std::string> translate_call(std::string_view name, std::span<const std::string> of);
  std::string is_unchanged(const NodePointer& node);
  std::string are_operands_unchanged(const kernels::Node& node);
  std::string apply(const std::string& left, char operation, const std::string& right);
  std::string choose(const std::string& test, const std::string& yes, const std::string& no);
  std::string result_of(const std::string& call);

  const std::vector<kernels::Value> tuned_;
  kernels::Frame frame_;
  std::string statements_;
  std::map<std::string, size_t> results_;
  // A definition that is used twice is one node, so these keep the work linear.
  std::map<NodePointer, std::optional<int64_t>> tuned_values_;
  std::map<NodePointer, std::string> values_;
  std::map<NodePointer, std::string> tests_;
};

}  // namespace shortlist::datasets
