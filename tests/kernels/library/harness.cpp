#include "tests/kernels/library/harness.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>

#include "kernels/base/files.h"
#include "kernels/base/records.h"
#include "kernels/device/query.h"
#include "kernels/expression/element_type.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "server/worker/opencl/context.h"
#include "server/worker/profiling/profiler.h"
#include "tests/support/cpu_device.h"

namespace shortlist::testing {
namespace {

using kernels::Task;

bool is_interpreted(const v1::Device& device) { return device.name().starts_with("Oclgrind"); }

// Oclgrind runs all of a tile, however little of it the problem fills, so the largest GEMM tiles
// would take it a minute each for a long k. It gets them with the short ones.
bool is_affordable(const Task& task, const kernels::Config& config) {
  constexpr int64_t kMostProducts = 64 * 64 * 140;
  if (!is_interpreted(task.device()) || !task.spec().name().starts_with("gemm") ||
      !config.contains("TN"))
    return true;
  return config.at("TM").integer() * config.at("TN").integer() * task.problem().at("k").integer() <=
         kMostProducts;
}

// Oclgrind compiles ten times as fast as PoCL.
int configs_per_variant(const v1::Device& device) {
  if (const char* asked = std::getenv("SHORTLIST_TEST_CONFIGS")) return std::stoi(asked);
  return is_interpreted(device) ? 6 : 1;
}

std::string to_bytes(const std::vector<double>& values, const kernels::ElementType& type) {
  std::string bytes(values.size() * type.component_bytes, '\0');
  for (size_t i = 0; i < values.size(); ++i) {
    kernels::encode(type, values[i], &bytes[i * type.component_bytes]);
  }
  return bytes;
}

// Gives the spec random inputs, and the outputs that the definition makes of them.
void add_data(v1::Group& group, const Definition& definition, std::mt19937& random) {
  const Task task(group);
  Host host{task.problem()};
  for (const v1::Argument& argument : task.spec().arguments()) {
    if (argument.kind() != v1::Argument::SCALAR) continue;
    host.arguments[argument.name()] = {task.evaluate(argument.fill().expression()).real()};
  }
  const auto entry = [&](const kernels::Memory& memory) {
    return std::ranges::find(*group.mutable_spec()->mutable_arguments(), memory.layout.name(),
                             &v1::Argument::name);
  };
  for (const kernels::Memory& memory : kernels::memories(task)) {
    const kernels::ElementType type = *kernels::parse_type(memory.layout.type());
    std::vector<double>& values = host.arguments[memory.layout.name()];
    values.resize(memory.layout.size_bytes() / type.component_bytes);
    const v1::Fill& fill = memory.argument->fill();
    std::uniform_real_distribution<float> draw(
        fill.has_random() ? task.evaluate(fill.random().low()).real() : 1000,
        fill.has_random() ? task.evaluate(fill.random().high()).real() : 2000);
    // With beta = 0, reading C would spread these.
    const bool is_unread = memory.layout.name() == "c" && host.at("beta", 0) == 0;
    for (double& value : values) value = is_unread ? NAN : draw(random);
    entry(memory)->mutable_fill()->set_raw(to_bytes(values, type));
  }
  definition(host);
  for (const kernels::Memory& memory : kernels::memories(task)) {
    if (memory.layout.access() == v1::Argument::IN) continue;
    entry(memory)->mutable_expected()->set_raw(
        to_bytes(host.arguments[memory.layout.name()], *kernels::parse_type(memory.layout.type())));
  }
}

void expect_right(worker::Profiler& profiler, v1::Plan plan, const std::string& name) {
  plan.mutable_program()->set_id(name);
  worker::Measure measure;
  *measure.add_plans() = std::move(plan);
  worker::Response response;
  profiler.measure(measure, response);
  EXPECT_EQ(response.trials(0).status(), v1::Trial::OK)
      << name << ": " << response.trials(0).message();
}

// Returns the variants that it ran.
std::set<std::string> check_spec(const v1::Spec& spec, const Definition& definition,
                                 const std::vector<kernels::Problem>& problems,
                                 const std::map<std::string, double>& scalars,
                                 const kernels::Config& only) {
  const worker::OpenClContext context(cpu_device());
  std::mt19937 random(1);
  std::set<std::string> variants;
  for (const kernels::Problem& problem : problems) {
    SCOPED_TRACE(kernels::to_string(problem));
    worker::Prepare prepare;
    v1::Group& group = *prepare.mutable_group();
    *group.mutable_spec() = spec;
    *group.mutable_problem() = kernels::to_proto(problem);
    *group.mutable_device() = context.device();
    for (v1::Argument& argument : *group.mutable_spec()->mutable_arguments()) {
      if (!scalars.contains(argument.name())) continue;
      argument.mutable_fill()->set_expression(kernels::Value(scalars.at(argument.name())).str());
    }
    add_data(group, definition, random);
    const Task task(group);
    worker::Profiler profiler(context, prepare, [](auto... /*step*/) {});
    expect_right(profiler,
                 *kernels::make_reference_plan(task, kernels::default_config(task).config),
                 "the reference");

    const kernels::Space space(task);
    std::map<uint16_t, std::vector<size_t>> by_variant;
    for (size_t i = 0; i < space.size(); ++i) {
      if (only.empty() || std::ranges::includes(space.config(i), only)) {
        by_variant[space.row(i)[0]].push_back(i);
      }
    }
    EXPECT_FALSE(by_variant.empty());
    for (const auto& [variant, rows] : by_variant) {
      variants.insert(space.config(rows.front()).at(kernels::kVariantKey).text());
      for (int i = 0; i < configs_per_variant(task.device()); ++i) {
        kernels::Config config;
        do {
          config = space.config(rows[random() % rows.size()]);
        } while (!is_affordable(task, config));
        expect_right(profiler, kernels::make_plan(task, config), kernels::to_string(config));
      }
    }
  }
  return variants;
}

bool needs_sm_90(const v1::Variant& variant) { return variant.name().starts_with("tensor"); }

void replace_once(std::string& text, const std::string& part, const std::string& replacement) {
  text.replace(text.find(part), part.size(), replacement);
}

}  // namespace

void check_kernel(const std::string& kernel, const Definition& definition,
                  const std::vector<kernels::Problem>& problems,
                  const std::map<std::string, double>& scalars, const kernels::Config& only) {
  const v1::Spec spec = kernels::built_in(kernel);
  const std::set<std::string> ran = check_spec(spec, definition, problems, scalars, only);
  if (!only.empty() || problems.size() == 1) return;
  const bool is_oclgrind = is_interpreted(kernels::query_device(cpu_device()()));
  for (const v1::Variant& variant : spec.variants()) {
    // scan offers look_back only on the drivers that it names.
    const bool is_barred = needs_sm_90(variant) || (variant.name() == "look_back" && is_oclgrind);
    EXPECT_EQ(ran.contains(variant.name()), !is_barred) << variant.name();
  }
}

void check_on_emulated_sm_90(const std::string& kernel, const std::string& variant,
                             const Definition& definition,
                             const std::vector<kernels::Problem>& problems,
                             const std::map<std::string, double>& scalars) {
  v1::Spec spec = kernels::built_in(kernel);
  v1::Variant& changed = *std::ranges::find(*spec.mutable_variants(), variant, &v1::Variant::name);
  std::string& source = *changed.mutable_source();
  replace_once(source, kernels::read_text_file("kernels/library/gemm/sm_90.cl"),
               kernels::read_text_file("tests/kernels/library/sm_90_emulated.cl"));
  replace_once(source, "__local real staged",
               "__local double fragments[6 * ITEMS]; __local real staged");
  // In place of the card, tiles that are quick to emulate.
  for (std::string& condition : *changed.mutable_conditions()) {
    if (condition.find("sm_90") == std::string::npos) continue;
    condition = "TM * TN <= 2048 and BUFFERS * TK * (TM + TN) <= 8192";
  }
  check_spec(spec, definition, problems, scalars, {{kernels::kVariantKey, variant}});
}

}  // namespace shortlist::testing
