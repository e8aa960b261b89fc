// Each built-in against its definition, written out on the host.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <complex>
#include <numbers>
#include <set>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/problem_text.h"
#include "kernels/spec/task.h"
#include "tests/kernels/library/harness.h"

namespace shortlist::testing {
namespace {

using kernels::kVariantKey;
using kernels::parse_problem;

// One product of a batch. gemm has only number 0, and no strides.
void multiply(Host& h, int64_t product) {
  const std::string transpose = h.problem.at("transpose").text();
  const auto element = [&](const std::string& x, int64_t row, int64_t column, bool turned) {
    if (turned) std::swap(row, column);
    return h.size("offset_" + x) + (product == 0 ? 0 : product * h.size("stride_" + x)) +
           row * h.size("inc_" + x) + column * h.size("ld" + x);
  };
  for (int64_t i = 0; i < h.size("m"); ++i) {
    for (int64_t j = 0; j < h.size("n"); ++j) {
      double result = 0;
      for (int64_t p = 0; p < h.size("k"); ++p) {
        result += h.at("a", element("a", i, p, transpose[0] == 't')) *
                  h.at("b", element("b", p, j, transpose[1] == 't'));
      }
      const int64_t at = element("c", i, j, false);
      result *= h.at("alpha", 0);
      if (h.is("ending", "beta") && h.at("beta", 0) != 0) result += h.at("beta", 0) * h.at("c", at);
      if (h.is("ending", "add")) result += h.at("d", at);
      h.at("c", at) = h.is("ending", "exp") ? std::exp(result) : result;
    }
  }
}

void gemm(Host& h) { multiply(h, 0); }

TEST(Library, gemm) {
  check_kernel("gemm", gemm,
               {{{"m", 1}, {"n", 1}, {"k", 1}},
                {{"m", 36}, {"n", 20}, {"k", 132}, {"transpose", "nt"}, {"ending", "beta"}},
                {{"m", 17},
                 {"n", 33},
                 {"k", 20},
                 {"transpose", "tn"},
                 {"ending", "exp"},
                 {"precision", "f64"}},
                {{"m", 13},
                 {"n", 9},
                 {"k", 131},
                 {"transpose", "tt"},
                 {"ending", "add"},
                 {"inc_a", 2},
                 {"inc_b", 3},
                 {"inc_c", 2},
                 {"lda", 300},
                 {"ldc", 31},
                 {"offset_a", 1},
                 {"offset_b", 6},
                 {"offset_c", 3}}},
               {{"alpha", 0.5}, {"beta", -1.5}});
  check_kernel("gemm", gemm, {{{"m", 8}, {"n", 5}, {"k", 3}, {"ending", "beta"}}}, {{"beta", 0}});
}

TEST(Gemm, ReadsANarrowProductsLongOperandEitherWay) {
  check_kernel("gemm", gemm,
               {parse_problem("m=76,n=1,k=70"), parse_problem("m=41,n=3,k=72,transpose=tt"),
                parse_problem("m=2,n=37,k=68,ending=beta,precision=f64"),
                parse_problem("m=5,n=44,k=9,transpose=nt,inc_a=2,inc_c=2,offset_b=4")},
               {{"alpha", 0.5}}, {{kVariantKey, "narrow"}});
}

TEST(TensorGemm, MultiplyInEveryLayout) {
  check_on_emulated_sm_90(
      "gemm", "tensor", gemm,
      {parse_problem("m=36,n=40,k=52,transpose=nt,ending=beta"),
       parse_problem("m=33,n=17,k=70,transpose=tn,ending=add"),
       parse_problem("m=22,n=35,k=20,transpose=nn,precision=f64"),
       parse_problem("m=19,n=18,k=9,transpose=tt,precision=f64,inc_a=2,inc_c=2,offset_b=3")},
      {{"alpha", 0.5}, {"beta", -1.5}});
  check_on_emulated_sm_90("gemm", "tensor_split_k", gemm, {parse_problem("m=20,n=33,k=132")});
}

TEST(TensorVariant, IsOfferedOnlyWhereItIsFast) {
  const auto is_offered = [](const char* kernel, const char* platform, const char* name) {
    v1::Group group;
    *group.mutable_spec() = kernels::built_in(kernel);
    *group.mutable_problem() = kernels::to_proto(parse_problem("m=64,n=64,k=64"));
    group.mutable_device()->set_name(name);
    group.mutable_device()->set_platform(platform);
    const kernels::Task task(group);
    const kernels::Space space(task);
    for (size_t i = 0; i < space.size(); ++i) {
      if (space.config(i).at(kVariantKey) == "tensor") return true;
    }
    return false;
  };
  for (const char* kernel : {"gemm", "gemm_batched"}) {
    EXPECT_TRUE(is_offered(kernel, "NVIDIA CUDA", "NVIDIA H100 PCIe"));
    EXPECT_TRUE(is_offered(kernel, "NVIDIA CUDA", "NVIDIA GH200 480GB"));
    EXPECT_FALSE(is_offered(kernel, "NVIDIA CUDA", "NVIDIA H20"));
    EXPECT_FALSE(is_offered(kernel, "Portable Computing Language", "NVIDIA H100 PCIe"));
  }
}

void gemm_batched(Host& h) {
  for (int64_t product = 0; product < h.size("batch"); ++product) multiply(h, product);
}

TEST(Library, gemm_batched) {
  check_kernel("gemm_batched", gemm_batched,
               {parse_problem("m=3,n=3,k=3,batch=13"),
                // One B for all, and gaps between the matrices of C that spoil their alignment.
                parse_problem("m=20,n=8,k=12,batch=3,transpose=nt,ending=beta,stride_b=0,"
                              "stride_c=162"),
                // The matrices of A lie one above the other, and those of C alternate elements.
                parse_problem("m=5,n=7,k=10,batch=2,transpose=tn,ending=add,precision=f64,lda=20,"
                              "stride_a=10,offset_a=2,inc_b=3,inc_c=2,stride_c=1,offset_c=3")},
               {{"alpha", 0.5}, {"beta", -1.5}});
}

TEST(TensorGemm, MultiplyABatch) {
  check_on_emulated_sm_90("gemm_batched", "tensor", gemm_batched,
                          {parse_problem("m=20,n=12,k=20,batch=2,stride_b=0,stride_c=242")});
}

TEST(GemmBatched, TakesMoreProductsThanAGridHasLayers) {
  check_kernel("gemm_batched", gemm_batched, {{{"m", 1}, {"n", 1}, {"k", 1}, {"batch", 65537}}}, {},
               {{kVariantKey, "tiled"}});
}

// Over every small layout of C.
TEST(GemmBatched, RefusesOutputsThatOverlap) {
  constexpr int kSide = 2;
  v1::Group group;
  *group.mutable_spec() = kernels::built_in("gemm_batched");
  std::set<std::tuple<int, int, int>> taken;
  for (int inc = 1; inc <= 3; ++inc) {
    for (int ld = inc + 1; ld <= 7; ++ld) {
      for (int stride = 0; stride <= 8; ++stride) {
        *group.mutable_problem() = kernels::to_proto(kernels::parse_problem(fmt::format(
            "m={0},n={0},batch={0},inc_c={1},ldc={2},stride_c={3}", kSide, inc, ld, stride)));
        try {
          const kernels::Task task(group);
        } catch (const kernels::BadInput& error) {
          EXPECT_THAT(error.what(), ::testing::HasSubstr("may overlap"));
          continue;
        }
        taken.emplace(inc, ld, stride);
        std::set<int> elements;
        for (int i = 0; i < 8; ++i) elements.insert(i % 2 * inc + i / 2 % 2 * ld + i / 4 * stride);
        EXPECT_EQ(elements.size(), 8) << "inc " << inc << ", ld " << ld << ", stride " << stride;
      }
    }
  }
  // The three that leave no gap.
  EXPECT_THAT(taken, ::testing::IsSupersetOf(
                         {std::tuple(1, 2, 4), std::tuple(1, 4, 2), std::tuple(2, 4, 1)}));
}

void gemv(Host& h) {
  const bool turned = h.is("transpose", "t");
  std::ranges::fill(h.arguments.at("y"), 0);
  for (int64_t i = 0; i < h.size("m"); ++i) {
    for (int64_t j = 0; j < h.size("n"); ++j) {
      h.at("y", turned ? j : i) +=
          h.at("alpha", 0) * h.at("a", i + j * h.size("lda")) * h.at("x", turned ? i : j);
    }
  }
}

TEST(Library, gemv) {
  check_kernel("gemv", gemv,
               {{{"m", 1}, {"n", 1}},
                {{"m", 37}, {"n", 301}},
                {{"m", 70}, {"n", 260}, {"lda", 80}, {"precision", "f64"}},
                {{"m", 301}, {"n", 19}, {"transpose", "t"}},
                {{"m", 1100}, {"n", 5}, {"lda", 1104}, {"transpose", "t"}}},
               {{"alpha", -0.5}});
}

void reduce(Host& h) {
  double& result = h.at("out", 0) = h.is("operation", "max") ? -INFINITY : 0;
  for (int64_t i = 0; i < h.size("n"); ++i) {
    const double term = h.at("x", i) * (h.is("operation", "dot") ? h.at("y", i) : 1);
    result = h.is("operation", "max") ? std::max(result, term) : result + term;
  }
}

TEST(Library, reduce) {
  check_kernel("reduce", reduce,
               {{{"n", 1}, {"operation", "max"}},
                {{"n", 9001}},
                {{"n", 4099}, {"operation", "dot"}, {"precision", "f64"}}});
}

void scan(Host& h) {
  double sum = 0;
  for (int64_t i = 0; i < h.size("n"); ++i) {
    h.at("y", i) = h.is("kind", "exclusive") ? sum : sum + h.at("x", i);
    sum += h.at("x", i);
  }
}

TEST(Library, scan) {
  check_kernel(
      "scan", scan,
      {{{"n", 1}}, {{"n", 1531}}, {{"n", 1027}, {"kind", "exclusive"}, {"precision", "f64"}}});
}

// Blocks far outnumber the work-items that look back at them.
TEST(Scan, LooksBackOverManyBlocks) {
  check_kernel("scan", scan,
               {{{"n", 70'001}}, {{"n", 40'007}, {"kind", "exclusive"}, {"precision", "f64"}}}, {},
               {{kVariantKey, "look_back"}, {"GROUP", 32}, {"VW", 4}});
}

TEST(Scan, LooksBackOnlyWhereStartedGroupsFinish) {
  const auto looks_back = [](const char* platform, const char* type) {
    v1::Group group;
    *group.mutable_spec() = kernels::built_in("scan");
    group.mutable_device()->set_name("Example");
    group.mutable_device()->set_platform(platform);
    group.mutable_device()->set_type(type);
    return kernels::Task(group).is_valid(
        {{kVariantKey, "look_back"}, {"GROUP", 128}, {"VW", 4}, {"ROWS", 4}});
  };
  EXPECT_TRUE(looks_back("NVIDIA CUDA", "gpu"));
  EXPECT_TRUE(looks_back("Portable Computing Language", "cpu"));
  EXPECT_FALSE(looks_back("Portable Computing Language", "gpu"));
  EXPECT_FALSE(looks_back("Apple", "gpu"));
  EXPECT_FALSE(looks_back("", "gpu"));
}

void transpose(Host& h) {
  for (int64_t i = 0; i < h.size("m"); ++i) {
    for (int64_t j = 0; j < h.size("n"); ++j) {
      h.at("b", j + i * h.size("ldb")) = h.at("a", i + j * h.size("lda"));
    }
  }
}

TEST(Library, transpose) {
  check_kernel("transpose", transpose,
               {{{"m", 1}, {"n", 1}},
                {{"m", 37}, {"n", 141}},
                {{"m", 130}, {"n", 70}, {"lda", 136}, {"ldb", 72}, {"precision", "f64"}}});
}

void conv2d(Host& h) {
  for (int64_t y = 0; y < h.size("height"); ++y) {
    for (int64_t x = 0; x < h.size("width"); ++x) {
      double& sum = h.at("out", y * h.size("out_pitch") + x) = 0;
      for (int64_t tap = 0; tap < std::ssize(h.arguments.at("filter")); ++tap) {
        const auto [j, i] = std::div(tap, h.size("filter_width"));
        sum += h.at("filter", tap) * h.at("in", (y + j) * h.size("in_pitch") + x + i);
      }
    }
  }
}

TEST(Library, conv2d) {
  check_kernel(
      "conv2d", conv2d,
      {{{"width", 1}, {"height", 1}, {"filter_width", 1}},
       {{"width", 37}, {"height", 19}, {"filter_width", 6}, {"filter_height", 3}},
       {{"width", 18}, {"height", 9}, {"in_pitch", 29}, {"out_pitch", 32}, {"precision", "f64"}}});
}

void nbody(Host& h) {
  std::ranges::fill(h.arguments.at("accelerations"), 0);
  for (int64_t i = 0; i < h.size("n"); ++i) {
    for (int64_t j = 0; j < h.size("n"); ++j) {
      const auto gap = [&](int axis) {
        return h.at("bodies", 4 * j + axis) - h.at("bodies", 4 * i + axis);
      };
      const double square = std::pow(std::hypot(gap(0), gap(1), gap(2)), 2) + h.at("softening", 0);
      for (int axis = 0; axis < 3; ++axis) {
        h.at("accelerations", 4 * i + axis) +=
            h.at("bodies", 4 * j + 3) * gap(axis) / std::pow(square, 1.5);
      }
    }
  }
}

TEST(Library, nbody) {
  check_kernel("nbody", nbody, {{{"n", 1}}, {{"n", 77}}, {{"n", 35}, {"precision", "f64"}}});
}

// With an even number, the opposite blocks meet twice.
TEST(Nbody, PairsAnEvenAndAnOddNumberOfBlocks) {
  check_kernel("nbody", nbody, {{{"n", 250}}, {{"n", 300}, {"precision", "f64"}}}, {},
               {{kVariantKey, "paired"}, {"TX", 32}, {"VW", 2}});
}

void fft(Host& h) {
  const int64_t n = h.size("n");
  const double unit = (h.is("direction", "inverse") ? 2 : -2) * std::numbers::pi / n;
  for (int64_t first = 0; first < h.size("batch") * h.size("stride"); first += h.size("stride")) {
    for (int64_t k = 0; k < n; ++k) {
      std::complex<double> sum;
      for (int64_t j = 0; j < n; ++j) {
        sum += std::polar(1.0, unit * (j * k % n)) *
               std::complex(h.at("x", 2 * (first + j)), h.at("x", 2 * (first + j) + 1));
      }
      h.at("y", 2 * (first + k)) = sum.real();
      h.at("y", 2 * (first + k) + 1) = sum.imag();
    }
  }
}

TEST(Library, fft) {
  check_kernel("fft", fft,
               {{{"n", 2}, {"batch", 3}},
                {{"n", 5}, {"batch", 2}, {"direction", "inverse"}},
                {{"n", 360}, {"batch", 1}, {"precision", "f64"}},
                {{"n", 128}, {"batch", 3}, {"stride", 131}, {"direction", "inverse"}}});
}

TEST(Fft, PairsTwosWithFives) {
  check_kernel("fft", fft, {{{"n", 600}, {"batch", 1}}}, {},
               {{kVariantKey, "interleaved"}, {"RADIX", 10}});
}

}  // namespace
}  // namespace shortlist::testing
