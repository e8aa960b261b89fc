// The operations that convert, touch memory or call a built-in function.

#include "kernels/analysis/draft/symbolic_value.h"

namespace shortlist::kernels::analysis {

using Value = SymbolicValue;
using enum MacroUses::Use;

Value SymbolicOperations::converted(Value value, const Type* type) {
  if (type != nullptr && type->kind == Type::Kind::kFloat) {
    if (value.is_constant()) note(value.macros, kNumber | kReal);
    return unknown({.sources = Value::kFloat});
  }
  if (type == nullptr || type->is_number()) {
    value.sources &= ~Value::kFloat;
    return value;
  }
  // An offset in other elements says nothing about these.
  if (value.type != nullptr && value.type->element != type->element) value.most.reset();
  value.type = type;
  return value;
}

void SymbolicOperations::lose_track(const Value& pointer) {
  const bool may_write = pointer.type == nullptr || !pointer.type->read_only;
  for (const std::string& name : pointer.buffers) {
    BufferUse& use = evidence_.buffers[name];
    use.is_read = use.is_unbounded = true;
    use.is_written |= may_write;
  }
}

void SymbolicOperations::touch(const Value& address, bool BufferUse::* how) {
  if (address.is_local) {
    note(address.macros, kLocalLayout);
  } else if (!address.buffers.empty()) {
    note(address.macros, kGlobalAddress);
    note(address.pitches, kPitch);
    note(address.halos, kHalo);
  }
  for (const std::string& name : address.buffers) {
    BufferUse& use = evidence_.buffers[name];
    use.*how = true;
    use.is_unbounded |= !address.most;
    if (address.most && address.is_local) use.last_indexes.insert(*address.most);
  }
}

Value SymbolicOperations::builtin(const Builtin& function, std::vector<Value> arguments) {
  using enum Builtin::Kind;
  // Enough for any that is picked out below, even in a call that lacks some.
  constexpr size_t kMostArguments = 3;
  while (arguments.size() < kMostArguments) arguments.push_back(unknown());
  const Value& first = arguments[0];
  const Value& second = arguments[1];
  if (function.kind <= kGlobalOffset) return work_item_query(function.kind, first);
  if (function.kind == kSelect) return choose(arguments[2], second, first);
  for (const Value& argument : arguments) note(argument.macros, kNumber);
  const auto touch_at = [&](const Value& base, const Value& offset, bool BufferUse::* how) {
    touch(unknown(combine(Operator::kAdd, base, offset)), how);
  };
  switch (function.kind) {
    case kBarrier:
      evidence_.has_barrier = true;
      break;
    case kAtomic:
      touch(first, &BufferUse::is_updated_atomically);
      break;
    case kVectorLoad:
      touch_at(second, first, &BufferUse::is_read);
      break;
    case kVectorStore:
      touch_at(arguments[2], second, &BufferUse::is_written);
      break;
    case kImageRead:
    case kImageWrite:
      touch(first, function.kind == kImageRead ? &BufferUse::is_read : &BufferUse::is_written);
      break;
    case kGroupCopy:
    case kCopy:
      touch_at(first, {}, &BufferUse::is_written);
      touch_at(second, {}, &BufferUse::is_read);
      break;
    case kTileLoad:
    case kTileStore:
      touch_at(first, {},
               function.kind == kTileLoad ? &BufferUse::is_read : &BufferUse::is_written);
      break;
    case kMinimum:
      return combine(Operator::kMinimum, first, second);
    case kMaximum:
      return combine(Operator::kMaximum, first, second);
    case kClamp:
      return combine(Operator::kMinimum, combine(Operator::kMaximum, first, second), arguments[2]);
    case kMultiply:
      return combine(Operator::kMultiply, first, second);
    case kMultiplyAdd:
      return combine(Operator::kAdd, combine(Operator::kMultiply, first, second), arguments[2]);
    case kConvert:
      return converted(first, function.type);
    case kSpecial:
    case kArithmetic:
      // Such as the cosine from sincos().
      for (const Value& argument : arguments) touch(argument, &BufferUse::is_written);
      return unknown({.sources = first.sources & Value::kFloat});
    default:
      break;
  }
  return converted(unknown(), function.type);
}

}  // namespace shortlist::kernels::analysis
