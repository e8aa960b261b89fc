#include "model/cost_model/booster.h"

#include <gtest/gtest.h>

#include <boost/algorithm/string/replace.hpp>

namespace shortlist::model {
namespace {

using namespace std::string_literals;

TEST(Booster, ReadsTheBaseScoreAsEitherVersionOfXgboostWritesIt) {
  const Table table{.columns = 1, .cells = {0, 1, 2, 3}};
  const Booster booster =
      Booster::fit(table, {.trees = 60}, [&](auto outputs, auto gradients, auto curvatures) {
        for (size_t row = 0; row < table.rows(); ++row) {
          gradients[row] = outputs[row] - table.cells[row];
          curvatures[row] = 1;
        }
      });
  const std::vector<float> outputs = booster.predict(table);
  EXPECT_NEAR(outputs.back(), 3, 0.3);

  // UBJSON strings, each after its length.
  const std::string number = "base_scoreSL\0\0\0\0\0\0\0\x03"s + "0E0";
  const std::string list = "base_scoreSL\0\0\0\0\0\0\0\x05"s + "[0E0]";
  const std::string of_version_1 = boost::replace_first_copy(booster.save(), list, number);
  const std::string of_version_3 = boost::replace_first_copy(booster.save(), number, list);
  ASSERT_NE(of_version_1, of_version_3);
  EXPECT_EQ(Booster::load(of_version_1).predict(table), outputs);
  EXPECT_EQ(Booster::load(of_version_3).predict(table), outputs);
}

}  // namespace
}  // namespace shortlist::model
