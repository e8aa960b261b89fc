#pragma once

// Records for the tests of stores.

#include <string>
#include <vector>

#include "datasets/store/store.h"
#include "kernels/base/records.h"
#include "tests/datasets/helpers.h"

namespace shortlist::datasets {

inline v1::Group make_group(const std::string& kernel = "scale", int size = 64) {
  auto group = testing::record<v1::Group>(R"(
      spec { source: "kernel void f() {}" variants { parameters { name: "TILE" } } }
      device { name: "Card" index: 1 compute_units: 8 peak_gflops: 12.5 })");
  group.mutable_spec()->set_name(kernel);
  (*group.mutable_problem())["n"] = kernels::to_proto(kernels::Value(size));
  return group;
}

inline v1::Trial make_trial(const std::string& id) {
  auto trial = testing::record<v1::Trial>(R"(
      config { key: "TILE" value { integer: 4 } }
      status: OK time_ms: 1.5 times_ms: [1.5, 1.75] report { registers: 0 } unix_ms: 7)");
  trial.set_id(id);
  return trial;
}

inline std::vector<v1::Timings> make_timings(const v1::Group& group, int trials) {
  std::vector<v1::Timings> timings(1);
  *timings[0].mutable_group() = group;
  const v1::Trial trial = make_trial("");
  for (int i = trials; i > 0; --i) {
    *timings[0].add_trials() = trial;
    timings[0].mutable_trials()->rbegin()->set_id(std::to_string(i));
  }
  return timings;
}

inline v1::Program make_program(const std::string& id) {
  v1::Program program;
  program.set_id(id);
  program.set_source("source");
  program.set_build_options("-DTILE=4");
  program.set_binary(std::string(1000, '\0'));
  return program;
}

inline v1::Choice make_choice(const std::string& program_id) {
  auto choice = testing::record<v1::Choice>(R"(kernel: "scale" plan { launches { global: 64 } })");
  *choice.mutable_plan()->mutable_program() = make_program(program_id);
  return choice;
}

}  // namespace shortlist::datasets
