#include "kernels/expression/expression.h"

#include <gtest/gtest.h>

#include <array>
#include <cstdio>
#include <sstream>

#include "kernels/base/error.h"

namespace shortlist::kernels {
namespace {

// With a, b and c as inputs, or folded in as constants.
std::string answer(const std::string& text, bool folded) {
  const std::array<Value, 3> values{12, -5, 2.5};
  try {
    Frame frame;
    frame.set_inputs(values);
    const Expression expression = Compiler().compile(text, [&](const std::string& name) {
      const size_t index = std::string("abc").find(name);
      if (index == std::string::npos) throw BadInput(name);
      return folded ? Expression::constant(values[index]) : Expression::input(index);
    });
    const Value value = expression.evaluate(frame);
    EXPECT_EQ(expression.holds(frame), value.truth()) << text;
    return value.repr();
  } catch (const BadInput&) {
    return "error";
  }
}

TEST(Expressions, MeanWhatTheyDoInPython) {
  FILE* python = popen("python3 tests/kernels/expression/python_answers.py", "r");
  std::stringstream lines;
  for (int letter = 0; (letter = fgetc(python)) != EOF;) lines.put(static_cast<char>(letter));
  ASSERT_EQ(pclose(python), 0);
  int cases = 0;
  for (std::string text, expected; std::getline(lines, text) && std::getline(lines, expected);) {
    EXPECT_EQ(answer(text, false), expected) << text;
    EXPECT_EQ(answer(text, true), expected) << text;
    ++cases;
  }
  EXPECT_GT(cases, 5000);
}

TEST(Expressions, WorkOnEachItemOfANumPyArray) {
  EXPECT_EQ(answer("2 ** numpy.arange(1, 4) * 16", true), "[32, 64, 128]");
  EXPECT_EQ(answer("np.arange(4)[1:].tolist() * 2", true), "[1, 2, 3, 1, 2, 3]");
  EXPECT_EQ(answer("numpy.arange(0.5, 1.3, 0.25) - a", false), "[-11.5, -11.25, -11.0, -10.75]");
  EXPECT_EQ(answer("list(numpy.linspace(0, 1, 3))", true), "[0.0, 0.5, 1.0]");
  EXPECT_EQ(answer("numpy.arange(2) * [1, 2]", true), "error");
  EXPECT_EQ(answer("numpy.arange(2) + numpy.arange(2)", true), "error");
}

TEST(Expressions, RefuseWhatWouldOverflowOrNeverEnd) {
  for (const std::string& text : std::vector<std::string>{
           "2**64", "9223372036854775807 + a", "list(range(10**12))", "[0] * 10**12",
           "'x' * 10**12", "sum([i for i in range(10**5) for j in range(10**5)])",
           std::string(100'000, '(') + "1" + std::string(100'000, ')'), "__import__('os')"}) {
    EXPECT_EQ(answer(text, false), "error") << text.substr(0, 80);
  }
}

}  // namespace
}  // namespace shortlist::kernels
