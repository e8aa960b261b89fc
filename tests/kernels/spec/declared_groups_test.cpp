#include "kernels/spec/declared_groups.h"

#include <gtest/gtest.h>

#include <boost/algorithm/string/replace.hpp>

namespace shortlist::kernels {
namespace {

// Of the kernel `k`, in a source that has @ for the attribute.
bool declares(const std::string& source) {
  return declares_work_group(
      boost::replace_all_copy(source, "@", "__attribute__((reqd_work_group_size(W, 1, 1)))"), "k");
}

TEST(DeclaredGroups, FindsTheAttributeOfTheKernel) {
  EXPECT_TRUE(declares("__kernel @ void k() {}"));
  EXPECT_TRUE(declares("#line 1\n@\n// A comment; k() is next.\nkernel void k (int kk) {}"));
  EXPECT_TRUE(declares("kernel void pack() {}\n#if A\n@ kernel void k() {}\n#endif"));
}

TEST(DeclaredGroups, PassesOverOneThatMayNotApply) {
  EXPECT_FALSE(declares("@ kernel void other() {}\nkernel void k() {}"));
  EXPECT_FALSE(declares("/* @ */ kernel void k() {}"));
  EXPECT_FALSE(declares("#define UNUSED \\\n @\nkernel void k() {}"));
  EXPECT_FALSE(declares("#if A\n@\n#endif\nkernel void k() {}"));
  EXPECT_FALSE(declares("#if A\nkernel void k() {}\n#else\n@ kernel void k() {}\n#endif"));
  EXPECT_FALSE(declares("@ kernel void NAME() {}"));
}

}  // namespace
}  // namespace shortlist::kernels
