#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <thread>

#include "tests/kernels/analysis/subject.h"

namespace shortlist::kernels {
namespace {

using ::testing::HasSubstr;

std::string repeat(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Counts, OfSaxpy) {
  const SourceFeatures f = on_line("if (i < n) out[i] = 2.0f * a[i] + out[i];").features();
  EXPECT_EQ(f.float_operations, 2);
  EXPECT_EQ(f.double_operations, 0);
  EXPECT_EQ(f.integer_operations, 1);
  EXPECT_EQ(f.special_operations, 0);
  EXPECT_EQ(f.global_loads, 2);
  EXPECT_EQ(f.global_stores, 1);
  EXPECT_EQ(f.global_traffic_bytes, 12);
  EXPECT_EQ(f.local_loads + f.local_stores + f.barriers + f.atomics + f.loop_depth, 0);
  EXPECT_EQ(f.branches, 1);
  EXPECT_EQ(f.vector_width, 1);
  EXPECT_EQ(f.coalesced_share, 1);
}

TEST(Counts, OfATiledProduct) {
  Subject subject = on_square(R"(
    __local float left[T][T], right[T][T + 1];
    float sum = 0;
    for (int start = 0; start < n; start += T) {
      left[ly][lx] = a[y * n + start + lx];
      right[ly][lx] = b[(start + ly) * n + x];
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int j = 0; j < T; ++j) sum = fma(left[ly][j], right[j][lx], sum);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[y * n + x] = sum;)");
  subject.macros = {{"T", 16}};
  const SourceFeatures f = subject.features();
  EXPECT_EQ(f.pattern, Pattern::kDenseProduct);
  EXPECT_EQ(f.float_operations, 2048);
  EXPECT_EQ(f.global_loads, 128);
  EXPECT_EQ(f.local_stores, 128);
  EXPECT_EQ(f.local_loads, 2048);
  EXPECT_EQ(f.local_traffic_bytes, 4 * (128 + 2048));
  EXPECT_EQ(f.barriers, 128);
  EXPECT_EQ(f.loop_depth, 2);
  EXPECT_EQ(f.known_trip_share, 1);
  EXPECT_EQ(f.local_array_bytes, 4 * 16 * (16 + 17));
  EXPECT_EQ(f.coalesced_share, 1);
}

TEST(Counts, ByTypeAndLane) {
  const SourceFeatures f = on_line(R"(
    float4 v = vload4(i, a) * (float4)(1.0f, 2.0f, (float2)(3.0f));
    v.lo += native_exp(v.s23);
    double d = v.x * 0.5 / v.w;
    vstore4(v + dot(v, v) + (float)d, i, out);)")
                               .features();
  EXPECT_EQ(f.float_operations, 4 + 2 + 7 + 4 + 4);
  EXPECT_EQ(f.double_operations, 1);
  EXPECT_EQ(f.special_operations, 2 + 1);
  EXPECT_EQ(f.global_loads, 1);
  EXPECT_EQ(f.global_traffic_bytes, 32);
  EXPECT_EQ(f.vector_width, 4);
  EXPECT_EQ(f.coalesced_share, 1);
}

TEST(Counts, FollowHelpersStructsAndAddressSpaces) {
  const SourceFeatures f = on_line(R"(
    local Body bodies[SLOTS];
    float sums[3][2] = {{0}};
    bodies[l].mass = total(a + 4 * i, 4) + weights[l % 3];
    atomic_inc((volatile global int*)out);
    add(&sums[1][0], bodies[l].position.y);)",
                                   R"(
    typedef struct { float4 position; float mass; } Body;
    enum { FIRST = 7, SLOTS };
    __constant float weights[] = {1, 2, 3};
    static inline float total(const global float* restrict p, unsigned int count) {
      float sum = 0;
      for (const global float* end = p + count; p != end; ++p) sum += *p;
      return sum;
    }
    void add(float* to, float value) { *to += value; })")
                               .features();
  EXPECT_EQ(f.global_loads, 4);
  EXPECT_EQ(f.constant_loads, 1);
  EXPECT_EQ(f.float_operations, 6);
  EXPECT_EQ(f.atomics, 1);
  EXPECT_EQ(f.local_array_bytes, 8 * 32);
  EXPECT_EQ(f.private_array_bytes, 24);
  EXPECT_EQ(f.local_traffic_bytes, 8);
}

TEST(Counts, OfBranches) {
  const auto stores = [](const char* body) { return on_line(body).features().global_stores; };
  EXPECT_EQ(stores("if (n > 4096) out[i] = 0;"), 0);
  EXPECT_EQ(stores("if (l > 0) out[i] = 0;"), 1);
  EXPECT_EQ(stores("if (i >= n) return; out[i] = 0;"), 1);
  EXPECT_EQ(stores("if (l == 0) return; out[i] = 0;"), 1);
  EXPECT_EQ(stores("if (n == 1024) return; out[i] = 0;"), 0);
  EXPECT_EQ(stores("if (a[i] > 0) out[i] = 0;"), 0.5);
  EXPECT_EQ(stores("if (i + 4 <= n) out[i] = 0; else for (int j = 0; j < 4; j++) out[j] = 0;"), 1);
  EXPECT_EQ(stores("switch (n) { case 1: break; case 1024: out[0] = 0; default: out[1] = 0; }"), 2);
}

TEST(Trips, AreWorkedOut) {
  const std::vector<std::pair<std::string, int>> loops{
      {"for (int j = 0; j < n; ++j) BODY", 1024},
      {"for (int j = -2; j <= 2; j++) BODY", 5},
      {"for (int j = n - 1; j >= 0; j -= 3) BODY", 342},
      {"for (int j = 0; j + 3 < n; j = j + 4) BODY", 256},
      {"for (int j = 0; n > j && j < 10; ++j) BODY", 10},
      {"for (int j = l; j < 256; j += get_local_size(0)) BODY", 4},
      {"for (size_t j = i; j < 8 * n; j += get_global_size(0)) BODY", 8},
      {"for (uint s = get_local_size(0) / 2; s > 0; s >>= 1) BODY", 6},
      {"for (int s = 1; s < n; s = 4 * s) BODY", 5},
      {"for (int s = 81; s; s /= 3) BODY", 5},
      {"for (int j = 0, m = 10; j < m; j++, m--) BODY", 5},
      {"for (float t = 0; t < 1; t += 0.25f) BODY", 4},
      {"int j = 7; while (j--) BODY", 7},
      {"int j = 0; do { BODY j += 2; } while (j < 7);", 4},
      {"int j = 3; do BODY while (--j);", 3},
      {"do { BODY } while (0);", 1},
      {"int j; for (j = 0; j + 100 <= n; j += 100) {} for (; j < n; ++j) BODY", 24},
      {"int j, m; if (i < n) for (j = 0; j < 3; ++j) for (m = 0; m < 5; ++m) BODY", 15},
      {"for (int j = 0; j < 9; ++j) for (int m = 0; m < j; ++m) BODY", 36},
      {"for (int j = 0; j < 0; ++j) BODY", 0}};
  for (const auto& [loop, trips] : loops) {
    const SourceFeatures f = on_line(loop, "#define BODY barrier(0);").features();
    EXPECT_EQ(f.barriers, trips) << loop;
    EXPECT_EQ(f.known_trip_share, 1) << loop;
  }
}

TEST(Trips, ThatAreNotKnownCountOnce) {
  for (const std::string loop : {"for (int j = 0; j < (int)a[i]; ++j)", "for (;;)",
                                 "for (int j = 0; j * j < n; ++j)", "while (a[i] > 0)"}) {
    const SourceFeatures f = on_line(loop + " barrier(0);").features();
    EXPECT_EQ(f.barriers, 1) << loop;
    EXPECT_EQ(f.known_trip_share, 0) << loop;
  }
  EXPECT_EQ(on_line("for (int j = 0; j < 9; ++j) if (a[j] > 0) break;").features().known_trip_share,
            0);
}

TEST(Unrolling, FollowsFixedLoopsAndPragmas) {
  // Each copy has a comparison, an increment and an addition.
  const auto copies = [](const std::string& hint, const std::string& limit) {
    Subject subject = on_line(hint + "\nfor (int j = 0; j < " + limit + "; ++j) out[0] += 1;");
    subject.macros = {{"U", 4}};
    return subject.features().unrolled_operations / 3;
  };
  EXPECT_EQ(copies("", "n"), 1);
  EXPECT_EQ(copies("", "3 * U"), 12);
  EXPECT_EQ(copies("#pragma unroll", "12"), 12);
  EXPECT_EQ(copies("#pragma unroll 1", "12"), 1);
  EXPECT_EQ(copies("  #  pragma unroll U", "n"), 4);
  EXPECT_EQ(copies("_Pragma(\"unroll 2\")", "12"), 2);
  EXPECT_EQ(copies("__attribute__((opencl_unroll_hint(U)))", "12"), 4);
}

TEST(Coalescing, FollowsTheNeighboursAddress) {
  const std::vector<std::pair<std::string, double>> reads{{"a[y * n + x]", 1},
                                                          {"a[x * n + y]", 0},
                                                          {"a[y]", 1},
                                                          {"a[2 * x]", 0},
                                                          {"a[n - 1 - x]", 1},
                                                          {"a[(lx / 8) * n + lx % 8]", 1},
                                                          {"a[(lx & 7) * n + (lx >> 3)]", 0},
                                                          {"a[clamp(x - 1, 0, n - 1)]", 1},
                                                          {"((global const float4*)a)[x].y", 1},
                                                          {"*(a + mad24(y, n, x))", 1},
                                                          {"a[(int)b[x]]", 0.5},
                                                          {"a[(int)b[y] + x]", 1}};
  for (const auto& [read, share] : reads) {
    EXPECT_EQ(on_square("float v = " + read + ";").features().coalesced_share, share) << read;
  }
  Subject columns = on_square("float v = a[x * n + y];");
  columns.local = {"1", "64"};
  EXPECT_EQ(columns.features().coalesced_share, 1);
}

TEST(Preprocessing, TakesWhatCompilersTake) {
  const std::string body = kernel_with("for (int j = 0; j < COUNT; ++j) barrier(0);");
  for (const std::string head : {
           "\xEF\xBB\xBF#define COUNT \\\r\n 6\r\n",
           ("#line 40 \"C:\\a b.cl\"\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#define COUNT "
            "6\n"),
           ("#define SUM(a, ...) ADD(a, __VA_ARGS__)\n#define ADD(a, b) a + b\n#define COUNT "
            "SUM(2, "
            "4)\n"),
           "#define JOIN(a, b) a##b\n#define COUNT JOIN(0x, 6u)\n",
           "#define F(x) G\n#define G(x) x * 2\n#define COUNT F(0)(3)\n",
           "enum { COUNT = 2 };\n#define COUNT (COUNT * 3)\n",
           "#define J(a, b, c) a##b##c\n#define COUNT J(, , 6) J(, , )\n",
           "#define M(a, ...) max(a, 6, ##__VA_ARGS__)\n#define COUNT M(1)\n",
           ("#if defined X && 1 / X || -7 / 2 != -3\n#elif 1 << 2 + 1 == 8 ? 'a' : 0\n"
            "#define COUNT 6\n#else\n#error\n#endif\n"),
           "#if 0\n#if 1 / 0\n#else\n#error\n#endif\n#endif\n#define COUNT 6\n",
           "#define COUNT 1\n#define COUNT 6\n",
           "#define COUNT 2 /* caf\xC3\xA9\n */ * 3 // it's six\n",
           "#if 0\nit's \"not @ code `\n#endif junk\n#define COUNT 6\n",
           "#warning mind\n#if __OPENCL_VERSION__ >= CL_VERSION_1_1\n#define COUNT 6\n#endif\n",
           "#define COUNT (int)(0x1.8p+1f * 2.0h)\n",
           "#define MINUS -3\n#define COUNT 3-MINUS\n",
           "constant int COUNT = sizeof(short3) - vec_step(float2);\n",
           "void unused() { goto end; end: ; }\n#define COUNT 6\n",
       }) {
    EXPECT_EQ(Subject{head + body}.features().barriers, 6) << head;
  }
  EXPECT_EQ(Subject{"#if 1\n#define COUNT 6\n" + body + "#endif"}.features().barriers, 6);
}

TEST(Preprocessing, KnowsWhetherTheDeviceHasDoubles) {
  const Subject subject = on_line("out[i] = (real)a[i] * 2;",
                                  "#ifdef cl_khr_fp64\ntypedef double real;\n"
                                  "#else\ntypedef float real;\n#endif");
  for (const bool has_double : {false, true}) {
    v1::Device device;
    device.set_name("some device");
    device.set_has_double(has_double);
    EXPECT_EQ(SourceAnalyser(subject.task(device)).analyse({}).features.double_operations,
              has_double);
  }
}

TEST(Analyser, KeepsConfigsApartOnSeveralThreads) {
  Subject subject = on_line(R"(
    for (int j = 0; j < PASSES; ++j) {
    #if TWICE
      barrier(0);
    #elif PASSES < 0
      #error negative
    #endif
      barrier(0);
      NAME(float, WIDTH) v = NAME(vload, WIDTH)(i, a);
      SCALAR s[SLOTS];
    })",
                            "#define JOIN(a, b) a##b\n#define NAME(a, b) JOIN(a, b)\n"
                            "#define TWICE (MODE == 1)");
  subject.macros = {{"PASSES", 1}, {"MODE", 0}, {"WIDTH", 2}, {"SCALAR", "int"}, {"SLOTS", 1}};
  const Task task = subject.task();
  const SourceAnalyser shared(task);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      const SourceAnalyser own(task);
      for (int round = 0; round < 60; ++round) {
        const int passes = 1 + random() % 3;
        const int mode = random() % 2;
        const int width = 2 << random() % 3;
        const int slots = 1 + random() % 50;
        const bool wide = random() % 2;
        const SourceFeatures f = (round % 2 ? shared : own)
                                     .analyse(task.point({{"PASSES", passes},
                                                          {"MODE", mode},
                                                          {"WIDTH", width},
                                                          {"SCALAR", wide ? "long" : "int"},
                                                          {"SLOTS", slots}}))
                                     .features;
        EXPECT_EQ(f.barriers, passes * (1 + mode));
        EXPECT_EQ(f.vector_width, width);
        EXPECT_EQ(f.private_array_bytes, slots * (wide ? 8 : 4));
      }
    });
  }
}

TEST(Refusals, GiveAReasonAndNoFeatures) {
  std::string doubling = "#define M0 x\n";
  std::string chain = "#define C0 1\n";
  std::string calls = "void f0() {}\n";
  for (int i = 1; i <= 5000; ++i) {
    const std::string now = std::to_string(i);
    const std::string last = std::to_string(i - 1);
    chain.append("#define C").append(now).append(" C").append(last).append("\n");
    if (i > 50) continue;
    doubling.append("#define M").append(now).append(repeat(" M" + last, 2)).append("\n");
    calls.append("void f").append(now).append("() {").append(repeat("f" + last + "();", 2)) += '}';
  }
  const std::vector<std::pair<Subject, std::string>> cases{
      {on_line("out[i] = ;"), "expected a value but found ';'"},
      {on_line("out[i] = SCALE;"), "SCALE is not defined"},
      {on_line("", "#error no such mode"), "no such mode"},
      {on_line("", "#if 1"), "#endif"},
      {on_line("", "#if 1 / 0\n#endif"), "division by zero"},
      {on_line("", "#if " + repeat("(", 9000) + "1" + repeat(")", 9000) + "\n#endif"), "operators"},
      {on_line("", "#define P " + repeat("!", 9000) + "1\n#if P\n#endif"), "operators"},
      {on_line("again: goto again;"), "goto"},
      {on_line("f(3);", "int f(int x) { return f(x - 1); }"), "recursive"},
      {on_line("f50();", calls), "too large"},
      {on_line("M50", doubling), "too much text"},
      {on_line("C5000;", chain), "nested too deeply"},
      {on_line(repeat("D(", 60) + "x" + repeat(")", 60), "#define J(x) x##x\n#define D(x) J(x)"),
       "too much text"},
      {on_line(repeat("(", 50000) + "1" + repeat(")", 50000) + ";"), "nested too deeply"},
      {on_line(repeat("{", 50000) + repeat("}", 50000)), "nested too deeply"},
      {on_line("out[i] = i" + repeat(" + i", 50000) + ";"), "nested too deeply"},
      {on_line("local struct S s;", "struct S { struct S inner; };"), "nested too deeply"},
      {on_line(repeat(" ", 2 << 20)), "1 MiB"},
      {Subject{"kernel void other() {}"}, "no kernel named k"},
      {Subject{"kernel void k(int n) {}"}, "takes 1 arguments"}};
  for (const auto& [subject, reason] : cases) {
    std::string why;
    const SourceFeatures f = subject.try_features(why);
    EXPECT_THAT(why, HasSubstr(reason));
    EXPECT_EQ(f.pattern, Pattern::kUnknown);
    EXPECT_TRUE(std::isnan(f.global_loads) && std::isnan(f.barriers)) << reason;
  }
}

TEST(Refusals, AreTheWorstThatDamageDoes) {
  const std::string sound = on_line(R"(
    local S t [ 8 ] ; float4 v = vload4 ( i , a ) ; global float * p = & out [ i ] ;
    #pragma unroll 2
    for ( int j = 0 ; j < F ( n , 2 ) ; j += 2 ) { t [ j ] . x = v . s1 * * p ++ ; }
    switch ( l ) { case 1 : v . xy = ( float2 ) ( 1 , 2 ) ; break ; default : return ; }
    do { p [ 0 ] = g ( t -> x ) > 0 ? sizeof ( S ) : fma ( 1 , 2 , 3 ) ; } while ( -- n ) ;)",
                                    R"(
    #define F(a,...) ( a << __VA_ARGS__ ## u )
    #if defined ( F ) && F ( 1 , 2 ) > 0
    typedef struct { float x ; } S ;
    #endif
    float g ( float x ) { return x / 0 ; })")
                                .source;
  EXPECT_EQ(Subject{sound}.features().loop_depth, 1);
  std::vector<std::string> words{""};
  for (const char c : sound) {
    words.back() += c;
    if (c == ' ' && words.back().size() > 1) words.emplace_back();
  }
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> damaged = words;
    for (int i = 0; i <= round % 3; ++i) {
      const std::string& word = words[random() % words.size()];
      damaged[random() % words.size()] = round % 4 == 0 ? "" : word;
    }
    Subject subject;
    for (const std::string& word : damaged) subject.source += word;
    std::string why;
    const bool missing = std::isnan(subject.try_features(why).barriers);
    EXPECT_EQ(missing, !why.empty()) << subject.source;
  }
}

}  // namespace
}  // namespace shortlist::kernels
