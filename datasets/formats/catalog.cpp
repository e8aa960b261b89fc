#include "datasets/formats/catalog.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "datasets/formats/cell_values.h"
#include "kernels/base/error.h"

namespace shortlist::datasets {

int format_version(std::span<const v1::Timings> timings) {
  const bool needs_second = std::ranges::any_of(timings, [](const v1::Timings& part) {
    return part.group().cache() != v1::WARM ||
           std::ranges::any_of(part.trials(), &v1::Trial::has_energy_j);
  });
  return needs_second ? 2 : 1;
}

void require_format(std::string_view version) {
  if (parse_number(version) == 1 || parse_number(version) == 2) return;
  throw kernels::BadInput(
      fmt::format("the export's format is {}, and this Shortlist reads 1 and 2; upgrade Shortlist",
                  quote(version)));
}

std::string record_to_json(const google::protobuf::Message& record) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(record, &json, options);
  if (!status.ok()) throw std::runtime_error("cannot export a record: " + status.ToString());
  return json;
}

void record_from_json(std::string_view json, google::protobuf::Message& record) {
  const auto status = google::protobuf::util::JsonStringToMessage(std::string(json), &record);
  if (status.ok()) return;
  throw kernels::BadInput(fmt::format("this is not a {} as export writes it: {}",
                                      fold(record.GetDescriptor()->name()),
                                      quote(std::string(status.message()))));
}

Catalog::Entry Catalog::add(const std::string& name, const google::protobuf::Message& record) {
  const auto [entry, is_new] = labels_by_record_.try_emplace(record.SerializeAsString(), name);
  std::string& label = entry->second;
  if (!is_new) return {.label = label};
  for (int number = 2; !labels_.insert(label).second; ++number) {
    label = fmt::format("{}#{}", name, number);
  }
  return {.label = label, .json = record_to_json(record)};
}

}  // namespace shortlist::datasets
