#include "datasets/formats/csv/csv_rows.h"

#include <csv.h>

#include <algorithm>
#include <new>

#include "kernels/base/error.h"

namespace shortlist::datasets {
namespace {

// An export's row holds a spec of up to 16 MiB, as JSON.
constexpr size_t kMaxRowBytes = size_t{64} << 20;

// With its line end, which is LF, CRLF or CR.
std::string_view first_line(std::string_view text) {
  const auto is_end = [](char letter) { return letter == '\n' || letter == '\r'; };
  const size_t size = std::ranges::find_if(text, is_end) - text.begin();
  return text.substr(0, size + (text.substr(size).starts_with("\r\n") ? 2 : 1));
}

}  // namespace

void CsvRows::Free::operator()(csv_parser* parser) const {
  csv_free(parser);
  delete parser;
}

CsvRows::CsvRows(std::string_view text, char separator)
    : rest_(text), separator_(separator), parser_(new csv_parser) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), separator);
  csv_set_blk_size(parser_.get(), size_t{1} << 20);
}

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

void CsvRows::read_row() {
  const auto end_cell = [](void* bytes, size_t size, void* self) {
    auto& rows = *static_cast<CsvRows*>(self);
    if (size > 0) rows.bytes_.append(static_cast<const char*>(bytes), size);
    rows.ends_.push_back(rows.bytes_.size());
  };
  const auto end_row = [](int, void* self) { static_cast<CsvRows*>(self)->row_ended_ = true; };

  ends_.clear();
  row_ended_ = false;
  for (size_t size = 0; !row_ended_ && has_more();) {
    const std::string_view line = first_line(rest_);
    rest_.remove_prefix(line.size());
    if (ends_.empty() && parser_->quoted == 0) {
      line_ = lines_ended_ + 1;
      if (parser_->entry_pos == 0) size = 0;
    }
    if (line.ends_with('\n') || line.ends_with('\r')) ++lines_ended_;
    size += line.size();
    if (size > kMaxRowBytes) {
      throw kernels::BadInput("a quote is opened and never closed, or the row is over 64 MiB");
    }
    if (csv_parse(parser_.get(), line.data(), line.size(), end_cell, end_row, this) < line.size()) {
      throw std::bad_alloc();
    }
  }
  if (row_ended_) return;
  csv_set_opts(parser_.get(), CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(parser_.get(), end_cell, end_row, this) != 0) {
    throw kernels::BadInput("a quote is opened and never closed");
  }
}

std::string csv_cell(std::string_view text) {
  if (text.find_first_of(",;\"\t\r\n") == std::string_view::npos && !text.starts_with(' ') &&
      !text.ends_with(' ')) {
    return std::string(text);
  }
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

}  // namespace shortlist::datasets
