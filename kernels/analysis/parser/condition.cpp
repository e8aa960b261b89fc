#include "kernels/analysis/parser/condition.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

// Each can cost a level of recursion.
constexpr size_t kMaxTokens = 2000;

// Arithmetic wraps, so it is done on unsigned numbers.
using Bits = uint64_t;
int64_t as_signed(Bits bits) { return static_cast<int64_t>(bits); }

struct Infix {
  std::string_view text;
  int precedence;
  Bits (*apply)(Bits, Bits);
};

constexpr std::array kInfixes = std::to_array<Infix>({
    {"||", 1, [](Bits a, Bits b) -> Bits { return a != 0 || b != 0; }},
    {"&&", 2, [](Bits a, Bits b) -> Bits { return a != 0 && b != 0; }},
    {"|", 3, [](Bits a, Bits b) -> Bits { return a | b; }},
    {"^", 4, [](Bits a, Bits b) -> Bits { return a ^ b; }},
    {"&", 5, [](Bits a, Bits b) -> Bits { return a & b; }},
    {"==", 6, [](Bits a, Bits b) -> Bits { return a == b; }},
    {"!=", 6, [](Bits a, Bits b) -> Bits { return a != b; }},
    {"<", 7, [](Bits a, Bits b) -> Bits { return as_signed(a) < as_signed(b); }},
    {">", 7, [](Bits a, Bits b) -> Bits { return as_signed(a) > as_signed(b); }},
    {"<=", 7, [](Bits a, Bits b) -> Bits { return as_signed(a) <= as_signed(b); }},
    {">=", 7, [](Bits a, Bits b) -> Bits { return as_signed(a) >= as_signed(b); }},
    {"<<", 8, [](Bits a, Bits b) -> Bits { return a << (b % 64); }},
    {">>", 8, [](Bits a, Bits b) -> Bits { return as_signed(a) >> (b % 64); }},
    {"+", 9, [](Bits a, Bits b) -> Bits { return a + b; }},
    {"-", 9, [](Bits a, Bits b) -> Bits { return a - b; }},
    {"*", 10, [](Bits a, Bits b) -> Bits { return a * b; }},
    {"/", 10,
     [](Bits a, Bits b) -> Bits { return as_signed(b) == -1 ? -a : as_signed(a) / as_signed(b); }},
    {"%", 10,
     [](Bits a, Bits b) -> Bits { return as_signed(b) == -1 ? 0 : as_signed(a) % as_signed(b); }},
});

// `is_live` is false in an operand that C does not evaluate.
class Evaluator {
 public:
  explicit Evaluator(std::span<const Token> tokens) : rest_(tokens) {}

  bool run() {
    const Bits value = conditional(/*is_live=*/true);
    if (!rest_.empty()) fail();
    return value != 0;
  }

 private:
  [[noreturn]] static void fail() {
    throw AnalysisError("an #if is not an expression of integers");
  }

  bool accept(std::string_view text) {
    if (rest_.empty() || rest_[0].text != text) return false;
    rest_ = rest_.subspan(1);
    return true;
  }

  Bits conditional(bool is_live) {
    const Bits condition = binary(0, is_live);
    if (!accept("?")) return condition;
    const Bits chosen = conditional(is_live && condition != 0);
    if (!accept(":")) fail();
    const Bits otherwise = conditional(is_live && condition == 0);
    return condition != 0 ? chosen : otherwise;
  }

  Bits binary(int above, bool is_live) {
    Bits left = unary(is_live);
    while (!rest_.empty()) {
      const auto* infix = std::ranges::find(kInfixes, rest_[0].text, &Infix::text);
      if (infix == kInfixes.end() || infix->precedence <= above) break;
      rest_ = rest_.subspan(1);
      const bool is_settled = infix->text == (left != 0 ? "||" : "&&");
      const Bits right = binary(infix->precedence, is_live && !is_settled);
      const bool is_undefined = right == 0 && (infix->text == "/" || infix->text == "%");
      if (is_undefined && is_live) throw AnalysisError("an #if has a division by zero");
      left = is_undefined ? 0 : infix->apply(left, right);
    }
    return left;
  }

  Bits unary(bool is_live) {
    if (accept("!")) return unary(is_live) == 0 ? 1 : 0;
    if (accept("~")) return ~unary(is_live);
    if (accept("-")) return -unary(is_live);
    if (accept("+")) return unary(is_live);
    if (accept("(")) {
      const Bits value = conditional(is_live);
      if (!accept(")")) fail();
      return value;
    }
    if (rest_.empty()) fail();
    const Token& token = rest_[0];
    rest_ = rest_.subspan(1);
    if (token.is_name()) return 0;
    if (token.text.size() == 3 && token.text[0] == '\'') return token.text[1];
    const std::string text(token.text);
    char* end = nullptr;
    const Bits value = std::strtoull(text.c_str(), &end, 0);
    if (end == text.c_str() ||
        std::string_view(end).find_first_not_of("uUlL") != std::string_view::npos)
      fail();
    return value;
  }

  std::span<const Token> rest_;
};

}  // namespace

bool evaluate_condition(std::span<const Token> tokens) {
  if (tokens.size() > kMaxTokens) throw AnalysisError("an #if has too many operators");
  return Evaluator(tokens).run();
}

}  // namespace shortlist::kernels::analysis
