#include "server/worker/tolerance.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>
#include <random>

#include "server/worker/buffer_comparator.h"

namespace shortlist::worker {
namespace {

using Floats = std::vector<float>;

constexpr size_t kCount = 4096;

class DefaultTolerance : public ::testing::TestWithParam<int> {
 protected:
  float uniform(float low, float high) {
    return static_cast<float>(std::uniform_real_distribution<double>(low, high)(random_));
  }

  static Floats make(size_t count, const std::function<double(size_t)>& value) {
    Floats values(count);
    for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(value(i));
    return values;
  }

  Floats signed_data(size_t count) {
    return make(count, [&](size_t) { return uniform(-1, 1); });
  }

  // How `got` is wrong, or "" if it passes.
  static std::string fault(const Floats& expected, const Floats& got,
                           const Floats& input = {0.25, 0.5, 0.75}) {
    const kernels::ElementType type = *kernels::parse_type("float");
    const Comparison comparison{
        .name = "y", .operands = typical_magnitudes({type, std::as_bytes(std::span(input))})};
    return BufferComparator(
               comparison, std::make_unique<HostContents>(type, std::as_bytes(std::span(expected))))
        .mismatch(HostContents(type, std::as_bytes(std::span(got))))
        .value_or("");
  }

  // Both are honest, so each must pass with the other as the reference.
  static void expect_agree(const Floats& first, const Floats& second, const Floats& input) {
    EXPECT_NE(first, second);
    EXPECT_EQ(fault(first, second, input), "");
    EXPECT_EQ(fault(second, first, input), "");
  }

  // Rounding in every value passes. An error of 1% in those smaller than `limit` fails.
  static void expect_checked_below(const Floats& expected, float limit) {
    const auto scaled = [&](float factor, float below) {
      return make(expected.size(), [&](size_t i) {
        return std::abs(expected[i]) < below ? expected[i] * factor : expected[i];
      });
    };
    EXPECT_EQ(fault(expected, scaled(1 - 1e-5F, INFINITY)), "");
    EXPECT_NE(fault(expected, scaled(1.01F, limit)), "");
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(Seeds, DefaultTolerance, ::testing::Range(0, 3));

TEST_P(DefaultTolerance, SentinelsDoNotHideRealValues) {
  for (const float sentinel : {FLT_MAX, 1e30F, 1e9F, -999999.F, INFINITY}) {
    for (const size_t period : {2, 4, 100, 20000}) {
      for (const float low : {1.F, -2.F}) {
        SCOPED_TRACE(::testing::Message() << sentinel << " " << period << " " << low);
        const auto is_real = [&](size_t i) { return i % period == 1; };
        const size_t count = std::max(kCount, 2 * period);
        expect_checked_below(
            make(count, [&](size_t i) { return is_real(i) ? uniform(low, 2) : sentinel; }), 3);
      }
    }
    expect_checked_below(
        make(kCount, [&](size_t i) { return i % 50 == 0 ? sentinel : uniform(-1, 1); }), 3);
    expect_checked_below({sentinel, sentinel, sentinel, 1.5}, 3);
    expect_checked_below(make(kCount, [&](size_t i) { return i % 4 == 0 ? 1 : sentinel; }), 3);
  }
}

TEST_P(DefaultTolerance, SentinelsDoNotHideZeros) {
  for (const size_t period : {2, 100}) {
    const Floats expected = make(kCount, [&](size_t i) { return i % period == 0 ? 1e9 : 0; });
    Floats got = expected;
    got[1] = 0.01;
    EXPECT_NE(fault(expected, got), "");
  }
}

TEST_P(DefaultTolerance, RareValuesAmongZerosSetTheScale) {
  for (const float size : {1e-9F, 1.F, 1e6F}) {
    const Floats expected =
        make(100000, [&](size_t i) { return i % 9973 == 7 ? size * uniform(1, 2) : 0; });
    expect_checked_below(expected, INFINITY);
    Floats got = expected;
    got[500] = size * 1e-6F;
    EXPECT_EQ(fault(expected, got), "");
    got[500] = size * 1e-2F;
    EXPECT_NE(fault(expected, got), "");
  }
}

TEST_P(DefaultTolerance, TheSmallHalfOfASpreadIsChecked) {
  for (const float decades : {4.F, 8.F, 12.F, 16.F, 30.F}) {
    for (const float top : {1.F, 1e6F}) {
      for (const bool has_signs : {false, true}) {
        SCOPED_TRACE(::testing::Message() << decades << " " << top << " " << has_signs);
        const auto sign = [&] { return has_signs && uniform(-1, 1) < 0 ? -top : top; };
        const float middle = top * std::pow(10.F, -decades / 2);
        Floats spread = make(kCount, [&](size_t) { return sign() * exp10(-uniform(0, decades)); });
        expect_checked_below(spread, middle);
        std::ranges::sort(spread, {}, [](float value) { return std::abs(value); });
        expect_checked_below(spread, middle);
        const float small = std::pow(10.F, -decades);
        for (const size_t run : {size_t{1}, kCount / 2}) {
          const auto size = [&](size_t i) { return i / run % 2 == 0 ? small : 1; };
          expect_checked_below(
              make(kCount, [&](size_t i) { return sign() * uniform(1, 2) * size(i); }), middle);
        }
      }
    }
  }
}

TEST_P(DefaultTolerance, RoundNumbersAreNotTakenForRounding) {
  for (const int powers : {24, 40, 60}) {
    expect_checked_below(make(kCount, [&](size_t i) { return std::exp2(-(int(i) % powers)); }),
                         std::exp2(-powers / 2));
  }
  const Floats counts = make(kCount, [](size_t i) { return i % 100; });
  Floats got = counts;
  ++got[3];
  EXPECT_NE(fault(counts, got, make(kCount, [&](size_t) { return uniform(1e6, 1e7); })), "");
}

// In `lanes` partial sums, as a vectorised or parallel kernel has them.
float dot(const float* a, const float* b, size_t count, size_t lanes) {
  Floats sums(lanes);
  for (size_t i = 0; i < count; ++i) {
    float& sum = sums[i % lanes];
    sum = lanes == 1 ? sum + a[i] * b[i] : std::fma(a[i], b[i], sum);
  }
  return std::accumulate(sums.begin(), sums.end(), 0.F);
}

TEST_P(DefaultTolerance, ReorderedDotProductsPass) {
  constexpr size_t kSide = 128;
  constexpr size_t kTerms = 512;
  Floats a = signed_data(kSide * kTerms);
  const Floats b = signed_data(kSide * kTerms);
  const auto product = [&](size_t lanes) {
    return make(kSide * kSide, [&](size_t i) {
      return dot(&a[i / kSide * kTerms], &b[i % kSide * kTerms], kTerms, lanes);
    });
  };
  Floats plain = product(1);
  Floats split = product(8);
  expect_agree(plain, split, a);
  const auto after = [](const Floats& values, const std::function<float(float, size_t)>& ending) {
    return make(values.size(), [&](size_t i) { return ending(values[i], i); });
  };
  const std::vector<std::function<float(float, size_t)>> endings{
      [](float sum, size_t) { return std::max(sum, 0.F); },
      [](float sum, size_t) { return std::max(sum - 15, 0.F); },
      [](float sum, size_t) { return std::abs(sum); },
      [](float sum, size_t) { return sum * sum; },
      [](float sum, size_t i) { return i % 4 == 0 ? sum : FLT_MAX; },
      [](float sum, size_t i) { return std::ldexp(sum, int(i / kSide % 30)); }};
  for (size_t i = 0; i < endings.size(); ++i) {
    SCOPED_TRACE(i);
    expect_agree(after(plain, endings[i]), after(split, endings[i]), a);
  }

  // One term too few is no reordering.
  split[77] -= a[0] * b[77 * kTerms];
  EXPECT_NE(fault(plain, split, a), "");
}

TEST_P(DefaultTolerance, SumsThatShouldBeZeroPass) {
  // Each row's second half is its first half negated, in some of the rows or in most.
  constexpr size_t kTerms = 64;
  const Floats ones(kTerms, 0.3);
  for (const size_t cancelling : {1, 10, 32, 60}) {
    SCOPED_TRACE(cancelling);
    Floats terms = signed_data(kCount * kTerms);
    for (size_t i = 0; i < terms.size(); ++i) {
      if (i / kTerms % 64 < cancelling && i % kTerms >= kTerms / 2)
        terms[i] = -terms[i - kTerms / 2];
    }
    const auto sums = [&](size_t lanes) {
      return make(kCount,
                  [&](size_t i) { return dot(&terms[i * kTerms], ones.data(), kTerms, lanes); });
    };
    expect_agree(sums(1), sums(3), terms);
  }
}

using Complex = std::complex<float>;

// By decimation in time or in frequency, which round differently.
std::vector<Complex> fft(const std::vector<Complex>& x, bool in_time) {
  const size_t half = x.size() / 2;
  if (half == 0) return x;
  const auto twiddle = [&](size_t k) {
    return Complex(std::polar(1., -std::numbers::pi * k / half));
  };
  std::vector<Complex> first(half);
  std::vector<Complex> second(half);
  for (size_t k = 0; k < half; ++k) {
    first[k] = in_time ? x[2 * k] : x[k] + x[k + half];
    second[k] = in_time ? x[2 * k + 1] : (x[k] - x[k + half]) * twiddle(k);
  }
  first = fft(first, in_time);
  second = fft(second, in_time);
  std::vector<Complex> y(x.size());
  for (size_t k = 0; k < half; ++k) {
    y[in_time ? k : 2 * k] = in_time ? first[k] + twiddle(k) * second[k] : first[k];
    y[in_time ? k + half : 2 * k + 1] = in_time ? first[k] - twiddle(k) * second[k] : second[k];
  }
  return y;
}

TEST_P(DefaultTolerance, ReorderedTransformsPass) {
  for (const size_t count : {256, 4096}) {
    const double turn = 2 * std::numbers::pi / count;
    const double phase = uniform(0, 1);
    const std::vector<Floats> signals{
        signed_data(count), make(count, [&](size_t) { return uniform(0, 1); }),
        make(count, [&](size_t i) { return std::sin(5 * turn * i + phase); }),
        make(count, [&](size_t i) { return std::exp(3 * std::cos(turn * i + phase)); })};
    for (size_t which = 0; which < signals.size(); ++which) {
      SCOPED_TRACE(::testing::Message() << count << " " << which);
      const Floats& signal = signals[which];
      const auto spectrum = [&](bool in_time) {
        const std::vector<Complex> y = fft({signal.begin(), signal.end()}, in_time);
        return make(2 * count, [&](size_t i) { return i % 2 ? y[i / 2].imag() : y[i / 2].real(); });
      };
      Floats other = spectrum(false);
      expect_agree(spectrum(true), other, signal);
      other[200] += 1e-3F * std::abs(std::ranges::max(other, {}, [](float y) { return y * y; }));
      EXPECT_NE(fault(spectrum(true), other, signal), "");
    }
  }
}

TEST_P(DefaultTolerance, ReorderedSoftmaxPassesAndALostTailFails) {
  const Floats logits = make(kCount, [&](size_t) { return uniform(-60, 60); });
  const float top = *std::ranges::max_element(logits);
  const Floats powers = make(kCount, [&](size_t i) { return std::exp(logits[i] - top); });
  const float sum = std::accumulate(powers.begin(), powers.end(), 0.F);
  const float log_sum = std::log(std::accumulate(powers.rbegin(), powers.rend(), 0.F));
  const Floats divided = make(kCount, [&](size_t i) { return powers[i] / sum; });
  // As a device that flushes subnormal numbers has it.
  const Floats shifted = make(kCount, [&](size_t i) {
    const float value = std::exp(logits[i] - top - log_sum);
    return value < FLT_MIN ? 0 : value;
  });
  expect_agree(divided, shifted, logits);
  const Floats cut = make(kCount, [&](size_t i) { return logits[i] < 0 ? 0 : divided[i]; });
  EXPECT_NE(fault(divided, cut, logits), "");
}

TEST_P(DefaultTolerance, ExactFractionsOfLargeInputsAreNoRounding) {
  const Floats input = make(kCount, [&](size_t) { return uniform(0, 1e5); });
  const Floats eighths = make(kCount, [&](size_t) { return std::floor(uniform(0, 9)) / 8; });
  EXPECT_NE(fault(eighths, Floats(kCount), input), "");
}

TEST_P(DefaultTolerance, EachOfAFewResultsHasItsOwnScale) {
  EXPECT_NE(fault({2e-4, 2048, 1365}, {0, 2048, 1365}), "");
  EXPECT_NE(fault({1e-12}, {3e-12}), "");
  // A mean that cancels, and a variance.
  EXPECT_EQ(fault({2.5e-7, 0.08}, {3.7e-7, 0.08}), "");
}

TEST_P(DefaultTolerance, ReorderedStencilsOnSmoothDataPass) {
  constexpr size_t kSide = 130;
  const double phase = uniform(0, 1);
  const std::vector<std::function<double(double, double)>> fields{
      [&](double x, double y) { return std::sin(6 * x + phase) * std::cos(5 * y); },
      [&](double x, double y) { return 300 + 20 * std::sin(3 * x + y + phase); },
      [&](double x, double y) { return x * x + y * y + phase; },
      [&](double x, double y) { return 0.3 * x + 0.7 * y + phase; },
      [&](double x, double y) { return std::exp(-20 * (x * x + y * y) + phase); }};
  for (size_t which = 0; which < fields.size(); ++which) {
    SCOPED_TRACE(which);
    const Floats u = make(kSide * kSide, [&](size_t i) {
      const size_t row = i / kSide;
      return fields[which](double(i % kSide) / kSide, double(row) / kSide);
    });
    const auto laplacian = [&](int order) {
      return make((kSide - 2) * (kSide - 2), [&](size_t i) {
        const float* at = &u[(i / (kSide - 2) + 1) * kSide + i % (kSide - 2) + 1];
        const float up = *(at - kSide);
        if (order == 0) return at[-1] + at[1] + up + at[kSide] - 4 * *at;
        if (order == 1) return -4 * *at + up + at[-1] + at[1] + at[kSide];
        return (at[-1] - *at) + (at[1] - *at) + (up - *at) + (at[kSide] - *at);
      });
    };
    expect_agree(laplacian(0), laplacian(1), u);
    expect_agree(laplacian(0), laplacian(2), u);
    Floats wrong = laplacian(1);
    wrong[10] += 1e-3F * u[10];
    EXPECT_NE(fault(laplacian(0), wrong, u), "");
  }
}

}  // namespace
}  // namespace shortlist::worker
