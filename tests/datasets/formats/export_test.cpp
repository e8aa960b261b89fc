#include <nlohmann/json.hpp>
#include <random>

#include "datasets/formats/csv/csv_rows.h"
#include "datasets/formats/timing_files.h"
#include "datasets/store/store.h"
#include "kernels/base/records.h"
#include "tests/datasets/helpers.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

using testing::differences;
using testing::failure_of;
using ::testing::HasSubstr;
using testing::record;
using Writer = void (*)(std::ostream&, std::span<const v1::Timings>);

const std::vector<std::string> kAwkwardTexts{"=1+1",
                                             "+x",
                                             "-x",
                                             "@SUM(A1)",
                                             "\t=x",
                                             " =x",
                                             "'",
                                             "'4",
                                             "4",
                                             "1,5",
                                             "1e3",
                                             "true",
                                             "nan",
                                             "a,\"b\";c ",
                                             "#",
                                             "",
                                             "é\u4e2d",
                                             "a\r\nb\rc\n",
                                             "1 2",
                                             "Total",
                                             "\"=x",
                                             "*/ \\ ?\?/",
                                             std::string("a\0007", 3)};

// Many groups, with every field set and unset, and every kind of value.
std::vector<v1::Timings> awkward_timings() {
  std::mt19937_64 random(1);
  const auto time_ms = [&] { return std::exp(std::uniform_real_distribution(-12.0, 9.0)(random)); };
  const std::vector<kernels::Value> others{0, -7, int64_t{1} << 62, 4.0, -0.1, 1e300, true, false};
  std::vector<v1::Timings> all;
  for (size_t i = 0; i < kAwkwardTexts.size(); ++i) {
    const std::string& text = kAwkwardTexts[i];
    v1::Timings& timings = all.emplace_back(record<v1::Timings>(R"(group {
        spec {
          source: "if (a < b) {\n  \"x\";\n}" description: "Scales" reference {}
          arguments { fill { raw: "\xff\x00" } }
          variants { parameters { name: "time_ms" values { real: 4 } values { integer: 0 } } }
        }
        device { index: 0 global_memory_bytes: 9007199254740993 peak_gflops: 0.1 } })"));
    v1::Group& group = *timings.mutable_group();
    group.mutable_spec()->set_name(i % 2 == 0 ? text : "scale");
    group.mutable_spec()->add_build_options(i % 4 == 1 ? "-w" : text);
    group.mutable_device()->set_name(i % 2 == 1 ? text : "Card");
    group.mutable_device()->set_compute_units(i % 4);
    if (i > 0) *group.mutable_problem() = kernels::to_proto({{"n", others[i % 8]}, {"N", text}});
    for (int row = 0; row < 8; ++row) {
      v1::Trial& trial = *timings.add_trials();
      trial.set_id(text + std::to_string(row));
      *trial.mutable_config() =
          kernels::to_proto({{"time_ms", others[row]}, {i % 2 ? "a" : "b", text}});
      trial.set_status(static_cast<v1::Trial::Status>(1 + row % 6));
      if (trial.status() == v1::Trial::OK) trial.set_time_ms(time_ms());
      if (row == 0) continue;
      for (int run = 0; run < row % 4; ++run) trial.add_times_ms(time_ms());
      trial.set_compile_ms(row == 1 ? 0 : time_ms());
      trial.mutable_report()->set_registers(row - 1);
      if (row > 2) trial.mutable_report()->set_spill_bytes(0);
      if (row > 3) trial.mutable_report()->set_local_bytes(1024);
      if (row > 4) trial.mutable_report()->set_private_bytes(16);
      trial.set_message(text);
      trial.set_source(static_cast<v1::Trial::Source>(row % 5));
      trial.set_unix_ms(1'700'000'000'001 + row);
      trial.set_disturbed(row % 2 == 0);
    }
  }
  return all;
}

std::string written(Writer write, std::span<const v1::Timings> timings) {
  std::ostringstream out;
  write(out, timings);
  return out.str();
}

class Export : public ::testing::TestWithParam<Writer> {
 protected:
  Imported read(const std::string& text, const Overrides& overrides = {}) const {
    return read_timings(folder_.write("export", text), overrides);
  }

  testing::TemporaryFolder folder_;
};
INSTANTIATE_TEST_SUITE_P(CsvAndT4, Export, ::testing::Values(write_csv, write_t4));

TEST_P(Export, LosesNothing) {
  const std::vector<v1::Timings> timings = awkward_timings();
  const Imported imported = read(written(GetParam(), timings));
  ASSERT_EQ(imported.timings.size(), timings.size());
  for (size_t i = 0; i < timings.size(); ++i) {
    EXPECT_EQ(differences(timings[i], imported.timings[i]), "");
  }
  EXPECT_THAT(imported.notes, ::testing::IsEmpty());
  const auto store = open_sqlite_store(folder_.path() / "store.db");
  store->add_timings(timings);
  EXPECT_EQ(store->add_timings(imported.timings), 0);
}

TEST_P(Export, OfNothingReadsAsNothing) {
  EXPECT_TRUE(read(written(GetParam(), {})).timings.empty());
}

TEST_P(Export, WritesASpecOnce) {
  std::vector<v1::Timings> timings(2, awkward_timings()[0]);
  timings[1].mutable_group()->mutable_device()->set_name("Other");
  const std::string text = written(GetParam(), timings);
  ASSERT_THAT(text, HasSubstr("Scales"));
  EXPECT_EQ(text.find("Scales"), text.rfind("Scales"));
}

TEST_P(Export, OfANewerFormatIsRefused) {
  std::string text = written(GetParam(), awkward_timings());
  const std::string before = GetParam() == write_csv ? "\n" : "\"format\":";
  text.replace(text.find(before + "1"), before.size() + 1, before + "3");
  EXPECT_THAT(failure_of([&] { read(text); }), HasSubstr("upgrade"));
}

TEST_P(Export, CanBeFiledUnderAnotherSpecAndDevice) {
  const std::vector<v1::Timings> timings = read("kernel,T,time\nold,1,2\n").timings;
  Overrides overrides{.spec = timings.at(0).group().spec(),
                      .device = record<v1::Device>("name: 'Mine'")};
  overrides.spec->set_name("new");
  const v1::Timings moved = read(written(GetParam(), timings), overrides).timings.at(0);
  EXPECT_EQ(moved.group().spec().name(), "new");
  EXPECT_EQ(moved.group().device().name(), "Mine");
  EXPECT_EQ(differences(timings[0].trials(0), moved.trials(0)), "");
}

TEST(CsvExport, MayBeSortedButMustKeepItsSpecs) {
  const testing::TemporaryFolder folder;
  const auto timings = read_timings(folder.write("plain", "T,time\n1,2\n2,3\n")).timings;
  std::istringstream in(written(write_csv, timings));
  std::array<std::string, 3> lines;
  for (std::string& line : lines) std::getline(in, line);
  const std::string without_first = lines[0] + "\n" + lines[2] + "\n";
  const Imported sorted = read_timings(folder.write("sorted", without_first + lines[1]));
  EXPECT_EQ(differences(timings[0].group(), sorted.timings.at(0).group()), "");
  EXPECT_THAT(failure_of([&] { read_timings(folder.write("filtered", without_first)); }),
              HasSubstr("line 2: no row has the 'spec' cell"));
}

TEST(CsvExport, HasNoCellThatASpreadsheetWouldRun) {
  const std::string text = written(write_csv, awkward_timings());
  for (CsvRows rows(text, ','); rows.next();) {
    for (const std::string_view cell : rows.cells()) {
      if (cell == "-7" || cell == "-0.1") continue;
      EXPECT_NE(cell.find_first_of("=+-@\t\r "), 0) << cell;
    }
  }
}

// The demands of T4's results schema, version 1.0.0.
TEST(T4Export, MeetsTheSchema) {
  const auto json = nlohmann::json::parse(written(write_t4, awkward_timings()));
  EXPECT_EQ(json.at("schema_version"), "1.0.0");
  ASSERT_TRUE(json.at("results").is_array());
  ASSERT_EQ(json.at("results").size(), kAwkwardTexts.size() * 8);
  for (const auto& result : json.at("results")) {
    EXPECT_TRUE(result.at("configuration").is_object());
    EXPECT_TRUE(result.at("times").at("runtimes").is_array());
    EXPECT_TRUE(result.at("times").value("compilation_time", nlohmann::json(0)).is_number());
    EXPECT_TRUE(result.value("timestamp", nlohmann::json("")).is_string());
    EXPECT_TRUE(result.at("objectives").is_array());
    EXPECT_TRUE(result.at("correctness").is_number());
    EXPECT_THAT(result.at("invalidity").get<std::string>(),
                ::testing::AnyOf("correct", "timeout", "compile", "runtime", "correctness"));
    EXPECT_TRUE(result.at("measurements").is_array());
    for (const auto& measurement : result.at("measurements")) {
      EXPECT_TRUE(measurement.at("name").is_string() && measurement.at("value").is_number() &&
                  measurement.at("unit").is_string());
    }
  }
}

}  // namespace
}  // namespace shortlist::datasets
