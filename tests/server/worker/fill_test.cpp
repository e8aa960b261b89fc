#include "server/worker/fill.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "kernels/base/error.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::worker {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

kernels::Task task_with(const std::string& keys) {
  v1::Group group;
  *group.mutable_spec() = kernels::load_spec_text("format = 1\narguments.y = { " + keys + R"( }
      arguments.x = { type = "uchar", size = 3 }
      parameters.A = [0]
      launch = [{ kernel = "k", global = 1 }])",
                                                  "__kernel void k() {}")
                              .spec;
  return kernels::Task(group);
}

// The argument 'x' holds 200, 3 and 100.
std::vector<double> filled(const std::string& keys) {
  const kernels::Task task = task_with(keys);
  const kernels::Memory memory = kernels::memories(task).front();
  const std::vector<uint8_t> x{200, 3, 100};
  std::vector<std::byte> bytes(memory.layout.size_bytes());
  fill(task, memory, initial_fill(memory).value(), {},
       {*kernels::parse_type("uchar"), std::as_bytes(std::span(x))}, bytes);
  const Components components{element_type(memory.layout), bytes};
  std::vector<double> values(components.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = components.value(i);
  return values;
}

TEST(Fill, CopiesAndConverts) {
  EXPECT_THAT(filled("type = 'uchar', size = 3, copy_of = 'x'"), ElementsAre(200, 3, 100));
  EXPECT_THAT(filled("type = 'half', size = 3, copy_of = 'x', then = 'sort'"),
              ElementsAre(3, 100, 200));
  EXPECT_THAT([] { filled("type = 'int', size = 4, copy_of = 'x'"); },
              ThrowsMessage<kernels::BadInput>(HasSubstr("4 components and 'x' has 3")));
}

TEST(Fill, APrefixSumMayEndWithTheTotal) {
  EXPECT_THAT(filled("type = 'int', size = 4, copy_of = 'x', then = 'prefix_sum'"),
              ElementsAre(0, 200, 203, 303));
  EXPECT_THAT(filled("type = 'uchar', size = 3, copy_of = 'x', then = 'prefix_sum'"),
              ElementsAre(0, 200, 203));
  EXPECT_THAT([] { filled("type = 'uchar', size = 4, copy_of = 'x', then = 'prefix_sum'"); },
              ThrowsMessage<kernels::BadInput>(HasSubstr("does not fit the type uchar")));
  EXPECT_THAT(filled("type = 'float2', size = 3, value = 'i', then = 'prefix_sum'"),
              ElementsAre(0, 0, 0, 1, 2, 4));
}

TEST(Fill, SortsVectorsWholeAndNansLast) {
  EXPECT_THAT(filled("type = 'int2', size = 3, value = '[2, 1, -1, 9, 2, 0][i]', then = 'sort'"),
              ElementsAre(-1, 9, 2, 0, 2, 1));
  EXPECT_THAT(filled("type = 'float', size = 3, hex = '0000c07f 00000040 0000803f', then = 'sort'"),
              ElementsAre(1, 2, ::testing::IsNan()));
}

TEST(Fill, AShuffleIsARepeatablePermutation) {
  const std::string keys = "type = 'int', size = 100, value = 'i'";
  std::vector<double> shuffled = filled(keys + ", then = 'shuffle'");
  EXPECT_EQ(shuffled, filled(keys + ", then = 'shuffle'"));
  EXPECT_NE(shuffled, filled(keys));
  std::ranges::sort(shuffled);
  EXPECT_EQ(shuffled, filled(keys));
}

// Stored trials and users' expected data rest on these.
TEST(Fill, RandomValuesStayAsReleased) {
  EXPECT_THAT(filled("type = 'int', size = 3, random = [-5, 1000]"), ElementsAre(727, 129, 38));
  EXPECT_THAT(filled("type = 'double', size = 3, random = [-1, 2]"),
              ElementsAre(-0.6614632954101145, 1.3527154146547709, 1.2781009138112793));
}

TEST(Fill, AnExpressionGivesEachTypeItsOwnValues) {
  for (const std::string type :
       {"int", "uint", "long", "uchar", "short", "float", "double", "half"}) {
    for (const std::string value : {"i % 251", "i % 251 * 1.0", "[i, 0][0] % 251"}) {
      const std::vector<double> values =
          filled(fmt::format("size = 1100, type = '{}', value = '{}'", type, value));
      ASSERT_EQ(values.size(), 1100);
      for (size_t i = 0; i < values.size(); ++i) ASSERT_EQ(values[i], i % 251) << type << value;
    }
  }
}

TEST(Fill, TheFirstErrorOfAnExpressionIsBadInput) {
  const auto expect_error = [](const std::string& keys, const std::string& words) {
    EXPECT_THAT([&] { filled("size = 200000, " + keys); },
                ThrowsMessage<kernels::BadInput>(
                    ::testing::AllOf(HasSubstr("cannot fill argument 'y'"), HasSubstr(words))));
  };
  expect_error("type = 'int', value = '1 // (i - 150000)'", "150000)': division by zero");
  expect_error("type = 'uchar', value = 'i + 0 // (i - 300)'", "256 does not fit the type uchar");
  expect_error("type = 'int', value = 'i * 2**14'", "2147483648 does not fit the type int");
  expect_error("type = 'uint', value = '150000 - i'", "-1 does not fit the type uint");
  expect_error("type = 'int', value = 'i / 2'", "expected a whole number, not 0.5");
  expect_error("type = 'float', value = 'i * 1e38'", "4e+38 does not fit the type float");
}

TEST(ComparedComponents, FollowTheExpressionAndSkipTheFourthOfThree) {
  const auto roles = [](const std::string& keys) {
    const kernels::Task task = task_with("access = 'out', " + keys);
    return compared_components(task, kernels::memories(task).front());
  };
  constexpr Role kYes = Role::kCompared;
  constexpr Role kNo = Role::kIgnored;
  EXPECT_THAT(roles("type = 'int', size = 2"), ElementsAre());
  EXPECT_THAT(roles("type = 'int', size = 2, compare = false"), ElementsAre(kNo, kNo));
  EXPECT_THAT(roles("type = 'int3', size = 1, compare = 'i != 1'"),
              ElementsAre(kYes, kNo, kYes, kNo));
}

}  // namespace
}  // namespace shortlist::worker
