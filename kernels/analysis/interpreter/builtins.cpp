#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/analysis/interpreter/interpreter.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

using enum Builtin::Kind;

size_t fewest_arguments(Builtin::Kind kind) {
  switch (kind) {
    case kTileLoad:
    case kTileStore:
      return 5;
    case kMatrixProduct:
      return 4;
    case kCopy:
    case kVectorStore:
    case kImageWrite:
    case kGroupCopy:
    case kClamp:
    case kMultiplyAdd:
    case kSelect:
      return 3;
    case kMatrixLoad:
    case kVectorLoad:
    case kImageRead:
    case kMinimum:
    case kMaximum:
    case kMultiply:
    case kDot:
    case kDistance:
      return 2;
    case kFree:
    case kClusterSize:
    case kArithmetic:
      return 0;
    default:
      return 1;
  }
}

const AbstractValue& as_pointer(std::reference_wrapper<const AbstractValue> given) {
  const AbstractValue& argument = given;
  if (!argument.type->is_address()) throw AnalysisError("a built-in function needs a pointer");
  return argument;
}

Origin origin_of(std::span<const AbstractValue> arguments) {
  Origin origin;
  for (const AbstractValue& argument : arguments) origin.add(argument.origin);
  origin.computed = origin.buffers != 0;
  return origin;
}

}  // namespace

AbstractValue Interpreter::builtin(const Node& node) {
  const Builtin& function = node.builtin;
  if (node.children.size() < fewest_arguments(function.kind)) {
    throw AnalysisError("a built-in function has too few arguments");
  }
  std::vector<AbstractValue> arguments;
  arguments.reserve(node.children.size());
  for (const Node* argument : node.children) arguments.push_back(evaluate(*argument));

  if (function.kind <= kGlobalOffset) return work_item_query(function.kind, arguments[0]);
  if (function.kind <= kGroupCopy) return memory_builtin(function, arguments);
  if (function.kind >= kClusterSize) return cuda_builtin(function.kind, arguments);
  return arithmetic_builtin(function, arguments);
}

AbstractValue Interpreter::work_item_query(Builtin::Kind kind, const AbstractValue& dimension) {
  if (dimension.known == Known::kNever || !(dimension.here() >= 0 && dimension.here() <= 2)) {
    return opaque(int_type(), {kLocalIds | kGroupIds});
  }
  const int axis = static_cast<int>(dimension.here());
  const double local = launch_.local[axis];
  const double groups = launch_.groups[axis];
  const auto size = [](double value) { return uniform(value, int_type(), Known::kAtLaunch); };
  if (kind == kGlobalSize) return size(groups * local);
  if (kind == kLocalSize) return size(local);
  if (kind == kGroupCount) return size(groups);
  if (kind == kGlobalOffset) return size(0);

  const double per_group = kind == kGlobalId ? local : kind == kGroupId;
  AbstractValue id = size(std::floor(groups * launch_.position[axis]) * per_group);
  if (kind != kGroupId) id.at[kFirstLocalId + axis] += 1;
  id.at[kFirstGroupId + axis] += per_group;
  for (int sample = 0; kind != kGroupId && sample < kSampleCount; ++sample) {
    id.at[kDirectionCount + sample] += sample_ids_[axis][sample];
  }
  id.origin.directions = id.moving();
  trace_.ids |= id.origin.directions;
  return id;
}

AbstractValue Interpreter::memory_builtin(const Builtin& function,
                                          std::span<const AbstractValue> arguments) {
  if (function.kind == kBarrier) {
    count(features_.barriers);
    note_operation(Operation::Kind::kBarrier, 1, {.known = Known::kNever});
    return uniform(0);
  }
  if (function.kind == kAtomic) {
    const Place place{as_pointer(arguments[0]), arguments[0].type->element};
    const Origin data = origin_of(arguments.subspan(1));
    count(features_.atomics);
    note_memory(MemoryOperation::Kind::kAtomic, place);
    record(place, false, {});
    record(place, true, data);
    if (place.address.object >= 0) objects_[place.address.object].value.origin.add(data);
    return opaque(place.type, {kLocalIds | kGroupIds});
  }
  if (function.kind == kGroupCopy) {
    // The work-items take the elements in turn.
    const double work_items = launch_.local[0] * launch_.local[1] * launch_.local[2];
    const double each = std::ceil(std::max(arguments[2].here(), 0.0) / work_items);
    const AbstractValue id = work_item_query(kLocalId, uniform(0));
    const Weight outer = weight_;
    weight_.runs *= arguments[2].known == Known::kNever ? 1 : each;
    weight_.importance *= std::max(each, 1.0);
    weight_.site.mean *= std::max(each, 1.0);
    weight_.site.most *= std::max(each, 1.0);
    const AbstractValue value =
        load({advance(as_pointer(arguments[1]), id), arguments[1].type->element});
    store({advance(as_pointer(arguments[0]), id), value.type}, value);
    weight_ = outer;
    return uniform(0);
  }

  const bool reads = function.kind == kVectorLoad || function.kind == kImageRead;
  Place place;
  if (function.kind == kVectorLoad || function.kind == kVectorStore) {
    const AbstractValue& pointer = as_pointer(arguments[reads ? 1 : 2]);
    const AbstractValue& offset = arguments[reads ? 0 : 1];
    place = {advance(pointer, combine(Operator::kMultiply, offset, uniform(function.lanes))),
             with_lanes(pointer.type->element, function.lanes)};
  } else {
    place = {reads ? arguments.back() : arguments[1],
             reads ? function.type : arguments.back().type};
    const double pixel_bytes = layout(place.type).bytes;
    for (double& probe : place.address.at) probe *= pixel_bytes;
    place.address.space = AddressSpace::kGlobal;
    place.address.object = arguments[0].object;
  }
  if (reads) return load(place);
  store(place, function.kind == kVectorStore ? arguments[0] : arguments.back());
  return uniform(0);
}

AbstractValue Interpreter::arithmetic_builtin(const Builtin& function,
                                              std::span<const AbstractValue> arguments) {
  if (arguments.empty()) return opaque(int_type());
  const AbstractValue& first = arguments[0];
  const Type* const scalar = with_lanes(first.type, 1);
  const Type* const result_type = function.type != nullptr ? function.type : first.type;
  Origin origin = origin_of(arguments);
  switch (function.kind) {
    case kConvert: {
      AbstractValue value = first;
      convert(value, result_type);
      return value;
    }
    case kReinterpret:
      return opaque(result_type, first.origin);
    case kFree:
      origin.computed = first.origin.computed;
      return opaque(result_type, origin);
    case kMinimum:
      return operate(Operator::kMinimum, first, arguments[1]);
    case kMaximum:
      return operate(Operator::kMaximum, first, arguments[1]);
    case kClamp:
      return operate(Operator::kMinimum, operate(Operator::kMaximum, first, arguments[1]),
                     arguments[2]);
    case kMultiply:
      return operate(Operator::kMultiply, first, arguments[1]);
    case kMultiplyAdd:
      return operate(Operator::kAdd, operate(Operator::kMultiply, first, arguments[1]),
                     arguments[2]);
    case kSelect:
      note_builtin(first.type);
      return choose(arguments[2], arguments[1], first);
    case kDot:
      operate(Operator::kMultiply, first, arguments[1]);
      note_builtin(scalar, first.type->lanes - 1);
      return opaque(scalar, origin);
    case kDistance:
      operate(Operator::kSubtract, first, arguments[1]);
      [[fallthrough]];
    case kLength:
      note_builtin(scalar, 2 * first.type->lanes - 1);
      note_builtin(scalar, 1, true);
      return opaque(scalar, origin);
    case kCollective:
      origin.directions &= ~kLocalIds;
      [[fallthrough]];
    default:
      note_builtin(first.type, 1, function.kind == kSpecial);
      for (const AbstractValue& argument : arguments) {
        // Such as the cosine from sincos().
        if (argument.type->kind != Type::Kind::kPointer) continue;
        store({argument, argument.type->element}, opaque(argument.type->element, origin));
      }
      return opaque(first.type, origin);
  }
}

}  // namespace shortlist::kernels::analysis
