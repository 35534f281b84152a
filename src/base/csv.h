#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sweepq {

inline constexpr std::size_t most_csv_cells = 1000;

struct CsvRecord {
  enum class Fault : std::uint8_t { none, unclosed_quote, text_after_quote, too_many_cells };

  std::vector<std::string> cells;
  int line = 0;
  Fault fault = Fault::none;

  /// The number of cells, without the empty ones at the end.
  std::size_t width() const;
  bool is_blank() const { return width() == 0; }
};

/// Cuts text into records. Spaces around a cell are dropped, unless they are inside its quotes.
/// A fault is noted and not thrown, since the delimiter may be only a guess.
class CsvReader {
 public:
  CsvReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  /// Returns false at the end of the text.
  bool read(CsvRecord& record);

 private:
  std::string_view take_to_cell_end();
  void read_cell(std::string& cell, CsvRecord::Fault& fault);
  bool read_quoted(std::string& cell);

  std::string_view rest_;
  char delimiter_;
  int line_ = 1;
};

/// Without the spaces, tabs and no-break spaces around it.
std::string_view without_padding(std::string_view text);

/// Quoted if need be. Text that a spreadsheet would run as a formula gets a `'` in front.
std::string csv_field(std::string_view text);

}  // namespace sweepq
