// Python expressions: parsing, folding and evaluation.

#include "kernels/expression/expression.h"

#include <array>

#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace shortlist::kernels;
  return shortlist::testing::try_input(data, size, [](std::string_view text) {
    const std::array<Value, 4> inputs{Value(int64_t{32}), Value(INT64_MIN), Value(-0.5),
                                      Value(std::string("f32"))};
    const Expression expression = Compiler().compile(text, [&](const std::string& name) {
      return Expression::input(static_cast<unsigned char>(name.at(0)) % inputs.size());
    });
    Frame frame;
    frame.set_inputs(inputs);
    expression.evaluate(frame).repr();
    for (const Expression& part : expression.conjuncts()) part.violation(frame);
    expression.holds(frame);
    expression.real(frame);
  });
}
