#include "kernels/spec/device_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"

namespace shortlist::kernels {
namespace {

using google::protobuf::FieldDescriptor;

const FieldDescriptor* find_field(const std::string& name) {
  if (const FieldDescriptor* field = v1::Device::descriptor()->FindFieldByName(name)) return field;
  throw BadInput(fmt::format("unknown device field '{:.80}'; {}", name,
                             suggest_spelling(name, device_field_names())));
}

Value from_count(uint64_t count) {
  return static_cast<int64_t>(std::min<uint64_t>(count, INT64_MAX));
}

uint64_t to_count(const Value& value, int64_t most) {
  // An export has its 64-bit numbers in quotes.
  if (value.type() == Value::Type::kText) {
    const std::string& text = value.text();
    int64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error == std::errc() && end == text.data() + text.size()) return to_count(count, most);
  }
  if (value.type() == Value::Type::kBoolean || value.integer() < 0 || value.integer() > most) {
    throw BadInput(fmt::format("expected a number from 0 to {}, not {}", most, value.repr()));
  }
  return value.integer();
}

void set_field(v1::Device& device, const FieldDescriptor* field, const Value& value) {
  const auto& fields = *v1::Device::GetReflection();
  if (field->is_repeated()) {
    for (const Value& item : value.list()) {
      fields.AddUInt64(&device, field, to_count(item, INT64_MAX));
    }
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    fields.SetString(&device, field, value.text());
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT32) {
    fields.SetUInt32(&device, field, to_count(value, UINT32_MAX));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT64) {
    fields.SetUInt64(&device, field, to_count(value, INT64_MAX));
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    if (value.real() < 0) throw BadInput("it cannot be negative");
    fields.SetDouble(&device, field, value.real());
  } else if (value == Value(true) || value == Value(false)) {
    fields.SetBool(&device, field, value.truth());
  } else {
    throw BadInput(fmt::format("expected true or false, not {:.80}", value.repr()));
  }
}

}  // namespace

std::vector<std::string> device_field_names() {
  const auto& descriptor = *v1::Device::descriptor();
  std::vector<std::string> names;
  names.reserve(descriptor.field_count());
  for (int i = 0; i < descriptor.field_count(); ++i) {
    names.emplace_back(descriptor.field(i)->name());
  }
  return names;
}

Value device_field(const v1::Device& device, const std::string& name) {
  const FieldDescriptor* field = find_field(name);
  const auto& fields = *v1::Device::GetReflection();
  if (field->is_repeated()) {
    Value::List items(fields.FieldSize(device, field));
    for (int i = 0; i < std::ssize(items); ++i) {
      items[i] = from_count(fields.GetRepeatedUInt64(device, field, i));
    }
    return items.empty() ? Value() : Value(std::move(items));
  }
  if (!fields.HasField(device, field)) return {};
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      return fields.GetString(device, field);
    case FieldDescriptor::CPPTYPE_UINT32:
      return from_count(fields.GetUInt32(device, field));
    case FieldDescriptor::CPPTYPE_UINT64:
      return from_count(fields.GetUInt64(device, field));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return fields.GetDouble(device, field);
    default:
      return fields.GetBool(device, field);
  }
}

void set_device_field(v1::Device& device, const std::string& name, const Value& value) {
  const FieldDescriptor* field = find_field(name);
  try {
    if (!value.is_none()) set_field(device, field, value);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("device field '{}': {}", name, error.what()));
  }
}

}  // namespace shortlist::kernels
