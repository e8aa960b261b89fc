#include "kernels/analysis/signature.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/expression/element_type.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using v1::Argument;

struct Given {
  Argument::Kind kind;
  std::string type;
  Argument::Access access = Argument::IN;
};
Given scalar(const std::string& type) { return {Argument::SCALAR, type}; }
Given buffer(const std::string& type) { return {Argument::BUFFER, type}; }

// It launches `k` with the arguments a, b, c and so on.
v1::Plan plan_of(const std::string& source, const std::vector<Given>& arguments,
                 const std::string& options = "") {
  v1::Plan plan;
  plan.mutable_program()->set_source(source);
  plan.mutable_program()->set_build_options(options);
  v1::PlanLaunch& launch = *plan.add_launches();
  launch.set_kernel("k");
  for (const Given& given : arguments) {
    launch.add_arguments(plan.arguments_size());
    v1::PlanArgument& argument = *plan.add_arguments();
    argument.set_name(std::string(1, static_cast<char>('a' + plan.arguments_size() - 1)));
    argument.set_kind(given.kind);
    argument.set_access(given.access);
    argument.set_type(given.type);
    if (given.kind != Argument::SCALAR) continue;
    argument.set_value(std::string(given.type == "bytes" ? 4 : parse_type(given.type)->bytes(), 1));
  }
  return plan;
}

std::string refusal(const v1::Plan& plan) {
  try {
    check_argument_types(plan, {});
    return "";
  } catch (const BadInput& error) {
    return error.what();
  }
}

std::string refusal(const Given& given, const std::string& declared) {
  return refusal(plan_of(
      "typedef struct { float f; int i; } Pair;\nkernel void k(" + declared + " x) {}", {given}));
}

using Pairs = std::vector<std::pair<Given, std::string>>;

TEST(Signature, TakesSoundUses) {
  for (const auto& [given, declared] :
       Pairs{{buffer("float"), "global float4*"},
             {buffer("float2"), "constant float*"},
             {buffer("int"), "global unsigned*"},
             {buffer("bytes"), "global double*"},
             {buffer("float"), "global Pair*"},
             {buffer("float"), "global void*"},
             {buffer("double"), "global const char*"},
             {buffer("ushort"), "global half*"},
             {buffer("half"), "global ushort*"},
             {buffer("half"), "global uint*"},
             {buffer("uchar"), "global uint*"},
             {buffer("uint"), "global uchar4*"},
             {buffer("uint"), "global ulong*"},
             {{Argument::BUFFER, "int", Argument::SCRATCH}, "global double*"},
             {{Argument::LOCAL, "int"}, "local float4*"},
             {{Argument::IMAGE, "float"}, "read_only image2d_t"},
             {{Argument::SAMPLER, ""}, "sampler_t"},
             {scalar("int"), "const uint"},
             {scalar("ulong"), "long"},
             {scalar("float4"), "float3"},
             {scalar("uchar4"), "uint"},
             {scalar("ushort"), "half"},
             {scalar("bytes"), "float"},
             {{Argument::LOCAL, "uchar"}, "local double*"},
             {scalar("float2"), "Pair"}}) {
    EXPECT_EQ(refusal(given, declared), "") << given.type << " for " << declared;
  }
  v1::Plan null = plan_of("kernel void k(global float* x) {}", {scalar("ulong")});
  null.mutable_arguments(0)->set_value(std::string(8, '\0'));
  EXPECT_EQ(refusal(null), "");
}

TEST(Signature, RefusesWhatIsTooShort) {
  EXPECT_THAT(refusal(scalar("bytes"), "Pair"), AllOf(HasSubstr("4 bytes"), HasSubstr("8 bytes")));
  EXPECT_THAT(refusal({Argument::LOCAL, "float"}, "local double*"),
              AllOf(HasSubstr("local memory of float"), HasSubstr("double*")));
}

TEST(Signature, NamesTheKernelTheArgumentAndBothTypes) {
  for (const auto& [given, declared] : Pairs{{scalar("int"), "float"},
                                             {scalar("float"), "uint"},
                                             {scalar("double"), "float"},
                                             {scalar("float2"), "double"},
                                             {scalar("int"), "long"},
                                             {scalar("short"), "int"},
                                             {scalar("float"), "float4"},
                                             {scalar("bytes"), "double"},
                                             {scalar("long"), "global float*"},
                                             {buffer("long"), "long"},
                                             {buffer("int"), "global float*"},
                                             {buffer("uchar"), "global float*"},
                                             {buffer("float"), "constant int4*"},
                                             {buffer("float"), "global uchar4*"},
                                             {buffer("float"), "global double*"},
                                             {buffer("double"), "global float2*"},
                                             {buffer("half"), "global float*"},
                                             {buffer("long"), "global int*"},
                                             {buffer("int"), "global long*"},
                                             {buffer("float"), "local float*"},
                                             {buffer("float"), "image2d_t"},
                                             {{Argument::LOCAL, "float"}, "global float*"},
                                             {{Argument::IMAGE, "float"}, "global float*"}}) {
    EXPECT_THAT(
        refusal(given, declared),
        AllOf(HasSubstr("kernel 'k'"), HasSubstr("argument 'a'"), HasSubstr(' ' + given.type + ','),
              HasSubstr(declared.substr(declared.find(' ') + 1) + " x`")))
        << given.type << " for " << declared;
  }
}

TEST(Signature, FollowsMacrosAndTypedefsInEveryLaunch) {
  const std::string source = R"(
    #if BITS == 64
    typedef double real;
    #else
    typedef float real;
    #endif
    typedef real row[4];
    kernel void k(global row* x, FACTOR factor) {}
    kernel void then(int factor) {})";
  const auto with = [&](const std::string& options) {
    return plan_of(source, {buffer("float"), scalar("float")}, options);
  };
  EXPECT_EQ(refusal(with("-DBITS=32 -DFACTOR=real")), "");
  EXPECT_THAT(refusal(with("-DBITS=64 -DFACTOR=float")), HasSubstr("`double* x`"));
  EXPECT_THAT(refusal(with("-DBITS=32 -D FACTOR=int")), HasSubstr("`int factor`"));
  v1::Plan plan = with("-DBITS=32 -DFACTOR=real");
  plan.add_launches()->set_kernel("then");
  plan.mutable_launches(1)->add_arguments(1);
  EXPECT_THAT(refusal(plan), HasSubstr("kernel 'then'"));
}

TEST(Signature, SaysNothingWhereItCannotTell) {
  const auto of = [](const char* source) { return refusal(plan_of(source, {scalar("float2")})); };
  EXPECT_EQ(of("kernel void k(int x) {"), "");
  EXPECT_EQ(of("kernel void other(int x) {}"), "");
  EXPECT_EQ(of("kernel void k(int x, int y) {}"), "");
  EXPECT_EQ(of("typedef float v __attribute__((ext_vector_type(2))); kernel void k(v x) {}"), "");
  EXPECT_EQ(of("#ifdef cl_khr_fp16\n#define T float2\n#else\n#define T int\n#endif\n"
               "kernel void k(T x) {}"),
            "");
  // No other attribute, no body and no driver's macro elsewhere hides a declaration.
  EXPECT_NE(of("kernel __attribute__((vec_type_hint(int))) void k(int vector_size) {}"), "");
  EXPECT_NE(of("kernel void k(int x) { end: goto end; }"), "");
  EXPECT_NE(of("#ifdef cl_khr_fp16\n#define H half\n#endif\nkernel void k(int x) {}"), "");
}

std::vector<uint32_t> alignments(v1::Plan plan) {
  set_alignments(plan, {});
  std::vector<uint32_t> all;
  for (const v1::PlanArgument& argument : plan.arguments()) {
    if (argument.kind() == Argument::BUFFER) all.push_back(argument.alignment_bytes());
  }
  return all;
}

TEST(Alignment, ComesFromDeclaredTypes) {
  EXPECT_THAT(alignments(plan_of(R"(
      typedef struct { char c; float2 v[2]; } S;
      kernel void k(global float3* a, constant double* b, global S* c, global void* d) {})",
                                 std::vector(4, buffer("bytes")))),
              ElementsAre(16, 8, 8, 1));
}

TEST(Alignment, FollowsPointersToTheirCasts) {
  const std::string helpers = R"(
    #define G global float
    #define AT(n, p) (*(global float##n*)(p))
    typedef struct { G* p; } Box;
    constant float table[4] = {1, 2, 3, 4};
    float first(G* p, int width) { return width == 4 ? AT(4, p).x : *p; }
    G* past(G* p) { return p + 4; }
    void aim(G** p, G* q) { *p = q; })";
  for (const auto& [body, expected] : std::vector<std::pair<std::string, std::vector<uint32_t>>>{
           {"a[0] = b[c[0]];", {4, 4, 4}},
           {"vstore8(vload8(0, b), 0, a);", {4, 4, 4}},
           {"AT(8, c[0] + a) = AT(2, &b[n]).x;", {32, 8, 4}},
           {"G* p = n ? a : b; p += 4; AT(4, p) = 0;", {16, 16, 4}},
           {"G* p = a; for (int i = 0; i < n; ++i) { AT(4, p) = 0; p = b; }", {16, 16, 4}},
           {"G* p; p = b; global float16* q = (global void*)p;", {4, 64, 4}},
           {"AT(4, past(b)) = 0;", {4, 16, 4}},
           {"a[0] = first(a, 1) + first(b, WIDTH);", {4, 16, 4}},
           {"if (WIDTH == 8 && n) AT(8, a) = 0; else AT(2, a) = 0;", {8, 4, 4}},
           {"int w = 1; if (n) w = 4; if (w == 4) AT(4, a) = 0;", {16, 4, 4}},
           {"local float t[8]; float u[8]; *(local float8*)t = *(float8*)&u[0];", {4, 4, 4}},
           {"a[0] = ((constant float4*)table)->x;", {4, 4, 4}},
           // These cannot be followed.
           {"Box box = {a}; AT(4, box.p) = 0;", {16, 16, 16}},
           {"G* p = a; aim(&p, b); AT(2, p) = 0;", {8, 8, 8}},
           // These are not known.
           {"if ((size_t)a % 16 == 0) AT(4, a) = 0;", {0, 4, 4}},
           {"end: goto end;", {0, 0, 0}},
           {"typedef struct __attribute__((aligned(32))) { float f; } S;", {0, 0, 0}},
           {"\n#ifdef __AVX__\nAT(8, a) = 0;\n#endif\n", {0, 0, 0}}}) {
    const std::string source =
        fmt::format("{}\nkernel void k(G* a, G* b, global int* c, int n) {{ {} }}", helpers, body);
    EXPECT_THAT(
        alignments(plan_of(source, {buffer("float"), buffer("float"), buffer("int"), scalar("int")},
                           "-DWIDTH=4")),
        ElementsAreArray(expected))
        << body;
  }
}

TEST(Alignment, GivesUpOnCallsThatMultiply) {
  std::string source = "void f0(global float* p) {}\n";
  for (int i = 1; i < 40; ++i) {
    source += fmt::format("void f{0}(global float* p) {{ f{1}(p); f{1}(p); }}\n", i, i - 1);
  }
  source += "kernel void k(global float* a) { f39(a); }";
  EXPECT_THAT(alignments(plan_of(source, {buffer("float")})), ElementsAre(0));
}

Task task_for(const v1::Spec& spec, const Problem& problem = {}) {
  v1::Group group;
  *group.mutable_spec() = spec;
  *group.mutable_problem() = to_proto(problem);
  return Task(group);
}

TEST(Alignment, FollowsABuiltInsVectorWidth) {
  const Task task = task_for(built_in("scan"));
  Config config = default_config(task).config;
  for (const int width : {1, 4}) {
    config["VW"] = width;
    const std::vector<uint32_t> found = alignments(make_plan(task, config));
    EXPECT_THAT(std::span(found).first(2), ElementsAre(4 * width, 4 * width));
  }
  // Matrices of odd sizes are read an element at a time.
  const Task odd = task_for(built_in("gemm"), {{"m", 101}, {"n", 103}, {"k", 105}});
  EXPECT_THAT(alignments(make_plan(odd, default_config(odd).config)), ElementsAre(4, 4, 4));
}

TEST(Signature, TakesEveryBuiltInAndCorpusKernel) {
  std::vector<Task> tasks;
  for (const std::string& name : built_in_names()) {
    tasks.push_back(task_for(built_in(name)));
    tasks.push_back(task_for(built_in(name), {{"precision", "f64"}}));
  }
  const size_t built_ins = tasks.size();
  for (const auto& file : std::filesystem::recursive_directory_iterator("datasets/corpus")) {
    if (file.path().stem() != "kernel") continue;
    tasks.push_back(task_for(load_spec_file(file.path().parent_path() / "spec.toml").spec));
  }
  ASSERT_GT(tasks.size(), built_ins);
  for (const Task& task : tasks) {
    SCOPED_TRACE(task.spec().name());
    const Config config = default_config(task).config;
    v1::Plan plan = make_plan(task, config);
    EXPECT_EQ(refusal(plan), "");
    EXPECT_EQ(refusal(make_reference_plan(task, config).value()), "");
    const bool is_known = plan.program().source().find("vloada_") == std::string::npos;
    if (task.spec().backend() == v1::OPENCL) {
      EXPECT_EQ(std::ranges::min(alignments(plan)) > 0, is_known);
    }
    // Which shows that the source was read.
    plan.mutable_arguments(plan.launches(0).arguments(0))->set_kind(Argument::SAMPLER);
    EXPECT_NE(refusal(plan), "");
  }
}

}  // namespace
}  // namespace shortlist::kernels
