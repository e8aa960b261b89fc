#include "kernels/base/identity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <cmath>
#include <set>
#include <stdexcept>

#include "kernels/base/backend.h"
#include "kernels/base/records.h"

namespace shortlist::kernels {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

void add_part(Sha256& hash, std::string_view part) {
  hash.add(std::to_string(part.size()) + ":");
  hash.add(part);
}

// As printf's %a. Newer versions of fmt write zero as 0x0p-1022, which would change keys.
std::string hexadecimal(double value) {
  if (value == 0) return std::signbit(value) ? "-0x0p+0" : "0x0p+0";
  return fmt::format("{:a}", value);
}

// One value of a field that is no message. `index` counts only if the field is repeated.
std::string scalar_text(const Message& message, const FieldDescriptor* field, int index) {
  const auto& fields = *message.GetReflection();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      return field->is_repeated() ? fields.GetRepeatedString(message, field, index)
                                  : fields.GetString(message, field);
    case FieldDescriptor::CPPTYPE_INT64:
      return std::to_string(fields.GetInt64(message, field));
    case FieldDescriptor::CPPTYPE_UINT64:
      return std::to_string(fields.GetUInt64(message, field));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return hexadecimal(fields.GetDouble(message, field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return fields.GetBool(message, field) ? "1" : "0";
    case FieldDescriptor::CPPTYPE_ENUM:
      return std::to_string(fields.GetEnumValue(message, field));
    default:
      throw std::logic_error(fmt::format("no hash is defined for {}", field->full_name()));
  }
}

// Protobuf's own serialisation is not stable enough for a key. Unset fields add nothing, so a new
// field changes no existing key.
void add_message(Sha256& hash, const Message& message) {
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < count; ++i) {
      hash.add(fmt::format("({} ", field->number()));
      if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) {
        add_part(hash, scalar_text(message, field, i));
      } else {
        add_message(hash, field->is_repeated() ? reflection.GetRepeatedMessage(message, field, i)
                                               : reflection.GetMessage(message, field));
      }
      hash.add(")");
    }
  }
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (EVP_DigestInit(static_cast<EVP_MD_CTX*>(context_.get()), EVP_sha256()) != 1) {
    throw std::runtime_error("OpenSSL has no SHA-256");
  }
}

void Sha256::add(std::string_view bytes) {
  EVP_DigestUpdate(static_cast<EVP_MD_CTX*>(context_.get()), bytes.data(), bytes.size());
}

std::string Sha256::hex() {
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal(static_cast<EVP_MD_CTX*>(context_.get()), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string hash_parts(std::initializer_list<std::string_view> parts) {
  Sha256 hash;
  for (const std::string_view part : parts) add_part(hash, part);
  return hash.hex();
}

std::string spec_id(const v1::Spec& spec) {
  v1::Spec essence = spec;
  essence.clear_description();
  essence.clear_cannot_run();
  essence.clear_tested_drivers();
  Sha256 hash;
  add_message(hash, essence);
  return hash.hex();
}

std::string family_id(const v1::Spec& spec) {
  std::set<std::string> names;
  for (const v1::Variant& variant : spec.variants()) {
    for (const v1::Parameter& parameter : variant.parameters()) names.insert(parameter.name());
  }
  return hash_parts({spec.name(), fmt::format("{}", fmt::join(names, ","))});
}

std::string device_id(const v1::Device& device) {
  const std::string units =
      std::to_string(device.has_reported_compute_units() ? device.reported_compute_units()
                                                         : device.compute_units());
  if (backend_of(device) == v1::OPENCL) return hash_parts({device.name(), units, device.driver()});
  return hash_parts({device.name(), units, device.driver(), device.backend()});
}

std::string group_id(std::string_view spec, const Problem& problem, std::string_view device,
                     v1::Cache cache) {
  Sha256 hash;
  add_part(hash, spec);
  add_part(hash, device);
  for (const auto& [name, value] : problem) {
    add_part(hash, name);
    add_part(hash, value.str());
  }
  if (cache != v1::WARM) add_part(hash, v1::Cache_Name(cache));
  return hash.hex();
}

std::string group_id(const v1::Group& group) {
  return group_id(spec_id(group.spec()), from_proto(group.problem()), device_id(group.device()),
                  group.cache());
}

}  // namespace shortlist::kernels
