#include "server/worker/buffer_comparator.h"

#include <gmock/gmock.h>

#include <cmath>

#include "server/worker/poison.h"

namespace shortlist::worker {
namespace {

using ::testing::HasSubstr;
using ::testing::Optional;

template <typename T>
HostContents contents(const std::string& type, const std::vector<T>& values) {
  return {*kernels::parse_type(type), std::as_bytes(std::span(values))};
}

HostContents floats(const std::vector<float>& values) { return contents("float", values); }

Comparison poisoned() { return {.name = "y", .is_poisoned = true}; }

BufferComparator expecting(HostContents expected, const Comparison& comparison = poisoned()) {
  return {comparison, std::make_unique<HostContents>(std::move(expected))};
}

// Empty if it needs no patch.
template <typename T>
std::vector<T> poison_of(const BufferComparator& comparator) {
  std::vector<T> poison;
  comparator.patch_poison([&](size_t /*offset_bytes*/, std::span<const std::byte> bytes) {
    poison.resize(comparator.expected().size());
    std::memcpy(poison.data(), bytes.data(), bytes.size());
  });
  return poison;
}

// Leaving any one component as its poison is caught.
template <typename T>
void expect_skips_show(const std::string& type, const std::vector<T>& expected,
                       const Comparison& comparison = poisoned()) {
  const BufferComparator comparator = expecting(contents(type, expected), comparison);
  const std::vector<T> poison = poison_of<T>(comparator);
  for (size_t i = 0; i < expected.size(); ++i) {
    std::vector<T> got = expected;
    got[i] = poison.at(i);
    EXPECT_THAT(comparator.mismatch(contents(type, got)), Optional(HasSubstr("unwritten"))) << i;
  }
}

TEST(BufferComparator, NoPoisonPassesForTheExpectedValue) {
  expect_skips_show<int>("int", {-1, 0, INT32_MAX, INT32_MIN});
  expect_skips_show<uint8_t>("uchar", {255, 0, kCanary});
  expect_skips_show<uint64_t>("ulong", {UINT64_MAX, UINT64_MAX - 1});
  expect_skips_show<float>("float", {NAN, 0, INFINITY});
  Comparison loose = poisoned();
  loose.absolute = 2;
  expect_skips_show<int16_t>("short", {-3, 0, 1, 2}, loose);
  EXPECT_THAT(poison_of<int>(expecting(contents<int>("int", {0, 1}))), ::testing::IsEmpty());
}

TEST(BufferComparator, GivenTolerancesAreAllThatCounts) {
  const auto passes = [](const Comparison& comparison, const std::vector<float>& got) {
    return !expecting(floats({0, 100, 200}), comparison).mismatch(floats(got));
  };
  Comparison comparison = poisoned();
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
  const BufferComparator comparator = expecting(contents("int", values));
  values[300000] = values.back() = 2;
  EXPECT_THAT(comparator.mismatch(contents("int", values)), Optional(HasSubstr("y[300000] is 2")));
}

TEST(BufferComparator, PaddingMustKeepItsBitsAndIgnoredComponentsNeedNot) {
  HostContents expected = floats({1, NAN, 5});
  expected.set_roles({Role::kCompared, Role::kPadding, Role::kIgnored});
  const BufferComparator comparator = expecting(expected);
  std::vector<float> got = poison_of<float>(comparator);
  ASSERT_EQ(got.size(), 3);
  got[0] = 1;
  got[2] = -7;
  EXPECT_EQ(comparator.mismatch(floats(got)), std::nullopt);
  for (const float stray : {0.F, NAN}) {
    got[1] = stray;
    EXPECT_THAT(comparator.mismatch(floats(got)), Optional(HasSubstr("left alone")));
  }
}

}  // namespace
}  // namespace shortlist::worker
