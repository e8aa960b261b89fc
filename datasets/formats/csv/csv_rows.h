#pragma once

// CSV as rows of text. Beyond RFC 4180, it takes any line end, spaces around a cell, and a quote
// in the middle of one. No CSV library for any number of columns is in both Debian and conda-forge.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/formats/text_file.h"

namespace shortlist::datasets {

class CsvRows {
 public:
  // The text must outlive this.
  CsvRows(std::string_view text, char separator) : rest_(text), separator_(separator) {}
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
  bool has_more();
  // Moves past the letter if it comes next.
  bool accept(char letter);
  // Adds to the row the letters that come next and pass the test.
  void take_while(auto test);
  bool is_space(char letter) const;
  bool ends_cell(char letter) const;
  void read_plain_cell();
  void read_quoted_cell();
  void read_row();

  // What follows `rest_`, if anything does.
  TextFile* file_ = nullptr;
  std::string_view rest_;
  char separator_;
  size_t line_ = 0;
  size_t lines_ended_ = 0;
  // The row's cells end to end, and where each of them ends.
  std::string bytes_;
  std::vector<size_t> ends_;
  std::vector<std::string_view> cells_;
};

// The cell, in quotes if it needs them.
std::string csv_cell(std::string_view text);

}  // namespace shortlist::datasets
