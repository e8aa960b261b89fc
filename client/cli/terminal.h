#pragma once

// Output for people. Results go to stdout and all else to stderr. Text from kernels, files and the
// daemon can be passed as it is: nothing here lets a control character reach the terminal.

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "shortlist/v1/calls.pb.h"

namespace shortlist::cli {

bool is_utf8(std::string_view text);
// With invalid UTF-8, and control characters but for tabs and line ends, written as \xNN.
std::string printable(std::string_view text);

// Each of these ends the line.
void print_line(std::string_view text = "");
void print_heading(std::string_view text);
void print_note(std::string_view text);
void print_error(std::string_view text);

template <typename Notes>
void print_notes(const Notes& notes) {
  for (const std::string& note : notes) print_note(note);
}

// "0.0123 ms": three or four digits, and no exponent.
std::string format_time(double time_ms);
// "2026-03-01 14:05", in local time.
std::string format_date(int64_t unix_ms);

class Table {
 public:
  enum class Align { kLeft, kRight };
  struct Column {
    std::string title;
    Align align = Align::kLeft;
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

  // One cell for each column. A cell is cut at its first line end.
  void add(std::vector<std::string> cells);
  void print() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

// Shows nothing unless stderr is a terminal. The line is wiped at the end.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar() { wipe(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(const v1::Progress& progress);
  void note(std::string_view text);

 private:
  void wipe();

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool shown_ = false;
};

}  // namespace shortlist::cli
