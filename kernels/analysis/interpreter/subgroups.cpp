// What whole subgroups run, beside what one work-item does.

#include <algorithm>
#include <cmath>

#include "kernels/analysis/interpreter/interpreter.h"

namespace shortlist::kernels::analysis {
namespace {

// No GPU divides in one instruction. These are the lengths of the usual sequences.
constexpr double kIntegerDivision = 20;
constexpr double kDivisionByConstant = 3;
// Its record is as large as this many steps' work.
constexpr size_t kStepsPerMemoryOperation = 8;

Operation::Kind kind_of(const Type* type) {
  if (type->kind != Type::Kind::kFloat) return Operation::Kind::kInteger;
  return type->component_bytes == 8 ? Operation::Kind::kDouble : Operation::Kind::kFloat;
}

bool differs_among_lanes(const AbstractValue& condition, SampleMask active) {
  if (condition.known == Known::kNever) return (condition.origin.directions & kLocalIds) != 0;
  SampleMask holds = 0;
  for (int lane = 0; lane < kSampledLanes; ++lane) {
    holds |= SampleMask{condition.of_sample(lane) != 0} << lane;
  }
  return (holds & active) != 0 && (~holds & active & kLaneBits) != 0;
}

}  // namespace

SampleMask Interpreter::all_samples() const {
  const double size = launch_.local[0] * launch_.local[1] * launch_.local[2];
  SampleMask mask = 0;
  for (int i = 0; i < kSampleCount; ++i) mask |= SampleMask{sampled_id(i) < size} << i;
  return mask;
}

// The first subgroup has the most of its lanes' values. Each later sample stands for the subgroups
// up to the next.
double Interpreter::subgroup_mean(const std::function<double(int)>& value) const {
  const double subgroups =
      std::ceil(launch_.local[0] * launch_.local[1] * launch_.local[2] / kSampledLanes);
  double sum = 0;
  for (int lane = 0; lane < kSampledLanes; ++lane) sum = std::max(sum, value(lane));
  for (int sample = kSampledLanes; sample < kSampleCount; ++sample) {
    const double first = 1.0 * sampled_id(sample) / kSampledLanes;
    const double end = sample + 1 < kSampleCount ? std::min(2 * first, subgroups) : subgroups;
    if (end > first) sum += (end - first) * value(sample);
  }
  return sum / subgroups;
}

Site Interpreter::restricted(const Site& site, SampleMask active) const {
  if (active == site.active) return site;
  if (active == 0) return {site.loop, 0, 0, 0};
  const auto share = [&](SampleMask mask) {
    return subgroup_mean([&](int sample) { return has_sample(mask, sample) ? 1.0 : 0.0; });
  };
  return {site.loop, static_cast<float>(site.mean * share(active) / share(site.active)), site.most,
          active};
}

// A subgroup runs an arm if any of its lanes does.
Site Interpreter::site_of_arm(const AbstractValue& condition, bool side) const {
  Site site = weight_.site;
  if (condition.known == Known::kNever) {
    if (condition.origin.directions & kLocalIds) return site;
    site.mean /= 2;
    site.most /= 2;
    return site;
  }
  const auto goes = [&](int sample) { return (condition.of_sample(sample) != 0) == side; };
  SampleMask active = 0;
  for (int i = 0; i < kSampledLanes; ++i) active |= SampleMask{goes(i)} << i;
  active &= site.active;
  for (int i = kSampledLanes; i < kSampleCount; ++i) {
    // One that starts as the first does is taken to go on like it.
    active |= SampleMask{goes(i) || (!goes(0) && (active & kLaneBits) != 0)} << i;
  }
  return restricted(site, active & site.active);
}

void Interpreter::note_branch(const AbstractValue& condition) {
  count(features_.branches);
  note_operation(differs_among_lanes(condition, weight_.site.active)
                     ? Operation::Kind::kDivergentBranch
                     : Operation::Kind::kBranch,
                 1, condition);
}

void Interpreter::note_operation(Operation::Kind kind, double instructions,
                                 const AbstractValue& result) {
  if (weight_.site.most == 0) return;
  trace_.operations.push_back({weight_.site, kind, static_cast<float>(instructions), result.known,
                               result.origin.directions, result.bent});
}

void Interpreter::note_arithmetic(Operator op, const AbstractValue& a, const AbstractValue& b,
                                  const AbstractValue& result) {
  const Type* const type = common_type(a.type, b.type);
  const bool adds = op == Operator::kAdd || op == Operator::kSubtract;
  if (adds && (a.is_product || b.is_product)) {
    // The multiplication stands for both, unless it is worked out less often.
    const AbstractValue& product = a.is_product ? a : b;
    if (product.known == Known::kNever ||
        (product.known == result.known && product.origin.directions == result.origin.directions)) {
      return;
    }
  }
  double each = 1;
  if (op == Operator::kDivide || op == Operator::kRemainder) {
    if (type->kind == Type::Kind::kFloat) {
      return note_operation(Operation::Kind::kSpecial, type->lanes, result);
    }
    if (b.known != Known::kAlways) {
      each = kIntegerDivision;
    } else if (std::exp2(std::round(std::log2(b.here()))) != b.here()) {
      each = kDivisionByConstant;
    }
  }
  note_operation(kind_of(type), each * type->lanes, result);
}

void Interpreter::note_builtin(const Type* type, double each, bool special) {
  count_operations(type, each, special);
  note_operation(special ? Operation::Kind::kSpecial : kind_of(type), each * type->lanes,
                 {.known = Known::kNever});
}

void Interpreter::note_memory(MemoryOperation::Kind kind, const Place& place) {
  if (place.address.object >= 0) {
    trace_.used_local_bytes += std::exchange(objects_[place.address.object].unused_local_bytes, 0);
  }
  if (weight_.site.most == 0) return;
  if (place.address.space == AddressSpace::kPrivate &&
      !trace_.private_arrays.contains(place.address.object)) {
    return;
  }
  spend(kStepsPerMemoryOperation);
  trace_.memory_operations.push_back({weight_.site, kind, place.address, layout(place.type).bytes});
}

}  // namespace shortlist::kernels::analysis
