#include "server/worker/profiling/profiler.h"

#include <gmock/gmock.h>

#include "kernels/base/records.h"
#include "kernels/spec/loading/load.h"
#include "server/worker/opencl/context.h"
#include "tests/server/worker/watched_context.h"
#include "tests/support/cpu_device.h"

namespace shortlist::worker {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// The mode is an argument, so that one build serves every config. PoCL runs kernels in this
// process, so they can reach the test's own state.
constexpr const char* kSource = R"(
  enum { TWICE, THRICE, NOTHING, ADDS, LEAST, NEGATIVE, SKIPS, FEW, ROWS, CLOBBERS, NANS, VARIES,
         CLOBBERS_LATER };
  __kernel void k(__global T* y, __global T* x, ulong host_state, int mode) {
    const int runs = ++((__global int*)host_state)[0], is_timed = ((__global int*)host_state)[1];
    for (int i = 0; i < 21; ++i) {
      if (mode == NOTHING || (mode == SKIPS && i == 5) || (mode == FEW && i > 2) ||
          (mode == ROWS && i % 10 != 0)) continue;
      y[i] = mode == THRICE ? 3 * x[i] : mode == ADDS ? y[i] + x[i] :
             mode == LEAST ? min(y[i], x[i]) : mode == NEGATIVE || mode == SKIPS ? -1 :
             mode == NANS ? (T)NAN :
             mode == VARIES ? runs : 2 * x[i];
    }
    if (mode == CLOBBERS || (mode == CLOBBERS_LATER && is_timed)) x[20] = 7;
  })";

enum Mode {
  kTwice,
  kThrice,
  kNothing,
  kAdds,
  kLeast,
  kNegative,
  kSkips,
  kFew,
  kRows,
  kClobbers,
  kNans,
  kVaries,
  kClobbersLater
};

// The parameter says whether every buffer counts as large, and so is checked on the device.
class ProfilerTest : public ::testing::TestWithParam<bool> {
 protected:
  ProfilerTest() {
    if (GetParam()) context_.large_bytes = 0;
  }

  void prepare(const std::string& type, const std::string& output_keys = "access = 'out'") {
    const std::string toml = "format = 1\ndefine.T = \"'" + type + "'\"\n[arguments]\n" +
                             "y = { type = 'T', size = 21, " + output_keys + R"( }
        x = { type = "T", size = 21, value = "i + 1" }
        host_state = { type = "ulong", value = 0 }
        mode = { type = "int", value = 0 }
        [parameters]
        UNUSED = [0]
        [[launch]]
        kernel = "k"
        global = 1)";
    Prepare request;
    *request.mutable_group()->mutable_spec() = kernels::load_spec_text(toml, kSource).spec;
    *request.mutable_group()->mutable_device() = context_.device();
    plan_ = kernels::make_plan(kernels::Task(request.group()), {{"UNUSED", 0}});
    const auto address = reinterpret_cast<uintptr_t>(&state_);
    plan_.mutable_arguments(2)->set_value(&address, sizeof address);
    profiler_.emplace(context_, request, [this](Step::Kind kind, size_t, size_t runs) {
      state_.is_timed = kind == Step::RUNS ? 1 : 0;
      if (kind == Step::RUNS) timed_runs_ += runs;
    });
  }

  // The message of a wrong result, or "" for a right one.
  std::string measure(int mode, Measure request = {}) {
    *request.add_plans() = plan_;
    request.mutable_plans(0)->mutable_arguments(3)->set_value(&mode, sizeof mode);
    response_.Clear();
    profiler_->measure(request, response_);
    const v1::Trial& trial = response_.trials(0);
    EXPECT_EQ(trial.status(), trial.message().empty() ? v1::Trial::OK : v1::Trial::WRONG_RESULT);
    return trial.message();
  }

  std::string adopt(int mode, bool is_reference = false) {
    Measure request;
    request.set_adopt(true);
    request.set_is_reference(is_reference);
    return measure(mode, request);
  }

  struct {
    int runs = 0;
    int is_timed = 0;
  } state_;
  testing::Watched<OpenClContext> context_{testing::cpu_device()};
  std::optional<Profiler> profiler_;
  v1::Plan plan_;
  Response response_;
  size_t timed_runs_ = 0;
};

TEST_P(ProfilerTest, OnlyTheReferenceMayChangeAnInput) {
  prepare("int");
  const auto is_named = AllOf(HasSubstr("x[20] was 21 and is now 7"), HasSubstr("in_out"));
  EXPECT_THAT(adopt(kClobbers), is_named);
  EXPECT_EQ(adopt(kClobbers, true), "");
  EXPECT_EQ(measure(kTwice), "");
  EXPECT_THAT(measure(kClobbers), is_named);
  EXPECT_EQ(measure(kTwice), "");
}

TEST_P(ProfilerTest, NoConfigIsBlamedForAnothersTimedRuns) {
  prepare("int");
  adopt(kTwice);
  Measure timed;
  timed.set_min_runs(1);
  EXPECT_EQ(measure(kClobbersLater, timed), "");
  EXPECT_EQ(measure(kTwice), "");
}

TEST_P(ProfilerTest, AFailedAdoptionLeavesTheEarlierOne) {
  for (const std::string type : {"int", "float"}) {
    prepare(type);
    EXPECT_EQ(adopt(kTwice), "");
    EXPECT_THAT(adopt(kNothing), HasSubstr("'y' unwritten"));
    EXPECT_THAT(adopt(kAdds), HasSubstr("buffer a fill"));
    EXPECT_THAT(adopt(kLeast), HasSubstr("buffer a fill"));
    EXPECT_THAT(adopt(kVaries), HasSubstr("differs from run to run"));
    EXPECT_EQ(measure(kTwice), "");
    EXPECT_THAT(measure(kNothing), HasSubstr("unwritten"));
  }
  EXPECT_THAT(adopt(kNans), AllOf(HasSubstr("'y' all NaN"), HasSubstr("unwritten")));
}

TEST_P(ProfilerTest, AnAdoptionReplacesTheEarlierOneWholly) {
  prepare("int");
  EXPECT_EQ(adopt(kNegative), "");
  EXPECT_THAT(measure(kSkips), AllOf(HasSubstr("y[5]"), HasSubstr("unwritten")));
  EXPECT_EQ(adopt(kSkips), "");
  EXPECT_EQ(measure(kSkips), "");
  EXPECT_THAT(measure(kNegative), AllOf(HasSubstr("y[5]"), HasSubstr("left alone")));
  EXPECT_EQ(adopt(kThrice), "");
  EXPECT_EQ(measure(kThrice), "");
  EXPECT_THAT(measure(kTwice), HasSubstr("y[0] is 2 but should be 3"));
}

TEST_P(ProfilerTest, ExpectedDataIsNeverThePoison) {
  prepare("int", "access = 'out', expected.value = -1");
  EXPECT_EQ(measure(kNegative), "");
  EXPECT_THAT(measure(kSkips), HasSubstr("y[5]"));
}

TEST_P(ProfilerTest, DoubtsWhatShowsLittle) {
  const auto doubts = [&](const std::string& keys, int mode) {
    prepare("int", keys);
    EXPECT_EQ(adopt(mode), "");
    return response_.doubts();
  };
  EXPECT_THAT(doubts("access = 'out'", kFew), ElementsAre(HasSubstr("18 of the 21")));
  EXPECT_THAT(doubts("access = 'out', compare = 'i < 3'", kFew), IsEmpty());
  EXPECT_THAT(doubts("access = 'out'", kRows), IsEmpty());
  EXPECT_THAT(doubts("access = 'out', compare = false", kTwice),
              ElementsAre(HasSubstr("'y' is not verified")));
  for (const char* keys : {"access = 'in_out'", "access = 'out', value = 0"}) {
    EXPECT_THAT(doubts(keys, kNothing), ElementsAre(HasSubstr("'y' as it was filled")));
    EXPECT_THAT(doubts(keys, kAdds), IsEmpty());
  }
  EXPECT_THAT(doubts("access = 'in'", kNothing), ElementsAre(HasSubstr("none of the buffers")));
  EXPECT_THAT(doubts("access = 'in'", kTwice), IsEmpty());
}

TEST_P(ProfilerTest, TheFirstRunIsNoTiming) {
  prepare("int");
  adopt(kTwice);
  Measure hopeless;
  hopeless.set_min_runs(5);
  hopeless.set_best_ms(1e-9);
  EXPECT_EQ(measure(kTwice, hopeless), "");
  EXPECT_GE(response_.trials(0).times_ms_size(), 1);
  EXPECT_LE(response_.trials(0).times_ms_size(), timed_runs_);
  EXPECT_LE(timed_runs_, 4);
}

INSTANTIATE_TEST_SUITE_P(Checked, ProfilerTest, ::testing::Bool(),
                         [](const auto& tested) { return tested.param ? "OnDevice" : "OnHost"; });

}  // namespace
}  // namespace shortlist::worker
