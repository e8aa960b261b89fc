#pragma once

// The daemon's log: one line on stderr for each event.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace shortlist::server {

using LogFields =
    std::initializer_list<std::pair<const char*, std::variant<std::string, int64_t, double>>>;

// Call it before any thread starts. Each line is text, or else one JSON object.
void start_log(bool as_json, bool warnings_only);

// What users wrote belongs in the fields, where it cannot break a line.
void log_info(std::string_view event, LogFields fields = {});
void log_warning(std::string_view event, LogFields fields = {});

}  // namespace shortlist::server
