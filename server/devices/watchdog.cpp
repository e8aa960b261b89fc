#include "server/devices/watchdog.h"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <utility>
#include <vector>

namespace shortlist::server {
namespace {

// A longer gap between two looks is no delay in scheduling: the daemon was suspended.
constexpr Seconds kLongestGap{1};

// Places in /proc/PID/stat, counted from the field after the program's name. See proc(5).
constexpr size_t kState = 0;
constexpr size_t kUserTicks = 11;
constexpr size_t kSystemTicks = 12;
constexpr size_t kResidentPages = 21;

}  // namespace

void Watchdog::look() {
  const auto now = Clock::now();
  const Seconds gap = now - std::exchange(last_look_, now);
  const Seconds passed = gap > kLongestGap ? Seconds(kPollInterval) : gap;

  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process_)), line);
  std::istringstream rest(line.substr(line.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
  if (fields.size() <= kResidentPages) {
    running_ += passed;
    return;
  }
  is_stopped_ = fields[kState] == "T" || fields[kState] == "t";
  resident_bytes_ = std::stoull(fields[kResidentPages]) * sysconf(_SC_PAGESIZE);
  if (!is_stopped_) running_ += passed;
  const uint64_t ticks = std::stoull(fields[kUserTicks]) + std::stoull(fields[kSystemTicks]);
  idle_ = ticks == std::exchange(ticks_, ticks) ? idle_ + passed : Seconds(0);
}

}  // namespace shortlist::server
