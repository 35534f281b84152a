#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "spec/value.h"

namespace sweepq {

/// Rows of text under named columns, in little more memory than the text itself.
class Table {
 public:
  /// Walks along the cells of one row.
  class Cursor {
   public:
    explicit Cursor(const char* first_cell) : next_(first_cell) {}

    std::string_view take() {
      const std::string_view cell = next_;
      next_ += cell.size() + 1;
      return cell;
    }

   private:
    const char* next_;
  };

  Table(std::string source, std::vector<std::string> columns, std::size_t expected_bytes);

  /// One cell for each column.
  void add_row(const std::vector<std::string>& cells, int line);

  /// Keeps the first of equal rows. Returns the lines of the dropped ones, each with its first.
  std::vector<std::pair<int, int>> drop_repeated_rows(const Params& defaults);

  const std::vector<std::string>& columns() const { return columns_; }
  std::size_t size() const { return rows_.size(); }
  Cursor cells(std::size_t row) const { return Cursor(&cells_[rows_[row].offset]); }
  SourcePosition where(std::size_t row) const { return {source_, rows_[row].line}; }

 private:
  struct Row {
    std::uint32_t offset;
    int line;
  };

  std::string source_;
  std::vector<std::string> columns_;
  std::string cells_;  // Each ends with a NUL.
  std::vector<Row> rows_;
};

}  // namespace sweepq
