#include "server/worker/build_log.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <optional>

namespace shortlist::worker {
namespace {

// The largest number that stands just before `unit`.
std::optional<uint64_t> largest_before(std::string_view log, std::string_view unit) {
  std::optional<uint64_t> largest;
  for (size_t end = log.find(unit, 1); end != std::string_view::npos;
       end = log.find(unit, end + 1)) {
    const size_t start = log.find_last_not_of("0123456789", end - 1) + 1;
    uint64_t number = 0;
    if (std::from_chars(&log[start], &log[end], number).ec == std::errc()) {
      largest = std::max(largest.value_or(0), number);
    }
  }
  return largest;
}

}  // namespace

v1::CompilerReport read_report(std::string_view log) {
  v1::CompilerReport report;
  if (const auto registers = largest_before(log, " registers")) report.set_registers(*registers);
  if (const auto spills = largest_before(log, " bytes spill stores")) {
    report.set_spill_bytes(*spills);
  }
  return report;
}

v1::CompilerReport read_cuda_report(std::string_view log) {
  v1::CompilerReport report = read_report(log);
  report.set_local_bytes(largest_before(log, " bytes smem").value_or(0));
  report.set_private_bytes(largest_before(log, " bytes stack frame").value_or(0));
  return report;
}

std::string lines_about(std::string_view log, std::string_view prefix) {
  constexpr std::string_view kHeading = "Function properties for ";
  std::string lines;
  for (size_t start = log.find(kHeading); start != std::string_view::npos;) {
    const size_t end = log.find(kHeading, start + 1);
    const std::string_view part = log.substr(start, end - start).substr(kHeading.size());
    if (part.starts_with(prefix)) lines += part;
    start = end;
  }
  return lines;
}

std::string tidy_log(std::string_view log) {
  if (const size_t error = log.find("error"); error != std::string_view::npos) {
    log.remove_prefix(log.rfind('\n', error) + 1);
  }
  log = log.substr(0, 4000);
  log = log.substr(0, log.find_last_not_of(" \n") + 1);
  return boost::locale::conv::utf_to_utf<char>(std::string(log));
}

}  // namespace shortlist::worker
