#include "client/cli/terminal.h"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cmath>
#include <ctime>
#include <iostream>

#include "kernels/base/posix.h"

namespace shortlist::cli {
namespace {

namespace utf = boost::locale::utf;

constexpr std::string_view kBold = "\033[1m";
constexpr std::string_view kRed = "\033[1;31m";
constexpr std::string_view kYellow = "\033[33m";
constexpr std::string_view kWipeLine = "\r\033[K";

bool is_terminal(int descriptor) {
  return isatty(descriptor) == 1 && kernels::environment_variable("TERM") != "dumb";
}

std::string styled(int descriptor, std::string_view style, std::string_view text) {
  if (!is_terminal(descriptor) || !kernels::environment_variable("NO_COLOR").empty())
    return printable(text);
  return fmt::format("{}{}\033[0m", style, printable(text));
}

// Takes one character off the text or, if it does not start with one, a byte.
utf::code_point take_character(std::string_view& text) {
  const auto* next = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
  const bool valid = code != utf::illegal && code != utf::incomplete;
  text.remove_prefix(valid ? next - text.begin() : 1);
  return valid ? code : utf::illegal;
}

size_t width(std::string_view text) {
  size_t characters = 0;
  for (; !text.empty(); ++characters) take_character(text);
  return characters;
}

std::string first_line(std::string_view text) {
  return printable(text.substr(0, text.find_first_of("\r\n")));
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (take_character(text) == utf::illegal) return false;
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (text.starts_with("\r\n")) text.remove_prefix(1);
    const std::string_view before = text;
    const utf::code_point code = take_character(text);
    const std::string_view bytes = before.substr(0, before.size() - text.size());
    const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    if (code == '\n' || code == '\t' || (!control && code != utf::illegal)) {
      result += bytes;
    } else {
      for (const unsigned char byte : bytes) result += fmt::format("\\x{:02x}", byte);
    }
  }
  return result;
}

void print_line(std::string_view text) { std::cout << printable(text) << '\n'; }

void print_heading(std::string_view text) {
  std::cout << styled(STDOUT_FILENO, kBold, text) << '\n';
}

void print_note(std::string_view text) {
  std::cerr << styled(STDERR_FILENO, kYellow, "note: ") + printable(text) + '\n';
}

void print_error(std::string_view text) {
  std::cerr << styled(STDERR_FILENO, kRed, "error: ") + printable(text) + '\n';
}

std::string format_date(int64_t unix_ms) {
  const std::time_t seconds = unix_ms / 1000;
  std::tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("{:%F %R}", local);
}

std::string format_time(double time_ms) {
  const double decimals = time_ms > 0 ? std::clamp(3 - std::floor(std::log10(time_ms)), 0., 6.) : 0;
  return fmt::format("{:.{}f} ms", time_ms, static_cast<int>(decimals));
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = first_line(cell);
  rows_.push_back(std::move(cells));
}

void Table::print() const {
  std::vector<std::string> titles;
  std::vector<size_t> widths;
  for (const Column& column : columns_) {
    titles.push_back(first_line(column.title));
    widths.push_back(width(titles.back()));
  }
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), width(row[i]));
  }
  const auto lay_out = [&](const std::vector<std::string>& cells) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - width(cells[i]), ' ');
      line += (columns_[i].align == Align::kLeft ? cells[i] + padding : padding + cells[i]) + "  ";
    }
    return line.erase(line.find_last_not_of(' ') + 1);
  };
  print_heading(lay_out(titles));
  for (const auto& row : rows_) print_line(lay_out(row));
}

void ProgressBar::show(const v1::Progress& progress) {
  if (!is_terminal(STDERR_FILENO)) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  std::string line = fmt::format("{:4.0f} s  ", elapsed.count());
  if (progress.total() > 0) {
    constexpr uint64_t kCells = 24;
    const uint64_t filled = kCells * std::min(progress.done(), progress.total()) / progress.total();
    line += fmt::format("[{:<{}}] {}/{}  ", std::string(filled, '#'), kCells, progress.done(),
                        progress.total());
  } else if (progress.done() > 0) {
    line += fmt::format("{}  ", progress.done());
  }
  line += first_line(progress.stage());
  // A line that wraps cannot be wiped.
  winsize size{};
  const int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
  std::cerr << fmt::format("{}{:.{}}", kWipeLine, line, columns > 0 ? columns - 1 : 79);
  shown_ = true;
}

void ProgressBar::note(std::string_view text) {
  wipe();
  print_note(text);
}

void ProgressBar::wipe() {
  if (shown_) std::cerr << kWipeLine;
  shown_ = false;
}

}  // namespace shortlist::cli
