#include "datasets/formats/csv/csv_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "datasets/formats/csv/ktt_csv.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"

namespace shortlist::datasets {
namespace {

// By folded heading.
const std::map<std::string, Role>& plain_roles() {
  static const std::map<std::string, Role> kRoles{{"kernel", Role::kKernel},
                                                  {"kernelname", Role::kKernel},
                                                  {"device", Role::kDevice},
                                                  {"devicename", Role::kDevice},
                                                  {"gpu", Role::kDevice},
                                                  {"status", Role::kStatus},
                                                  {"invalidity", Role::kStatus},
                                                  {"registers", Role::kRegisters},
                                                  {"spillbytes", Role::kSpillBytes},
                                                  {"localbytes", Role::kLocalBytes},
                                                  {"privatebytes", Role::kPrivateBytes},
                                                  {"message", Role::kMessage},
                                                  {"error", Role::kMessage},
                                                  {"timestamp", Role::kTimestamp},
                                                  {"unixms", Role::kUnixMs},
                                                  {"disturbed", Role::kDisturbed},
                                                  {"id", Role::kId},
                                                  {"source", Role::kSource},
                                                  {"spec", Role::kSpec},
                                                  {"profile", Role::kProfile},
                                                  {"shortlistformat", Role::kFormat}};
  return kRoles;
}

// Those that a unit may follow.
const std::map<std::string, Role>& timed_roles() {
  static const std::map<std::string, Role> kRoles = [] {
    std::map<std::string, Role> roles{{"times", Role::kTimes},
                                      {"runtimes", Role::kTimes},
                                      {"compile", Role::kCompileTime},
                                      {"compiletime", Role::kCompileTime},
                                      {"compilationtime", Role::kCompileTime}};
    for (const char* name :
         {"time", "runtime", "duration", "elapsed", "elapsedtime", "kerneltime", "kernelduration",
          "totalduration", "executiontime", "exectime", "meantime", "avgtime", "averagetime",
          "mediantime", "latency", "computationduration"}) {
      roles[name] = Role::kTime;
    }
    return roles;
  }();
  return kRoles;
}

// The parts between spaces and punctuation.
std::vector<std::string> words_of(std::string_view heading) {
  std::vector<std::string> words(1);
  for (const char letter : heading) {
    const bool parts = fold({&letter, 1}).empty();
    if (!parts) words.back() += letter;
    if (parts && !words.back().empty()) words.emplace_back();
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

// "time", "Time (µs)", "runtime_in_ms", "timeMs".
bool read_timed_role(Column& column) {
  const std::string folded = fold(column.heading);
  // Folding makes "time_s" into "times".
  const std::vector<std::string> words = words_of(column.heading);
  const bool in_seconds = !words.empty() && fold(words.back()) == "s";
  for (const auto& [name, role] : timed_roles()) {
    if (!folded.starts_with(name)) continue;
    std::string_view rest = std::string_view(folded).substr(name.size());
    if (rest.starts_with("in")) rest.remove_prefix(2);
    const std::optional<TimeUnit> unit = parse_unit(rest);
    if (rest == "s" ? !in_seconds : !unit && (folded != name || in_seconds)) continue;
    column.role = role;
    column.unit = unit;
    return true;
  }
  return false;
}

// Empty unless the heading is a name, perhaps with spaces or hyphens for its underscores.
std::string identifier(std::string_view heading) {
  std::string name(heading);
  std::ranges::replace_if(name, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return std::ranges::all_of(name, fits) ? name : "";
}

// Whether a heading sounds like a result or a remark, and so is no parameter.
bool is_annotation(std::string_view heading) {
  static const std::set<std::string> kWords{
      "bandwidth", "comment", "comments", "date",   "energy", "gbps",       "gbs",
      "gflop",     "gflops",  "note",     "notes",  "remark", "remarks",    "speedup",
      "std",       "stddev",  "stdev",    "tflops", "time",   "throughput", "unnamed"};
  const std::string folded = fold(heading);
  if (folded == "index" || folded == "run" || folded == "power") return true;
  const std::vector<std::string> words = words_of(heading);
  return words.empty() || kWords.contains(fold(words.back())) ||
         (words.size() > 1 && parse_unit(words.back()) && kWords.contains(fold(words.end()[-2])));
}

// The spec's parameters and problem keys, folded, and whether each has text values.
std::map<std::string, bool> names_in(const v1::Spec& spec) {
  const auto has_text = [](const auto& values) {
    return std::ranges::any_of(values, &v1::Value::has_text);
  };
  std::map<std::string, bool> names;
  for (const v1::ProblemKey& key : spec.problem())
    names[fold(key.name())] = has_text(key.choices());
  for (const v1::Variant& variant : spec.variants()) {
    if (!variant.name().empty()) names[kernels::kVariantKey] = true;
    for (const v1::Parameter& parameter : variant.parameters()) {
      names[fold(parameter.name())] |= has_text(parameter.values());
    }
  }
  return names;
}

// A column that is none of the known ones is left as a parameter without a name.
Column read_heading(std::string_view heading, const std::map<std::string, bool>& spec_names,
                    bool is_export) {
  Column column{.heading = std::string(heading), .role = Role::kParameter};
  const std::string folded = fold(heading);
  for (const std::string_view prefix : {kConfigPrefix, kProblemPrefix}) {
    const std::string_view start = heading.substr(0, prefix.size());
    if (!start.ends_with('.') || fold(start) != fold(prefix)) continue;
    column.name = heading.substr(prefix.size());
    if (prefix == kProblemPrefix) column.role = Role::kProblem;
    return column;
  }
  if (!is_export && spec_names.contains(folded)) {
    column.name = heading;
    column.holds_text = spec_names.at(folded);
  } else if (is_export && (folded == "cache" || folded == "energyj")) {
    // In anybody else's file, the first may well be a parameter.
    column.role = folded == "cache" ? Role::kCache : Role::kEnergy;
  } else if (plain_roles().contains(folded)) {
    column.role = plain_roles().at(folded);
    if (!is_export && column.role >= Role::kId) column.role = Role::kIgnored;
  } else if (!read_timed_role(column) && (is_export || folded.empty())) {
    column.role = Role::kIgnored;
  }
  return column;
}

// With a spec, an unknown column is a parameter only if it looks like a misspelling of one that the
// file lacks. Binding then reports it.
void settle_unknown(std::vector<Column>& columns, const std::optional<v1::Spec>& spec) {
  std::vector<std::string> lacking;
  for (const auto& [name, holds_text] : names_in(spec.value_or(v1::Spec())))
    lacking.push_back(name);
  for (const Column& column : columns) std::erase(lacking, fold(column.name));
  for (Column& column : columns) {
    if (column.role != Role::kParameter || !column.name.empty()) continue;
    if (!spec) {
      if (!is_annotation(column.heading)) column.name = identifier(column.heading);
    } else if (kernels::suggest_spelling(fold(column.heading), lacking).starts_with("did you")) {
      column.name = column.heading;
    }
    if (column.name.empty()) column.role = Role::kIgnored;
  }
}

void refuse_doubles(const std::vector<Column>& columns) {
  std::map<std::pair<Role, std::string>, const Column*> seen;
  for (const Column& column : columns) {
    const auto [first, is_new] = seen.try_emplace({column.role, column.name}, &column);
    if (is_new || column.role == Role::kIgnored) continue;
    throw kernels::BadInput(fmt::format("the columns {} and {} mean the same; remove one",
                                        quote(first->second->heading), quote(column.heading)));
  }
}

}  // namespace

bool names_a_time(std::string_view heading) {
  Column column{.heading = std::string(heading)};
  return read_timed_role(column) && column.role == Role::kTime;
}

std::vector<Column> read_header(std::span<const std::string_view> headings,
                                const std::optional<v1::Spec>& spec,
                                std::vector<std::string>& notes) {
  const bool is_export = std::ranges::count(headings, "shortlistformat", fold) > 0;
  const std::map<std::string, bool> spec_names = names_in(spec.value_or(v1::Spec()));
  std::vector<Column> columns;
  columns.reserve(headings.size());
  for (const std::string_view heading : headings) {
    columns.push_back(read_heading(heading, spec_names, is_export));
  }
  if (is_ktt_header(headings)) mark_ktt_columns(columns);
  settle_unknown(columns, spec);
  refuse_doubles(columns);

  std::vector<std::string> ignored;
  std::vector<std::string> parameters;
  for (const Column& column : columns) {
    if (column.role == Role::kIgnored && !column.heading.empty()) {
      ignored.push_back(quote(column.heading));
    }
    if (column.role == Role::kParameter) parameters.push_back(column.name);
    if (column.role == Role::kTime && !column.unit) {
      notes.push_back(fmt::format("the column {} names no unit, and is read as milliseconds",
                                  quote(column.heading)));
    }
  }
  if (!ignored.empty())
    notes.push_back(fmt::format("columns left out: {}", fmt::join(ignored, ", ")));
  if (!is_export && !spec) {
    notes.push_back(fmt::format("columns read as parameters: {}", fmt::join(parameters, ", ")));
  }
  return columns;
}

}  // namespace shortlist::datasets
