#include "kernels/analysis/draft/polynomial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace shortlist::kernels::analysis {
namespace {

// Without its sign.
std::string term_text(const Polynomial::Monomial& monomial, double factor) {
  // Factors come from dividing by small literals, so a small denominator makes them whole.
  constexpr int kLargestDenominator = 1 << 16;
  factor = std::abs(factor);
  int denominator = 1;
  const auto is_whole = [](double x) { return x >= 0.5 && std::abs(x - std::round(x)) < 1e-9; };
  while (denominator < kLargestDenominator && !is_whole(factor * denominator)) ++denominator;
  std::vector<std::string> above;
  std::vector<std::string> below;
  if (factor * denominator > 1.5) above.push_back(fmt::format("{:.0f}", factor * denominator));
  if (denominator > 1) below.push_back(std::to_string(denominator));
  for (const auto& [name, power] : monomial) {
    std::vector<std::string>& side = power > 0 ? above : below;
    side.push_back(std::abs(power) == 1 ? name : fmt::format("{} ** {}", name, std::abs(power)));
  }
  std::string text = above.empty() ? "1" : fmt::format("{}", fmt::join(above, " * "));
  if (below.size() == 1) text += " // " + below[0];
  if (below.size() > 1) text += fmt::format(" // ({})", fmt::join(below, " * "));
  return text;
}

}  // namespace

Polynomial::Polynomial(double number) { add({}, number); }

Polynomial::Polynomial(const std::string& name) { add({{name, 1}}, 1); }

void Polynomial::add(const Monomial& monomial, double factor) {
  terms_[monomial] += factor;
  if (terms_[monomial] == 0) terms_.erase(monomial);
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [monomial, factor] : other.terms_) sum.add(monomial, factor);
  return sum;
}

Polynomial Polynomial::operator-(const Polynomial& other) const {
  return *this + other * Polynomial(-1);
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  for (const auto& [left, left_factor] : terms_) {
    for (const auto& [right, right_factor] : other.terms_) {
      Monomial both = left;
      for (const auto& [name, power] : right) {
        both[name] += power;
        if (both[name] == 0) both.erase(name);
      }
      product.add(both, left_factor * right_factor);
    }
  }
  return product;
}

Polynomial Polynomial::operator/(const Polynomial& divisor) const {
  Monomial powers = divisor.terms_.begin()->first;
  for (auto& [name, power] : powers) power = -power;
  Polynomial inverse;
  inverse.add(powers, 1 / divisor.terms_.begin()->second);
  return *this * inverse;
}

std::optional<double> Polynomial::number() const { return at({}); }

std::optional<std::string> Polynomial::name() const {
  if (!is_product() || terms_.begin()->first.size() != 1) return std::nullopt;
  const auto& [first, power] = *terms_.begin()->first.begin();
  return power == 1 && terms_.begin()->second == 1 ? std::optional(first) : std::nullopt;
}

std::set<std::string> Polynomial::names() const {
  std::set<std::string> all;
  for (const auto& [monomial, factor] : terms_) {
    for (const auto& [each, power] : monomial) all.insert(each);
  }
  return all;
}

Polynomial Polynomial::coefficient(const std::string& name) const {
  Polynomial result;
  for (const auto& [monomial, factor] : terms_) {
    const auto found = monomial.find(name);
    if (found == monomial.end() || found->second != 1) continue;
    Monomial rest = monomial;
    rest.erase(name);
    result.add(rest, factor);
  }
  return result;
}

Polynomial Polynomial::leading_term() const {
  Polynomial result;
  const auto longest =
      std::ranges::max_element(terms_, {}, [](const auto& term) { return term.first.size(); });
  if (longest != terms_.end()) result.add(longest->first, longest->second);
  return result;
}

std::optional<double> Polynomial::at(const MacroValues& values) const {
  double sum = 0;
  for (const auto& [monomial, factor] : terms_) {
    double product = factor;
    for (const auto& [each, power] : monomial) {
      const auto value = values.find(each);
      if (value == values.end()) return std::nullopt;
      product *= std::pow(value->second, power);
    }
    sum += product;
  }
  return sum;
}

std::string Polynomial::text() const {
  std::string result;
  // Backwards, so that a constant comes last.
  for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) {
    if (!result.empty() || term->second < 0) {
      result += result.empty() ? "0" : "";
      result += term->second < 0 ? " - " : " + ";
    }
    result += term_text(term->first, term->second);
  }
  return result.empty() ? "0" : result;
}

std::string Polynomial::operand() const {
  return name() || number().value_or(-1) >= 0 ? text() : '(' + text() + ')';
}

}  // namespace shortlist::kernels::analysis
