#include "datasets/formats/csv/csv_rows.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "kernels/base/error.h"

namespace shortlist::datasets {
namespace {

// An export's row holds a spec of up to 16 MiB, as JSON.
constexpr size_t kMaxRowBytes = size_t{64} << 20;

// A line ends with LF, CRLF or CR.
size_t count_line_ends(std::string_view text) {
  size_t count = 0;
  char last = 0;
  for (const char letter : text) {
    if (letter == '\r' || (letter == '\n' && last != '\r')) ++count;
    last = letter;
  }
  return count;
}

}  // namespace

bool CsvRows::has_more() {
  if (rest_.empty() && file_ != nullptr) rest_ = file_->next();
  if (rest_.empty()) file_ = nullptr;
  return !rest_.empty();
}

bool CsvRows::next() {
  bytes_.clear();
  while (bytes_.empty() && has_more()) read_row();
  cells_.clear();
  size_t start = 0;
  for (const size_t end : ends_) {
    if (!bytes_.empty()) cells_.emplace_back(bytes_.data() + start, end - start);
    start = end;
  }
  return !bytes_.empty();
}

bool CsvRows::accept(char letter) {
  if (!has_more() || rest_.front() != letter) return false;
  rest_.remove_prefix(1);
  return true;
}

void CsvRows::take_while(auto test) {
  do {
    const size_t size = std::ranges::find_if_not(rest_, test) - rest_.begin();
    bytes_ += rest_.substr(0, size);
    rest_.remove_prefix(size);
    if (bytes_.size() + ends_.size() > kMaxRowBytes) {
      throw kernels::BadInput("a quote is opened and never closed, or the row is over 64 MiB");
    }
  } while (rest_.empty() && has_more());
}

bool CsvRows::is_space(char letter) const {
  return (letter == ' ' || letter == '\t') && letter != separator_;
}

bool CsvRows::ends_cell(char letter) const {
  return letter == separator_ || letter == '\n' || letter == '\r';
}

void CsvRows::read_plain_cell() {
  const size_t start = bytes_.size();
  take_while([this](char letter) { return !ends_cell(letter); });
  while (bytes_.size() > start && is_space(bytes_.back())) bytes_.pop_back();
}

void CsvRows::read_quoted_cell() {
  const size_t start = bytes_.size();
  for (bool is_closed = false; !is_closed;) {
    take_while([](char letter) { return letter != '"'; });
    if (!accept('"')) throw kernels::BadInput("a quote is opened and never closed");
    const size_t end = bytes_.size();
    bytes_ += '"';
    if (accept('"')) continue;
    // A lone quote is text too, unless only spaces stand between it and the cell's end.
    take_while([this](char letter) { return is_space(letter); });
    is_closed = !has_more() || ends_cell(rest_.front());
    if (is_closed) bytes_.resize(end);
  }
  lines_ended_ += count_line_ends(std::string_view(bytes_).substr(start));
}

void CsvRows::read_row() {
  line_ = lines_ended_ + 1;
  ends_.clear();
  do {
    while (has_more() && is_space(rest_.front())) rest_.remove_prefix(1);
    if (accept('"')) {
      read_quoted_cell();
    } else {
      read_plain_cell();
    }
    ends_.push_back(bytes_.size());
  } while (accept(separator_));
  if (rest_.empty()) return;
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  ++lines_ended_;
}

std::string csv_cell(std::string_view text) {
  if (text.find_first_of(",;\"\t\r\n") == std::string_view::npos && !text.starts_with(' ') &&
      !text.ends_with(' ')) {
    return std::string(text);
  }
  return '"' + boost::replace_all_copy(std::string(text), "\"", "\"\"") + '"';
}

}  // namespace shortlist::datasets
