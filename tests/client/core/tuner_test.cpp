// What the library has for other languages to build on.

#include "client/core/tuner.h"

#include "client/opencl/backend.h"
#include "tests/client/app.h"

namespace shortlist::testing {
namespace {

using ::testing::Each;

std::shared_ptr<const client::Definition> twice() {
  return client::seal(client::define(kernels::load_spec_text(kDisputedToml, kDisputedSource)));
}

TEST_F(App, ShowsATuningAsItGoesAndCanCancelIt) {
  const RunningDaemon daemon;
  client::Tuner tuner(client::find_endpoint());
  const auto tune = [&](const client::Watcher& watcher) {
    return tuner.tune(client::opencl::wrap(queue()), twice(), {}, {}, watcher)->snapshot();
  };
  std::stop_source stopper;
  const client::Watcher stops{[&](const auto& /*event*/) { stopper.request_stop(); },
                              stopper.get_token()};
  EXPECT_THAT([&] { tune(stops); }, Fails(Error::Code::kFailed, "cancelled"));
  EXPECT_THROW(tune({[](const auto& /*event*/) { throw std::range_error("stop"); }}),
               std::range_error);

  size_t trials = 0;
  const auto measured = tune({[&](const v1::TuneResponse& event) { trials += event.has_trial(); }});
  EXPECT_GT(trials, 0);
  EXPECT_EQ(measured.trials().size(), trials);
  EXPECT_EQ(measured.built->choice.problem().at("n").integer(), 64);
  EXPECT_EQ(measured.built->choice.plan().arguments(1).size_bytes(), 64 * sizeof(float));
  EXPECT_TRUE(tune({}).trials().empty());
}

TEST_F(App, MovesAPlanToAnotherQueueWithItsScalars) {
  Plan plan = Client().tune(queue(), axpy());
  plan.set("alpha", 5);
  make_queue(0);
  const auto moved = client::LivePlan::of(plan).on(client::opencl::wrap(queue()));
  const std::array memories{buffer(std::vector<float>(100, 1)), buffer(std::vector<float>(100, 2))};
  EXPECT_EQ(client::opencl::launch(*moved, memories, {}, /*with_event=*/false).get(), nullptr);
  EXPECT_THAT(read(memories[0], 100), Each(11));
}

// A driver commonly gives a new buffer the handle of the one that was just released.
TEST_F(App, ChecksAndBindsABufferAgainOnceItsHandleMayBeAnothers) {
  const Plan plan = Client().tune(queue(), axpy());
  cl_mem x = buffer(std::vector<float>(100, 2));
  for (int round = 0; round < 20; ++round) {
    cl_mem y = buffer(std::vector<float>(100, static_cast<float>(round)));
    plan.enqueue({y, x});
    plan.enqueue({y, x});
    EXPECT_THAT(read(y, 100), Each(round + 8));
    memories_.pop_back();
    EXPECT_THAT(([&] { plan.enqueue({buffer({0}), x}); }),
                Fails(Error::Code::kBadInput, "has 4 bytes"));
    memories_.pop_back();
  }
}

}  // namespace
}  // namespace shortlist::testing
