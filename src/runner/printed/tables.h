#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runner/printed/numbers.h"

namespace sweepq {

/// A number in a table.
struct TableCell {
  /// What sets its row apart, such as a class. It may be empty.
  std::string_view heading;
  /// Its name and a colon, as if they stood before it.
  std::string_view label;
  Figure figure;
};

/// Follows tables whose names stand above their values. Their columns are set off by borders,
/// commas or blanks. Any line without numbers may be a header, and is one if the next line fits it.
class TableReader {
 public:
  /// Whether the next line may be a row. If not, only a possible header need be shown.
  bool expects_row() const { return !candidate_.empty() || !header_.columns.empty(); }

  /// The usual row has nothing but numbers and blanks, and needs no other reading. It has a cell
  /// for each column.
  std::span<const TableCell> take_row_of_numbers(std::string_view line) {
    const bool may_be_one = candidate_.empty() && !header_.columns.empty() && read_numbers(line);
    return may_be_one ? cells_ : std::span<const TableCell>();
  }
  void take_line_without_numbers(std::string_view line);
  /// Nothing if it is no row. The cells last until the next call.
  std::span<const TableCell> take_line_with_numbers(std::string_view line);
  void take_other_line();

  /// Whether the last row had the name of its metric in a cell.
  bool has_metrics_in_rows() const { return header_.has_value_column || header_.compares_columns; }

 private:
  enum class Delimiter : std::uint8_t { border, comma, wide_gap, blank };

  struct Header {
    Delimiter delimiter = Delimiter::blank;
    /// Each ends in a colon.
    std::vector<std::string> columns;
    /// Where each starts and ends in its line.
    std::vector<std::pair<std::size_t, std::size_t>> places;
    bool has_counter = false;
    bool has_value_column = false;
    /// As `| metric | baseline | ours |` does.
    bool compares_columns = false;
  };

  static void split_cells(std::string_view line, Delimiter delimiter,
                          std::vector<std::string_view>& cells);
  Header header_of(Delimiter delimiter);
  bool read_numbers(std::string_view row);
  bool adopt_candidate(std::string_view row);
  bool read_row(std::string_view row, const Header& header);
  bool align_by_blanks(const Header& header);
  bool align_by_places(std::string_view row, const Header& header);
  void name_row(const Header& header);
  void add_cell(const Header& header, std::size_t column);

  std::string candidate_;
  Header header_;
  int lines_since_row_ = 0;

  std::string row_name_;
  /// The labels that are not those of columns.
  std::deque<std::string> row_labels_;
  std::vector<std::string_view> texts_;
  std::vector<TableCell> cells_;
};

}  // namespace sweepq
