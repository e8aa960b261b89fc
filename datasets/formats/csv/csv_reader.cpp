#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "datasets/formats/catalog.h"
#include "datasets/formats/csv/csv_columns.h"
#include "datasets/formats/csv/csv_rows.h"
#include "datasets/formats/csv/ktt_csv.h"
#include "datasets/formats/parsed_file.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

using kernels::BadInput;
using kernels::Value;
using v1::Trial;

constexpr double kNoTime = std::numeric_limits<double>::quiet_NaN();
constexpr size_t kAbsent = std::string_view::npos;

// The header is the first row that names a time, so that a title may stand above it. The separator
// is the one that gives such a row.
CsvRows find_header(TextFile& file) {
  const std::string_view text = file.head();
  constexpr size_t kMaxTitleLines = 50;
  for (const char separator : {',', ';', '\t'}) {
    CsvRows rows(text, separator);
    bool is_found = false;
    try {
      while (rows.next() && rows.line() <= kMaxTitleLines) {
        is_found = rows.cells().size() > 1 && std::ranges::any_of(rows.cells(), names_a_time);
        if (is_found) break;
      }
    } catch (const BadInput&) {
      continue;
    }
    if (!is_found) continue;
    CsvRows all(file, separator);
    while (all.line() < rows.line() && all.next()) {
    }
    return all;
  }
  throw BadInput(fmt::format(
      "line 1: expected JSON, or a CSV header with parameters and a time column such as 'time_ms' "
      "or 'time (us)', not {}",
      quote(text.substr(0, text.find_first_of("\r\n")))));
}

std::string_view unmarked(std::string_view cell) {
  return cell.substr(cell.starts_with(kTextMark) ? 1 : 0);
}

// Reads numbers with a decimal point or a decimal comma. A file must keep to one, since the other
// would separate thousands.
class Decimals {
 public:
  std::optional<double> read(std::string_view cell, size_t line) {
    const size_t comma = cell.find(',');
    if (comma == kAbsent) {
      const std::optional<double> number = parse_number(cell);
      const size_t point = number ? cell.find('.') : kAbsent;
      if (point == kAbsent) return number;
      if (point_.empty()) point_ = example(cell, line);
      point_is_certain_ |= !could_be_thousands(cell, point);
      return number;
    }
    std::string with_point(cell);
    with_point[comma] = '.';
    const std::optional<double> number = parse_number(with_point);
    if (!number) return std::nullopt;
    if (comma_.empty()) comma_ = example(cell, line);
    comma_is_certain_ |= !could_be_thousands(cell, comma);
    return number;
  }

  // Semicolons go with decimal commas.
  void require_one_meaning(char separator) const {
    if (comma_.empty()) {
      if (point_.empty() || point_is_certain_ || separator != ';') return;
      throw BadInput(point_ +
                     " may have a decimal point or a thousands separator; with semicolons, " +
                     "write numbers with a decimal comma and no thousands separators");
    }
    if (!point_.empty()) {
      throw BadInput(fmt::format(
          "{} has a comma and {} a point; use one decimal mark and no thousands separators", comma_,
          point_));
    }
    if (!comma_is_certain_ && separator != ';') {
      throw BadInput(comma_ + " may have a decimal comma or a thousands separator; write numbers " +
                     "with a decimal point and no thousands separators");
    }
  }

 private:
  static bool could_be_thousands(std::string_view cell, size_t mark) {
    return mark > 0 && mark <= 3 && cell.size() == mark + 4 && cell[0] != '0';
  }

  static std::string example(std::string_view cell, size_t line) {
    return fmt::format("{} on line {}", quote(cell), line);
  }

  std::string point_;
  std::string comma_;
  bool point_is_certain_ = false;
  bool comma_is_certain_ = false;
};

// What a row says besides its trial's own fields.
struct Row {
  Trial trial;
  Trial::Status status = Trial::OK;
  double time_ms = kNoTime;
  v1::Cache cache = v1::WARM;
  std::string_view kernel;
  std::string_view device;
  std::string_view spec_json;
  std::string_view profile_json;
};

class CsvReader {
 public:
  CsvReader(TextFile& text, const std::optional<v1::Spec>& spec, ParsedFile& contents)
      : rows_(find_header(text)),
        spec_(spec),
        contents_(contents),
        is_ktt_(is_ktt_header(rows_.cells())) {
    at_line([&] { columns_ = read_header(rows_.cells(), spec, contents_.notes); });
    is_export_ = std::ranges::count(columns_, Role::kFormat, &Column::role) > 0;
  }

  void read() {
    at_line([&] {
      while (rows_.next()) {
        if (is_ktt_ && is_ktt_header(rows_.cells())) {
          // Its failures follow in a table of their own.
          std::vector<std::string> said_already;
          columns_ = read_header(rows_.cells(), spec_, said_already);
        } else if (holds_a_trial()) {
          read_row();
        }
      }
    });
    decimals_.require_one_meaning(rows_.separator());
    if (is_export_) {
      for (Section& section : contents_.sections) resolve_labels(section);
    }
  }

 private:
  template <typename Job>
  void at_line(const Job& job) {
    try {
      job();
    } catch (const UnreadableText&) {
      throw;
    } catch (const BadInput& error) {
      const std::string column = column_ != nullptr ? ", column " + quote(column_->heading) : "";
      throw BadInput(fmt::format("line {}{}: {}", rows_.line(), column, error.what()));
    }
  }

  // Comments do not, nor does the header of a file that was appended.
  bool holds_a_trial() const {
    const auto& cells = rows_.cells();
    if (cells.size() == 1 && cells[0].starts_with('#')) return false;
    if (std::ranges::equal(cells, columns_, {}, {}, &Column::heading)) return false;
    size_t filled = cells.size();
    while (cells[filled - 1].empty()) --filled;
    size_t named = columns_.size();
    while (columns_[named - 1].heading.empty()) --named;
    // KTT writes no counters for a run that has none.
    while (is_ktt_ && columns_[named - 1].role == Role::kIgnored && named > 1) --named;
    if (filled > columns_.size() || cells.size() < named) {
      throw BadInput(
          fmt::format("expected {} cells, as in the header, but found {}{}", named, cells.size(),
                      filled > named ? "; put quotes around a cell that holds a separator" : ""));
    }
    if (!is_export_ && (fold(cells[0]) == "total" || fold(cells[0]) == "totals")) {
      throw BadInput("this looks like a row of totals; remove it");
    }
    return true;
  }

  void read_row() {
    Row row;
    std::string problem_key;
    const auto& cells = rows_.cells();
    for (size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i) {
      if (cells[i].empty()) continue;
      column_ = &columns_[i];
      if (column_->role == Role::kProblem) {
        problem_key += fmt::format("{}:{}:{}", i, cells[i].size(), cells[i]);
      } else {
        read_cell(cells[i], row);
      }
    }
    column_ = nullptr;
    if (!row.spec_json.empty()) define(specs_, row.kernel, row.spec_json);
    if (!row.profile_json.empty()) define(devices_, row.device, row.profile_json);
    if (row.status == Trial::OK && std::isnan(row.time_ms)) {
      // As in Kernel Tuner's column "__error__".
      row.status = parse_outcome(row.trial.message()).value_or(Trial::OK);
    }
    set_result(row.trial, row.status, row.time_ms);
    section_of(row, std::move(problem_key))
        .add_row("line " + std::to_string(rows_.line()), row.trial);
  }

  void read_cell(std::string_view cell, Row& row) {
    Trial& trial = row.trial;
    switch (column_->role) {
      case Role::kIgnored:
      case Role::kProblem:
        return;
      case Role::kParameter:
        (*trial.mutable_config())[column_->name] = kernels::to_proto(value(cell));
        return;
      case Role::kKernel:
        row.kernel = unmarked(cell);
        return;
      case Role::kDevice:
        row.device = unmarked(cell);
        return;
      case Role::kStatus:
        if (const Trial::Status status = outcome(cell); status != Trial::OK) row.status = status;
        return;
      case Role::kTime:
        return read_time(cell, row);
      case Role::kTimes:
        return read_times(cell, trial);
      case Role::kCompileTime:
        if (const double time = time_ms(cell); time >= 0) trial.set_compile_ms(time);
        return;
      case Role::kRegisters:
        // KTT writes 0 where the driver does not say.
        if (is_ktt_ && count(cell) == 0) return;
        return trial.mutable_report()->set_registers(count(cell));
      case Role::kKttFailure:
        row.status = ktt_failure(cell);
        return trial.set_message(std::string(cell));
      case Role::kSpillBytes:
        return trial.mutable_report()->set_spill_bytes(count(cell));
      case Role::kLocalBytes:
        return trial.mutable_report()->set_local_bytes(count(cell));
      case Role::kPrivateBytes:
        return trial.mutable_report()->set_private_bytes(count(cell));
      case Role::kMessage:
        return trial.set_message(std::string(unmarked(cell)));
      case Role::kTimestamp:
        return trial.set_unix_ms(parse_unix_ms(cell));
      case Role::kUnixMs:
        return trial.set_unix_ms(value(cell).integer());
      case Role::kDisturbed:
        return trial.set_disturbed(count(cell) != 0);
      case Role::kId:
        return trial.set_id(std::string(unmarked(cell)));
      case Role::kSource:
        return trial.set_source(parse_source(cell));
      case Role::kSpec:
        row.spec_json = cell;
        return;
      case Role::kProfile:
        row.profile_json = cell;
        return;
      case Role::kFormat:
        return require_format(cell);
      case Role::kCache:
        row.cache = parse_cache(cell);
        return;
      case Role::kEnergy:
        return set_energy(trial, decimals_.read(cell, rows_.line()).value_or(0));
    }
  }

  Value value(std::string_view cell) {
    if (cell.starts_with(kTextMark) || column_->holds_text) return std::string(unmarked(cell));
    Value parsed = parse_value(cell);
    if (parsed.if_integer() != nullptr || parsed.type() == Value::Type::kBoolean) return parsed;
    if (const std::optional<double> real = decimals_.read(cell, rows_.line())) {
      if (is_export_) return *real;
      if (!std::isfinite(*real)) throw BadInput("expected a value, not " + quote(cell));
      // pandas writes 12.0 for 12 in a column that has gaps.
      const bool is_whole = *real == std::floor(*real) && std::abs(*real) < 0x1p53;
      return is_whole ? Value(static_cast<int64_t>(*real)) : Value(*real);
    }
    if (!is_export_ && cell.find_first_not_of("0123456789.,' \u00a0\u202f") == kAbsent) {
      throw BadInput(fmt::format(
          "{} is not a plain number; remove its thousands separators, or start it with {} if it is "
          "text",
          quote(cell), kTextMark));
    }
    return parsed;
  }

  uint64_t count(std::string_view cell) {
    const int64_t number = value(cell).integer();
    if (number < 0) throw BadInput("expected 0 or more, not " + quote(cell));
    return number;
  }

  // A unit in the cell comes before the heading's.
  double time_ms(std::string_view cell) {
    if (const auto time = decimals_.read(cell, rows_.line())) {
      return column_->unit.value_or(TimeUnit()).to_ms(*time);
    }
    const size_t digits = cell.find_last_of("0123456789") + 1;
    const std::string rest = fold(cell.substr(digits));
    if (digits == 0 && (rest.empty() || rest == "na" || rest == "null" || rest == "none")) {
      return kNoTime;
    }
    const std::optional<TimeUnit> unit = parse_unit(rest);
    const std::optional<double> time = decimals_.read(cell.substr(0, digits), rows_.line());
    if (unit && time) return unit->to_ms(*time);
    throw BadInput(fmt::format(
        "{} is not a time; write a number without thousands separators, or 'failed'", quote(cell)));
  }

  // Kernel Tuner writes a failure where the time would be.
  void read_time(std::string_view cell, Row& row) {
    const auto failure = parse_number(cell) ? std::nullopt : parse_outcome(cell);
    if (!failure || failure == Trial::OK) {
      row.time_ms = time_ms(cell);
    } else if (row.status == Trial::OK) {
      row.status = *failure;
    }
  }

  // Numbers between spaces, or a list as Python prints it.
  void read_times(std::string_view cell, Trial& trial) {
    const char* marks = cell.starts_with('[') ? "[](), \r\n" : " ";
    while (!cell.empty()) {
      const std::string_view word = cell.substr(0, cell.find_first_of(marks));
      cell.remove_prefix(std::min(word.size() + 1, cell.size()));
      if (!word.empty() && !word.starts_with("np.")) trial.add_times_ms(time_ms(word));
    }
  }

  Section& section_of(const Row& row, std::string problem_key) {
    Section*& section = sections_[{std::string(row.kernel), std::string(row.device),
                                   std::move(problem_key), row.cache}];
    if (section != nullptr) return *section;
    section = &contents_.add_section();
    v1::Group& group = section->group;
    group.set_cache(row.cache);
    group.mutable_spec()->set_name(spelt_alike(Role::kKernel, row.kernel));
    group.mutable_device()->set_name(spelt_alike(Role::kDevice, row.device));
    const auto& cells = rows_.cells();
    for (size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i) {
      if (columns_[i].role != Role::kProblem || cells[i].empty()) continue;
      column_ = &columns_[i];
      (*group.mutable_problem())[column_->name] = kernels::to_proto(value(cells[i]));
    }
    column_ = nullptr;
    return *section;
  }

  // A slip in typing a name would otherwise split a group in two.
  std::string spelt_alike(Role role, std::string_view name) {
    const std::string& first = spellings_.try_emplace({role, fold(name)}, name).first->second;
    if (is_export_ || first == name) return std::string(name);
    throw BadInput(fmt::format("{} differs from {} only in case or punctuation; spell them alike",
                               quote(name), quote(first)));
  }

  template <typename Record>
  static void define(std::map<std::string, std::shared_ptr<const Record>>& records,
                     std::string_view label, std::string_view json) {
    const auto record = std::make_shared<Record>();
    record_from_json(json, *record);
    const Record& first = *records.try_emplace(std::string(label), record).first->second;
    if (first.SerializeAsString() != record->SerializeAsString()) {
      throw BadInput(quote(label) + " is described differently in an earlier row; import joined " +
                     "exports one at a time");
    }
  }

  // After the last row, so that an export may be sorted.
  void resolve_labels(Section& section) const {
    const auto find = [&](const auto& records, const std::string& label, const char* column) {
      if (records.contains(label)) return records.at(label);
      throw BadInput(fmt::format("{}: no row has the '{}' cell of {}; keep the row that had it",
                                 section.first_place(), column, quote(label)));
    };
    v1::Group& group = section.group;
    section.spec = find(specs_, group.spec().name(), "spec");
    group.mutable_spec()->set_name(section.spec->name());
    *group.mutable_device() = *find(devices_, group.device().name(), "profile");
  }

  CsvRows rows_;
  const std::optional<v1::Spec>& spec_;
  ParsedFile& contents_;
  bool is_ktt_;
  std::vector<Column> columns_;
  // The one being read, for messages.
  const Column* column_ = nullptr;
  bool is_export_ = false;
  Decimals decimals_;
  // By kernel, device, problem and cache.
  std::map<std::tuple<std::string, std::string, std::string, v1::Cache>, Section*> sections_;
  std::map<std::pair<Role, std::string>, std::string> spellings_;
  std::map<std::string, std::shared_ptr<const v1::Spec>> specs_;
  std::map<std::string, std::shared_ptr<const v1::Device>> devices_;
};

}  // namespace

void read_csv(TextFile& text, const std::optional<v1::Spec>& spec, ParsedFile& contents) {
  CsvReader(text, spec, contents).read();
}

}  // namespace shortlist::datasets
