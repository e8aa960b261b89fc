#include <nlohmann/json.hpp>

#include "datasets/formats/catalog.h"
#include "datasets/formats/cell_values.h"
#include "datasets/formats/timing_files.h"
#include "kernels/base/records.h"
#include "kernels/spec/json.h"

namespace shortlist::datasets {
namespace {

using kernels::Json;
using v1::Trial;

Json settings_json(const kernels::SettingsProto& settings) {
  return kernels::to_json(kernels::from_proto(settings));
}

const char* invalidity(Trial::Status status) {
  switch (status) {
    case Trial::OK:
      return "correct";
    case Trial::COMPILE_FAILED:
      return "compile";
    case Trial::TIMED_OUT:
      return "timeout";
    case Trial::WRONG_RESULT:
      return "correctness";
    default:
      return "runtime";
  }
}

// What T4 has no field for.
Json extension(const Trial& trial, size_t group) {
  Json more{{"group", group}, {"id", trial.id()}, {"source", source_name(trial.source())}};
  if (trial.status() == Trial::CRASHED) more["crashed"] = true;
  if (trial.disturbed()) more["disturbed"] = true;
  if (!trial.message().empty()) more["message"] = trial.message();
  const v1::CompilerReport& report = trial.report();
  if (report.has_registers()) more["report"]["registers"] = report.registers();
  if (report.has_spill_bytes()) more["report"]["spill_bytes"] = report.spill_bytes();
  if (report.has_local_bytes()) more["report"]["local_bytes"] = report.local_bytes();
  if (report.has_private_bytes()) more["report"]["private_bytes"] = report.private_bytes();
  return more;
}

Json result(const Trial& trial, size_t group) {
  Json json;
  if (trial.unix_ms() != 0) json["timestamp"] = format_timestamp(trial.unix_ms());
  json["configuration"] = settings_json(trial.config());
  json["times"]["runtimes"] = std::vector(trial.times_ms().begin(), trial.times_ms().end());
  if (trial.has_compile_ms()) {
    // The schema has the first name, and Kernel Tuner and KTT use the second.
    for (const char* key : {"compilation_time", "compilation"}) {
      json["times"][key] = trial.compile_ms();
    }
  }
  json["invalidity"] = invalidity(trial.status());
  json["correctness"] = trial.status() == Trial::OK ? 1 : 0;
  json["measurements"] = Json::array();
  if (trial.has_time_ms()) {
    json["measurements"].push_back({{"name", "time"}, {"value", trial.time_ms()}, {"unit", "ms"}});
  }
  if (trial.has_energy_j()) {
    json["measurements"].push_back(
        {{"name", "energy"}, {"value", trial.energy_j()}, {"unit", "J"}});
  }
  json["objectives"] = Json::array({"time"});
  json["shortlist"] = extension(trial, group);
  return json;
}

Json metadata(std::span<const v1::Timings> timings) {
  Json ours{{"format", format_version(timings)}, {"groups", Json::array()}};
  Catalog specs;
  Catalog devices;
  for (const v1::Timings& part : timings) {
    const v1::Group& group = part.group();
    const Catalog::Entry spec = specs.add(group.spec().name(), group.spec());
    const Catalog::Entry device = devices.add(group.device().name(), group.device());
    if (!spec.json.empty()) ours["specs"][spec.label] = Json::parse(spec.json);
    if (!device.json.empty()) ours["devices"][device.label] = Json::parse(device.json);
    ours["groups"].push_back({{"kernel", spec.label},
                              {"device", device.label},
                              {"problem", settings_json(group.problem())}});
    if (group.cache() != v1::WARM) ours["groups"].back()["cache"] = cache_name(group.cache());
  }
  return {{"autotuner", "Shortlist"},
          {"autotuner_version", SHORTLIST_VERSION},
          {"timeunit", "milliseconds"},
          {"shortlist", std::move(ours)}};
}

}  // namespace

void write_t4(std::ostream& out, std::span<const v1::Timings> timings) {
  out << "{\"schema_version\":\"1.0.0\",\n\"metadata\":" << metadata(timings) << ",\n\"results\":[";
  const char* separator = "\n";
  for (size_t group = 0; group < timings.size(); ++group) {
    for (const Trial& trial : timings[group].trials()) {
      out << std::exchange(separator, ",\n") << result(trial, group);
    }
  }
  out << "\n]}\n";
}

}  // namespace shortlist::datasets
