#include "server/base/log.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

namespace shortlist::server {
namespace {

bool is_json = false;

std::string dumped(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void write(spdlog::level::level_enum level, std::string_view event, LogFields fields) {
  std::string line = is_json ? "\"event\":" + dumped(event) : std::string(event);
  for (const auto& [key, value] : fields) {
    const std::string text =
        std::visit([](const auto& held) { return dumped(nlohmann::json(held)); }, value);
    line += is_json ? fmt::format(",\"{}\":{}", key, text) : fmt::format(" {}={}", key, text);
  }
  spdlog::log(level, "{}", line);
}

}  // namespace

void start_log(bool as_json, bool warnings_only) {
  is_json = as_json;
  spdlog::set_default_logger(spdlog::stderr_logger_mt("shortlistd"));
  spdlog::set_pattern(as_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                              : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                      spdlog::pattern_time_type::utc);
  spdlog::set_level(warnings_only ? spdlog::level::warn : spdlog::level::info);
}

void log_info(std::string_view event, LogFields fields) {
  write(spdlog::level::info, event, fields);
}

void log_warning(std::string_view event, LogFields fields) {
  write(spdlog::level::warn, event, fields);
}

}  // namespace shortlist::server
