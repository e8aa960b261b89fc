// Each integer scalar is traced as a multiple of its own prime, so that the factors of a stride or
// a bound tell which scalars it is made of.

#include "kernels/analysis/draft/launch_inference.h"

#include <algorithm>
#include <cmath>

#include "kernels/analysis/draft/naming.h"
#include "kernels/analysis/interpreter/trace.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

constexpr std::array kPrimes{11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
constexpr double kSizeUnit = 1024;
constexpr size_t kMaxScalingKnobs = 64;
// Far more work-items than any device takes in a group.
constexpr double kLargestGroup = 1 << 16;

bool is_named_as_size(const std::string& name) {
  return mentions(
      name, "^n$ ^m$ ^k$ ^w$ ^h$ ^nx$ ^ny$ ^nz$ num size len count width height depth rows cols");
}

bool is_named_as_small(const std::string& name) {
  return mentions(name, "filter radius mask kernel ksize iter steps");
}

std::string whole_text(double value) { return std::to_string(std::llround(value)); }

std::string times(const std::string& a, const std::string& b) {
  return a.empty() || b.empty() ? a + b : a + " * " + b;
}

// A constant times some of the scalars.
struct Product {
  double constant = 1;
  std::vector<std::string> names;

  std::string names_text() const {
    std::string text;
    for (const std::string& name : names) text = times(text, name);
    return text;
  }
};

class LaunchInference {
 public:
  LaunchInference(const Survey& survey, const Survey::Kernel& kernel)
      : program_(*kernel.program),
        kernel_(*kernel.function),
        group_(kernel.group),
        knobs_(survey.knobs),
        defaults_(default_values(survey.knobs)) {
    for (const int parameter : kernel_.parameters) {
      const auto& [name, type, space] = program_.variables[parameter];
      const bool may_be_size = type->kind == Type::Kind::kInteger && type->lanes == 1 &&
                               type->component_bytes >= 4 && scalars_.size() < kPrimes.size();
      const bool is_small = may_be_size && is_named_as_small(name);
      arguments_.push_back(is_small ? kSmallSize : may_be_size ? add_scalar(name) : kUnknown);
      if (is_small) inferred_.problem.push_back({name, kSmallSize});
    }
    // A macro that sizes the buffers is traced as a scalar is, unless the work-group needs it.
    for (const std::string& name : kernel.evidence.macros) {
      const bool is_in_group = std::ranges::any_of(
          group_, [&](const GroupSize& axis) { return axis.size.names().contains(name); });
      if (knobs_.contains(name) && !knobs_.at(name).is_tuned() && !is_in_group &&
          survey.uses.at(name).has(MacroUses::kPitch | MacroUses::kExtent) &&
          scalars_.size() < kPrimes.size()) {
        defaults_[name] = static_cast<int>(add_scalar(name));
        if (survey.uses.at(name).has(MacroUses::kExtent)) extent_macros_.push_back(name);
      }
    }
  }

  InferredLaunch run() {
    for (const GroupSize& axis : group_)
      inferred_.dimensions.push_back({.local = axis.size.text()});
    for (int axis = 0; axis < std::ssize(group_); ++axis) find_work_items(axis);
    const Trace last = trace(defaults_);
    for (size_t i = 0; i < kernel_.parameters.size(); ++i) find_use(last, i);
    choose_problem(last);
    return std::move(inferred_);
  }

 private:
  static constexpr int kSmallSize = 3;

  double add_scalar(const std::string& name) {
    scalars_.push_back(name);
    return value_of(name);
  }

  double value_of(const std::string& scalar) const {
    return kPrimes.at(std::ranges::find(scalars_, scalar) - scalars_.begin()) * kSizeUnit;
  }

  // Small offsets, as in `n - 1`, are overlooked.
  Product factorise(double value) const {
    Product product{std::abs(value)};
    if (!(product.constant >= 16 * kPrimes[0] && product.constant < 0x1p62)) return product;
    int64_t rest = std::llround(product.constant / 16) * 16;
    double units = 1;
    for (size_t i = 0; i < scalars_.size(); ++i) {
      for (; rest % kPrimes[i] == 0; rest /= kPrimes[i], units *= kSizeUnit) {
        product.names.push_back(scalars_[i]);
      }
    }
    if (!product.names.empty()) product.constant = static_cast<double>(rest) / units;
    return product;
  }

  Trace trace(const MacroValues& values) {
    Launch launch{.arguments = arguments_};
    for (const std::string& symbol : program_.symbols) {
      const auto value = values.find(symbol);
      launch.symbols.push_back(value != values.end() ? Number{1.0 * value->second, int_type()}
                                                     : predefined_constant(symbol));
    }
    for (size_t axis = 0; axis < 3; ++axis) {
      launch.local[axis] = axis < group_.size() ? group_[axis].size.at(values).value_or(1) : 1;
      if (!(launch.local[axis] >= 1 && launch.local[axis] <= kLargestGroup)) launch.local[axis] = 1;
      launch.groups[axis] = std::ceil(work_items_[axis] / launch.local[axis]);
    }
    local_values_ = launch.local;
    try {
      return trace_kernel(program_, kernel_, launch);
    } catch (const AnalysisError& refusal) {
      inferred_.failure = refusal.what();
      return {};
    }
  }

  // The bound on the position along an axis, if the kernel has one.
  const Bound* find_bound(const Trace& trace, int axis) const {
    const auto found = std::ranges::find_if(trace.bounds, [&](const Bound& bound) {
      return (bound.position.origin.directions & kGroupIds) == only(kFirstGroupId + axis) &&
             bound.position.slope(kFirstGroupId + axis) > 0 &&
             !factorise(bound.limit).names.empty();
    });
    return found != trace.bounds.end() ? &*found : nullptr;
  }

  // Elements from one work-item to the next, in the access that shows it best.
  Product item_stride(const Trace& trace, int axis) const {
    const Access* best = nullptr;
    for (const Access& access : trace.accesses) {
      if (!access.is_buffer() || access.address.known == Known::kNever ||
          access.address.slope(kFirstGroupId + axis) == 0) {
        continue;
      }
      const bool is_own = access.address.slope(kFirstLocalId + axis) != 0;
      if (best == nullptr || (access.is_store && is_own)) best = &access;
    }
    if (best == nullptr) return {};
    const size_t buffer = best->address.object - trace.first_buffer;
    if (buffer >= trace.parameter_bytes.size()) return {};
    const Type* type = program_.variables[kernel_.parameters[buffer]].type;
    if (type->kind == Type::Kind::kImage) return {};
    Product stride =
        factorise(best->address.slope(kFirstGroupId + axis) / trace.parameter_bytes[buffer]);
    stride.constant /= local_values_[axis];
    return stride;
  }

  // The share of the problem's extent that it takes work-items to cover.
  double work_item_share(const Trace& trace, int axis) const {
    const Bound* bound = find_bound(trace, axis);
    if (bound == nullptr) return 1 / item_stride(trace, axis).constant;
    return factorise(bound->limit).constant * local_values_[axis] /
           bound->position.slope(kFirstGroupId + axis);
  }

  // Without a bound, an axis spans the pitch of the next, or else a size that nothing else does.
  std::string guess_extent(const Trace& trace, int axis) {
    const std::vector<std::string> own = item_stride(trace, axis).names;
    const auto is_free = [&](const std::string& name) {
      return !sizes_.contains(name) && std::ranges::count(own, name) == 0;
    };
    for (const std::string& name : extent_macros_) {
      if (is_free(name)) return name;
    }
    for (int other = 0; other < std::ssize(inferred_.dimensions); ++other) {
      for (const std::string& name : item_stride(trace, other).names) {
        if (is_free(name)) return name;
      }
    }
    for (const std::string& name : scalars_) {
      if (is_free(name) && is_named_as_size(name)) return name;
    }
    if (inferred_.dimensions.size() > 1 && !own.empty()) return own[0];
    std::string name =
        inferred_.dimensions.size() == 1 ? "n" : std::array{"width", "height", "depth"}[axis];
    if (scalars_.size() == kPrimes.size()) return scalars_.back();
    if (std::ranges::count(scalars_, name) == 0) add_scalar(name);
    return name;
  }

  void find_work_items(int axis) {
    const Trace base = trace(defaults_);
    const Bound* bound = find_bound(base, axis);
    const Product extent = bound ? factorise(bound->limit) : Product{1, {guess_extent(base, axis)}};
    double share = work_item_share(base, axis);
    if (!(share > 1e-6 && share < 1e6)) share = 1;
    double work_items = share;
    for (const std::string& name : extent.names) {
      sizes_.insert(name);
      work_items *= value_of(name);
    }

    std::string above = extent.names_text();
    std::string below;
    const double base_share = share;
    for (const auto& [name, knob] : knobs_) {
      if (knob.role != Knob::Role::kSize || knob.preferred == 0 || knobs_.size() > kMaxScalingKnobs)
        continue;
      MacroValues doubled = defaults_;
      doubled[name] *= 2;
      const double growth = work_item_share(trace(doubled), axis) / base_share;
      if (growth == 2) {
        above = times(above, name);
        share /= knob.preferred;
      } else if (growth == 0.5) {
        below = times(below, name);
        share *= knob.preferred;
      }
    }
    if (share >= 1.5) above = times(whole_text(share), above);
    if (1 / share >= 1.5) below = times(whole_text(1 / share), below);

    work_items_[axis] = work_items;
    InferredLaunch::Dimension& dimension = inferred_.dimensions[axis];
    dimension.size = extent.names_text();
    dimension.work_items = below.empty() ? above : "ceil_div(" + above + ", " + below + ')';
    dimension.is_guarded = bound != nullptr;
  }

  void find_use(const Trace& trace, size_t parameter) {
    InferredLaunch::Use& use =
        inferred_.uses[program_.variables[kernel_.parameters[parameter]].name];
    if (parameter < trace.parameter_bytes.size())
      use.element_bytes = trace.parameter_bytes[parameter];
    double span = 0;
    bool is_fixed = true;
    for (const Access& access : trace.accesses) {
      const AbstractValue& address = access.address;
      use.holds_indexes |= (address.origin.buffers & buffer_bit(parameter)) != 0;
      if (address.object != trace.first_buffer + static_cast<int>(parameter)) continue;
      use.is_shared |= access.is_store && !(address.origin.directions & kLocalIds);
      is_fixed &= address.known != Known::kNever && !(address.origin.directions & kGroupIds);
      if (address.known == Known::kNever) continue;
      double last = address.here() + access.bytes;
      for (int direction = kFirstLocalId; direction < kDirectionCount; ++direction) {
        const double slope = std::abs(address.slope(direction));
        span = std::max(span, slope * access.extents[direction]);
        last += slope * (direction < kFirstGroupId ? access.extents[direction] - 1
                                                   : std::floor(access.extents[direction] / 2));
      }
      if (is_fixed && last < kSizeUnit * use.element_bytes) span = std::max(span, last);
    }
    const double elements = span / use.element_bytes;
    const Product product = factorise(elements);
    if (is_fixed && elements >= 1 && elements < kSizeUnit) {
      use.elements = whole_text(elements);
    } else if (product.names.empty() || product.constant > 64 || product.names.size() > 3) {
      for (const auto& dimension : inferred_.dimensions)
        use.elements = times(use.elements, dimension.size);
    } else {
      sizes_.insert(product.names.begin(), product.names.end());
      order_ = std::max(order_, product.names.size());
      use.elements = times(product.constant > 1 ? whole_text(std::ceil(product.constant)) : "",
                           product.names_text());
    }
  }

  // Sizes at which one launch takes a fraction of a second, even on a CPU.
  void choose_problem(const Trace& trace) {
    size_t order = 0;
    for (const auto& dimension : inferred_.dimensions) {
      order += 1 + std::ranges::count(dimension.size, '*');
    }
    order = std::max(order, order_);
    const bool loops_long = trace.features.integer_operations > kSizeUnit;
    const int size = order > 2    ? 128
                     : order == 2 ? (loops_long ? 512 : 1024)
                                  : (loops_long ? 4096 : 1 << 20);
    for (const std::string& name : scalars_) {
      if (!knobs_.contains(name) && (sizes_.contains(name) || is_named_as_size(name)))
        inferred_.problem.push_back({name, size});
    }
  }

  const Program& program_;
  const Function& kernel_;
  const std::vector<GroupSize>& group_;
  const Knobs& knobs_;
  MacroValues defaults_;
  // Macros that the kernel tests its position against.
  std::vector<std::string> extent_macros_;
  InferredLaunch inferred_;
  // The kernel's integer scalars, then sizes that it has no scalar for.
  std::vector<std::string> scalars_;
  // Those that have turned out to be sizes, and the most that one buffer's size is a product of.
  std::set<std::string> sizes_;
  size_t order_ = 1;
  std::vector<double> arguments_;
  // Of the latest trace.
  std::array<double, 3> local_values_{};
  std::array<double, 3> work_items_{kSizeUnit, kSizeUnit, kSizeUnit};
};

}  // namespace

InferredLaunch infer_launch(const Survey& survey, const Survey::Kernel& kernel) {
  return LaunchInference(survey, kernel).run();
}

}  // namespace shortlist::kernels::analysis
