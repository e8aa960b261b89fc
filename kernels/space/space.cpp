#include "kernels/space/space.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/multiprecision/cpp_int.hpp>
#include <ranges>
#include <set>

#include "kernels/space/solver.h"

namespace shortlist::kernels {
namespace {

using Row = std::vector<uint16_t>;

// One variant's configs: every combination of one solution for each part.
struct Product {
  Product(const Task& task, size_t variant, const Space::Options& options)
      : parts(split(task.compiled().variants[variant])), start(task.axes().size(), Space::kAbsent) {
    if (task.compiled().has_named_variants()) start[0] = variant;
    for (const Part& part : parts) {
      solutions.push_back(
          Solver(task.axes(), part)
              .solve(options.max_configs, options.sample_size, options.seed + solutions.size()));
      size *= solutions.back().total;
      complete = complete && solutions.back().is_complete();
      if (size == 0) break;
    }
  }

  void write(size_t part, size_t solution, Row& row) const {
    const std::span<const uint16_t> positions = solutions[part].row(solution);
    for (size_t i = 0; i < positions.size(); ++i) {
      const Domain& domain = *parts[part].domains[i];
      row[domain.axis] = domain.values[positions[i]];
    }
  }

  size_t append_all(size_t part, Row& row, Row& rows) const {
    if (part == parts.size()) {
      rows.insert(rows.end(), row.begin(), row.end());
      return 1;
    }
    size_t count = 0;
    for (size_t i = 0; i < solutions[part].size; ++i) {
      write(part, i, row);
      count += append_all(part + 1, row, rows);
    }
    return count;
  }

  size_t append_sample(size_t count, std::mt19937_64& random, Row& rows) const {
    Row row = start;
    double known = 1;
    for (const Solutions& part : solutions) known *= static_cast<double>(part.size);
    if (known <= static_cast<double>(count)) return append_all(0, row, rows);
    std::set<Row> seen;
    while (seen.size() < count) {
      for (size_t i = 0; i < parts.size(); ++i) write(i, random() % solutions[i].size, row);
      if (seen.insert(row).second) rows.insert(rows.end(), row.begin(), row.end());
    }
    return count;
  }

  std::vector<Part> parts;
  Row start;
  // They end with the first part that has none.
  std::vector<Solutions> solutions;
  double size = 1;
  bool complete = true;
};

Point preferred_point(const Task& task, size_t variant) {
  Point point(task.axes().size());
  if (task.compiled().has_named_variants()) point[0] = task.axes()[0].values[variant];
  for (const Domain& domain : task.compiled().variants[variant].domains) {
    point[domain.axis] = task.axes()[domain.axis].values[domain.values[domain.preferred]];
  }
  return point;
}

// Names the first rule after which the part has no solution.
std::string why_empty(const Task& task, size_t variant, const Part& part, bool exact) {
  const auto has_solution = [&](std::span<const Rule* const> rules) {
    Part reduced{.rules = {rules.begin(), rules.end()}};
    Inputs used;
    for (const Rule* rule : rules) used |= rule->inputs();
    std::ranges::copy_if(part.domains, std::back_inserter(reduced.domains),
                         [&](const Domain* domain) { return used[domain->axis]; });
    return Solver(task.axes(), reduced).solve(0, 0, 0).total > 0;
  };
  const auto culprit = std::ranges::partition_point(part.rules, [&](const Rule* const& rule) {
    return &rule != &part.rules.back() && has_solution({part.rules.data(), &rule + 1});
  });
  const bool alone = !has_solution({&*culprit, 1});
  std::string reason = fmt::format("{}{} leaves {}", (*culprit)->description,
                                   alone ? "" : ", with the conditions before it,",
                                   exact ? "nothing" : "nothing that a long search could find");
  const Point point = preferred_point(task, variant);
  Frame frame;
  frame.set_inputs(point);
  try {
    (*culprit)->passes(frame);
  } catch (const BadInput& error) {
    reason += fmt::format(" ({})", error.what());
  }
  return reason;
}

[[noreturn]] void refuse_empty(const Task& task, const std::vector<Product>& products) {
  std::vector<std::string> reasons;
  for (size_t i = 0; i < products.size(); ++i) {
    const std::vector<Solutions>& solutions = products[i].solutions;
    const std::string& name = task.spec().variants(static_cast<int>(i)).name();
    reasons.push_back(
        (name.empty() ? "" : fmt::format("in variant '{}', ", name)) +
        why_empty(task, i, products[i].parts[solutions.size() - 1], solutions.back().exact));
  }
  throw BadInput(
      fmt::format("{} has no valid config: {}", task.spec().name(), fmt::join(reasons, "; ")));
}

void need_known_values(const Task& task) {
  for (const std::vector<ParameterValues>& parameters : task.compiled().parameters) {
    for (const ParameterValues& parameter : parameters) {
      if (parameter.why_unknown.empty()) continue;
      throw BadInput(fmt::format("the values of {} depend on the device: {}", parameter.name,
                                 parameter.why_unknown));
    }
  }
}

std::vector<Product> solve_all(const Task& task, const Space::Options& options) {
  need_known_values(task);
  std::vector<Product> products;
  products.reserve(task.compiled().variants.size());
  for (size_t i = 0; i < task.compiled().variants.size(); ++i) {
    products.emplace_back(task, i, options);
  }
  return products;
}

// Changes the fewest of the part's parameters, and those by the fewest steps.
void move_to_nearest(const Task& task, const Part& part, const Solutions& solutions, Point& point) {
  const auto distance = [&](size_t solution) {
    double sum = 0;
    for (size_t i = 0; i < solutions.width; ++i) {
      const Domain& domain = *part.domains[i];
      const double steps =
          std::abs(solutions.row(solution)[i] - 1.0 * static_cast<double>(domain.preferred));
      if (steps > 0)
        sum += (domain.has_default ? 1 : 0.25) + steps / static_cast<double>(domain.values.size());
    }
    return sum;
  };
  const size_t nearest =
      std::ranges::min(std::views::iota(size_t{0}, solutions.size), {}, distance);
  for (size_t i = 0; i < solutions.width; ++i) {
    const Domain& domain = *part.domains[i];
    point[domain.axis] = task.axes()[domain.axis].values[domain.values[solutions.row(nearest)[i]]];
  }
}

const Rule* first_broken(std::span<const Rule* const> rules, const Point& point) {
  Frame frame;
  frame.set_inputs(point);
  const auto found = std::ranges::find_if(rules, [&](const Rule* r) { return !r->holds(frame); });
  return found == rules.end() ? nullptr : *found;
}

std::optional<DefaultConfig> default_of_variant(const Task& task, size_t variant) {
  const BoundVariant& bound = task.compiled().variants[variant];
  Point point = preferred_point(task, variant);
  std::string reason;
  for (const Part& part : split(bound)) {
    const Rule* broken = first_broken(part.rules, point);
    if (broken == nullptr) continue;
    const Space::Options options;
    const Solutions solutions =
        Solver(task.axes(), part).solve(options.max_configs, options.sample_size, 0);
    if (solutions.size == 0) return std::nullopt;
    move_to_nearest(task, part, solutions, point);
    if (reason.empty()) reason = "the spec's defaults break " + broken->description;
  }
  const auto missing = std::ranges::find(bound.domains, false, &Domain::has_default);
  if (missing != bound.domains.end()) {
    reason = fmt::format("the spec has no default among the values of {}",
                         task.axes()[missing->axis].name);
  }
  DefaultConfig result{task.config(point)};
  if (!reason.empty()) {
    result.note = fmt::format("{}, so the default config is {}", reason, to_string(result.config));
  }
  return result;
}

}  // namespace

Space::Space(Task task, const Options& options) : task_(std::move(task)) {
  const std::vector<Product> products = solve_all(task_, options);
  double total = 0;
  for (const Product& product : products) {
    total += product.size;
    complete_ = complete_ && (product.complete || product.size == 0);
  }
  if (total == 0) refuse_empty(task_, products);
  complete_ = complete_ && total <= static_cast<double>(options.max_configs);
  if (complete_) rows_.reserve(static_cast<size_t>(total) * task_.axes().size());
  std::mt19937_64 random(options.seed);
  for (const Product& product : products) {
    if (product.size == 0) continue;
    if (complete_) {
      Row row = product.start;
      size_ += product.append_all(0, row, rows_);
      continue;
    }
    // Half of a sample goes by size and half evenly, so that a small variant is not lost.
    const double fraction = std::isfinite(total) ? product.size / total : 0;
    const double share = (fraction + 1.0 / static_cast<double>(products.size())) / 2;
    const double count = std::ceil(share * static_cast<double>(options.sample_size));
    size_ += product.append_sample(static_cast<size_t>(count), random, rows_);
  }
}

std::span<const uint16_t> Space::row(size_t index) const {
  const size_t width = task_.axes().size();
  return {rows_.data() + index * width, width};
}

void Space::read(size_t index, Point& point) const {
  const std::vector<Axis>& axes = task_.axes();
  const std::span<const uint16_t> values = row(index);
  point.resize(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    point[i] = values[i] == kAbsent ? Value() : axes[i].values[values[i]];
  }
}

Config Space::config(size_t index) const {
  Point point;
  read(index, point);
  return task_.config(point);
}

std::vector<Config> neighbours(const Task& task, const Config& config) {
  constexpr size_t kNear = 3;
  constexpr size_t kSpread = 8;
  std::vector<Config> found;
  Point point = task.point(config);
  const BoundVariant* variant = task.compiled().variant_of(point);
  if (variant == nullptr) return found;
  Frame frame;
  for (const Domain& domain : variant->domains) {
    const Value own = point[domain.axis];
    const auto value = [&](uint16_t i) -> const Value& {
      return task.axes()[domain.axis].values[i];
    };
    const size_t at = std::ranges::find(domain.values, own, value) - domain.values.begin();
    const size_t stride = std::max<size_t>(1, domain.values.size() / kSpread);
    for (size_t i = 0; i < domain.values.size(); ++i) {
      if (i == at || (std::max(i, at) - std::min(i, at) > kNear && i % stride != 0)) continue;
      point[domain.axis] = value(domain.values[i]);
      frame.set_inputs(point);
      if (std::ranges::all_of(variant->rules,
                              [&](const Rule& rule) { return rule.holds(frame); })) {
        found.push_back(task.config(point));
      }
    }
    point[domain.axis] = own;
  }
  return found;
}

std::vector<std::vector<std::string>> linked_parameters(const Task& task) {
  std::vector<std::vector<std::string>> links;
  for (const BoundVariant& variant : task.compiled().variants) {
    for (const Inputs& inputs : variant.links) {
      std::vector<std::string>& names = links.emplace_back();
      for (size_t i = 0; i < task.axes().size(); ++i) {
        if (inputs[i]) names.push_back(task.axes()[i].name);
      }
    }
  }
  return links;
}

DefaultConfig default_config(const Task& task) {
  need_known_values(task);
  for (size_t i = 0; i < task.compiled().variants.size(); ++i) {
    if (auto found = default_of_variant(task, i)) return std::move(*found);
  }
  refuse_empty(task, solve_all(task, {}));
}

SpaceCount count_space(const Task& task) {
  using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                boost::multiprecision::et_off>;
  need_known_values(task);
  Integer cartesian = 0;
  Integer valid = 0;
  bool exact = true;
  for (size_t i = 0; i < task.compiled().variants.size(); ++i) {
    if (std::ranges::any_of(task.compiled().parameters[i], &ParameterValues::has_none)) continue;
    Integer all = 1;
    for (const Domain& domain : task.compiled().variants[i].domains) all *= domain.values.size();
    cartesian += all;
    Integer some = 1;
    for (const Solutions& part : Product(task, i, {.max_configs = 0, .sample_size = 0}).solutions) {
      some *= Integer(std::min(part.total, std::numeric_limits<double>::max()));
      exact = exact && part.exact;
    }
    valid += std::min(some, all);
  }
  return {cartesian.str(), valid.str(), exact};
}

}  // namespace shortlist::kernels
