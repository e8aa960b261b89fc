#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

namespace shortlist::kernels::analysis {

using MacroValues = std::map<std::string, int>;

// A sum of products of names. A negative power stands for a division that is taken to be exact.
class Polynomial {
 public:
  // Each name's power.
  using Monomial = std::map<std::string, int>;

  Polynomial() = default;
  explicit Polynomial(double number);
  explicit Polynomial(const std::string& name);

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const;
  Polynomial operator*(const Polynomial& other) const;
  // The divisor must be a product.
  Polynomial operator/(const Polynomial& divisor) const;
  bool operator==(const Polynomial&) const = default;
  bool operator<(const Polynomial& other) const { return terms_ < other.terms_; }

  const std::map<Monomial, double>& terms() const { return terms_; }
  bool is_zero() const { return terms_.empty(); }
  bool is_product() const { return terms_.size() == 1; }
  // What it is, if it is just a number or just a name.
  std::optional<double> number() const;
  std::optional<std::string> name() const;
  std::set<std::string> names() const;
  // What the first power of `name` is multiplied by.
  Polynomial coefficient(const std::string& name) const;
  // Its term that has the most names: `TILE` of `TILE + 1`.
  Polynomial leading_term() const;

  // Absent if a name has no value.
  std::optional<double> at(const MacroValues& values) const;
  // As an expression for a spec. An operand is bracketed unless it is one name or number.
  std::string text() const;
  std::string operand() const;

 private:
  void add(const Monomial& monomial, double factor);

  std::map<Monomial, double> terms_;
};

}  // namespace shortlist::kernels::analysis
