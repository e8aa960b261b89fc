#pragma once

// How files of timings spell names, values, units, statuses and dates.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/base/value.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::datasets {

// For comparing names: lower case, without ASCII spaces or punctuation, and with µ as u.
std::string fold(std::string_view name);

// Text from a file, quoted for a message: on one line, and cut short if it is long.
std::string quote(std::string_view text);

// The whole text as a number with a decimal point, "nan" and "inf" included.
std::optional<double> parse_number(std::string_view text);
// An integer, a real or a boolean if the text reads as one, and otherwise the text.
kernels::Value parse_value(std::string_view text);

struct TimeUnit {
  // Milliseconds times 10 to this power.
  int exponent = 0;

  double to_ms(double time) const;
};
std::optional<TimeUnit> parse_unit(std::string_view name);

// Our statuses, and the words of other tuners and of people for them.
std::optional<v1::Trial::Status> parse_outcome(std::string_view word);
// The same, but it throws BadInput for an unknown word.
v1::Trial::Status outcome(std::string_view word);

// Records a status, and the time if that is OK. A time that cannot have been measured makes the
// trial a failure.
void set_result(v1::Trial& trial, v1::Trial::Status status, double time_ms);

// ISO 8601, in UTC unless it names an offset. Anything else gives 0, which means unknown.
int64_t parse_unix_ms(std::string_view timestamp);
std::string format_timestamp(int64_t unix_ms);

// "tuned", "collected" and so on, or empty if it is unspecified.
std::string source_name(v1::Trial::Source source);
// Throws BadInput for an unknown name.
v1::Trial::Source parse_source(std::string_view name);

// "warm" or "cold". The last two throw BadInput.
std::string cache_name(v1::Cache cache);
v1::Cache parse_cache(std::string_view name);
void set_energy(v1::Trial& trial, double energy_j);

}  // namespace shortlist::datasets
