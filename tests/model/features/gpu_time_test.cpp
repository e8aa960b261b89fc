#include "model/features/gpu_time.h"

#include <gtest/gtest.h>

namespace shortlist::model {
namespace {

double issue_us(double floats, double tensors) {
  const Workload workload{.launches = {{.groups = 6000,
                                        .group_size = 128,
                                        .instructions = floats + tensors,
                                        .float_instructions = floats,
                                        .tensor_instructions = tensors}}};
  return GpuTime(Hardware(v1::Device()), workload).alone_us[kIssue];
}

TEST(GpuTime, HasTensorCoresMultiplyEightTimesAsFastBesideTheOtherLanes) {
  // Both are 2,048,000 products for each subgroup.
  EXPECT_NEAR(issue_us(64000, 0) / issue_us(0, 1000), 8, 0.1);
  EXPECT_LT(issue_us(8000, 1000), 0.8 * (issue_us(8000, 0) + issue_us(0, 1000)));
}

}  // namespace
}  // namespace shortlist::model
