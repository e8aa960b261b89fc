#include "datasets/formats/parsed_file.h"

#include <fmt/core.h>

namespace shortlist::datasets {

// A record is the place, a zero byte and the trial.
void Section::add_row(std::string_view place, const v1::Trial& trial) {
  std::string record(place.substr(0, place.find('\0')));
  if (rows_++ == 0) first_place_ = record;
  record += '\0';
  spool_.add(list_, record + trial.SerializeAsString());
}

void Section::for_each_row(const std::function<void(v1::Trial&)>& take) const {
  v1::Trial trial;
  spool_.for_each(list_, [&](std::string_view record) {
    const std::string_view place = record.substr(0, record.find('\0'));
    record.remove_prefix(place.size() + 1);
    try {
      if (!trial.ParseFromArray(record.data(), static_cast<int>(record.size()))) {
        throw kernels::BadInput("it has text that is not UTF-8");
      }
      take(trial);
    } catch (const kernels::BadInput& error) {
      throw kernels::BadInput(fmt::format("{}: {}", place, error.what()));
    }
  });
}

}  // namespace shortlist::datasets
