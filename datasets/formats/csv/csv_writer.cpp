#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "datasets/formats/catalog.h"
#include "datasets/formats/csv/csv_columns.h"
#include "datasets/formats/csv/csv_rows.h"
#include "datasets/formats/timing_files.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

using Names = std::set<std::string>;

std::string marked_cell(std::string_view text) { return csv_cell(kTextMark + std::string(text)); }

// Text is marked if a spreadsheet might run it, or might take it for a number and round it.
std::string text_cell(std::string_view text) {
  if (text.empty()) return "";
  const auto first = static_cast<unsigned char>(text[0]);
  const bool is_risky = first <= ' ' || first >= 0x80 ||
                        std::string_view("=+-@'\"").find(text[0]) != std::string_view::npos;
  std::string with_point(text);
  std::ranges::replace(with_point, ',', '.');
  const bool reads_as_text = parse_value(with_point).type() == kernels::Value::Type::kText;
  return is_risky || !reads_as_text ? marked_cell(text) : csv_cell(text);
}

// Each cell is followed by a comma.
std::string settings_cells(const Names& names, const kernels::SettingsProto& settings) {
  std::string cells;
  for (const std::string& name : names) {
    if (const auto found = settings.find(name); found != settings.end()) {
      const v1::Value& value = found->second;
      if (!value.has_text()) {
        cells += kernels::from_proto(value).repr();
      } else {
        cells += value.text().empty() ? marked_cell("") : text_cell(value.text());
      }
    }
    cells += ',';
  }
  return cells;
}

template <typename Number>
std::string number_cell(bool is_present, Number number) {
  return is_present ? fmt::to_string(number) : "";
}

constexpr const char* kResultHeadings =
    "status,time_ms,times_ms,compile_ms,registers,spill_bytes,local_bytes,private_bytes,source,"
    "unix_ms,disturbed,id,message";

std::string result_cells(const v1::Trial& trial) {
  const v1::CompilerReport& report = trial.report();
  const std::initializer_list<std::string> cells{
      kernels::status_name(trial.status()),
      number_cell(trial.has_time_ms(), trial.time_ms()),
      fmt::to_string(fmt::join(trial.times_ms(), " ")),
      number_cell(trial.has_compile_ms(), trial.compile_ms()),
      number_cell(report.has_registers(), report.registers()),
      number_cell(report.has_spill_bytes(), report.spill_bytes()),
      number_cell(report.has_local_bytes(), report.local_bytes()),
      number_cell(report.has_private_bytes(), report.private_bytes()),
      source_name(trial.source()),
      number_cell(trial.unix_ms() != 0, trial.unix_ms()),
      number_cell(trial.disturbed(), 1),
      text_cell(trial.id()),
      text_cell(trial.message())};
  return fmt::to_string(fmt::join(cells, ","));
}

}  // namespace

void write_csv(std::ostream& out, std::span<const v1::Timings> timings) {
  Names keys;
  Names parameters;
  for (const v1::Timings& part : timings) {
    for (const auto& entry : part.group().problem()) keys.insert(entry.first);
    for (const v1::Trial& trial : part.trials()) {
      for (const auto& entry : trial.config()) parameters.insert(entry.first);
    }
  }
  // The version comes first, so that it is checked before anything that it may have changed.
  out << "shortlist_format,kernel,device,";
  for (const auto& name : keys) out << csv_cell(std::string(kProblemPrefix) + name) << ',';
  for (const auto& name : parameters) out << csv_cell(std::string(kConfigPrefix) + name) << ',';
  const int version = format_version(timings);
  out << (version > 1 ? "cache,energy_j," : "") << kResultHeadings << ",profile,spec\n";

  Catalog specs;
  Catalog devices;
  for (const v1::Timings& part : timings) {
    if (part.trials().empty()) continue;
    const v1::Group& group = part.group();
    const Catalog::Entry spec = specs.add(group.spec().name(), group.spec());
    const Catalog::Entry device = devices.add(group.device().name(), group.device());
    const std::string start =
        fmt::format("{},{},{},{}", version, text_cell(spec.label), text_cell(device.label),
                    settings_cells(keys, group.problem()));
    std::string end = fmt::format(",{},{}\n", csv_cell(device.json), csv_cell(spec.json));
    for (const v1::Trial& trial : part.trials()) {
      out << start << settings_cells(parameters, trial.config());
      if (version > 1) {
        out << cache_name(group.cache()) << ','
            << number_cell(trial.has_energy_j(), trial.energy_j()) << ',';
      }
      out << result_cells(trial) << end;
      end = ",,\n";
    }
  }
}

}  // namespace shortlist::datasets
