#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "kernels/base/error.h"
#include "kernels/expression/node.h"

namespace shortlist::kernels {
namespace {

constexpr int kMaxNesting = 100;

struct Infix {
  std::string_view symbol;
  Op op;
  int precedence;
};

constexpr int kComparison = 0;
constexpr auto kInfixes = std::to_array<Infix>({
    {"==", Op::kEqual, kComparison},
    {"!=", Op::kNotEqual, kComparison},
    {"<=", Op::kLessEqual, kComparison},
    {">=", Op::kGreaterEqual, kComparison},
    {"<", Op::kLess, kComparison},
    {">", Op::kGreater, kComparison},
    {"in", Op::kIn, kComparison},
    {"|", Op::kBitOr, 1},
    {"^", Op::kBitXor, 2},
    {"&", Op::kBitAnd, 3},
    {"<<", Op::kShiftLeft, 4},
    {">>", Op::kShiftRight, 4},
    {"+", Op::kAdd, 5},
    {"-", Op::kSubtract, 5},
    {"*", Op::kMultiply, 6},
    {"/", Op::kDivide, 6},
    {"//", Op::kFloorDivide, 6},
    {"%", Op::kModulo, 6},
});
constexpr auto kPairs =
    std::to_array<std::string_view>({"==", "!=", "<=", ">=", "<<", ">>", "//", "**", "&&", "||"});
constexpr auto kKeywords = std::to_array<std::string_view>(
    {"and", "or", "not", "if", "else", "for", "in", "is", "lambda", "True", "False", "None"});

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

NodePointer make(Op op, std::vector<NodePointer> children, Value value = {}) {
  return seal({.op = op, .children = std::move(children), .value = std::move(value)});
}

NodePointer literal(Value value) { return make(Op::kConstant, {}, std::move(value)); }

NodePointer make_call(const std::string& name, std::vector<NodePointer> arguments) {
  const Function& function = find_function(name);
  if (arguments.size() < function.min_arguments || arguments.size() > function.max_arguments) {
    throw BadInput(fmt::format("{}() cannot take {} argument(s)", name, arguments.size()));
  }
  return seal({.op = Op::kCall, .children = std::move(arguments), .function = &function});
}

// [element for name in items]
NodePointer for_each(const std::string& name, const NodePointer& items,
                     const NodePointer& element) {
  return make(Op::kEach, {items, make(Op::kList, {element})}, name);
}

// A comprehension's variable that no expression can name.
constexpr const char* kItem = "an item";

bool is_array(const NodePointer& node) {
  return node->op == Op::kCall && node->function->name.starts_with("numpy.");
}

// Arithmetic on a NumPy array works on each of its items, where a list would be repeated or joined.
NodePointer operate(Op op, std::vector<NodePointer> operands) {
  const auto array = std::ranges::find_if(operands, is_array);
  if (array == operands.end()) return make(op, std::move(operands));
  const NodePointer items = std::exchange(*array, make(Op::kName, {}, kItem));
  if (std::ranges::any_of(operands, is_array)) {
    throw BadInput("arithmetic on two arrays is not supported; write a comprehension");
  }
  // A list as the other operand must fail, and not be repeated.
  for (NodePointer& operand : operands) operand = make(Op::kPositive, {operand});
  return make_call("numpy.array", {for_each(kItem, items, make(op, std::move(operands)))});
}

Value read_number(std::string_view token) {
  std::string digits(token);
  std::erase(digits, '_');
  const char* end = digits.data() + digits.size();
  const size_t prefix = digits.size() > 2 && digits[0] == '0'
                            ? std::string_view("xXoObB").find(digits[1])
                            : std::string_view::npos;
  if (prefix == std::string_view::npos && digits.find_first_of(".eE") != std::string::npos) {
    char* stop = nullptr;
    double real = 0;
    if (const auto read = std::from_chars(digits.data(), end, real); read.ptr == end) {
      // from_chars does not say which end of the range it passed.
      return read.ec == std::errc() ? real : std::strtod(digits.c_str(), &stop);
    }
  } else {
    const int base = prefix == std::string_view::npos ? 10 : std::array{16, 8, 2}[prefix / 2];
    int64_t integer = 0;
    const auto read = std::from_chars(digits.data() + (base == 10 ? 0 : 2), end, integer, base);
    if (read.ec == std::errc::result_out_of_range) {
      throw BadInput(fmt::format("{:.40} does not fit in 64 bits", token));
    }
    if (read.ptr == end && (base != 10 || digits[0] != '0' || integer == 0)) return integer;
  }
  throw BadInput(fmt::format("'{:.40}' is not a number as Python writes them", token));
}

Value read_string(std::string_view token) {
  std::string text;
  for (size_t i = 1; i + 1 < token.size(); ++i) {
    if (token[i] != '\\') {
      text += token[i];
      continue;
    }
    const size_t escape = std::string_view("\\'\"nt").find(token[++i]);
    if (escape == std::string_view::npos) throw BadInput("a string has an unsupported escape");
    text += "\\'\"\n\t"[escape];
  }
  return text;
}

// Recursive descent, one token ahead.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) { advance(); }

  NodePointer parse() {
    NodePointer node = expression();
    if (token_ == ",") node = make(Op::kList, items(node, ""));
    if (!token_.empty()) unexpected("an operator");
    return node;
  }

 private:
  size_t token_length() const {
    const auto at = [&](size_t i) { return i < rest_.size() ? rest_[i] : '\0'; };
    size_t length = 1;
    if (is_digit(at(0)) || (at(0) == '.' && is_digit(at(1)))) {
      const bool hex = at(1) == 'x' || at(1) == 'X';
      while (is_word(at(length)) || at(length) == '.' ||
             (!hex && (at(length) == '-' || at(length) == '+') && (at(length - 1) | 32) == 'e')) {
        ++length;
      }
    } else if (is_word(at(0))) {
      while (is_word(at(length)) || at(length) == '.') ++length;
    } else if (at(0) == '\'' || at(0) == '"') {
      for (; at(length) != at(0); length += at(length) == '\\' ? 2 : 1) {
        if (length >= rest_.size()) throw BadInput("a string has no closing quote");
      }
      ++length;
    } else if (std::ranges::count(kPairs, rest_.substr(0, 2)) != 0) {
      length = 2;
    } else {
      while ((at(length) & 0xC0) == 0x80) ++length;
    }
    return length;
  }

  std::string_view advance() {
    const std::string_view passed = token_;
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    token_ = rest_.substr(0, rest_.empty() ? 0 : token_length());
    rest_.remove_prefix(token_.size());
    return passed;
  }

  bool accept(std::string_view symbol) {
    if (token_ != symbol) return false;
    advance();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) unexpected(fmt::format("'{}'", symbol));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (token_.empty()) throw BadInput(fmt::format("expected {} at the end", wanted));
    const bool from_c = token_ == "&&" || token_ == "||" || token_ == "!" || token_ == "?";
    throw BadInput(fmt::format(
        "expected {}, not '{:.40}'{}", wanted, token_,
        from_c ? "; expressions are Python, so write and, or, not, and 'x if c else y'" : ""));
  }

  NodePointer nested(NodePointer (Parser::*rule)()) {
    if (++nesting_ > kMaxNesting) {
      throw BadInput(fmt::format("it is nested more than {} deep", kMaxNesting));
    }
    NodePointer node = (this->*rule)();
    --nesting_;
    return node;
  }

  NodePointer expression() { return nested(&Parser::conditional); }

  NodePointer conditional() {
    NodePointer value = disjunction();
    if (!accept("if")) return value;
    NodePointer condition = disjunction();
    expect("else");
    return make(Op::kChoose, {condition, value, expression()});
  }

  NodePointer disjunction() {
    NodePointer node = conjunction();
    while (accept("or")) node = make(Op::kOr, {node, conjunction()});
    return node;
  }

  NodePointer conjunction() {
    NodePointer node = negation();
    while (accept("and")) node = make(Op::kAnd, {node, negation()});
    return node;
  }

  NodePointer negation() {
    return accept("not") ? make(Op::kNot, {nested(&Parser::negation)}) : comparison();
  }

  const Infix* infix() const {
    const auto* found = std::ranges::find(kInfixes, token_, &Infix::symbol);
    return found == kInfixes.end() ? nullptr : found;
  }

  // Nothing has side effects, so a < b < c is a < b and b < c.
  NodePointer comparison() {
    NodePointer left = arithmetic(kComparison + 1);
    NodePointer chain;
    while (token_ == "not" || infix() != nullptr) {
      const bool negated = accept("not");
      if (negated && token_ != "in") unexpected("'in'");
      const Op op = infix()->op;
      advance();
      const NodePointer right = arithmetic(kComparison + 1);
      NodePointer link = make(op, {left, right});
      if (negated) link = make(Op::kNot, {link});
      chain = chain ? make(Op::kAnd, {chain, link}) : link;
      left = right;
    }
    return chain ? chain : left;
  }

  NodePointer arithmetic(int precedence) {
    NodePointer node = unary();
    for (const Infix* next = infix(); next != nullptr && next->precedence >= precedence;
         next = infix()) {
      advance();
      node = operate(next->op, {node, arithmetic(next->precedence + 1)});
    }
    return node;
  }

  NodePointer unary() {
    if (accept("-")) return operate(Op::kNegate, {nested(&Parser::unary)});
    if (accept("+")) return make(Op::kPositive, {nested(&Parser::unary)});
    if (accept("~")) return make(Op::kInvert, {nested(&Parser::unary)});
    NodePointer node = atom();
    while (accept("[")) node = subscript(node);
    if (is_array(node) && accept(".")) {
      for (const char* part : {"tolist", "(", ")"}) expect(part);
      node = make_call("list", {node});
    }
    return accept("**") ? operate(Op::kPower, {node, nested(&Parser::unary)}) : node;
  }

  NodePointer subscript(const NodePointer& sequence) {
    const auto bound = [&] { return token_ == ":" || token_ == "]" ? literal({}) : expression(); };
    const NodePointer start = token_ == ":" ? literal({}) : expression();
    if (accept("]")) return make(Op::kIndex, {sequence, start});
    if (!accept(":")) unexpected("']'");
    const NodePointer stop = bound();
    const NodePointer step = accept(":") ? bound() : literal({});
    expect("]");
    const NodePointer part = make_call("[:]", {sequence, start, stop, step});
    return is_array(sequence) ? make_call("numpy.array", {part}) : part;
  }

  NodePointer atom() {
    if (accept("True")) return literal(true);
    if (accept("False")) return literal(false);
    if (accept("None")) return literal({});
    if (accept("(")) return enclosed(")");
    if (accept("[")) return enclosed("]");
    if (accept("{")) return make_call("set", {enclosed("}")});
    if (token_.empty() || token_ == ".") unexpected("a value");
    if (is_digit(token_[0]) || token_[0] == '.') return literal(read_number(advance()));
    if (token_[0] == '\'' || token_[0] == '"') return literal(read_string(advance()));
    if (!is_word(token_[0]) || std::ranges::count(kKeywords, token_) != 0) unexpected("a value");
    const std::string name(advance());
    if (!accept("(")) return make(Op::kName, {}, name);
    if (name == "map" || name == "filter") return mapping(name == "filter");
    if (name == "getattr") return attribute();
    return call(name.starts_with("np.") ? "numpy" + name.substr(2) : name);
  }

  NodePointer enclosed(std::string_view close) {
    if (accept(close)) return make(Op::kList, {});
    NodePointer first = expression();
    if (close == ")" && accept(close)) return first;
    if (token_ != "for") return make(Op::kList, items(first, close));
    first = comprehension(first);
    expect(close);
    return first;
  }

  std::vector<NodePointer> items(const NodePointer& first, std::string_view close) {
    std::vector<NodePointer> all{first};
    while (accept(",") && token_ != close) all.push_back(expression());
    expect(close);
    return all;
  }

  NodePointer comprehension(const NodePointer& element) {
    // The name is empty for an `if`.
    std::vector<std::pair<std::string, NodePointer>> clauses;
    while (token_ == "for" || token_ == "if") {
      std::string name;
      if (advance() == "for") {
        if (!is_name(token_)) unexpected("a name");
        name = advance();
        expect("in");
      }
      clauses.emplace_back(name, nested(&Parser::disjunction));
    }
    NodePointer node = make(Op::kList, {element});
    for (; !clauses.empty(); clauses.pop_back()) {
      const auto& [name, operand] = clauses.back();
      node = name.empty() ? make(Op::kChoose, {operand, node, make(Op::kList, {})})
                          : make(Op::kEach, {operand, node}, name);
    }
    return node;
  }

  NodePointer call(const std::string& name) {
    find_function(name);
    if (accept(")")) return make_call(name, {});
    NodePointer first = expression();
    if (token_ == "for") first = comprehension(first);
    if (name != "sorted" || token_ != ",") return make_call(name, items(first, ")"));
    for (const char* part : {",", "reverse", "="}) expect(part);
    const NodePointer reverse = expression();
    expect(")");
    // Equal items keep their order.
    const NodePointer falling =
        make_call("reversed", {make_call(name, {make_call("reversed", {first})})});
    return make(Op::kChoose, {reverse, falling, make_call(name, {first})});
  }

  // The arguments of map() or filter(): a function's name or a lambda, and a list.
  NodePointer mapping(bool is_filter) {
    const bool is_lambda = accept("lambda");
    if (token_.empty() || (is_lambda && !is_name(token_))) unexpected("a name");
    const std::string name(advance());
    if (is_lambda) expect(":");
    const std::string variable = is_lambda ? name : kItem;
    const NodePointer item = make(Op::kName, {}, variable);
    const NodePointer result = is_lambda ? expression() : make_call(name, {item});
    expect(",");
    const NodePointer all = expression();
    expect(")");
    if (!is_filter) return for_each(variable, all, result);
    const NodePointer kept =
        make(Op::kChoose, {result, make(Op::kList, {item}), make(Op::kList, {})});
    return make(Op::kEach, {all, kept}, variable);
  }

  NodePointer attribute() {
    const std::vector<NodePointer> parts = items(expression(), ")");
    if (parts.size() != 3 || parts[0]->op != Op::kName || parts[1]->op != Op::kConstant) {
      throw BadInput("write getattr(device, 'FIELD', value_if_absent)");
    }
    return make(Op::kName, {parts[2]}, parts[0]->value.text() + "." + parts[1]->value.text());
  }

  std::string_view rest_;
  std::string_view token_;
  int nesting_ = 0;
};

}  // namespace

NodePointer parse_expression(std::string_view text) { return Parser(text).parse(); }

bool is_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word) &&
         std::ranges::count(kKeywords, text) == 0;
}

}  // namespace shortlist::kernels
