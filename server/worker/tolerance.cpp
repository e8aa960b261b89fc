#include "server/worker/tolerance.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace shortlist::worker {
namespace {

// Enough to show a population of a thousandth of an output, and sorted in well under a millisecond.
constexpr size_t kSampleSize = 4096;
// A median needs far fewer.
constexpr size_t kInputSampleSize = 256;
// On each side, where the inputs' size changes within a row. So few have the step of the finest.
constexpr size_t kNearest = 6;
// Fewer distinct neighbours could be a few outliers.
constexpr size_t kFewestNeighbours = 8;
// How often chance may make an output's scale seem smaller than it is.
constexpr double kChance = 1e-5;
// How many roundings' worth of error two orders of one short sum may differ by. Partial sums are
// several times as large as the terms, and so are their roundings.
constexpr double kRoundings = 64;
// An input that holds only values this large, such as 1e9 or -999999, holds only sentinels.
constexpr double kLeastSentinel = 1e5;

// Near-equal parts of a buffer. Their picks are random, so no period goes unseen.
std::vector<Stratum> strata(size_t size, size_t most) {
  std::vector<Stratum> all(std::min(most, size));
  for (size_t i = 0; i < all.size(); ++i) {
    const size_t begin = size * i / all.size();
    const size_t end = size * (i + 1) / all.size();
    all[i] = {begin, begin + random_bits(0, i) % (end - begin), end};
  }
  return all;
}

// A survey of these is a plain sample.
std::vector<Stratum> picks(size_t size, size_t most) {
  std::vector<Stratum> all = strata(size, most);
  for (Stratum& stratum : all) stratum = {stratum.pick, stratum.pick, stratum.pick + 1};
  return all;
}

// Takes out zeros, and returns the other values that it takes out: those that recur too often to
// have been computed, at least four times and in a sixteenth of the sample.
std::vector<double> remove_sentinels(std::vector<double>& values) {
  const auto often = static_cast<ptrdiff_t>(std::max<size_t>(4, values.size() / 16));
  std::erase(values, 0.0);
  std::ranges::sort(values);
  std::vector<double> sentinels;
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::upper_bound(run, values.end(), *run);
    if (end - run >= often) sentinels.push_back(*run);
    run = end;
  }
  std::erase_if(values, [&](double value) { return std::ranges::binary_search(sentinels, value); });
  return sentinels;
}

// Rising, and each once.
std::vector<double> magnitudes(std::vector<double> values) {
  for (double& value : values) value = std::abs(value);
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

// The median magnitude, unless small values are too many to be sums of that size that happened to
// cancel. Of n such sums of scale s, about m = n x / 2s are below x, and k of them are with a
// chance of at most m^k / k!. So the k-th smallest value puts a limit on s.
double scale(const std::vector<double>& magnitudes) {
  if (magnitudes.empty()) return 0;
  const size_t count = magnitudes.size();
  double least = magnitudes[(count - 1) / 2];
  double log_bound = std::log(kChance);
  for (size_t k = 1; k <= count / 2; ++k) {
    log_bound += std::log(k);
    least = std::min(least, count * magnitudes[k - 1] / (2 * std::exp(log_bound / k)));
  }
  return least;
}

// The largest power of two that divides it. A difference of large numbers is a multiple of their
// last place, however small it is.
double lowest_bit(double value) {
  int exponent = 0;
  const auto digits = static_cast<uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), 53));
  return std::ldexp(1, exponent - 53 + std::countr_zero(digits));
}

bool is_negative(double value) { return value < 0; }

std::vector<double> typical_of(std::vector<double> values) {
  const std::vector<double> constants = magnitudes(remove_sentinels(values));
  const std::vector<double> others = magnitudes(std::move(values));
  if (!others.empty())
    return {others[(others.size() - 1) / 2], others[(others.size() - 1) * 63 / 64]};
  if (!constants.empty() && constants.front() < kLeastSentinel) return {constants.front()};
  return {};
}

}  // namespace

double default_relative_tolerance(const kernels::ElementType& type) {
  if (type.kind != kernels::ElementType::Kind::kFloat) return 0;
  // One step of a bfloat16 is up to 0.8%, and two right results can be a few steps apart.
  if (type.is_bfloat) return 3e-2;
  return type.component_bytes == 2 ? 1e-2 : type.component_bytes == 4 ? 1e-4 : 1e-10;
}

std::vector<double> typical_magnitudes(const Components& input) {
  if (!input.is_float()) return {};
  return typical_of(survey(input, picks(input.size(), kInputSampleSize), {}).values);
}

std::vector<double> typical_magnitudes(const Contents& input) {
  if (input.type().kind != kernels::ElementType::Kind::kFloat) return {};
  return typical_of(input.survey(picks(input.size(), kInputSampleSize), {}).values);
}

AbsoluteTolerance::AbsoluteTolerance(const Contents& expected, double relative,
                                     std::vector<double> operands)
    : relative_(relative),
      // Halves are stored as such, but computed as floats.
      epsilon_(expected.type().component_bytes == sizeof(double) ? DBL_EPSILON : FLT_EPSILON),
      operands_(std::move(operands)) {
  std::vector<double> values = expected.survey(picks(expected.size(), kSampleSize), {}).values;
  const double on_grid = grid_allowance(values);
  std::vector<double> constants = remove_sentinels(values);
  // This samples the values that are neither 0 nor sentinels, however rare they are.
  Survey rest = expected.survey(strata(expected.size(), kSampleSize), constants);
  std::erase(rest.values, 0.0);
  noise_ = noise_ceiling(rest.values, rest.peak);
  std::erase_if(rest.values, [&](double value) { return std::abs(value) < noise_; });
  // Among mostly zeros, a sentinel shows only now.
  std::ranges::copy(remove_sentinels(rest.values), std::back_inserter(constants));
  everywhere_ = std::max({relative_ * scale(magnitudes(rest.values)), noise_, on_grid});
  if (operands_.empty()) return;

  if (expected.size() < kFewestNeighbours && !rest.values.empty()) {
    // A few results, such as a minimum, a mean and a sum, have nothing in common but their inputs.
    const double least = magnitudes(rest.values).front();
    everywhere_ = std::max(relative_ * least,
                           std::min(kRoundings * epsilon_ * std::ranges::max(operands_), least));
  }
  if (rest.values.empty()) {
    // Zeros and constants have no scale, but a zero may still be a sum that rounds otherwise.
    double rounding = kRoundings / 4 * epsilon_ * std::ranges::max(operands_);
    for (const double value : constants) rounding = std::min(rounding, relative_ * std::abs(value));
    everywhere_ = std::max(everywhere_, rounding);
  }
  // A device may flush subnormal results to 0. It must store subnormal halves, which are coarse.
  const size_t bytes = expected.type().component_bytes;
  const bool is_half = bytes == 2 && !expected.type().is_bfloat;
  everywhere_ = std::max(everywhere_, is_half ? 0x1p-24 : bytes <= 4 ? FLT_MIN : DBL_MIN);
}

// Sums that should be exactly 0, such as the empty bins of a spectrum, come out as noise. It shows
// as a cluster at the peak's last places, far below the inputs, with a gap above it.
double AbsoluteTolerance::noise_ceiling(const std::vector<double>& values, double peak) const {
  if (operands_.empty()) return 0;
  // A transform of a million points grows its inputs' rounding a thousandfold, in the mean.
  constexpr double kGrowth = 8192;
  // The same transform can put all the signal in one peak, a thousand times the other values.
  constexpr double kPeakiness = 1024;
  // Values that are merely spread out go on above the ceiling, within this factor.
  constexpr double kGap = 32;
  const double ceiling =
      epsilon_ * std::min(kRoundings / 4 * peak, kGrowth * std::ranges::max(operands_));
  std::vector<double> low;
  size_t in_gap = 0;
  for (const double value : values) {
    if (std::abs(value) < ceiling) low.push_back(value);
    in_gap += std::abs(value) >= ceiling && std::abs(value) < kGap * ceiling;
  }
  // Ordinary values that cancelled by chance fall in the gap too, but few of them.
  if (low.size() <= 8 * in_gap && in_gap > values.size() / 1024) return 0;
  if (low.empty()) return 0;
  const std::vector<double> sizes = magnitudes(low);
  if (sizes[sizes.size() / 2] < epsilon_ * peak / kPeakiness) return 0;

  // Noise has only a few digits or, once it has been scaled, any sign. But where about half of an
  // output is small and has all its digits, it is likelier to be data of a second scale.
  const auto is_most = [&](auto holds) {
    return 4 * std::ranges::count_if(low, holds) > 3 * std::ssize(low);
  };
  const bool is_coarse =
      is_most([](double value) { return std::abs(value) < kRoundings * lowest_bit(value); });
  const bool has_both_signs =
      std::ranges::any_of(low, is_negative) && !std::ranges::all_of(low, is_negative);
  const bool is_about_half = 4 * low.size() > values.size() && 4 * low.size() < 3 * values.size();
  return is_coarse || (has_both_signs && !is_about_half) ? ceiling : 0;
}

// Where every value is a difference of far larger ones, as from a stencil on smooth data, the
// values lie on a grid whose step is those operands' last place.
double AbsoluteTolerance::grid_allowance(const std::vector<double>& values) const {
  std::vector<double> steps;
  for (const double value : values) {
    if (value != 0) steps.push_back(lowest_bit(value));
  }
  if (steps.empty() || operands_.empty()) return 0;
  // Half of a grid's points are odd multiples of its step, so any low quantile finds the step.
  const auto step = steps.begin() + std::ssize(steps) / 8;
  std::ranges::nth_element(steps, step);
  // A partial sum's last place is up to this many of its terms'. A coarser grid is exact fractions.
  constexpr double kPartialSums = 8;
  // Whole numbers lie on a grid too, and powers of two seem to, though few are near its step.
  const double size = *step;
  const auto near_step = std::ranges::count_if(steps, [&](double own) { return own <= 16 * size; });
  const auto [least, most] = std::ranges::minmax(operands_);
  const bool is_rounding = size < 1 && 2 * near_step > std::ssize(steps) &&
                           size > epsilon_ * least / kRoundings &&
                           size < epsilon_ * most * kPartialSums;
  return is_rounding ? kRoundings * size : 0;
}

double AbsoluteTolerance::at(const Components& expected, size_t component) const {
  const auto values_in = [&](size_t first, size_t last) {
    std::vector<double> values;
    for (size_t i = first; i <= last && i < expected.size(); ++i) {
      if (expected.role(i) == Role::kCompared) values.push_back(expected.finite_value(i));
    }
    return values;
  };
  double most = everywhere_;
  for (const size_t first : {component - std::min(component, kNearest), component}) {
    const std::vector<double> values = values_in(first, first + kNearest);
    if (values.size() > kNearest) most = std::max(most, grid_allowance(values));
  }
  for (const size_t first : {component - std::min(component, kNeighbours), component}) {
    std::vector<double> values = values_in(first, first + kNeighbours);
    if (values.size() < kFewestNeighbours) continue;
    most = std::max(most, grid_allowance(values));
    const bool has_zeros = std::ranges::count(values, 0.0) > 0;
    remove_sentinels(values);
    std::erase_if(values, [&](double value) { return std::abs(value) < noise_; });
    const std::vector<double> sizes = magnitudes(values);
    // Values that keep to one side of 0 show no sign of cancelling.
    if (sizes.size() >= kFewestNeighbours &&
        (has_zeros || is_negative(values.front()) != is_negative(values.back()))) {
      most = std::max(most, relative_ * scale(sizes));
    }
  }
  return most;
}

}  // namespace shortlist::worker
