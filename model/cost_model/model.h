#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "shortlist/v1/model.pb.h"

namespace shortlist::model {

// A stored model uses a feature that has gone, or that means something else now.
class OutdatedModel : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What has been learnt from timings. It is immutable, cheap to copy and safe to share among
// threads, so a request keeps its model while a new one is swapped in.
class Model {
 public:
  // One that has seen no timings, and ranks by rules of thumb.
  Model();

  // Throws OutdatedModel, or std::runtime_error if the bytes are damaged or incompatible.
  static Model load(std::string_view bytes);
  std::string save() const;

  // Its version and whether it is active are the store's to say, and are not set here.
  const v1::ModelInfo& info() const;

  // Whether it has learnt from timings of this kernel.
  bool knows(const v1::Spec& spec) const;

  // False if features have been added since it was trained. It predicts without those.
  bool has_every_feature() const;
  // The same model, with the shipped general boosters in place of any that are absent or lack
  // features.
  Model updated_from(const std::function<Model()>& load_shipped) const;

  // The learnt state, which the rest of this module works on.
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace shortlist::model
