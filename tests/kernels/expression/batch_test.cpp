#include "kernels/expression/batch.h"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "kernels/base/error.h"

namespace shortlist::kernels {
namespace {

Expression of_i(const std::string& text) {
  return Compiler().compile(text, [](const std::string&) { return Expression::input(0); });
}

// The numbers as text, which tells 1 from 1.0 and 0.0 from -0.0.
std::string spelled(const Value& value) {
  return value.type() == Value::Type::kBoolean ? Value(value.integer()).repr() : value.repr();
}

std::string one_by_one(const Expression& expression, const Integers& inputs) {
  std::string text;
  Frame frame;
  for (const Value input : inputs) {
    frame.set_inputs({&input, 1});
    try {
      text += spelled(expression.evaluate(frame)) + " ";
    } catch (const BadInput&) {
      return "absent";
    }
  }
  return text;
}

std::string batched(const Expression& expression, const Integers& inputs) {
  const std::optional<Column> column = evaluate_batch(expression, inputs);
  if (!column) return "absent";
  std::string text;
  std::visit(
      [&](const auto& lanes) {
        for (const auto& lane : lanes) text += spelled(lane) + " ";
      },
      *column);
  return text;
}

std::vector<std::string> split(const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ';');) parts.push_back(part);
  return parts;
}

std::string random_expression(std::mt19937& random, int depth) {
  static const std::vector<std::string> atoms = split(
      "i;i;i;i;i;(i - 3);0;1;2;7;63;(-3);True;0.5;(-0.0);1e300;math.inf;2**53;2**62;"
      "(-2**62 * 2);(2**53 + 1);float('nan');2654435761;(i / 4)");
  static const std::vector<std::string> forms = split(
      "(# + #);(# - #);(# * #);(# / #);(# // #);(# % #);(# // 7);(# % 10007);(# // 1);"
      "(# ** #);(# << #);(# >> #);(# & #);(# | #);(# ^ #);(# < #);(# <= #);(# == #);"
      "(# != #);(# > #);(# >= #);(# and #);(# or #);(# if # else #);(not #);(-#);(+#);(~#);"
      "abs(#);min(#, #);int(#);float(#);round(#);max(#, #, #);math.sqrt(#);math.exp(#);"
      "math.log(#);math.log(#, #);math.sin(#);math.cos(#);math.floor(#);math.ceil(#);"
      "round(#, 1);ceil_div(#, #);[4, 0.5, True][# % 3];(# in [1, 2.0])");
  if (depth == 0) return atoms[random() % atoms.size()];
  std::string text;
  for (const char letter : forms[random() % forms.size()]) {
    text += letter == '#' ? random_expression(random, static_cast<int>(random() % depth))
                          : std::string(1, letter);
  }
  return text;
}

TEST(Batches, GiveWhatEachEvaluationDoesOrNothingIfOneFails) {
  const std::vector<Integers> batches{{0, 1, 2, 3, 4, 5, 6, 7},
                                      {4, 5, 6, 62},
                                      {10006, 10007, 4'000'000'000, (int64_t{1} << 53) + 1},
                                      {INT64_MAX, INT64_MAX - 1},
                                      {INT64_MIN, -7, -1}};
  std::mt19937 random(1);
  int answered = 0;
  for (int i = 0; i < 8000; ++i) {
    const std::string text = random_expression(random, 1 + i % 4);
    const Expression expression = of_i(text);
    for (const Integers& inputs : batches) {
      const std::string wanted = one_by_one(expression, inputs);
      ASSERT_EQ(batched(expression, inputs), wanted) << text << " from " << inputs[0];
      answered += wanted == "absent" ? 0 : 1;
    }
  }
  EXPECT_GT(answered, 20000);
}

TEST(Batches, LeaveListsAndStringsToThePlainEvaluator) {
  for (const char* text : {"[i, 1][0]", "len(str(i > 0))", "sum([k for k in range(i)])"}) {
    EXPECT_EQ(batched(of_i(text), {0, 1}), "absent") << text;
  }
}

}  // namespace
}  // namespace shortlist::kernels
