// Kernel Tuner caches, T4, and the results of KTT and of CLBlast's tuners.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "datasets/formats/catalog.h"
#include "datasets/formats/cell_values.h"
#include "datasets/formats/json/json_document.h"
#include "datasets/formats/parsed_file.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

using kernels::to_proto;
using kernels::Value;
using v1::Trial;

Trial::Status status_in(const JsonNode& node) {
  const std::string word = node.text();
  return node.blame([&] { return outcome(word); });
}

TimeUnit unit_in(const JsonNode& node, TimeUnit otherwise = {}) {
  if (node.text_or_empty().empty()) return otherwise;
  if (const std::optional<TimeUnit> unit = parse_unit(node.text())) return *unit;
  node.fail(fmt::format("unknown unit {}; expected s, ms, us or ns", quote(node.text())));
}

// A number, or a word for a failure in its place.
void read_time(const JsonNode& time, TimeUnit unit, Trial& trial) {
  if (!time.is_text()) return set_result(trial, Trial::OK, unit.to_ms(time.number()));
  if (const auto number = parse_number(time.text())) {
    return set_result(trial, Trial::OK, unit.to_ms(*number));
  }
  trial.set_message(time.text());
  set_result(trial, status_in(time), NAN);
}

void read_times(const JsonNode& times, TimeUnit unit, Trial& trial) {
  // Kernel Tuner may put a failure here too.
  if (times.is_text()) return;
  for (const JsonNode& time : times.items()) trial.add_times_ms(unit.to_ms(time.number()));
}

// Python's None is a value like any other to Kernel Tuner.
Value python_value(const JsonNode& node) { return node ? node.value() : Value("None"); }

void read_settings(const JsonNode& object, kernels::SettingsProto& settings) {
  for (const auto& [name, value] : object.members()) settings[name] = to_proto(python_value(value));
}

// The section of a kernel, in a file whose other facts hold for every row.
Section& section_of(const std::string& kernel, const v1::Group& common, ParsedFile& contents) {
  for (Section& section : contents.sections) {
    if (section.group.spec().name() == kernel) return section;
  }
  Section& section = contents.add_section();
  section.group = common;
  section.group.mutable_spec()->set_name(kernel);
  return section;
}

void read_kernel_tuner(const JsonDocument& document, ParsedFile& contents) {
  const JsonNode root = document.root();
  v1::Group group;
  group.mutable_device()->set_name(root["device_name"].text_or_empty());
  // A size that is text is an expression of the parameters, and so no fact about the problem.
  const JsonNode size = root["problem_size"];
  const std::vector<JsonNode> sizes = size.is_list() ? size.items() : std::vector{size};
  constexpr std::array kKeys{"problem_size_x", "problem_size_y", "problem_size_z"};
  for (size_t i = 0; i < std::min(sizes.size(), kKeys.size()); ++i) {
    if (sizes[i].is_number()) (*group.mutable_problem())[kKeys[i]] = to_proto(sizes[i].value());
  }
  Section& section = section_of(root["kernel_name"].text_or_empty(), group, contents);

  std::vector<std::string> names;
  for (const JsonNode& name : root["tune_params_keys"].items()) names.push_back(name.text());
  for (const auto& [name, values] : root["tune_params"].members()) {
    if (!root["tune_params_keys"]) names.push_back(name);
    for (const JsonNode& value : values.items()) {
      section.listed_values[name].insert(python_value(value));
    }
  }
  if (names.empty()) root["tune_params_keys"].fail("expected the names of the parameters");

  // A failure stands under the objective, which need not be the time.
  const JsonNode goal = root["objective"];
  std::vector<std::string> failure_keys;
  for (const JsonNode& objective : goal.is_list() ? goal.items() : std::vector{goal}) {
    if (objective.is_text()) failure_keys.push_back(objective.text());
  }
  failure_keys.emplace_back("__error__");
  document.for_each_entry("cache", [&](const JsonNode& entry) {
    Trial trial;
    for (const std::string& name : names) {
      if (!entry.has(name)) entry.fail("it lacks the parameter " + quote(name));
      (*trial.mutable_config())[name] = to_proto(python_value(entry[name]));
    }
    std::string outcome_key = "time";
    for (const std::string& other : failure_keys) {
      if (entry[other].is_text()) outcome_key = other;
    }
    if (!entry.has(outcome_key)) entry.fail("it has no 'time'");
    read_time(entry[outcome_key], {}, trial);
    read_times(entry["times"], {}, trial);
    if (entry["compile_time"].is_number()) trial.set_compile_ms(entry["compile_time"].number());
    trial.set_unix_ms(parse_unix_ms(entry["timestamp"].text_or_empty()));
    section.add_row(entry.path(), trial);
  });
}

// A T4 result's measurement of that name. It is absent if there is none.
JsonNode measurement_of(const JsonNode& result, std::string_view name) {
  for (const JsonNode& measurement : result["measurements"].items()) {
    if (fold(measurement["name"].text_or_empty()) == name) return measurement;
  }
  return JsonNode::absent(result.path());
}

// Of those that have a value.
double mean(const google::protobuf::RepeatedField<double>& times) {
  double sum = 0;
  int count = 0;
  for (const double time : times) {
    if (std::isnan(time)) continue;
    sum += time;
    ++count;
  }
  return count > 0 ? sum / count : NAN;
}

// The measurement's value, or else the mean of the runs.
void read_t4_time(const JsonNode& result, const JsonNode& measurement, TimeUnit unit,
                  Trial& trial) {
  if (!measurement && trial.times_ms().empty()) {
    result.fail("it has neither a measurement called 'time' nor runtimes");
  }
  const JsonNode value = measurement["value"];
  if (value && !value.is_list()) return read_time(value, unit, trial);
  Trial runs;
  read_times(value, unit, runs);
  set_result(trial, Trial::OK, mean((value ? runs : trial).times_ms()));
}

// Returns whether the file or the result names a unit, or has no need of one.
bool read_t4_result(const JsonNode& result, std::optional<TimeUnit> stated, Trial& trial) {
  if (!result["configuration"]) result.fail("it has no 'configuration'");
  read_settings(result["configuration"], *trial.mutable_config());
  const JsonNode measurement = measurement_of(result, "time");
  const TimeUnit own = unit_in(measurement["unit"], stated.value_or(TimeUnit()));
  const TimeUnit unit = stated.value_or(own);
  const JsonNode times = result["times"];
  read_times(times["runtimes"], unit, trial);
  // The schema has the first name, and Kernel Tuner and KTT write the second.
  for (const char* key : {"compilation_time", "compilation"}) {
    if (times[key]) trial.set_compile_ms(unit.to_ms(times[key].number()));
  }
  trial.set_unix_ms(parse_unix_ms(result["timestamp"].text_or_empty()));
  trial.set_status(status_in(result["invalidity"]));
  if (trial.status() != Trial::OK) return true;
  if (result["correctness"] && result["correctness"].value() == Value(0)) {
    trial.set_status(Trial::WRONG_RESULT);
    return true;
  }
  read_t4_time(result, measurement, own, trial);
  return stated || !measurement["unit"].text_or_empty().empty();
}

// The members with that name, folded, down to that many objects below the node. T4's schema
// has no place for them, so each tuner has chosen its own.
void find_members(const JsonNode& node, std::string_view name, int depth,
                  std::vector<JsonNode>& found) {
  if (!node.is_object()) return;
  for (const auto& [key, member] : node.members()) {
    if (fold(key) == name && member && !member.is_object()) found.push_back(node[key]);
  }
  for (const auto& [key, member] : node.members()) {
    if (depth > 0) find_members(node[key], name, depth - 1, found);
  }
}

std::string t4_metadata(const JsonNode& root, std::string_view name) {
  std::vector<JsonNode> found;
  find_members(root["metadata"], name, 1, found);
  return !found.empty() && found[0].is_text() ? found[0].text() : "";
}

std::optional<TimeUnit> t4_unit(const JsonNode& root) {
  constexpr int kAnyDepth = 64;
  std::vector<JsonNode> found;
  find_members(root, "timeunit", kAnyDepth, found);
  std::erase_if(found, [](const JsonNode& node) { return node.text().empty(); });
  if (found.empty()) return std::nullopt;
  for (const JsonNode& other : found) {
    if (unit_in(other).exponent == unit_in(found[0]).exponent) continue;
    other.fail(fmt::format("it differs from {}; keep the unit that is right", found[0].path()));
  }
  return unit_in(found[0]);
}

void read_t4(const JsonDocument& document, ParsedFile& contents) {
  const JsonNode root = document.root();
  v1::Group group;
  group.mutable_device()->set_name(t4_metadata(root, "device"));
  Section& section = section_of("", group, contents);
  const std::optional<TimeUnit> unit = t4_unit(root);
  // KTT writes every value as a string.
  const bool is_from_ktt = t4_metadata(root, "autotuner") == "KTT";
  bool names_units = true;
  document.for_each_entry("results", [&](const JsonNode& result) {
    Trial trial;
    names_units &= read_t4_result(result, unit, trial);
    for (auto& [name, value] : *trial.mutable_config()) {
      if (is_from_ktt && value.has_text()) value = to_proto(parse_value(value.text()));
    }
    section.add_row(result.path(), trial);
  });
  if (!names_units) {
    contents.notes.emplace_back("times that name no unit are read as milliseconds");
  }
}

void read_record(const JsonNode& node, google::protobuf::Message& record) {
  node.blame([&] { record_from_json(node.dump(), record); });
}

void read_exported_t4(const JsonDocument& document, ParsedFile& contents) {
  const JsonNode root = document.root();
  const JsonNode ours = root["metadata"]["shortlist"];
  ours["format"].blame([&] { require_format(ours["format"].dump()); });
  std::map<std::string, std::shared_ptr<v1::Spec>> specs;
  for (const JsonNode& entry : ours["groups"].items()) {
    const std::string label = entry["kernel"].text();
    std::shared_ptr<v1::Spec>& spec = specs[label];
    if (!spec) read_record(ours["specs"][label], *(spec = std::make_shared<v1::Spec>()));
    Section& section = contents.add_section();
    section.spec = spec;
    section.group.mutable_spec()->set_name(spec->name());
    read_record(ours["devices"][entry["device"].text()], *section.group.mutable_device());
    read_settings(entry["problem"], *section.group.mutable_problem());
    if (const JsonNode cache = entry["cache"]) {
      const std::string name = cache.text();
      section.group.set_cache(cache.blame([&] { return parse_cache(name); }));
    }
  }
  const TimeUnit unit = unit_in(root["metadata"]["timeunit"]);
  document.for_each_entry("results", [&](const JsonNode& result) {
    const JsonNode more = result["shortlist"];
    const uint64_t group = more["group"].count();
    if (group >= contents.sections.size()) more["group"].fail("there is no such group");
    Trial trial;
    trial.set_message(more["message"].text_or_empty());
    read_t4_result(result, unit, trial);
    if (trial.status() != Trial::OK && more["crashed"]) trial.set_status(Trial::CRASHED);
    if (const JsonNode energy = measurement_of(result, "energy")["value"]) {
      const double energy_j = energy.number();
      energy.blame([&] { set_energy(trial, energy_j); });
    }
    trial.set_id(more["id"].text_or_empty());
    const std::string source = more["source"].text_or_empty();
    trial.set_source(more["source"].blame([&] { return parse_source(source); }));
    trial.set_disturbed(more["disturbed"] && more["disturbed"].value().truth());
    if (const JsonNode report = more["report"]) {
      v1::CompilerReport& into = *trial.mutable_report();
      if (report["registers"]) into.set_registers(report["registers"].count());
      if (report["spill_bytes"]) into.set_spill_bytes(report["spill_bytes"].count());
      if (report["local_bytes"]) into.set_local_bytes(report["local_bytes"].count());
      if (report["private_bytes"]) into.set_private_bytes(report["private_bytes"].count());
    }
    contents.sections[group].add_row(result.path(), trial);
  });
}

// One of a result's kernels. The report is the most that any of them needs.
void read_ktt_computation(const JsonNode& computation, TimeUnit unit, Trial& trial) {
  if (const JsonNode time = computation["CompilationOverhead"]) {
    trial.set_compile_ms(trial.compile_ms() + unit.to_ms(time.number()));
  }
  const JsonNode data = computation["CompilationData"];
  if (!data) return;
  v1::CompilerReport& report = *trial.mutable_report();
  report.set_local_bytes(std::max(report.local_bytes(), data["LocalMemorySize"].count()));
  report.set_private_bytes(std::max(report.private_bytes(), data["PrivateMemorySize"].count()));
  // It is 0 where the driver does not say.
  const uint64_t registers = data["RegistersCount"].count();
  if (registers > report.registers()) report.set_registers(registers);
}

void read_ktt(const JsonDocument& document, ParsedFile& contents) {
  const JsonNode root = document.root();
  const JsonNode metadata = root["Metadata"];
  v1::Group group;
  group.mutable_device()->set_name(metadata["Device"].text_or_empty());
  if (metadata["TimeUnit"].text_or_empty().empty()) metadata.fail("it has no 'TimeUnit'");
  const TimeUnit unit = unit_in(metadata["TimeUnit"]);
  document.for_each_entry("Results", [&](const JsonNode& result) {
    Trial trial;
    for (const JsonNode& pair : result["Configuration"].items()) {
      (*trial.mutable_config())[pair["Name"].text()] = to_proto(pair["Value"].value());
    }
    for (const JsonNode& computation : result["ComputationResults"].items()) {
      read_ktt_computation(computation, unit, trial);
    }
    trial.set_unix_ms(parse_unix_ms(result["Timestamp"].text_or_empty()));
    const Trial::Status status = status_in(result["Status"]);
    if (status != Trial::OK) trial.set_message(result["Status"].text());
    if (!result.has("TotalDuration")) result.fail("it has no 'TotalDuration'");
    set_result(trial, status, unit.to_ms(result["TotalDuration"].number()));
    section_of(result["KernelName"].text(), group, contents).add_row(result.path(), trial);
  });
}

// Outside its results, CLBlast writes every value as a string.
v1::Group clblast_group(const JsonNode& root) {
  const auto value_of = [](const JsonNode& node) {
    return node.is_text() ? parse_value(node.text()) : node.value();
  };
  const auto positive = [&](const char* key) -> int64_t {
    const Value value = root[key] ? value_of(root[key]) : Value();
    return value.if_integer() != nullptr ? std::max<int64_t>(value.integer(), 0) : 0;
  };
  v1::Group group;
  v1::Device& device = *group.mutable_device();
  // The last is the driver's own name for it.
  for (const char* key : {"device_name", "clblast_device_name", "device"}) {
    if (root[key]) device.set_name(root[key].text());
  }
  if (root["device_vendor"]) device.set_vendor(root["device_vendor"].text());
  if (root["device_type"]) device.set_type(fold(root["device_type"].text()));
  if (const int64_t mhz = positive("device_core_clock")) device.set_clock_mhz(mhz);
  if (const int64_t units = positive("device_compute_units")) device.set_compute_units(units);
  for (const auto& [key, node] : root.members()) {
    if (key != "precision" && !key.starts_with("arg_")) continue;
    (*group.mutable_problem())[key == "precision" ? key : key.substr(4)] = to_proto(value_of(node));
  }
  return group;
}

void read_clblast(const JsonDocument& document, ParsedFile& contents) {
  const JsonNode root = document.root();
  const v1::Group group = clblast_group(root);
  document.for_each_entry("results", [&](const JsonNode& result) {
    Trial trial;
    read_settings(result["parameters"], *trial.mutable_config());
    if (root["precision"]) trial.mutable_config()->erase("PRECISION");
    if (!result.has("time")) result.fail("it has no 'time'");
    read_time(result["time"], {}, trial);
    section_of(result["kernel"].text(), group, contents).add_row(result.path(), trial);
  });
}

}  // namespace

void read_xml(TextFile& text, ParsedFile& contents) {
  JsonDocument document(contents.scratch_folder);
  document.read_ktt_xml(text);
  read_ktt(document, contents);
}

void read_json(TextFile& text, ParsedFile& contents) {
  JsonDocument document(contents.scratch_folder);
  document.read_json(text);
  const JsonNode root = document.root();
  if (document.was_cut_off()) {
    contents.notes.emplace_back("the cache is unfinished, and was read up to its last whole entry");
  }
  if (root.has("cache")) {
    read_kernel_tuner(document, contents);
  } else if (root.has("Results")) {
    read_ktt(document, contents);
  } else if (!root.has("results")) {
    root.fail(
        "this JSON holds no timings: expected 'cache' (Kernel Tuner), 'results' (T4, CLBlast) or "
        "'Results' (KTT) at its top level");
  } else if (root.has("kernel_family")) {
    read_clblast(document, contents);
  } else if (root["metadata"].has("shortlist")) {
    read_exported_t4(document, contents);
  } else {
    read_t4(document, contents);
  }
}

}  // namespace shortlist::datasets
