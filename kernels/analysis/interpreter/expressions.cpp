#include <algorithm>
#include <cmath>

#include "kernels/analysis/interpreter/interpreter.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

constexpr size_t kMaxRecords = 384;

const Type* swizzled(const Type* vector, std::string_view name) {
  if (name == "lo" || name == "hi" || name == "even" || name == "odd") {
    return with_lanes(vector, (vector->lanes + 1) / 2);
  }
  const bool numbered = name.starts_with('s') || name.starts_with('S');
  return with_lanes(vector, static_cast<int>(name.size()) - numbered);
}

bool is_place(const Node* node) {
  while (node->kind == Kind::kMember) node = node->children[0];
  return node->kind == Kind::kVariable || node->kind == Kind::kIndex;
}

double round_up(double bytes, double alignment) { return std::ceil(bytes / alignment) * alignment; }

}  // namespace

AbstractValue Interpreter::evaluate(const Node& node) {
  const Nesting nesting(depth_);
  spend(1);
  switch (node.kind) {
    case Kind::kNumber:
      return uniform(node.number, node.type);
    case Kind::kSymbol: {
      const std::optional<Number>& symbol = launch_.symbols[node.index];
      if (!symbol) throw AnalysisError(program_.symbols[node.index] + " is not defined");
      return std::isnan(symbol->value) ? opaque(symbol->type)
                                       : uniform(symbol->value, symbol->type);
    }
    case Kind::kVariable: {
      const Variable& variable = program_.variables[node.index];
      const bool is_shared = variable.space == AddressSpace::kLocal;
      if (variable.type->kind == Type::Kind::kArray || is_shared) return load(locate(node));
      return objects_[node.index].value;
    }
    case Kind::kBinary:
      return binary(node);
    case Kind::kAssign:
    case Kind::kPostfix:
      return assign(node);
    case Kind::kConditional:
      return conditional(node);
    case Kind::kCall: {
      std::vector<AbstractValue> arguments;
      arguments.reserve(node.children.size());
      for (const Node* argument : node.children) arguments.push_back(evaluate(*argument));
      return call(program_.functions[node.index], arguments);
    }
    case Kind::kBuiltin:
      return builtin(node);
    case Kind::kIndex:
      return load(locate(node));
    case Kind::kMember:
      return member(node);
    case Kind::kAddressOf:
      return address_of(locate(*node.children[0]));
    case Kind::kCast:
      return cast(node);
    case Kind::kSizeOf:
    case Kind::kLanesOf: {
      const Type* type = node.type != nullptr ? node.type : peek(*node.children[0]).type;
      return uniform(node.kind == Kind::kSizeOf ? layout(type).bytes : type->lanes);
    }
    default:
      for (size_t i = 0; i + 1 < node.children.size(); ++i) evaluate(*node.children[i]);
      return evaluate(*node.children.back());
  }
}

AbstractValue Interpreter::binary(const Node& node) {
  const AbstractValue left = evaluate(*node.children[0]);
  if (node.op != Operator::kAnd && node.op != Operator::kOr) {
    return operate(node.op, left, evaluate(*node.children[1]));
  }
  const auto settles = [&](const AbstractValue& side) {
    return side.known != Known::kNever && (side.here() != 0) == (node.op == Operator::kOr);
  };
  const bool outcome = node.op == Operator::kOr;
  if (settles(left) && left.known == Known::kAlways) return uniform(outcome);
  const AbstractValue right = evaluate(*node.children[1]);
  if (settles(right) && right.known == Known::kAlways) return uniform(outcome);
  AbstractValue result = left.known == Known::kAlways || right.known == Known::kAlways
                             ? combine(node.op, left, right)
                             : operate(node.op, left, right);
  for (const AbstractValue* side : {&left, &right}) {
    if (settles(*side) && side->origin.directions == 0)
      return uniform(outcome, int_type(), side->known);
  }
  return result;
}

AbstractValue Interpreter::operate(Operator op, const AbstractValue& a, const AbstractValue& b) {
  const Type* const type = common_type(a.type, b.type);
  if (std::min(a.known, b.known) != Known::kAlways) {
    // Compilers divide integers by a constant without a division.
    const bool divides = (op == Operator::kDivide || op == Operator::kRemainder) &&
                         (type->kind == Type::Kind::kFloat || b.known != Known::kAlways);
    count_operations(type, 1, divides);
    note_pairing(op, a, b);
  }
  if (op >= Operator::kLess && op <= Operator::kGreaterEqual &&
      trace_.bounds.size() < kMaxRecords) {
    for (const auto& [position, limit] : {std::pair(&a, &b), std::pair(&b, &a)}) {
      if ((position->origin.directions & kGroupIds) && position->known == Known::kAtLaunch &&
          limit->origin.directions == 0 && limit->known == Known::kAtLaunch) {
        trace_.bounds.push_back({*position, limit->here()});
      }
    }
  }
  if (!type->is_address() || (op != Operator::kAdd && op != Operator::kSubtract)) {
    AbstractValue result = combine(op, a, b);
    if (std::min(a.known, b.known) != Known::kAlways) note_arithmetic(op, a, b, result);
    return result;
  }
  if (!a.type->is_address()) return advance(b, a);
  if (!b.type->is_address()) {
    return advance(a, op == Operator::kAdd ? b : combine(op, uniform(0), b));
  }
  AbstractValue bytes = combine(op, a, b);
  bytes.type = int_type();
  return combine(Operator::kDivide, bytes, uniform(layout(type->element).bytes));
}

void Interpreter::count_operations(const Type* type, double each, bool special) {
  const double operations = each * type->lanes;
  features_.unrolled_operations += operations * weight_.copies;
  count(special                            ? features_.special_operations
        : type->kind != Type::Kind::kFloat ? features_.integer_operations
        : type->component_bytes == 8       ? features_.double_operations
                                           : features_.float_operations,
        operations);
}

void Interpreter::note_pairing(Operator op, const AbstractValue& a, const AbstractValue& b) {
  const int plain = a.origin.is_plain_data() + b.origin.is_plain_data();
  const bool is_product = op == Operator::kMultiply && plain == 2;
  const bool is_difference = op == Operator::kSubtract && plain > 0;
  if ((is_product || is_difference) && loop_depth_ > 0 && weight_.importance > 0 &&
      trace_.pairings.size() < kMaxRecords) {
    const double lanes = std::max(a.type->lanes, b.type->lanes) * weight_.importance;
    trace_.pairings.push_back({is_product, a.origin, b.origin, lanes});
  }
}

AbstractValue Interpreter::assign(const Node& node) {
  AbstractValue value = evaluate(*node.children[1]);
  const Place place = locate(*node.children[0]);
  const AbstractValue before = node.op != Operator::kNone ? load(place) : value;
  if (node.op != Operator::kNone) value = operate(node.op, before, value);
  convert(value, place.type);
  store(place, value);
  if (node.op == Operator::kNone && place.address.object >= 0)
    objects_[place.address.object].leftover = 0;
  return node.kind == Kind::kPostfix ? before : value;
}

AbstractValue Interpreter::cast(const Node& node) {
  if (node.type->has_followed_fields) return make_record(node);
  if (node.children.size() == 1) {
    AbstractValue value = evaluate(*node.children[0]);
    convert(value, node.type);
    return value;
  }
  const bool packs = node.type->lanes <= 4 && std::ssize(node.children) == node.type->lanes;
  const bool holds_pointers = node.type->element != nullptr && node.type->element->is_generic;
  AbstractValue whole = uniform(0, node.type, packs ? Known::kAtLaunch : Known::kNever);
  for (size_t lane = 0; lane < node.children.size(); ++lane) {
    const AbstractValue part = evaluate(*node.children[lane]);
    whole.origin.add(part.origin);
    whole.bent |= part.bent;
    whole.limit(part.known);
    if (holds_pointers) {
      whole.space = part.space;
      whole.object = part.object;
    }
    if (!packs || lane > 2) continue;
    if (std::abs(part.here()) >= kLanePitch / 2) whole.known = Known::kNever;
    const double pitch = lane == 0 ? 1 : lane == 1 ? kLanePitch : kLanePitch * kLanePitch;
    for (size_t i = 0; i < whole.at.size(); ++i) whole.at[i] += part.at[i] * pitch;
  }
  return packs || holds_pointers ? whole : opaque(node.type, whole.origin);
}

AbstractValue Interpreter::member(const Node& node) {
  const Node& owner = *node.children[0];
  const Variable* variable =
      owner.kind == Kind::kVariable ? &program_.variables[owner.index] : nullptr;
  const bool in_registers = variable != nullptr && variable->type->is_number() &&
                            variable->space == AddressSpace::kPrivate;
  if (is_place(&node) && !in_registers) return load(locate(node));

  const AbstractValue whole = evaluate(owner);
  const Type* const type = member_of({whole, whole.type}, node.member).type;
  if (!whole.type->is_number() || type->lanes > 1)
    return opaque(type, whole.origin, whole.moving());
  const size_t lane = std::min(std::string_view("xyz").find(node.member.back()),
                               std::string_view("012").find(node.member.back()));
  return lane_of(whole, static_cast<int>(std::min<size_t>(lane, 3)));
}

Interpreter::Layout Interpreter::layout(const Type* type) {
  if (type->kind != Type::Kind::kArray && type->kind != Type::Kind::kStruct) {
    return {1.0 * type->bytes(), 1.0 * type->aligned_to()};
  }
  if (layouts_[type->index].bytes != -1) return layouts_[type->index];
  const Nesting nesting(depth_);
  Layout result{0, 1};
  if (type->kind == Type::Kind::kArray) {
    const AbstractValue length = type->length != nullptr ? peek(*type->length) : uniform(0);
    if (length.known == Known::kNever || length.here() < 0) {
      throw AnalysisError("an array's length is not a constant of 0 or more");
    }
    result = layout(type->element);
    result.bytes *= length.here();
  }
  for (const Type::Field& field : type->fields) {
    const Layout part = layout(field.type);
    const double offset = type->is_union ? 0 : round_up(result.bytes, part.alignment);
    result = {std::max(result.bytes, offset + part.bytes),
              std::max(result.alignment, part.alignment)};
  }
  if (type->alignment != nullptr) {
    result.alignment = std::max(result.alignment, peek(*type->alignment).here());
  }
  result.bytes = round_up(result.bytes, result.alignment);
  return layouts_[type->index] = result;
}

AbstractValue Interpreter::advance(const AbstractValue& pointer, const AbstractValue& elements) {
  const double bytes = layout(pointer.type->element).bytes;
  AbstractValue result = pointer;
  for (size_t i = 0; i < result.at.size(); ++i) result.at[i] += elements.at[i] * bytes;
  result.origin.add(elements.origin);
  result.bent |= elements.bent;
  result.limit(elements.known);
  return result;
}

AbstractValue Interpreter::address_of(const Place& place) {
  const auto [entry, is_new] = pointer_types_.try_emplace(place.type);
  if (is_new) entry->second = {.kind = Type::Kind::kPointer, .element = place.type};
  AbstractValue pointer = place.address;
  pointer.type = &entry->second;
  return pointer;
}

Interpreter::Place Interpreter::locate(const Node& node) {
  const Nesting nesting(depth_);
  if (node.kind == Kind::kVariable) {
    const Variable& variable = program_.variables[node.index];
    return {{.type = variable.type, .space = variable.space, .object = node.index}, variable.type};
  }
  if (node.kind == Kind::kMember) return member_of(locate(*node.children[0]), node.member);
  if (node.kind != Kind::kIndex)
    throw AnalysisError("something that is not a variable is assigned to");

  const Node& owner = *node.children[0];
  const AbstractValue index = evaluate(*node.children[1]);
  if (owner.kind == Kind::kVariable && program_.variables[owner.index].type->lanes > 1) {
    return member_of(locate(owner), "x");
  }
  const AbstractValue base = evaluate(owner);
  if (base.type->is_address()) return {advance(base, index), base.type->element};
  if (base.type->lanes > 1 && is_place(&owner)) {
    // Reading the whole vector has been counted, so only its origin is kept.
    AbstractValue lane = opaque(with_lanes(base.type, 1));
    lane.origin = base.origin;
    return {lane, lane.type};
  }
  throw AnalysisError("something that is not an array is indexed");
}

Interpreter::Place Interpreter::member_of(Place owner, const std::string& name) {
  if (owner.type->is_number()) {
    if (owner.whole_type == nullptr) owner.whole_type = owner.type;
    owner.type = swizzled(owner.type, name);
    return owner;
  }
  double offset = 0;
  spend(owner.type->fields.size() / 4);
  for (const Type::Field& field : owner.type->fields) {
    const Layout part = layout(field.type);
    offset = owner.type->is_union ? 0 : round_up(offset, part.alignment);
    if (field.name == name) {
      for (double& probe : owner.address.at) probe += offset;
      return {owner.address, field.type};
    }
    offset += part.bytes;
  }
  throw AnalysisError("there is no member named " + name);
}

AbstractValue Interpreter::load(const Place& place) {
  const AbstractValue& address = place.address;
  if (place.type->kind == Type::Kind::kArray) {
    AbstractValue start = address;
    start.type = place.type;
    return start;
  }
  if (address.object < 0 && address.space == AddressSpace::kPrivate) {
    return opaque(place.type, address.origin);
  }
  note_memory(MemoryOperation::Kind::kLoad, place);
  static const Object unknown{opaque(int_type()), uint32_t{1} << 31};
  const Object& object = address.object >= 0 ? objects_[address.object] : unknown;
  Origin origin = object.value.origin;
  if (address.space == AddressSpace::kPrivate) {
    if (object.value.type == place.type) return object.value;
    if (const AbstractValue* field = recorded(object.value, place)) {
      AbstractValue value = *field;
      value.limit(object.value.known);
      return value;
    }
    AbstractValue value = object.value;
    value.record = -1;
    value.forget(kLoops);
    value.origin.directions |= address.origin.directions;
    value.bent |= address.origin.directions;
    value.known = Known::kNever;
    value.type = place.type;
    // Of data, no one part stands for the others.
    if (origin.buffers != 0 && (origin.directions & kLocalIds) &&
        place.type->kind == Type::Kind::kInteger) {
      std::copy_n(opaque(place.type, origin).at.begin() + kDirectionCount, kSampleCount,
                  value.at.begin() + kDirectionCount);
    }
    if (place.type->is_generic) {
      if (value.object < 0) value.space = AddressSpace::kGlobal;
    } else if (place.type->kind == Type::Kind::kPointer) {
      value.space = place.type->space;
    }
    if (origin.buffers != 0 && (address.origin.directions & kLoops)) record(place, false, origin);
    return value;
  }
  if (address.space != AddressSpace::kLocal) origin = {.buffers = object.buffer_bit};
  origin.directions = (origin.directions & kGroupIds) | address.origin.directions;
  note_access(place, false, origin);
  AbstractValue value = opaque(place.type, origin, address.moving());
  follow_address(value, address);
  return value;
}

void Interpreter::store(const Place& place, const AbstractValue& value) {
  const AbstractValue& address = place.address;
  note_memory(MemoryOperation::Kind::kStore, place);
  if (address.space != AddressSpace::kPrivate) note_access(place, true, value.origin);
  if (address.object < 0 || address.space == AddressSpace::kGlobal) return;
  AbstractValue& held = objects_[address.object].value;
  if (address.space == AddressSpace::kPrivate && held.type == place.type) {
    return set(address.object, value);
  }
  if (address.space == AddressSpace::kPrivate && held.type->has_followed_fields) {
    return store_field(place, value);
  }
  store_part(held, value);
}

void Interpreter::store_part(AbstractValue& held, const AbstractValue& value) const {
  if (weight_.importance == 0) return;
  // The slopes of the last part that has any stand for them all.
  if (value.origin.directions != 0) held.at = value.at;
  if (value.object >= 0) held.object = value.object;
  if (value.type->is_generic) held.space = value.space;
  held.origin.add(value.origin);
  held.bent |= value.bent;
  held.known = Known::kNever;
}

void Interpreter::note_access(const Place& place, bool is_store, const Origin& data) {
  record(place, is_store, data);
  const double bytes = layout(place.type).bytes;
  if (place.address.space == AddressSpace::kConstant) return count(features_.constant_loads);
  if (place.address.space == AddressSpace::kLocal) {
    count(is_store ? features_.local_stores : features_.local_loads);
    return count(features_.local_traffic_bytes, bytes);
  }
  count(is_store ? features_.global_stores : features_.global_loads);
  count(features_.global_traffic_bytes, bytes);

  // Work-items are numbered along the first direction that has more than one.
  int next = kFirstLocalId;
  while (next + 1 < kFirstLoop && extents_[next] <= 1) ++next;
  const double element_bytes = place.whole_type ? layout(place.whole_type).bytes : bytes;
  global_accesses_ += weight_.importance;
  global_lanes_ += weight_.importance * place.type->lanes;
  if (std::abs(place.address.slope(next)) <= element_bytes) {
    coalesced_accesses_ += weight_.importance;
  }
}

void Interpreter::record(const Place& place, bool is_store, const Origin& data) {
  // Room is kept for the results, which come last.
  const bool is_result = is_store && place.address.space == AddressSpace::kGlobal;
  if (weight_.importance == 0 || trace_.accesses.size() >= kMaxRecords + (is_result ? 64 : 0))
    return;
  const double bytes = layout(place.type).bytes;
  trace_.accesses.push_back({place.address, is_store, bytes, weight_.importance * place.type->lanes,
                             data, loop_, extents_});
}

}  // namespace shortlist::kernels::analysis
