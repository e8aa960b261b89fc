#include "client/cli/json.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "kernels/base/records.h"

namespace shortlist::cli {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// `index` counts only if the field is repeated.
Json element_to_json(const Message& record, const FieldDescriptor* field, int index) {
  const Reflection& fields = *record.GetReflection();
  const auto get = [&](auto single, auto repeated) -> decltype(auto) {
    return field->is_repeated() ? (fields.*repeated)(record, field, index)
                                : (fields.*single)(record, field);
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return get(&Reflection::GetInt32, &Reflection::GetRepeatedInt32);
    case FieldDescriptor::CPPTYPE_INT64:
      return get(&Reflection::GetInt64, &Reflection::GetRepeatedInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return get(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return get(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return get(&Reflection::GetFloat, &Reflection::GetRepeatedFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return get(&Reflection::GetDouble, &Reflection::GetRepeatedDouble);
    case FieldDescriptor::CPPTYPE_BOOL:
      return get(&Reflection::GetBool, &Reflection::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_STRING:
      return get(&Reflection::GetString, &Reflection::GetRepeatedString);
    case FieldDescriptor::CPPTYPE_ENUM:
      return boost::to_lower_copy(
          std::string(get(&Reflection::GetEnum, &Reflection::GetRepeatedEnum)->name()));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      break;
  }
  return record_to_json(field->is_repeated() ? fields.GetRepeatedMessage(record, field, index)
                                             : fields.GetMessage(record, field));
}

Json field_to_json(const Message& record, const FieldDescriptor* field) {
  const Reflection& fields = *record.GetReflection();
  if (!field->is_repeated()) {
    const bool absent = field->has_presence() && !fields.HasField(record, field);
    return absent ? Json() : element_to_json(record, field, 0);
  }
  Json elements = Json::array();
  for (int i = 0; i < fields.FieldSize(record, field); ++i) {
    elements.push_back(element_to_json(record, field, i));
  }
  if (!field->is_map()) return elements;
  // Protobuf's order differs from run to run.
  std::map<std::string, Json> sorted;
  for (const Json& entry : elements)
    sorted.emplace(entry["key"].get<std::string>(), entry["value"]);
  return sorted;
}

}  // namespace

Json record_to_json(const Message& record) {
  if (const auto* value = dynamic_cast<const v1::Value*>(&record)) {
    return kernels::to_json(kernels::from_proto(*value));
  }
  Json json = Json::object();
  for (int i = 0; i < record.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = record.GetDescriptor()->field(i);
    if (field->type() == FieldDescriptor::TYPE_BYTES) continue;
    json[field->name()] = field_to_json(record, field);
  }
  return json;
}

void print_json(const Json& json) {
  std::cout << json.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n' << std::flush;
}

}  // namespace shortlist::cli
