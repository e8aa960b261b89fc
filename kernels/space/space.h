#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/spec/task.h"

namespace shortlist::kernels {

// A task's valid configs: all of them or, if they are too many, a sample. Their order is the same
// on every run.
class Space {
 public:
  // In a row, for a parameter that the config's variant lacks.
  static constexpr uint16_t kAbsent = kMaxValues;

  struct Options {
    // A space with more valid configs than this is sampled.
    size_t max_configs = 500'000;
    size_t sample_size = 20'000;
    uint64_t seed = 0;
  };

  // Throws BadInput, naming the condition or limit that leaves nothing, if no config is valid.
  explicit Space(const Task& task) : Space(task, Options{}) {}
  Space(Task task, const Options& options);

  const Task& task() const { return task_; }
  size_t size() const { return size_; }
  // False for a sample.
  bool is_complete() const { return complete_; }

  // For each axis, the index of the config's value.
  std::span<const uint16_t> row(size_t index) const;
  // Overwrites `point`, so that a loop allocates nothing.
  void read(size_t index, Point& point) const;
  Config config(size_t index) const;

 private:
  Task task_;
  std::vector<uint16_t> rows_;
  size_t size_ = 0;
  bool complete_ = true;
};

// The valid configs that differ from `config` in one parameter. This is how a search leaves a
// sample. Of a parameter with many values it takes the near ones and a spread of the others.
std::vector<Config> neighbours(const Task& task, const Config& config);

// For each condition, the parameters that it depends on.
std::vector<std::vector<std::string>> linked_parameters(const Task& task);

struct DefaultConfig {
  Config config;
  // Empty if these are the spec's own defaults. Otherwise it says what was changed and why.
  std::string note;
};

// The spec's defaults or, where they are missing or not valid, the nearest valid config. It is the
// same every time. Throws like Space if there is none.
DefaultConfig default_config(const Task& task);

struct SpaceCount {
  // In decimal, since they can pass 64 bits.
  std::string cartesian;
  std::string valid;
  // False if `valid` is estimated from a sample.
  bool exact = true;
};

// By the spec's conditions alone, if the task has no device.
SpaceCount count_space(const Task& task);

}  // namespace shortlist::kernels
