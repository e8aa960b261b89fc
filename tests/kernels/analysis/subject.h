#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "kernels/analysis/source_features.h"
#include "kernels/base/records.h"

namespace shortlist::kernels {

// A source with a kernel `k(out, a, b, n)`, and its launch.
struct Subject {
  std::string source;
  std::vector<std::string> global{"n"};
  std::vector<std::string> local{"64"};
  Settings macros;
  int n = 1024;
  v1::Backend backend = v1::OPENCL;
  std::string kernel = "k";
  std::string shared;
  std::vector<std::string> cluster;

  Task task(const v1::Device& device = {}) const {
    v1::Group group;
    *group.mutable_device() = device;
    v1::Spec& spec = *group.mutable_spec();
    spec.set_name("k");
    spec.set_source(source);
    spec.set_backend(backend);
    v1::ProblemKey& size = *spec.add_problem();
    size.set_name("n");
    size.set_default_value(std::to_string(n));
    v1::Variant& variant = *spec.add_variants();
    for (const auto& [name, value] : macros) {
      v1::Parameter& parameter = *variant.add_parameters();
      parameter.set_name(name);
      *parameter.add_values() = *parameter.mutable_default_value() = to_proto(value);
    }
    v1::Launch& launch = *variant.add_launches();
    launch.set_kernel(kernel);
    launch.set_shared_bytes(shared);
    launch.mutable_cluster()->Assign(cluster.begin(), cluster.end());
    launch.mutable_global()->Assign(global.begin(), global.end());
    launch.mutable_local()->Assign(local.begin(), local.end());
    for (const std::string name : {"out", "a", "b", "n"}) {
      v1::Argument& argument = *spec.add_arguments();
      argument.set_name(name);
      launch.add_arguments(name);
      if (name == "n") {
        argument.set_type("int");
        argument.mutable_fill()->set_expression("n");
      } else {
        argument.set_kind(v1::Argument::BUFFER);
        argument.set_type("float");
        argument.set_access(name == "out" ? v1::Argument::OUT : v1::Argument::IN);
        argument.add_size("n");
      }
    }
    return Task(std::move(group));
  }

  ConfigAnalysis analyse(const v1::Device& device = {}) const {
    const Task bound = task(device);
    return SourceAnalyser(bound).analyse(bound.point(macros));
  }

  SourceFeatures try_features(std::string& why) const {
    const ConfigAnalysis analysis = analyse();
    why = analysis.failure;
    return analysis.features;
  }

  LaunchCounts counts(const v1::Device& device = {}) const {
    return analyse(device).launches.at(0).counts;
  }

  SourceFeatures features() const {
    std::string why;
    const SourceFeatures found = try_features(why);
    EXPECT_EQ(why, "") << source;
    return found;
  }
};

inline std::string kernel_with(const std::string& body) {
  return "__kernel void k(__global float* out, __global const float* a, __global const float* b,\n"
         "                const int n) {\n" +
         body + "\n}\n";
}

// A kernel on a line of n work-items, where `i` is the global id and `l` the local id.
inline Subject on_line(const std::string& body, const std::string& before = "") {
  return {before + "\n" +
          kernel_with("const int i = get_global_id(0), l = get_local_id(0);\n" + body)};
}

// The same on a square, in groups of 16 by 16, with `x`, `y`, `lx` and `ly`.
inline Subject on_square(const std::string& body, const std::string& before = "") {
  return {before + "\n" +
              kernel_with("const int x = get_global_id(0), y = get_global_id(1);\n"
                          "const int lx = get_local_id(0), ly = get_local_id(1);\n" +
                          body),
          {"n", "n"},
          {"16", "16"}};
}

}  // namespace shortlist::kernels
