#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <set>

#include "datasets/formats/import.h"
#include "datasets/store/store.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/spec/task.h"
#include "tests/datasets/helpers.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using testing::differences;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::record;
using ::testing::SizeIs;

std::string problem_of(const v1::Timings& timings) {
  return kernels::to_string(kernels::from_proto(timings.group().problem()));
}

// Each trial as "TILE=1 1.5", or with its status if it has no time.
std::vector<std::string> rows_of(const Imported& imported) {
  std::vector<std::string> rows;
  for (const v1::Timings& timings : imported.timings) {
    for (const v1::Trial& trial : timings.trials()) {
      EXPECT_EQ(trial.has_time_ms(), trial.status() == v1::Trial::OK);
      rows.push_back(kernels::to_string(kernels::from_proto(trial.config())) + " " +
                     (trial.has_time_ms() ? kernels::Value(trial.time_ms()).repr()
                                          : kernels::status_name(trial.status())));
    }
  }
  return rows;
}

Overrides with_spec() {
  return {.spec = record<v1::Spec>(R"(
      name: "scale" cannot_run: "it has no source"
      problem { name: "n" default_value: "1024" }
      problem { name: "stride" default_value: "2 * n" }
      variants {
        parameters { name: "BLOCK_SIZE" values { integer: 32 } values { integer: 64 } }
        parameters { name: "FAST" values { boolean: true } }
        parameters { name: "GAIN" values { real: 1 } }
        parameters { name: "MODE" values { text: "wide" } }
      })")};
}

class Import : public ::testing::Test {
 protected:
  Imported read(std::string_view text, const Overrides& overrides = {}) const {
    return read_timings(folder_.write("timings", text), overrides);
  }

  std::string refusal(std::string_view text, const Overrides& overrides = {}) const {
    return testing::failure_of<kernels::BadInput>([&] { read(text, overrides); });
  }

  std::string gzipped(std::string_view text) const {
    const auto file = folder_.path() / "packed";
    gzFile output = gzopen(file.c_str(), "wb");
    gzwrite(output, text.data(), text.size());
    gzclose(output);
    return testing::contents(file);
  }

  testing::TemporaryFolder folder_;
};

const std::string kCacheHead = R"({
"device_name": "Card", "kernel_name": "scale", "problem_size": [512, "64 // T"],
"tune_params_keys": ["T"], "tune_params": {"T": [1, 2, 3, 4, 5, 6, 7]}, "objective": "GB/s",
"cache": {)";
const std::string kFirstEntry = R"(
"1": {"T": 1, "time": 1.5, "times": [1.25, 1.75], "compile_time": 80.5, "GB/s": 3,
      "timestamp": "2024-01-01 01:00:00.250000+01:00"})";
const std::string kSecondEntry = R"(,
"2": {"T": 2, "note": "a \"} brace", "times": [NaN, 2], "time": NaN})";
const std::string kCache = kCacheHead + kFirstEntry + kSecondEntry + R"(,
"3": {"T": 3, "time": "CompilationFailedConfig"},
"4": {"T": 4, "GB/s": "RuntimeFailedConfig"},
"5": {"T": 5, "__error__": "InvalidConfig"},
"6": {"T": 6, "time": 1e20}}
})";

TEST_F(Import, ReadsAKernelTunerCache) {
  const Imported imported = read(kCache);
  EXPECT_THAT(rows_of(imported),
              ElementsAre("T=1 1.5", "T=2 launch_failed", "T=3 compile_failed", "T=4 launch_failed",
                          "T=5 launch_failed", "T=6 launch_failed"));
  const v1::Timings& timings = imported.timings.at(0);
  const kernels::Task task(timings.group());
  EXPECT_EQ(task.spec().name(), "scale");
  EXPECT_NE(task.spec().cannot_run(), "");
  EXPECT_EQ(task.device().name(), "Card");
  EXPECT_EQ(problem_of(timings), "problem_size_x=512");
  EXPECT_TRUE(task.is_valid({{"T", 7}}));
  EXPECT_THAT(timings.trials(0).times_ms(), ElementsAre(1.25, 1.75));
  EXPECT_THAT(timings.trials(1).times_ms(), ElementsAre(2));
  EXPECT_EQ(timings.trials(0).compile_ms(), 80.5);
  EXPECT_EQ(timings.trials(0).unix_ms(), 1704067200250);
  EXPECT_EQ(timings.trials(0).source(), v1::Trial::IMPORTED);
}

TEST_F(Import, ReadsACacheThatWasCutAnywhere) {
  const std::string text = kCacheHead + kFirstEntry + kSecondEntry + ",";
  const size_t first_end = kCacheHead.size() + kFirstEntry.size();
  for (size_t size = kCacheHead.size(); size <= text.size(); ++size) {
    const Imported imported = read(text.substr(0, size));
    const size_t whole_entries = (size >= first_end ? 1 : 0) + (size >= text.size() - 1 ? 1 : 0);
    EXPECT_EQ(rows_of(imported).size(), whole_entries) << size;
    EXPECT_THAT(imported.notes, Contains(HasSubstr("unfinished")));
  }
}

TEST_F(Import, AddsOnlyWhatIsNew) {
  const auto store = open_sqlite_store(folder_.path() / "store.db");
  EXPECT_EQ(store->add_timings(read(kCacheHead + kFirstEntry + ",").timings), 1);
  EXPECT_EQ(store->add_timings(read(kCache).timings), 5);
  EXPECT_EQ(store->add_timings(read(gzipped(kCache)).timings), 0);
  EXPECT_EQ(store->add_timings(read("T,time\n1,2\n1,2\n2,3\n").timings), 3);
  EXPECT_EQ(store->add_timings(read("time,T\n3,2\n2,1\n2,1\n").timings), 0);
}

TEST_F(Import, ReadsT4) {
  const Imported imported = read(R"({"metadata": {"timeunit": "microseconds", "device": "Card",
                                                  "autotuner": "KTT"}, "results": [
    {"configuration": {"T": "1"}, "times": {"compilation": 5000, "runtimes": [1000, 2000]},
     "invalidity": "correct", "correctness": 1},
    {"configuration": {"T": "2"}, "times": {}, "invalidity": "correct", "correctness": 1,
     "measurements": [{"name": "energy", "value": 9}, {"name": "time", "value": 2, "unit": "s"}]},
    {"configuration": {"T": "3"}, "times": {"runtimes": [1]}, "invalidity": "correct",
     "correctness": 0},
    {"configuration": {"T": "4"}, "times": {}, "invalidity": "timeout", "correctness": 1},
    {"configuration": {"T": "5"}, "times": {}, "invalidity": "compile", "correctness": 1},
    {"configuration": {"T": "6"}, "times": {"runtimes": [0]}, "invalidity": "correct"}]})");
  EXPECT_THAT(rows_of(imported),
              ElementsAre("T=1 1.5", "T=2 2000.0", "T=3 wrong_result", "T=4 timed_out",
                          "T=5 compile_failed", "T=6 launch_failed"));
  const v1::Trial& first = imported.timings.at(0).trials(0);
  EXPECT_TRUE(first.config().at("T").has_integer());
  EXPECT_EQ(first.compile_ms(), 5);
  EXPECT_EQ(imported.timings[0].group().device().name(), "Card");
  EXPECT_THAT(imported.notes, ElementsAre(HasSubstr("--spec")));
}

TEST_F(Import, ReadsKtt) {
  const Imported imported = read(R"({"Metadata": {"Device": "Card", "TimeUnit": "Nanoseconds"},
    "Results": [
    {"KernelName": "a", "Status": "Ok", "TotalDuration": 250000,
     "Configuration": [{"Name": "T", "Value": 0.5, "ValueType": "Double"}],
     "ComputationResults": [
       {"CompilationOverhead": 2e6, "CompilationData":
         {"LocalMemorySize": 64, "PrivateMemorySize": 0, "RegistersCount": 0}},
       {"CompilationOverhead": 1e6, "CompilationData":
         {"LocalMemorySize": 16, "PrivateMemorySize": 8, "RegistersCount": 0}}]},
    {"KernelName": "b", "Status": "ValidationFailed", "TotalDuration": 7,
     "Configuration": [{"Name": "U", "Value": true, "ValueType": "Bool"}]}]})");
  EXPECT_THAT(rows_of(imported), ElementsAre("T=0.5 0.25", "U=True wrong_result"));
  EXPECT_EQ(imported.timings.at(1).group().spec().name(), "b");
  EXPECT_EQ(imported.timings[0].trials(0).compile_ms(), 3);
  EXPECT_EQ(imported.timings[0].trials(0).report().ShortDebugString(),
            "local_bytes: 64 private_bytes: 8");
}

TEST_F(Import, ReadsClblast) {
  const Imported imported = read(R"({"kernel_family": "xaxpy", "precision": "3232",
    "arg_n": "4096", "arg_alpha": "2.00+0.50i", "arg_beta": "0.00", "clblast_device_name": "Card",
    "device": "Maker Card", "device_type": "GPU", "device_core_clock": "0",
    "device_compute_units": "20", "results": [
      {"kernel": "Xaxpy", "time": 0.125, "parameters": {"PRECISION": 3232, "WGS": 64}},
      {"kernel": "Xaxpy", "time": 0.000, "parameters": {"PRECISION": 3232, "WGS": 128}}]})");
  EXPECT_THAT(rows_of(imported), ElementsAre("WGS=64 0.125", "WGS=128 launch_failed"));
  EXPECT_EQ(problem_of(imported.timings.at(0)), "alpha=2.00+0.50i,beta=0.0,n=4096,precision=3232");
  EXPECT_EQ(imported.timings[0].group().device().ShortDebugString(),
            R"(name: "Maker Card" type: "gpu" compute_units: 20)");
}

TEST_F(Import, ReadsCsvAsItIsReallySaved) {
  const Imported clean = read("kernel,tile_x,time_ms,status\nf,1,1.25,ok\nf,2,,compile_failed\n");
  EXPECT_THAT(rows_of(clean), ElementsAre("tile_x=1 1.25", "tile_x=2 compile_failed"));
  for (const char* text : {
           "\ufeffkernel,tile_x,time\r\nf,1,1.25\r\n\r\nf,2,CompilationFailedConfig",
           "kernel,tile_x,time,__error__\nf,1,1.25,\nf,2,,CompilationFailedConfig\n",
           "sep=;\rKernel;tile x;Time (µs);STATUS\rf;1;1250,0;OK\rf;2;;Compile failed\r;;;\r",
           "Results, May\n\nTime [s]\ttile_x\tkernel\tstatus\n1.25e-3\t1\tf\t\n0\t2\tf\tcompile\n",
           "kernel, tile_x, time_s,\n\"f\", 1.0, 1.25 ms,\n# later\nf, 2.0, compile error,\n",
           (",kernel,tile_x,time,GFLOP/s,framework_time,notes\n0,f,1,\"1,25\",3.5,9.1,x\n"
            ",kernel,tile_x,time,GFLOP/s,framework_time,notes\n1,f,2,build failed,,9.2,y\n"),
       }) {
    v1::Timings timings = read(text).timings.at(0);
    timings.mutable_trials(1)->clear_message();
    EXPECT_EQ(differences(clean.timings[0], timings), "") << text;
  }
}

TEST_F(Import, ReadsTheRunsThatPandasWrites) {
  const Imported imported =
      read("T,time,times,compile_time\n1,2,\"[1.5, 2.5]\",9\n2,3,[np.float64(3.0)],9\n");
  EXPECT_THAT(imported.timings.at(0).trials(0).times_ms(), ElementsAre(1.5, 2.5));
  EXPECT_THAT(imported.timings[0].trials(1).times_ms(), ElementsAre(3));
  EXPECT_EQ(imported.timings[0].trials(1).compile_ms(), 9);
}

TEST_F(Import, NoImpossibleTimeIsOk) {
  for (const std::string time : {"0", "-0.0", "-3", "NaN", "inf", "", "n/a", "#N/A", "1e20"}) {
    EXPECT_THAT(rows_of(read("T,time,status\n1," + time + ",ok\n")),
                ElementsAre("T=1 launch_failed"))
        << time;
  }
}

TEST_F(Import, SplitsCsvByDeviceProblemAndVariant) {
  const Imported imported =
      read("device,problem.n,variant,A,B,time\nX,8,p,1,,1\nY,8,p,1,,2\nX,16,p,1,,3\nX,8,q,,2,4\n");
  EXPECT_THAT(rows_of(imported), ElementsAre("A=1,variant=p 1.0", "B=2,variant=q 4.0",
                                             "A=1,variant=p 2.0", "A=1,variant=p 3.0"));
  EXPECT_EQ(imported.timings.at(1).group().device().name(), "Y");
  EXPECT_EQ(problem_of(imported.timings.at(2)), "n=16");
}

TEST_F(Import, SaysWhereAndWhyAFileIsBad) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" \n", "empty"},
      {"\xff\xfeT", "line 1: it is not UTF-8"},
      {"T,time\n1,2\n\xe9,3\n", "line 3: it is not UTF-8"},
      {gzipped(kCache).substr(0, 100), "cut short"},
      {"T,speed\n1,2\n", "time column"},
      {"time,status\n1,ok\n", "no parameters"},
      {"T,time,time_us\n", "line 1: the columns 'time' and 'time_us' mean the same"},
      {"T,time\r\n\r\n1,fast\r\n", "line 3, column 'time': 'fast' is not a time"},
      {"T,time\n1,#DIV/0!\n", "is not a time"},
      {"T,time,message\n1,2,\"a\nb\"\n1,2,5,\n1,2,5,6\n", "line 5: expected 3 cells"},
      {"T,U,time\n1,2,3\n1,2", "line 3: expected 3 cells"},
      {"T,U,time\n1,2,3\n1,,3\n", "line 3: the row has no value for 'U'"},
      {"T,time\n1,2\n\"2,3\n4,5\n", "line 3: a quote is opened"},
      {"T,time,status\n1,2,crashd\n", "did you mean 'crashed'?"},
      {"T,time\n1,\"1,234\"\n", "'1,234' on line 2 may have"},
      {"T;time\n1.024;1,5\n", "'1,5' on line 2 has a comma and '1.024'"},
      {"T;time\n1;1.250\n2;800\n", "'1.250' on line 2 may have"},
      {"T;time\n1 024;1\n", "thousands"},
      {"T,time\n1,2\nTotal,2\n", "line 3: this looks like a row of totals"},
      {"kernel,T,time\nf,1,2\nF,2,2\n", "line 3: 'F' differs from 'f'"},
      {"<html></html>", "not KTT's"},
      {"<TuningData>\n<Results>", "line 2: bad XML"},
      {"<TuningData><Metadata/><Results/></TuningData>", "no 'TimeUnit'"},
      {R"({"time_unit": "s", "metadata": {"timeunit": "ms"}, "results": []})", "differs from"},
      {R"({"General": {}})", "holds no timings"},
      {std::string(1000, '['), "nests deeper"},
      {R"({"results": [{"configuration": {"T": 1}},)", "line 1"},
      {kCacheHead + "\n\"1\": {\"T\" 1}" + kSecondEntry + ",", "line 5"},
      {kCacheHead + R"("1": {"T": 1, "time": 1)" + kSecondEntry + ",", "bad JSON"},
      {kCacheHead + R"("1": {"time": 1}}})", R"(cache["1"]: it lacks the parameter 'T')"},
      {kCacheHead + R"("1": {"T": 1, "time": [1]}}})", R"(cache["1"].time: expected a number)"},
      {R"({"results": [{"configuration": {"T": 1}}]})", "results[0].invalidity: expected"},
      {R"({"metadata": {"timeunit": "ticks"}, "results": []})", "metadata.timeunit: unknown"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(refusal(text), AllOf(HasSubstr("timings: "), HasSubstr(message))) << text;
  }
  EXPECT_THAT(testing::failure_of([&] { read_timings(folder_.path() / "absent"); }),
              HasSubstr("No such file"));
  EXPECT_THAT(testing::failure_of([&] { read_timings(folder_.path()); }), HasSubstr("directory"));
}

TEST_F(Import, ReadsMoreThanFitsInMemory) {
  // The two problems alternate, each row comes twice, and pieces end within characters and lines.
  constexpr int kRows = 24'000;
  std::string note;
  for (int i = 0; i < 201; ++i) note += "\u00e9";
  std::string text = "problem.n,T,time,message\r\n";
  for (int i = 0; i < kRows; ++i) {
    text += fmt::format("{},{},1.5,\"{}\r\n\"\r\n", 1 + i % 2, i % (kRows / 2), note);
  }
  const TimingsFile file(folder_.write("large", text), {}, folder_.path());
  std::vector<std::set<std::string>> ids;
  file.for_each_part([&](const v1::Timings& part) {
    if (part.has_group()) ids.emplace_back();
    for (const v1::Trial& trial : part.trials()) {
      EXPECT_EQ(trial.message(), note + "\r\n");
      ids.back().insert(trial.id());
    }
  });
  EXPECT_THAT(ids, ElementsAre(SizeIs(kRows / 2), SizeIs(kRows / 2)));
  EXPECT_THAT(refusal(text + "1,1,slow,\r\n"), HasSubstr("line 48002, column 'time'"));
  EXPECT_THAT(refusal(text + "\xe9"), HasSubstr("timings: line 48002: it is not UTF-8"));
  EXPECT_THROW(TimingsFile(folder_.path() / "large", {}, folder_.path() / "absent"),
               std::system_error);
}

TEST_F(Import, FilesRowsUnderTheGroupThatTuningWouldUse) {
  Overrides overrides = with_spec();
  overrides.problem = {{"n", "64"}};
  overrides.device = record<v1::Device>("name: 'Mine' compute_units: 4");
  const Imported imported =
      read("device,Block Size,fast,gain,mode,watts,time\nX,32.0,1,1,WIDE,5,1\nX,48,,2,7,6,2\n",
           overrides);
  EXPECT_THAT(rows_of(imported), ElementsAre("BLOCK_SIZE=32,FAST=True,GAIN=1.0,MODE=wide 1.0",
                                             "BLOCK_SIZE=48,FAST=True,GAIN=2.0,MODE=7 2.0"));
  EXPECT_TRUE(imported.timings.at(0).trials(1).config().at("MODE").has_text());
  EXPECT_THAT(imported.notes, AllOf(Contains(HasSubstr("left out: 'watts'")),
                                    Contains(HasSubstr("not list for: BLOCK_SIZE, GAIN, MODE"))));
  v1::Group group;
  *group.mutable_spec() = *overrides.spec;
  *group.mutable_device() = *overrides.device;
  (*group.mutable_problem())["n"].set_integer(64);
  EXPECT_EQ(kernels::group_id(imported.timings[0].group()),
            kernels::group_id(kernels::Task(group).group()));
  EXPECT_EQ(problem_of(imported.timings[0]), "n=64,stride=128");
}

TEST_F(Import, TakesTheSpecsProblemKeysFromColumns) {
  const char* text = "N,BLOCK_SIZE,time\n8,32,1\n16,32,2\n8,64,3\n";
  const Imported imported = read(text, with_spec());
  ASSERT_EQ(imported.timings.size(), 2);
  EXPECT_EQ(imported.timings[0].trials_size(), 2);
  EXPECT_EQ(problem_of(imported.timings[1]), "n=16,stride=32");

  Overrides one_problem = with_spec();
  one_problem.problem = {{"n", 8}};
  EXPECT_THAT(read(text, one_problem).notes, Contains(HasSubstr("become one group")));
}

TEST_F(Import, SaysHowRowsMissTheSpec) {
  EXPECT_THAT(
      refusal("BLOCK_SIZ,time\n32,1\n", with_spec()),
      HasSubstr("line 2: the spec has no parameter 'BLOCK_SIZ' (did you mean 'BLOCK_SIZE'?)"));
  EXPECT_THAT(refusal("GAIN,time\n1,1\n", with_spec()), HasSubstr("no value for 'BLOCK_SIZE'"));
  EXPECT_THAT(refusal("BLOCK_SIZE,time\nbig,1\n", with_spec()), HasSubstr("a whole number"));
  EXPECT_THAT(refusal("n,BLOCK_SIZE,time\n0,32,1\n", with_spec()), HasSubstr("line 2: "));
  EXPECT_THAT(refusal(kCache, with_spec()),
              HasSubstr(R"(cache["1"]: the spec has no parameter 'T')"));
}

TEST(PublishedResults, GiveTheirKnownCounts) {
  const std::filesystem::path folder = "../shared/formats/results";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "other tuners' files are not in " << folder;
  for (const auto& [file, rows, failed, best_ms] :
       {std::tuple{"kernel_tuner_cache.json.gz", 4362, 161, 0.5536},
        std::tuple{"t4.json.gz", 4362, 161, 0.5536},
        std::tuple{"ktt.json.gz", 6768, 1528, 0.526624}}) {
    const Imported imported = read_timings(folder / file);
    ASSERT_EQ(imported.timings.size(), 1) << file;
    std::vector<double> times;
    for (const v1::Trial& trial : imported.timings[0].trials()) {
      if (trial.status() == v1::Trial::OK) times.push_back(trial.time_ms());
    }
    EXPECT_EQ(imported.timings[0].trials_size(), rows) << file;
    ASSERT_EQ(times.size(), rows - failed) << file;
    EXPECT_NEAR(std::ranges::min(times), best_ms, 1e-6) << file;
  }
}

}  // namespace
}  // namespace shortlist::datasets
