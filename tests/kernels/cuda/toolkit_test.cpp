#include "kernels/cuda/toolkit.h"

#include <gmock/gmock.h>

#include "kernels/cuda/driver.h"
#include "tests/support/environment.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels::cuda {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class CudaToolkit : public ::testing::Test {
 protected:
  void add(std::initializer_list<std::string> files) const {
    for (const std::string& file : files) folder_.write(file, "");
  }
  std::filesystem::path at(const std::string& name) const { return folder_.path() / name; }

 private:
  testing::TemporaryFolder folder_;
};

TEST_F(CudaToolkit, IsFoundInCudaHome) {
  add({"cuda/lib64/libnvrtc.so.13", "cuda/include/cuda_fp16.h", "cuda/include/cccl/cuda/std/x"});
  const testing::Environment environment{{"SHORTLIST_CUDA", ""}, {"CUDA_HOME", at("cuda")}};
  const Toolkit toolkit = find_toolkit(13);
  EXPECT_EQ(toolkit.nvrtc, at("cuda/lib64/libnvrtc.so.13"));
  EXPECT_THAT(toolkit.include_folders, ElementsAre(at("cuda/include"), at("cuda/include/cccl")));
}

TEST_F(CudaToolkit, IsFoundInThePipPackagesOfCuda13) {
  add({"nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cu13/include/cuda_fp16.h",
       "nvidia/cu13/include/cccl/cuda/std/x"});
  const testing::Environment environment{{"SHORTLIST_CUDA", at("nvidia")}};
  EXPECT_THAT(find_toolkit(13).include_folders,
              ElementsAre(at("nvidia/cu13/include"), at("nvidia/cu13/include/cccl")));
}

TEST_F(CudaToolkit, TakesTheHeadersOfItsOwnVersionWherePipHasTwo) {
  add({"nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "nvidia/cuda_runtime/include/cuda_fp16.h",
       "nvidia/cuda_nvcc/include/crt/mma.h", "nvidia/cuda_cccl/include/cuda/std/x",
       "nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cu13/include/cuda_fp16.h"});
  const testing::Environment environment{{"SHORTLIST_CUDA", at("nvidia")}};
  EXPECT_EQ(find_toolkit(12).nvrtc, at("nvidia/cuda_nvrtc/lib/libnvrtc.so.12"));
  EXPECT_THAT(find_toolkit(12).include_folders,
              ElementsAre(at("nvidia/cuda_runtime/include"), at("nvidia/cuda_nvcc/include"),
                          at("nvidia/cuda_cccl/include")));
  EXPECT_THAT(find_toolkit(13).include_folders, ElementsAre(at("nvidia/cu13/include")));
}

TEST_F(CudaToolkit, SaysWhereItLookedAndWhatIsTooNew) {
  add({"new/lib/libnvrtc.so.13"});
  const testing::Environment environment{
      {"SHORTLIST_CUDA", at("empty").string() + ":" + at("new").string()}};
  EXPECT_THAT(find_toolkit(13).include_folders, IsEmpty());
  EXPECT_THAT([] { find_toolkit(12); },
              ThrowsMessage<Unavailable>(
                  AllOf(HasSubstr("libnvrtc.so.13 is too new"), HasSubstr("nvcc,cccl]==12.*"),
                        HasSubstr(at("empty").string() + ", " + at("new").string()))));
}

TEST_F(CudaToolkit, LooksInThePackagesOfEachPythonInUse) {
  add({"active/lib/python3.12/site-packages/x", "other/bin/python3",
       "other/lib/python3.11/site-packages/x", "home/.local/lib/python3.13/site-packages/x"});
  const testing::Environment environment{{"SHORTLIST_CUDA", ""},
                                         {"VIRTUAL_ENV", at("active")},
                                         {"PATH", at("other/bin")},
                                         {"HOME", at("home")},
                                         {"PYTHONPATH", at("listed")}};
  // Every NVRTC is too new for this, so the message lists every place.
  EXPECT_THAT([] { find_toolkit(11); },
              ThrowsMessage<Unavailable>(
                  AllOf(HasSubstr(at("active/lib/python3.12/site-packages/nvidia")),
                        HasSubstr(at("other/lib/python3.11/site-packages/nvidia")),
                        HasSubstr(at("home/.local/lib/python3.13/site-packages/nvidia")),
                        HasSubstr(at("listed/nvidia")), HasSubstr("/usr/local/cuda"))));
}

}  // namespace
}  // namespace shortlist::kernels::cuda
