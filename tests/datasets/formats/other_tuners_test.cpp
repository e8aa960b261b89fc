// The less usual forms in which Kernel Tuner and KTT write their results.

#include "datasets/formats/timing_files.h"
#include "kernels/base/records.h"
#include "tests/datasets/helpers.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

using ::testing::Contains;
using testing::differences;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Imported read(const std::string& text) {
  const testing::TemporaryFolder folder;
  return read_timings(folder.write("timings", text));
}

std::vector<std::string> rows_of(const Imported& imported) {
  std::vector<std::string> rows;
  for (const v1::Trial& trial : imported.timings.at(0).trials()) {
    rows.push_back(kernels::to_string(kernels::from_proto(trial.config())) + " " +
                   (trial.has_time_ms() ? kernels::Value(trial.time_ms()).repr()
                                        : kernels::status_name(trial.status())));
  }
  return rows;
}

TEST(T4, HasItsUnitAnywhere) {
  const std::string results = R"({"results": [{"configuration": {"T": 1}, "invalidity": "correct",
      "times": {"runtimes": [2500]}, "measurements": [{"name": "time", "value": 2500, "unit": )";
  for (const char* end : {R"(""}]}], "metadata": {"timeunit": "microseconds"}})",
                          R"(null}]}], "metadata": {"session": {"TimeUnit": "us"}}})",
                          R"(""}]}], "time_unit": "Microseconds"})", R"("us"}]}]})"}) {
    const Imported imported = read(results + end);
    EXPECT_THAT(rows_of(imported), ElementsAre("T=1 2.5")) << end;
    EXPECT_THAT(imported.timings.at(0).trials(0).times_ms(), ElementsAre(2.5)) << end;
  }
  EXPECT_THAT(read(results + R"(""}]}]})").notes, Contains(HasSubstr("as milliseconds")));
}

TEST(T4, HasNulls) {
  EXPECT_THAT(rows_of(read(R"({"metadata": null, "results": [
    {"configuration": {"T": null}, "invalidity": "correct", "correctness": null, "timestamp": null,
     "times": {"compilation": null, "runtimes": [1, null, 3]},
     "measurements": [{"name": "time", "value": null, "unit": null}]},
    {"configuration": {"T": "a"}, "invalidity": "correct", "times": null,
     "measurements": [{"name": "time", "value": [2, 4]}]},
    {"configuration": {"T": "b"}, "invalidity": "correct", "times": {"runtimes": null},
     "measurements": [{"name": "time", "value": NaN}]},
    {"configuration": {"T": "c"}, "invalidity": "compile", "measurements": null}]})")),
              ElementsAre("T=None 2.0", "T=a 3.0", "T=b launch_failed", "T=c compile_failed"));
}

TEST(Ktt, XmlGivesWhatJsonDoes) {
  const Imported xml = read(R"(<?xml version="1.0"?>
    <TuningData><Metadata Device="A &amp; B" KttVersion="2.1.0" TimeUnit="Microseconds"/><Results>
      <KernelResult KernelName="f" Status="Ok" TotalDuration="1.25e+03">
        <Configuration>
          <Pair IsDouble="true" Name="A" Value="2"/><Pair ValueType="Int" Name="B" Value="-1"/>
          <Pair ValueType="String" Name="C" Value="4"/><Pair ValueType="Bool" Name="D" Value="true"/>
        </Configuration>
        <ComputationResults><ComputationResult Duration="1250" CompilationOverhead="9000">
          <CompilationData LocalMemorySize="64" PrivateMemorySize="0" RegistersCount="20"/>
          <ProfilingData><Counters><Counter Name="ipc" Value="1"/></Counters></ProfilingData>
        </ComputationResult></ComputationResults>
      </KernelResult>
    </Results><UserData><Pair Key="k" Value="v"/></UserData></TuningData>)");
  const Imported json = read(R"({"Metadata": {"Device": "A & B", "TimeUnit": "Microseconds"},
    "Results": [{"KernelName": "f", "Status": "Ok", "TotalDuration": 1250,
      "Configuration": [{"Name": "A", "Value": 2.0}, {"Name": "B", "Value": -1},
                        {"Name": "C", "Value": "4"}, {"Name": "D", "Value": true}],
      "ComputationResults": [{"CompilationOverhead": 9000, "CompilationData":
        {"LocalMemorySize": 64, "PrivateMemorySize": 0, "RegistersCount": 20}}]}]})");
  EXPECT_THAT(rows_of(xml), ElementsAre("A=2.0,B=-1,C=4,D=True 1.25"));
  EXPECT_EQ(differences(json.timings.at(0), xml.timings.at(0)), "");
}

TEST(Ktt, CsvHasSizesCountersAndCompilerFiguresBesideItsParameters) {
  const Imported imported = read(
      "Kernel name,Computation duration (us),Global size,Local size,LOCAL_SIZE,tile,"
      "dram__sectors_read.sum,other,Maximum work-group size,Local memory size,Private memory size,"
      "Constant memory size,Registers count,Power,Energy\n"
      "f,1250,4096,32,32,1,77,5,1024,128,8,0,14,90000,0.1\n");
  EXPECT_THAT(rows_of(imported), ElementsAre("LOCAL_SIZE=32,tile=1 1.25"));
  const v1::CompilerReport& report = imported.timings.at(0).trials(0).report();
  EXPECT_EQ(differences(testing::record<v1::CompilerReport>(
                            "registers: 14 local_bytes: 128 private_bytes: 8"),
                        report),
            "");
}

TEST(Ktt, CsvHasItsFailuresInASecondTable) {
  const std::string sizes =
      ",Global size 0,Local size 0,Global size 1,Local size 1,T,achieved_occupancy 0\n";
  EXPECT_THAT(
      rows_of(read("Kernel name,Computation duration (ms)" + sizes + "f,2,8,8,8,8,1,0.5\n\n" +
                   "Kernel name,Error message" + sizes + "f,Results differ,8,8,8,8,2\n" +
                   "f,CL_BUILD_PROGRAM_FAILURE x,8,8,8,8,3\nf,CL_OUT_OF_RESOURCES,8,8,8,8,4\n")),
      ElementsAre("T=1 2.0", "T=2 wrong_result", "T=3 compile_failed", "T=4 launch_failed"));
}

}  // namespace
}  // namespace shortlist::datasets
