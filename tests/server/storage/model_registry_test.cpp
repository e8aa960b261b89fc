#include "server/storage/model_registry.h"

#include <gmock/gmock.h>

#include <fstream>

#include "kernels/base/identity.h"
#include "tests/model/landscape.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(ModelRegistry, RetrainsWhenAFeatureHasChanged) {
  const TemporaryFolder folder;
  std::ofstream(folder.path() / "shipped.model") << model::Model().save();
  const auto store = datasets::open_store("", folder.path());
  v1::Timings timings = sampled(landscape(), 60);
  store->add_group(timings.group());
  for (int i = 0; i < timings.trials_size(); ++i) {
    timings.mutable_trials(i)->set_id(std::to_string(i));
    store->add_trial(kernels::group_id(timings.group()), timings.trials(i));
  }
  const model::Model old = model::train({source_of(timings)}, {});
  store->activate_model(store->add_model(old.info(), with_changed_feature(old)));

  server::ModelRegistry registry(*store, folder.path());
  EXPECT_EQ(registry.active().info.value().version(), 0);
  EXPECT_THAT(registry.active().notes, ElementsAre(HasSubstr("model 1 is set aside")));
  EXPECT_TRUE(registry.is_stale());

  EXPECT_TRUE(registry.train({}).active());
  EXPECT_EQ(registry.active().info.value().trials(), 60);
  EXPECT_THAT(registry.active().notes, ElementsAre());
  EXPECT_EQ(registry.list().size(), 3);
  EXPECT_FALSE(registry.is_stale());
}

}  // namespace
}  // namespace shortlist::testing
