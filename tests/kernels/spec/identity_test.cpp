#include "kernels/base/identity.h"

#include <gtest/gtest.h>

namespace shortlist::kernels {
namespace {

// Stores keep these keys, so no library's version may change them.
TEST(Identity, HashesRealsAsTheReleaseDid) {
  const std::pair<double, std::string> cases[] = {{0.0, "6:0x0p+0"},
                                                  {-0.0, "7:-0x0p+0"},
                                                  {1.0, "6:0x1p+0"},
                                                  {0.1, "20:0x1.999999999999ap-4"},
                                                  {5e-324, "23:0x0.0000000000001p-1022"}};
  for (const auto& [real, text] : cases) {
    v1::Spec spec;
    spec.add_variants()->add_parameters()->add_values()->set_real(real);
    Sha256 expected;
    expected.add("(9 (3 (2 (2 " + text + "))))");
    EXPECT_EQ(spec_id(spec), expected.hex()) << real;
  }
}

}  // namespace
}  // namespace shortlist::kernels
