#include "server/worker/buffer_comparator.h"

#include <gmock/gmock.h>

#include <cmath>

#include "server/worker/poison.h"

namespace shortlist::worker {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

template <typename T>
std::vector<std::byte> bytes(const std::vector<T>& values) {
  const auto view = std::as_bytes(std::span(values));
  return {view.begin(), view.end()};
}

Comparison of(const std::string& type) {
  return {.name = "y", .type = *kernels::parse_type(type), .is_poisoned = true};
}

// Leaving any one component as its poison is caught.
template <typename T>
void expect_skips_show(const Comparison& comparison, const std::vector<T>& expected) {
  const BufferComparator comparator(comparison, bytes(expected));
  const std::vector<std::byte> poison = comparator.poison().value();
  for (size_t i = 0; i < expected.size(); ++i) {
    std::vector<T> got = expected;
    std::memcpy(&got[i], &poison[i * sizeof(T)], sizeof(T));
    EXPECT_THAT(comparator.mismatch(bytes(got)), Optional(HasSubstr("unwritten"))) << i;
  }
}

TEST(BufferComparator, NoPoisonPassesForTheExpectedValue) {
  expect_skips_show<int>(of("int"), {-1, 0, INT32_MAX, INT32_MIN});
  expect_skips_show<uint8_t>(of("uchar"), {255, 0, kCanary});
  expect_skips_show<uint64_t>(of("ulong"), {UINT64_MAX, UINT64_MAX - 1});
  expect_skips_show<float>(of("float"), {NAN, 0, INFINITY});
  Comparison loose = of("short");
  loose.absolute = 2;
  expect_skips_show<int16_t>(loose, {-3, 0, 1, 2});
  EXPECT_EQ(BufferComparator(of("int"), bytes<int>({0, 1})).poison(), std::nullopt);
}

TEST(BufferComparator, GivenTolerancesAreAllThatCounts) {
  const auto passes = [](const Comparison& comparison, const std::vector<float>& got) {
    return !BufferComparator(comparison, bytes<float>({0, 100, 200})).mismatch(bytes(got));
  };
  Comparison comparison = of("float");
  comparison.relative = 0;
  EXPECT_FALSE(passes(comparison, {1e-30, 100, 200}));
  comparison.absolute = 0.5;
  comparison.relative = 0.01;
  EXPECT_TRUE(passes(comparison, {0.5, 101.4, 197.6}));
  EXPECT_FALSE(passes(comparison, {0.6, 100, 200}));
  EXPECT_FALSE(passes(comparison, {0, 101.6, 200}));
  EXPECT_FALSE(passes(comparison, {0, NAN, 200}));
  comparison.total = 3;
  EXPECT_TRUE(passes(comparison, {0.5, 101, 201}));
  EXPECT_FALSE(passes(comparison, {0.5, 101.4, 197.6}));
}

TEST(BufferComparator, NamesTheFirstWrongComponentOfALargeOutput) {
  std::vector<int> values(3 * kParallelComponents, 1);
  const BufferComparator comparator(of("int"), bytes(values));
  values[300000] = values.back() = 2;
  EXPECT_THAT(comparator.mismatch(bytes(values)), Optional(HasSubstr("y[300000] is 2")));
}

TEST(BufferComparator, PaddingMustKeepItsBitsAndIgnoredComponentsNeedNot) {
  Comparison comparison = of("float");
  comparison.roles = {Role::kCompared, Role::kPadding, Role::kIgnored};
  const BufferComparator comparator(comparison, bytes<float>({1, NAN, 5}));
  std::vector<float> got(3);
  std::memcpy(got.data(), comparator.poison().value().data(), 3 * sizeof(float));
  got[0] = 1;
  got[2] = -7;
  EXPECT_EQ(comparator.mismatch(bytes(got)), std::nullopt);
  for (const float stray : {0.F, NAN}) {
    got[1] = stray;
    EXPECT_THAT(comparator.mismatch(bytes(got)), Optional(HasSubstr("left alone")));
  }
}

}  // namespace
}  // namespace shortlist::worker
