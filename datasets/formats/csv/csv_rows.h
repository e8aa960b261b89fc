#pragma once

// CSV as rows of text. The only code that calls libcsv.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/formats/text_file.h"

struct csv_parser;

namespace shortlist::datasets {

class CsvRows {
 public:
  // The text must outlive this.
  CsvRows(std::string_view text, char separator);
  CsvRows(TextFile& text, char separator) : CsvRows("", separator) { file_ = &text; }

  // Moves to the first or next row that has something in it, and returns whether there is one.
  // Throws BadInput for a quote that is never closed.
  bool next();
  // Without their quotes, or the spaces around them. Valid until the next row.
  const std::vector<std::string_view>& cells() const { return cells_; }
  // Where the row starts, from 1.
  size_t line() const { return line_; }
  char separator() const { return separator_; }

 private:
  struct Free {
    void operator()(csv_parser* parser) const;
  };

  bool has_more();
  void read_row();

  // What follows `rest_`, if anything does.
  TextFile* file_ = nullptr;
  std::string_view rest_;
  char separator_;
  std::unique_ptr<csv_parser, Free> parser_;
  size_t line_ = 0;
  size_t lines_ended_ = 0;
  // The row's cells end to end, and where each of them ends.
  std::string bytes_;
  std::vector<size_t> ends_;
  bool row_ended_ = false;
  std::vector<std::string_view> cells_;
};

// The cell, in quotes if it needs them.
std::string csv_cell(std::string_view text);

}  // namespace shortlist::datasets
