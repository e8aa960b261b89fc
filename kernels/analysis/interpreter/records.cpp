// C++ keeps sizes and pointers in structs where C would pass them one by one, so those fields are
// followed. Data is not: as in any struct, one value stands for all of it.

#include "kernels/analysis/interpreter/interpreter.h"

namespace shortlist::kernels::analysis {
namespace {

bool is_followed(const AbstractValue& value) {
  return value.type->kind != Type::Kind::kArray &&
         (value.origin.buffers == 0 || value.type->is_address() || value.record >= 0);
}

}  // namespace

AbstractValue Interpreter::make_record(const Node& initialiser) {
  const Type* const type = initialiser.type;
  Record record;
  Origin origin;
  for (size_t i = 0; i < initialiser.children.size(); ++i) {
    AbstractValue part = evaluate(*initialiser.children[i]);
    origin.add(part.origin);
    if (i >= type->fields.size()) continue;
    const Place field = member_of({uniform(0), type}, type->fields[i].name);
    convert(part, field.type);
    if (is_followed(part)) record[field.address.here()] = part;
  }
  AbstractValue whole = opaque(type, origin);
  if (record.empty()) return whole;
  whole.known = Known::kAlways;
  whole.record = static_cast<int>(records_.size());
  records_.push_back(std::move(record));
  return whole;
}

const AbstractValue* Interpreter::recorded(const AbstractValue& held, const Place& place) const {
  if (held.record < 0 || place.address.known != Known::kAlways) return nullptr;
  const Record& record = records_[held.record];
  const auto field = record.find(place.address.here());
  return field != record.end() && field->second.type == place.type ? &field->second : nullptr;
}

void Interpreter::store_field(const Place& place, const AbstractValue& value) {
  AbstractValue& held = objects_[place.address.object].value;
  // A struct's own `known` says how far its record can be trusted.
  const Known trusted = held.record < 0 ? Known::kAlways : held.known;
  Record record;
  if (place.address.known == Known::kAlways) {
    if (held.record >= 0) record = records_[held.record];
    const double start = place.address.here();
    record.erase(record.lower_bound(start), record.lower_bound(start + layout(place.type).bytes));
    if (is_followed(value) && place.whole_type == nullptr) record[start] = value;
  }
  store_part(held, value);
  if (record.empty() && held.record < 0) return;
  spend(record.size());
  AbstractValue changed = held;
  changed.known = trusted;
  changed.record = static_cast<int>(records_.size());
  records_.push_back(std::move(record));
  set(place.address.object, changed);
}

}  // namespace shortlist::kernels::analysis
