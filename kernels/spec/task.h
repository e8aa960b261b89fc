#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/base/value.h"
#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::kernels {

// An axis has fewer values than this, so that an index into them fits 16 bits.
inline constexpr uint16_t kMaxValues = UINT16_MAX;

// One direction in which configs differ: a parameter, or the variant.
struct Axis {
  std::string name;
  // Those of every variant, in the spec's order.
  std::vector<Value> values;
};

// A config as one value for each axis, None where its variant lacks the parameter.
using Point = std::vector<Value>;

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// What a config asks of the device, by the spec alone. What the spec does not say is kUnknown.
struct Shape {
  // Of the main launch: the first whose local size depends on a parameter, else the first.
  std::array<double, 3> global{kUnknown, kUnknown, kUnknown};
  std::array<double, 3> local{kUnknown, kUnknown, kUnknown};
  double launches = kUnknown;
  double scratch_bytes = kUnknown;
  // Local arguments of the main launch, plus the hint.
  double local_bytes = kUnknown;
  // The other hints. See v1::Hints.
  double operations = kUnknown;
  double global_traffic_bytes = kUnknown;
  double local_traffic_bytes = kUnknown;
  double registers = kUnknown;
  double vector_width = kUnknown;
  double barriers = kUnknown;
  double unrolled_operations = kUnknown;
};

// A spec bound to a problem and a device, with its expressions compiled. It is immutable, cheap to
// copy and safe to share among threads.
class Task {
 public:
  // Completes the problem with its defaults, and converts text to each key's type. Throws BadInput
  // for an unsound spec, an unknown key, a size out of bounds or a requirement that is not met. A
  // device with no name is no device: it has no limits, and conditions on it count as true.
  explicit Task(v1::Group group);

  // With the completed problem.
  const v1::Group& group() const;
  const v1::Spec& spec() const { return group().spec(); }
  const v1::Device& device() const { return group().device(); }
  const Problem& problem() const;

  // The variant first, if the spec names its variants.
  const std::vector<Axis>& axes() const;
  // The values need not be the spec's, since old timings outlive edits.
  Point point(const Config& config) const;
  Config config(std::span<const Value> point) const;

  // Whether the config has the spec's values, meets its conditions and is in the device's limits.
  bool is_valid(const Config& config) const;

  // Quick enough for every config of a space. An expression that fails gives kUnknown.
  Shape shape(std::span<const Value> point) const;

  // The value of an expression of the problem and the device.
  Value evaluate(const std::string& expression) const;
  // The same for an expression that may also use `i`. The function is for one thread.
  std::function<Value(int64_t i)> generator(const std::string& expression) const;

  // The compiled form, which the rest of this module works on.
  struct Compiled;
  const Compiled& compiled() const { return *compiled_; }

 private:
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace shortlist::kernels
