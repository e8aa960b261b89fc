#include <fmt/format.h>

#include "datasets/formats/header/header_writer.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "tests/datasets/helpers.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::record;
using Stored = v1::ListChoicesResponse;

constexpr const char* kAppStart = R"(#include "choices.h"
#include <stdio.h>
#define EACH(c) \
  for (const shortlist_saved_choice* c = shortlist_saved_choices; c->kernel != NULL; ++c)
void ask(const char* kernel, const char* driver, const char* problem) {
  int is_exact;
  const shortlist_saved_choice* c = shortlist_saved_nearest(kernel, "Card", driver, problem, &is_exact);
  printf("%s%s|", is_exact ? "=" : "", c ? c->config : "none");
}
int main(void) {)";

// Builds a program around the header as C99 and as C++, and expects both to print the same.
// Returns the export's notes.
std::vector<std::string> expect_output(std::span<const Stored> stored, const std::string& body,
                                       const std::string& expected, const Present& present = {}) {
  const testing::TemporaryFolder folder;
  std::ostringstream header;
  std::vector<std::string> notes = write_header(header, stored, present);
  folder.write("choices.h", header.str());
  folder.write("app.c", kAppStart + body + "}\n");
  for (const char* compiler : {C_COMPILER " -std=c99", CXX_COMPILER " -x c++ -std=c++11"}) {
    const std::string command =
        fmt::format("cd '{}' && {} -Wall -Wextra -pedantic -Werror app.c && ./a.out > out",
                    folder.path().string(), compiler);
    EXPECT_EQ(std::system(command.c_str()), 0) << compiler;
    EXPECT_EQ(testing::contents(folder.path() / "out"), expected);
  }
  return notes;
}

v1::Device card(const std::string& driver = "1.0") {
  return record<v1::Device>("name: 'Card' type: 'gpu' driver: '" + driver + "'");
}

// `more` has keys of the top level, and may go on with tables.
v1::Spec spec_with(const std::string& more, const std::string& source = "// first") {
  return kernels::load_spec_text(R"(format = 1
      name = "scale"
      parameters.T = [1, 2, 4, 8]
      launch = [{ kernel = "scale", global = "n", local = "T" }]
      )" + more,
                                 source)
      .spec;
}

// Each is newer than the one before.
Stored made(const v1::Spec& spec, const kernels::Problem& problem, const kernels::Config& config,
            const v1::Device& device = card()) {
  static int64_t unix_ms = 0;
  Stored stored;
  *stored.mutable_group()->mutable_spec() = spec;
  *stored.mutable_group()->mutable_problem() = kernels::to_proto(problem);
  *stored.mutable_group()->mutable_device() = device;
  const kernels::Task task(stored.group());
  *stored.mutable_group() = task.group();
  stored.set_may_run_unchecked(true);
  v1::Choice& choice = *stored.mutable_choice();
  choice.set_kernel(spec.name());
  choice.set_device(device.name());
  choice.set_unix_ms(++unix_ms);
  *choice.mutable_problem() = task.group().problem();
  *choice.mutable_config() = kernels::to_proto(config);
  *choice.mutable_plan() = kernels::make_plan(task, config);
  choice.mutable_plan()->mutable_program()->clear_source();
  choice.mutable_plan()->mutable_program()->mutable_build_options()->append(" -cl-nv-verbose");
  return stored;
}

TEST(HeaderExport, HoldsThePlanAndKeepsTextAsText) {
  std::vector stored(2, record<Stored>(R"(choice {
      kernel: "scale" device: "Card" time_ms: 1.5
      problem { key: "n" value { integer: 64 } } config { key: "T" value { integer: 2 } }
      plan {
        arguments { name: "a" kind: SCALAR type: "float" value: "\x00\x00\x20\x40" }
        arguments { name: "sums" kind: BUFFER access: SCRATCH size_bytes: 5000000000
                    alignment_bytes: 16 }
        arguments { name: "s" kind: SAMPLER sampler { addressing: REPEAT linear: true } }
        launches { kernel: "first" global: [64, 8] local: [16, 2] arguments: [1, 0] }
        launches { kernel: "second" global: 4 }
      } })"));
  const std::string awkward = "\"; */ /* \\ ?\?/ é\0017\n#error";
  stored[0].mutable_choice()->mutable_plan()->mutable_program()->set_build_options(awkward);
  stored[0].mutable_choice()->add_doubts(awkward);
  stored[1].mutable_choice()->set_device(awkward);
  expect_output(stored, R"(
      const shortlist_saved_choice* c = shortlist_saved_find("scale", "Card", "n=64");
      const shortlist_saved_launch* l = c->launches;
      float a;
      memcpy(&a, c->arguments[l->arguments[1]].value, c->arguments[0].size_bytes);
      printf("%s %g %g %llu %u %d %x %x|", c->config, c->time_ms, a, c->arguments[1].size_bytes,
             c->arguments[1].alignment_bytes, c->arguments[1].access == SHORTLIST_SAVED_SCRATCH,
             c->arguments[2].sampler[1], c->arguments[2].sampler[2]);
      for (; l < c->launches + c->launch_count; ++l)
        printf("%s %u %zu %zu %zu %u|", l->kernel, l->dimensions, l->global_size[0],
               l->global_size[1], l->local_size[0], l->argument_count);
      printf("%d|%s|%s|%s", !shortlist_saved_find("scale", NULL, "n=6"),
             shortlist_saved_find("scale", NULL, NULL)->device, c->build_options, c->doubts[0]);)",
                "T=2 1.5 2.5 5000000000 16 1 1133 1141|first 2 64 8 16 2|second 1 4 1 0 0|1|" +
                    awkward + "|" + awkward + "|" + awkward);
}

TEST(HeaderExport, CompilesWithNoChoices) {
  expect_output({}, R"(printf("%d", SHORTLIST_SAVED_COUNT); ask("scale", NULL, "");)", "0none|");
}

TEST(HeaderExport, HasEveryMacroAndTheSourceButNotTheDaemonsOption) {
  v1::Spec spec = spec_with("problem.n = 8\noptions = ['-w']\ndefine = { A = 7, B = \"'1 + 2'\" }");
  spec.set_source("\"; */ \\ ?\?/ é\0017\n" + std::string(5000, 'x'));
  std::vector stored{made(spec, {}, {{"T", 2}}), made(spec, {{"n", 16}}, {{"T", 4}})};
  stored[1].clear_group();
  const auto notes = expect_output(stored, R"(EACH(c) {
      printf("%s %u %d %u %d|", c->build_options, c->preamble_count, c->source == c->program,
             c->doubt_count, shortlist_saved_is_stale(c, 0, NULL, NULL, NULL));
      for (unsigned i = 0; i < c->program_count; ++i) fputs(c->program[i], stdout); })",
                                   "-w -DT=2 -DA=7 2 1 0 1|#define B 1 + 2\n#line 1\n" +
                                       spec.source() + "-w -DT=4 -DA=7 0 1 1 1|");
  EXPECT_THAT(notes, ElementsAre(HasSubstr("doubt about the choice for scale n=16 on Card")));
}

TEST(HeaderExport, KeepsCudaChoicesApartAndGivesTheirGrids) {
  const std::string source = "#include <stdint.h>\ntemplate <int T> __global__ void scale() {}\n";
  const v1::Spec spec = kernels::load_spec_text(R"(format = 1
      name = "scale"
      backend = "cuda"
      options = ["--use_fast_math"]
      problem = { n = 64, m = 1 }
      parameters.T = [8]
      define.A = 7
      launch = [{ kernel = "scale<T>", grid = "n // T", block = ["T", 2], shared = "16 * m", cluster = 2 }])",
                                                source)
                            .spec;
  v1::Device device = card();
  device.set_backend("cuda");
  device.set_architecture("sm_90");
  const std::vector stored{made(spec_with("problem.n = 64"), {}, {{"T", 2}}),
                           made(spec, {}, {{"T", 8}}, device)};
  const auto notes =
      expect_output(stored, R"(
      const shortlist_saved_choice* c = shortlist_saved_find_cuda("scale", "Card", NULL);
      const shortlist_saved_launch* l = c->launches;
      const char* text = "#include <stdint.h>\ntemplate <int T> __global__ void scale() {}";
      const char* problems[] = {"n=32", "n=24", "m=2"};
      int is_exact;
      printf("%d %d %s|", SHORTLIST_SAVED_COUNT, SHORTLIST_SAVED_CUDA_COUNT,
             shortlist_saved_find("scale", "Card", NULL)->config);
      printf("%s %s %s %u %s|", c->architecture, c->names[0], c->options[0], c->option_count, l->kernel);
      printf("%u %u %u %u %u %u %u|", l->grid[0], l->grid[1], l->block[0], l->block[1],
             l->shared_bytes, l->cluster[0], l->cluster[1]);
      for (unsigned i = 0; i < c->preamble_count; ++i) fputs(c->program[i], stdout);
      for (int i = 0; i < 3; ++i)
        printf("%d", !!shortlist_saved_nearest_cuda("scale", NULL, NULL, problems[i], &is_exact));
      printf("|%d", shortlist_saved_is_stale(c, 1, &text, NULL, NULL));)",
                    "1 1 T=2|sm_90 scale<8> --use_fast_math 1 scale<8>|8 1 8 2 16 2 1|"
                    "#include <cuda_runtime.h>\n#undef A\n#define A 7\n#line 1\n100|0");
  EXPECT_THAT(notes, IsEmpty());
}

TEST(HeaderExport, MarksDoubtsPinsAndChallengesAndLetsNoneOfTheDoubtfulStandIn) {
  const v1::Spec spec = spec_with("problem.n = 8");
  std::vector stored{made(spec, {{"n", 8}}, {{"T", 1}}), made(spec, {{"n", 16}}, {{"T", 2}}),
                     made(spec, {{"n", 32}}, {{"T", 4}})};
  stored[0].mutable_choice()->set_pinned(true);
  stored[1].mutable_choice()->add_doubts("two configs disagree");
  stored[2].mutable_choice()->set_challenged(true);
  const auto notes = expect_output(stored, R"(
      EACH(c) printf("%d%u%d|", c->pinned, c->doubt_count, c->challenged);
      ask("scale", NULL, "n=24"); ask("scale", NULL, "n=16");)",
                                   "100|010|001|T=1|=T=2|");
  EXPECT_THAT(notes,
              ElementsAre("there is a doubt about the choice for scale n=16 on Card: two configs "
                          "disagree",
                          "a later trial speaks against the choice for scale n=32 on Card: tune it "
                          "again"));
  std::ostringstream header;
  write_header(header, stored);
  EXPECT_THAT(header.str(), HasSubstr("doubt about this choice: \"two configs disagree\" */"));
}

// The configs' values of T, in the header's order.
std::string kept(const CurrentChoices& current) {
  std::string values;
  for (const Stored* one : current.choices) {
    values += std::to_string(one->choice().config().at("T").integer());
  }
  return values;
}

TEST(CurrentChoices, AreThoseOfTheNewestSpecOrOfTheOneGiven) {
  const v1::Spec old = spec_with("problem.n = 8");
  for (const v1::Spec& edited :
       {spec_with("problem.n = 16", "// second"), spec_with("problem.n = 8\ndefine.A = 1")}) {
    std::vector stored{made(old, {{"n", 8}}, {{"T", 1}}), made(old, {{"n", 16}}, {{"T", 2}}),
                       made(edited, {{"n", 8}}, {{"T", 4}})};
    // A store lists a choice last once it is rewritten, as when it is challenged.
    std::swap(stored[0], stored[2]);
    const CurrentChoices current = current_choices(stored, {});
    EXPECT_EQ(kept(current), "4");
    EXPECT_THAT(current.notes, ElementsAre(HasSubstr("scale n=16 on Card is left out")));
    EXPECT_EQ(kept(current_choices(stored, {.spec = old})), "12");
  }
}

TEST(CurrentChoices, IncludeThoseOfAProgramThatMakesASpecForEachProblem) {
  const std::vector stored{made(spec_with("problem.n = 8"), {}, {{"T", 1}}),
                           made(spec_with("problem.n = 16"), {}, {{"T", 2}})};
  EXPECT_EQ(kept(current_choices(stored, {})), "12");
}

TEST(CurrentChoices, PreferTheDriverThatTheDeviceHasNow) {
  const v1::Spec spec = spec_with("problem.n = 8");
  const std::vector stored{made(spec, {}, {{"T", 1}}), made(spec, {}, {{"T", 2}}, card("2.0")),
                           made(spec, {{"n", 16}}, {{"T", 4}}, card("2.0"))};
  const CurrentChoices rolled_back = current_choices(stored, {.devices = {card()}});
  EXPECT_EQ(kept(rolled_back), "14");
  EXPECT_THAT(rolled_back.notes, ElementsAre(HasSubstr("n=16 on Card was made with driver 2.0")));
  const CurrentChoices elsewhere = current_choices(stored, {});
  EXPECT_EQ(kept(elsewhere), "24");
  EXPECT_THAT(elsewhere.notes, IsEmpty());
}

TEST(HeaderLookup, PrefersThePlainObjective) {
  const v1::Spec spec = spec_with("problem.n = 8");
  std::vector stored{made(spec, {}, {{"T", 1}}), made(spec, {}, {{"T", 2}})};
  stored[1].mutable_choice()->set_expected_launches(3);
  expect_output(stored, R"(
      EACH(c) printf("%llu|", c->expected_launches);
      printf("%s|", shortlist_saved_find("scale", NULL, "n=8")->config);
      ask("scale", NULL, "n=8"); ask("scale", NULL, "n=16");)",
                "3|0|T=1|=T=1|T=1|");
}

TEST(HeaderLookup, GivesTheNearestByRatiosWhereThatIsAllowed) {
  const v1::Spec spec = spec_with("problem = { m = 64, n = 64, mode = ['a', 'a,b'] }");
  std::vector stored{made(spec, {{"m", 1}, {"n", 4096}}, {{"T", 1}}),
                     made(spec, {{"m", 100}, {"n", 128}}, {{"T", 8}}),
                     made(spec, {{"mode", "a,b"}}, {{"T", 2}})};
  stored[2].set_may_run_unchecked(false);
  const std::vector<std::pair<std::string, std::string>> answers{
      {"", "T=8"},
      {"n=3000,m=2", "T=1"},
      {"m=100,n=127", "T=1"},
      {"n=128,m=100", "=T=8"},
      {" n = 128 , m=100 ", "=T=8"},
      {"mode=a,b,m=64", "=T=2"},
      {"mode=a,b,m=65", "none"},
      {"mode=c", "none"},
      {"k=1", "none"},
      {"m=0", "none"},
      {"m=", "none"},
      {"m", "none"},
      {"m=6x", "none"},
      {"m=1,m=2", "none"},
      {"m=-99999999999999999999", "none"}};
  std::string body = R"(ask("scale", "2.0", ""); ask("scale", "2.0", "m=100,n=128");)";
  std::string expected = "none|=T=8|";
  for (const auto& [problem, answer] : answers) {
    body += fmt::format(R"(ask("scale", "1.0", "{}");)", problem);
    expected += answer + "|";
  }
  expect_output(stored, body, expected);
}

// Whether the spec's own evaluator finds that the choice's program is right for the problem.
bool serves(const Stored& stored, const kernels::Problem& problem) {
  v1::Group group = stored.group();
  *group.mutable_problem() = kernels::to_proto(problem);
  const kernels::Config config = kernels::from_proto(stored.choice().config());
  try {
    const kernels::Task task(group);
    const v1::Plan plan = kernels::make_plan(task, config);
    const auto divides = [](const v1::PlanLaunch& launch) {
      return launch.global(0) % launch.local(0) == 0;
    };
    return task.is_valid(config) && std::ranges::all_of(plan.launches(), divides) &&
           plan.program().build_options() + " -cl-nv-verbose" ==
               stored.choice().plan().program().build_options();
  } catch (const kernels::BadInput&) {
    return false;
  }
}

// Asks each choice, whose kernels' names differ, for 1 to 100 as the value of `key`.
void expect_the_evaluators_answers(std::span<const Stored> stored, const std::string& key) {
  std::string expected;
  for (const Stored& one : stored) {
    std::string row;
    for (int size = 1; size <= 100; ++size) row += serves(one, {{key, size}}) ? '1' : '0';
    EXPECT_GT(std::ranges::count(row, '1'), 1) << one.choice().kernel();
    expected += one.choice().kernel() + row + "\n";
  }
  expect_output(stored,
                R"(EACH(c) {
      fputs(c->kernel, stdout);
      for (int size = 1, is_exact; size <= 100; ++size) {
        char problem[32];
        sprintf(problem, ")" +
                    key + R"(=%d", size);
        putchar(shortlist_saved_nearest(c->kernel, NULL, NULL, problem, &is_exact) ? '1' : '0');
      }
      puts(""); })",
                expected);
}

TEST(HeaderLookup, AgreesWithTheEvaluatorOnConditionsRequirementsBoundsAndMacros) {
  std::vector<Stored> stored;
  for (const std::string more :
       {"conditions = ['(n - 50) // 7 % 3 == 2 or not n % -5 < -2']",
        "conditions = ['20 <= n <= 8 * T * T and n != 26', 'n ^ 3 > n & 12 | 1']",
        "conditions = ['120 // (n - 30) >= -30 if n > 10 else -n > -5']",
        "require = [{ condition = 'max(n, 30, T0) - min(n, 40) < 12' }]\nlet.T0 = 3",
        "define.WHOLE = 'round_up(n, 3 * T) == n'", "define.BLOCKS = 'ceil_div(n, 16)'",
        "define.TYPE = \"'float4' if n % 8 == 0 else 'float'\"",
        "problem.ld = { default = 'n + 1', min = 12, max = '100 - n' }"}) {
    v1::Spec spec = spec_with("problem.n = 24\n" + more);
    spec.set_name(fmt::format("k{}_", stored.size()));
    stored.push_back(made(spec, {}, {{"T", 2}}));
  }
  expect_the_evaluators_answers(stored, "n");
}

TEST(HeaderLookup, AgreesWithTheEvaluatorOnBuiltIns) {
  for (const auto& [name, key] : {std::pair("gemm", "m"), {"fft", "batch"}, {"transpose", "n"}}) {
    v1::Group group;
    *group.mutable_spec() = kernels::built_in(name);
    *group.mutable_device() = card();
    const kernels::Task task(group);
    const kernels::Config config = kernels::default_config(task).config;
    expect_the_evaluators_answers(std::vector{made(group.spec(), {}, config)}, key);
  }
}

TEST(HeaderLookup, RefusesWhatItCannotWorkOut) {
  const v1::Spec spec = spec_with(
      "problem = { n = 8, m = 9 }\nconditions = ['math.sqrt(m) < 4.5', 'n * n * n * n > 0']");
  expect_output(std::vector{made(spec, {}, {{"T", 1}})}, R"(
      ask("scale", NULL, "n=9"); ask("scale", NULL, "m=25"); ask("scale", NULL, "n=100000");)",
                "T=1|none|none|");
}

}  // namespace
}  // namespace shortlist::datasets
