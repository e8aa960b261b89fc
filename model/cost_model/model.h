#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/spec/task.h"
#include "shortlist/v1/model.pb.h"

namespace shortlist::model {

// What has been learnt from timings. It is immutable, cheap to copy and safe to share among
// threads, so a request keeps its model while a new one is swapped in.
class Model {
 public:
  // One that has seen no timings, and ranks by rules of thumb.
  Model();

  // Throws std::runtime_error, with the reason, if the bytes are damaged or incompatible.
  static Model load(std::string_view bytes);
  std::string save() const;

  // Its version and whether it is active are the store's to say, and are not set here.
  const v1::ModelInfo& info() const;

  // The best `count` configs of the task's space, best first.
  std::vector<v1::Prediction> predict(const kernels::Task& task, size_t count) const;
  v1::Explanation explain(const kernels::Task& task) const;

  // The learnt state, which the rest of this module works on.
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace shortlist::model
