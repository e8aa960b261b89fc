#include "tests/kernels/analysis/subject.h"

namespace shortlist::kernels {
namespace {

void expect_all(std::string_view pattern, const std::vector<Subject>& subjects) {
  for (const Subject& subject : subjects) {
    EXPECT_EQ(pattern_name(subject.features().pattern), pattern) << subject.source;
  }
}

constexpr const char* kTreeSum = R"(
  float tree_sum(local float* sums, float own) {
    const int l = get_local_id(0);
    sums[l] = own;
    for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (l < s) sums[l] += sums[l + s];
    }
    return sums[0];
  })";

TEST(Patterns, Map) {
  expect_all(
      "map",
      {on_line("out[i] = a[i] * b[i] + 1;"), on_line("out[i] = a[n - 1 - i];"),
       on_line("for (int j = 0; j < 4; ++j) out[4 * i + j] = a[4 * i + j] - b[4 * i + j];"),
       on_line("for (int j = i; j < 8 * n; j += get_global_size(0)) out[j] = a[j] * b[j];"),
       on_line("out[i] = hypot(a[2 * i], a[2 * i + 1]);"),
       on_line("float v = a[i]; for (int j = 0; j < n; ++j) v = v * v + 1; out[i] = v;"),
       on_square("out[y * n + x] = a[y * n + x] * b[x];"), on_square(R"(local float tile[16][16];
                           tile[ly][lx] = a[y * n + x];
                           out[y * n + x] = tile[ly][lx];)")});
}

TEST(Patterns, Reduction) {
  expect_all("reduction",
             {on_line("float s = 0; for (int j = 0; j < n; ++j) s += a[i * n + j]; out[i] = s;"),
              on_line("atomic_add((global int*)out, (int)a[i]);"),
              on_line("out[get_group_id(0)] = work_group_reduce_max(a[i]);"),
              on_line(R"(local float sums[64];
                  const float s = tree_sum(sums, a[i]);
                  if (l == 0) out[get_group_id(0)] = s;)",
                      kTreeSum),
              on_line(R"(local float sums[64];
                  float s = 0;
                  for (int j = i; j < 16 * n; j += get_global_size(0)) s += a[j] * b[j];
                  s = tree_sum(sums, s);
                  if (l == 0) out[get_group_id(0)] = s;)",
                      kTreeSum),
              on_line(R"(local float sums[64];
                  sums[l] = a[i];
                  if (l < 2) sums[l] += sums[l + 2];
                  if (l < 1) sums[l] += sums[l + 1];
                  if (l == 0) out[get_group_id(0)] = sums[0];)")});
}

TEST(Patterns, Stencil) {
  expect_all("stencil",
             {on_line("if (i > 0 && i < n - 1) out[i] = a[i - 1] - 2 * a[i] + a[i + 1];"),
              on_square("out[y * n + x] = AT(y - 1) + AT(y + 1) + AT(y);",
                        "#define AT(row) a[clamp(row, 0, n - 1) * n + x]"),
              on_square(R"(float s = 0;
                           for (int v = 0; v < 5; ++v)
                             for (int u = 0; u < 5; ++u) s += a[(y + v) * n + x + u] * b[v * 5 + u];
                           out[y * n + x] = s;)"),
              on_square(R"(local float tile[20][20];
                           for (int j = ly * 16 + lx; j < 400; j += 256)
                             tile[j / 20][j % 20] = a[(y - ly + j / 20) * n + x - lx + j % 20];
                           float s = 0;
                           for (int v = 0; v < 5; ++v)
                             for (int u = 0; u < 5; ++u) s += tile[ly + v][lx + u] * b[v * 5 + u];
                           out[y * n + x] = s;)"),
              Subject{R"(constant sampler_t plain = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
                         kernel void k(write_only image2d_t out, __read_only image2d_t a,
                                       global float* b, int n) {
                           int2 at = (int2)(get_global_id(0), get_global_id(1));
                           if (at.x >= n || at.y >= n) return;
                           write_imagef(out, at, read_imagef(a, plain, at + (int2)(0, 1)) -
                                                     read_imagef(a, plain, at));
                         })",
                      {"n", "n"},
                      {"16", "16"}}});
}

TEST(Patterns, DenseProduct) {
  expect_all(
      "dense product",
      {on_square(R"(float s = 0;
                           for (int j = 0; j < n; ++j) s += a[y * n + j] * b[j * n + x];
                           out[y * n + x] = s;)"),
       on_line(R"(out[i] = 0;
                         for (int j = 0; j < 32; ++j) out[i] += a[i / 32 * 32 + j] * b[j * 32 + i % 32];)"),
       on_square(R"(float left[4], right[4], sums[4][4];
                           for (int j = 0; j < n; ++j, a += n, b += n) {
                             for (int u = 0; u < 4; ++u) left[u] = a[4 * y + u], right[u] = b[4 * x + u];
                             for (int v = 0; v < 4; ++v)
                               for (int u = 0; u < 4; ++u) sums[v][u] += left[v] * right[u];
                           }
                           for (int u = 0; u < 16; ++u) out[(y * n + x) * 16 + u] = sums[u / 4][u % 4];)"),
       on_line("float s = 0; for (int j = 0; j < n; ++j) s += a[j * n + i] * b[j]; out[i] = s;"),
       on_line(R"(local float sums[64];
                         float s = 0;
                         for (int j = l; j < n; j += 64) s += a[get_group_id(0) * n + j] * b[j];
                         s = tree_sum(sums, s);
                         if (l == 0) out[get_group_id(0)] = s;)",
               kTreeSum)});
}

TEST(Patterns, AllPairs) {
  expect_all("all-pairs", {on_line(R"(float s = 0;
                         for (int j = 0; j < n; ++j) s += b[j] * rsqrt(fabs(a[j] - a[i]));
                         out[i] = s;)"),
                           on_line(R"(local float4 tile[64];
                         const float4 own = vload4(i, a);
                         float3 force = 0;
                         for (int start = 0; start < n; start += 64) {
                           tile[l] = vload4(start + l, a);
                           for (int j = 0; j < 64; ++j) {
                             const float3 d = tile[j].xyz - own.xyz;
                             force += d * tile[j].w * rsqrt(dot(d, d));
                           }
                         }
                         vstore3(force, i, out);)"),
                           on_square(R"(float s = 0;
                           for (int j = 0; j < 8; ++j) s += pown(a[y * 8 + j] - b[x * 8 + j], 2);
                           out[y * n + x] = s;)")});
}

TEST(Patterns, Transposition) {
  expect_all("transposition", {on_square("out[x * n + y] = a[y * n + x];"),
                               on_line("out[i] = 2 * a[i % 32 * 32 + i / 32];"), on_square(R"(
                                 local float tile[16][17];
                                 tile[ly][lx] = a[y * n + x];
                                 barrier(CLK_LOCAL_MEM_FENCE);
                                 out[(x - lx + ly) * n + y - ly + lx] = tile[lx][ly];)")});
}

TEST(Patterns, OthersAreNotNamed) {
  expect_all("", {on_line(""), on_line("out[0] = 1;"),
                  on_line("atomic_inc((global int*)out + (int)a[i]);"), on_line(R"(
                    local float sums[64];
                    sums[l] = a[i];
                    for (int s = 1; s < 64; s *= 2) {
                      const float before = l >= s ? sums[l - s] : 0;
                      sums[l] += before;
                    }
                    out[i] = sums[l];)")});
}

}  // namespace
}  // namespace shortlist::kernels
