#include "datasets/formats/cell_values.h"

#include <fmt/core.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <vector>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

using google::protobuf::util::TimeUtil;
using v1::Trial;

// About four months. Some tuners record a failure as a time of 1e10 or 1e20.
constexpr double kImpossibleMs = 1e10;

template <typename Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.begin(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace

std::string fold(std::string_view name) {
  std::string folded;
  for (size_t i = 0; i < name.size(); ++i) {
    const auto letter = static_cast<unsigned char>(name[i]);
    const std::string_view pair = name.substr(i, 2);
    if (pair == "\u00b5" || pair == "\u03bc") {
      folded += 'u';
      ++i;
    } else if (letter >= 0x80 || std::isalnum(letter) != 0) {
      folded += static_cast<char>(letter < 0x80 ? std::tolower(letter) : letter);
    }
  }
  return folded;
}

std::string quote(std::string_view text) {
  size_t size = std::min<size_t>(text.size(), 80);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  std::string shown = "'";
  for (const char letter : text.substr(0, size)) {
    shown += letter >= 0 && letter < ' ' ? fmt::format("\\x{:02x}", int{letter})
                                         : std::string(1, letter);
  }
  return shown + (size < text.size() ? "...'" : "'");
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_whole_text<double>(text);
}

kernels::Value parse_value(std::string_view text) {
  if (const auto integer = parse_whole_text<int64_t>(text)) return *integer;
  if (const auto real = parse_number(text)) return *real;
  if (text == "True" || text == "true" || text == "TRUE") return true;
  if (text == "False" || text == "false" || text == "FALSE") return false;
  return std::string(text);
}

double TimeUnit::to_ms(double time) const {
  if (exponent == 0) return time;
  // 0.001 is not exact, but 1000 is.
  const double scale = std::pow(10, std::abs(exponent));
  return exponent < 0 ? time / scale : time * scale;
}

std::optional<TimeUnit> parse_unit(std::string_view name) {
  // Published T4 files have "miliseconds".
  static const std::map<std::string, int> kExponents{
      {"s", 3},   {"sec", 3},   {"second", 3},       {"ms", 0},     {"msec", 0},
      {"us", -3}, {"usec", -3}, {"microsecond", -3}, {"milli", 0},  {"millisecond", 0},
      {"ns", -6}, {"nsec", -6}, {"nanosecond", -6},  {"micro", -3}, {"milisecond", 0}};
  std::string word = fold(name);
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  const auto found = kExponents.find(word);
  if (found == kExponents.end()) return std::nullopt;
  return TimeUnit{found->second};
}

std::optional<Trial::Status> parse_outcome(std::string_view word) {
  static const std::map<std::string, Trial::Status> kStatuses = [] {
    std::map<std::string, Trial::Status> statuses;
    const auto add = [&](Trial::Status status, std::initializer_list<const char*> words) {
      statuses[fold(kernels::status_name(status))] = status;
      for (const char* synonym : words) statuses[synonym] = status;
    };
    add(Trial::OK, {"correct", "success", "valid", "pass", "passed"});
    add(Trial::COMPILE_FAILED, {"compile", "compilationfailed", "compilationfailedconfig",
                                "compileerror", "buildfailed", "builderror"});
    add(Trial::LAUNCH_FAILED,
        {"runtime", "runtimefailedconfig", "runtimeerror", "computationfailed", "constraints",
         "devicelimitsexceeded", "invalidconfig", "errorconfig", "invalid", "fail", "failed",
         "failure", "error"});
    add(Trial::CRASHED, {"crash"});
    add(Trial::TIMED_OUT, {"timeout"});
    add(Trial::WRONG_RESULT, {"correctness", "validationfailed", "incorrect", "wrong"});
    return statuses;
  }();
  const auto found = kStatuses.find(fold(word));
  if (found == kStatuses.end()) return std::nullopt;
  return found->second;
}

Trial::Status outcome(std::string_view word) {
  if (const auto status = parse_outcome(word)) return *status;
  std::vector<std::string> known;
  for (int status = Trial::OK; status <= Trial::Status_MAX; ++status) {
    known.push_back(kernels::status_name(static_cast<Trial::Status>(status)));
  }
  throw kernels::BadInput(
      fmt::format("unknown status {}; {}", quote(word), kernels::suggest_spelling(word, known)));
}

void set_result(Trial& trial, Trial::Status status, double time_ms) {
  trial.set_status(status);
  if (status != Trial::OK) return;
  if (time_ms > 0 && time_ms < kImpossibleMs) return trial.set_time_ms(time_ms);
  trial.set_status(Trial::LAUNCH_FAILED);
  if (!trial.message().empty()) return;
  trial.set_message(std::isnan(time_ms) ? "the file gives no time"
                                        : fmt::format("the file gives a time of {} ms", time_ms));
}

int64_t parse_unix_ms(std::string_view timestamp) {
  constexpr size_t kDateSize = 10;
  if (timestamp.ends_with(" UTC")) timestamp.remove_suffix(4);
  if (timestamp.size() <= kDateSize) return 0;
  std::string text(timestamp);
  text[kDateSize] = 'T';
  if (text.find_first_of("Z+-", kDateSize) == std::string::npos) text += 'Z';
  google::protobuf::Timestamp parsed;
  return TimeUtil::FromString(text, &parsed) ? TimeUtil::TimestampToMilliseconds(parsed) : 0;
}

std::string format_timestamp(int64_t unix_ms) {
  return TimeUtil::ToString(TimeUtil::MillisecondsToTimestamp(unix_ms));
}

std::string source_name(Trial::Source source) {
  return source == Trial::SOURCE_UNSPECIFIED ? "" : fold(Trial::Source_Name(source));
}

std::string cache_name(v1::Cache cache) { return fold(v1::Cache_Name(cache)); }

v1::Cache parse_cache(std::string_view name) {
  for (const v1::Cache cache : {v1::WARM, v1::COLD}) {
    if (fold(name) == cache_name(cache)) return cache;
  }
  throw kernels::BadInput("expected 'warm' or 'cold', not " + quote(name));
}

void set_energy(Trial& trial, double energy_j) {
  if (!(energy_j > 0 && std::isfinite(energy_j))) {
    throw kernels::BadInput("an energy must be a number of joules above 0");
  }
  trial.set_energy_j(energy_j);
}

Trial::Source parse_source(std::string_view name) {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names(Trial::Source_ARRAYSIZE);
    for (size_t i = 0; i < names.size(); ++i) names[i] = source_name(static_cast<Trial::Source>(i));
    return names;
  }();
  const auto found = std::ranges::find(kNames, name);
  if (found != kNames.end()) return static_cast<Trial::Source>(found - kNames.begin());
  throw kernels::BadInput(
      fmt::format("unknown source {}; {}", quote(name),
                  kernels::suggest_spelling(name, {kNames.begin() + 1, kNames.end()})));
}

}  // namespace shortlist::datasets
