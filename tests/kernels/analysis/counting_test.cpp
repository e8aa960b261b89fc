// What a subgroup costs, against counts worked out on paper.

#include <gmock/gmock.h>

#include "tests/kernels/analysis/subject.h"

namespace shortlist::kernels {
namespace {

double segments(const std::string& index, const v1::Device& device = {}) {
  return on_line("if (a[" + index + "] > 0) return;").counts(device).global_segments;
}

TEST(Segments, OfOneLoad) {
  EXPECT_EQ(segments("i"), 1);
  EXPECT_EQ(segments("0"), 1);
  EXPECT_EQ(segments("i + 1"), 2);
  EXPECT_EQ(segments("4 * i"), 4);
  EXPECT_EQ(segments("i * n"), 32);
  EXPECT_EQ(segments("l / 8 * n + l % 8"), 4);
  EXPECT_EQ(on_line("if (a[2 * i] > 0) return;").counts().load_sector_bytes, 256);
}

TEST(Segments, OfAGather) {
  const auto of = [](const std::string& index) {
    return segments("((__global const int*)b)[" + index) - 1;
  };
  EXPECT_EQ(of("i]"), 32);
  EXPECT_EQ(of("i / 32] / 32 * 32 + l % 32"), 1);
}

TEST(Segments, FollowTheDevice) {
  v1::Device wide;
  wide.set_subgroup_size(64);
  wide.set_cache_line_bytes(64);
  EXPECT_EQ(segments("i", wide), 4);
  v1::Device narrow = wide;
  narrow.set_subgroup_size(16);
  EXPECT_EQ(segments("i", narrow), 1);
}

TEST(BankConflicts, OfAColumnGoWithPadding) {
  Subject subject = on_line("__local float t[64][32 + PAD]; out[i] = t[l][0];");
  for (const auto& [pad, passes] : {std::pair(0, 32), {1, 1}, {2, 2}, {16, 16}}) {
    subject.macros = {{"PAD", pad}};
    EXPECT_EQ(subject.counts().local_passes, passes);
    EXPECT_EQ(subject.counts().bank_conflicts, passes - 1);
  }
  EXPECT_EQ(on_line("__local float t[64]; out[i] = t[l / 16];").counts().local_passes, 1);
  EXPECT_EQ(on_line("__local int t[8]; atomic_inc(&t[l % 8]);").counts().local_atomic_passes, 4);
}

TEST(UnrolledLoads, AreMergedWhereTheyRepeatOrAdjoin) {
  const LaunchCounts window = on_line(R"(
    float sums[4] = {0};
    for (int r = 0; r < 4; ++r)
      for (int tap = 0; tap < 5; ++tap) sums[r] += a[4 * i + r + tap] * b[tap];
    out[i] = sums[0];)")
                                  .counts();
  EXPECT_DOUBLE_EQ(window.global_loads, 8 + 5);
  EXPECT_EQ(window.float_instructions, 20);
  EXPECT_EQ(window.register_bytes, 16);

  const auto local_loads = [](const std::string& start) {
    return on_line("__local float t[600]; float s = 0; for (int j = 0; j < 8; ++j) s += t[" +
                   start + " + j];")
        .counts()
        .local_accesses;
  };
  EXPECT_EQ(local_loads("8 * l"), 2);
  EXPECT_EQ(local_loads("9 * l"), 8);
}

TEST(RoundTrips, FallWithUnrolling) {
  Subject subject =
      on_line("float s = 0;\n#pragma unroll U\nfor (int j = 0; j < n; ++j) s += a[j * n + i];");
  for (const int copies : {1, 2, 8}) {
    subject.macros = {{"U", copies}};
    EXPECT_EQ(subject.counts().global_round_trips, 1024 / copies);
    EXPECT_EQ(subject.counts().branches, 1024 / copies);
  }
}

TEST(GroupBytes, CountWhatIsSharedOnce) {
  Subject stencil =
      on_square("out[y * 32 + x] = a[y * 32 + x] + a[(y + 1) * 32 + x] + a[(y - 1) * 32 + x];");
  stencil.global = {"32", "32"};
  EXPECT_EQ(stencil.counts().group_bytes, 18 * 16 * 4);
  Subject product =
      on_square("float s = 0; for (int j = 0; j < 32; ++j) s += a[y * 32 + j] * b[j * 32 + x];");
  product.global = {"32", "32"};
  EXPECT_EQ(product.counts().group_bytes, 2 * 16 * 32 * 4);
  EXPECT_EQ(product.counts().memory_bytes, 2 * 32 * 32 * 4);
}

TEST(Subgroups, RunWhatAnyOfTheirLanesDoes) {
  const auto of = [](const char* body) { return on_line(body).counts(); };
  EXPECT_EQ(of("if (l < 32) out[i] = 0;").global_stores, 0.5);
  EXPECT_EQ(of("if (l < 32) out[i] = 0;").divergent_branches, 0);
  EXPECT_EQ(of("if (l >= 32) return; out[i] = 0;").global_stores, 0.5);
  EXPECT_EQ(of("if (l % 2) out[i] = 0; else out[i] = 1;").global_stores, 2);
  EXPECT_EQ(of("if (l % 2) out[i] = 0;").divergent_branches, 1);
  EXPECT_EQ(of("for (int j = l; j < 96; j += 64) out[j] = 0;").global_stores, 1.5);
}

TEST(Trips, OfCountersThatAreNotPlainlyStepped) {
  const auto stores = [](const char* body) { return on_line(body).features().global_stores; };
  EXPECT_EQ(stores("int at = 0; while (at < n) for (int c = 0; c < 4; ++c, at += 8) out[at] = 0;"),
            128);
  EXPECT_EQ(stores("for (int live = 96; live > 1; live = (live + 1) / 2) out[live] = 0;"), 7);
}

TEST(Trips, OverDataReadTheirBufferOnce) {
  Subject rows = on_line(R"(
    __global const int* starts = (__global const int*)b;
    float s = 0;
    for (int j = starts[i / 4] + l % 4; j < starts[i / 4 + 1]; j += 4) s += a[j];)");
  rows.global = {"64"};
  EXPECT_EQ(rows.counts().global_loads, 2 + 1024.0 / 64 + 0.5);
}

TEST(Subgroups, AreThoseOfAGroupThatHasWork) {
  EXPECT_EQ(on_square("if (get_group_id(0) <= get_group_id(1)) return; out[x] = 2 * a[x] + 1;")
                .counts()
                .global_stores,
            1);
}

TEST(PrivateArrays, LeaveTheRegistersIfAnIndexIsNotConstant) {
  const LaunchCounts counts = on_line("float t[8]; t[l % 8] = 1; out[i] = t[0];").counts();
  EXPECT_EQ(counts.stack_bytes, 32);
  EXPECT_EQ(counts.stack_accesses, 2);
}

TEST(PlanHash, DiffersOnlyWithTheCodeOrTheLaunch) {
  const auto hash = [](int on, int size, int group, const std::string& before = "") {
    Subject subject = on_line("\n#if ON\nout[i] = SIZE;\n#endif", before);
    subject.macros = {{"ON", on}, {"SIZE", size}, {"GROUP", group}};
    subject.local = {"GROUP"};
    return subject.analyse().plan_hash;
  };
  EXPECT_EQ(hash(0, 1, 32), hash(0, 2, 32));
  EXPECT_NE(hash(0, 1, 32), hash(0, 1, 64));
  EXPECT_NE(hash(1, 1, 32), hash(1, 2, 32));
  EXPECT_NE(hash(0, 1, 32), hash(1, 1, 32));
  EXPECT_EQ(hash(0, 1, 32, "#ifdef __NV_CL_C_VERSION\nint unseen[SIZE];\n#endif"), 0);
}

}  // namespace
}  // namespace shortlist::kernels
