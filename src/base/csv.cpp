#include "base/csv.h"

#include <algorithm>

#include "base/csv_quote.h"
#include "base/text.h"
#include "base/units.h"

namespace sweepq {

std::size_t CsvRecord::width() const {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) {
    --width;
  }
  return width;
}

bool CsvReader::read(CsvRecord& record) {
  if (rest_.empty()) {
    return false;
  }
  record.line = line_;
  record.fault = CsvRecord::Fault::none;
  record.cells.clear();
  bool has_more = true;
  while (has_more) {
    read_cell(record.cells.emplace_back(), record.fault);
    if (record.cells.size() > most_csv_cells) {
      // A spreadsheet may pad each row with thousands of empty cells.
      if (!record.cells.back().empty()) {
        record.fault = CsvRecord::Fault::too_many_cells;
      }
      record.cells.pop_back();
    }
    has_more = rest_.starts_with(delimiter_);
    rest_.remove_prefix(rest_.empty() ? 0 : 1);
  }
  ++line_;
  return true;
}

std::string_view CsvReader::take_to_cell_end() {
  std::size_t end = 0;
  while (end < rest_.size() && rest_[end] != delimiter_ && rest_[end] != '\n') {
    ++end;
  }
  const std::string_view taken = rest_.substr(0, end);
  rest_.remove_prefix(end);
  return taken;
}

void CsvReader::read_cell(std::string& cell, CsvRecord::Fault& fault) {
  while (rest_.starts_with(' ') || (rest_.starts_with('\t') && delimiter_ != '\t')) {
    rest_.remove_prefix(1);
  }
  if (!rest_.starts_with('"')) {
    cell = without_padding(take_to_cell_end());
  } else if (!read_quoted(cell)) {
    fault = CsvRecord::Fault::unclosed_quote;
  } else if (!without_padding(take_to_cell_end()).empty()) {
    fault = CsvRecord::Fault::text_after_quote;
  }
}

bool CsvReader::read_quoted(std::string& cell) {
  while (true) {
    const std::size_t quote = rest_.find('"', 1);
    if (quote == std::string_view::npos) {
      rest_ = {};
      return false;
    }
    cell += rest_.substr(1, quote - 1);
    rest_.remove_prefix(quote + 1);
    if (!rest_.starts_with('"')) {
      line_ += static_cast<int>(std::ranges::count(cell, '\n'));
      return true;
    }
    cell += '"';
  }
}

std::string_view without_padding(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00A0";
  text = trim(text);
  while (text.starts_with(no_break_space)) {
    text = trim(text.substr(no_break_space.size()));
  }
  while (text.ends_with(no_break_space)) {
    text = trim(text.substr(0, text.size() - no_break_space.size()));
  }
  return text;
}

std::string csv_field(std::string_view text) {
  const std::string_view visible = trim(text);
  const bool is_formula = !visible.empty() && !parse_number(visible) &&
                          std::string_view("=+-@").find(visible.front()) != std::string_view::npos;
  const bool starts_with_control = text.starts_with('\t') || text.starts_with('\r');
  const std::string field = (is_formula || starts_with_control ? "'" : "") + std::string(text);
  // Semicolons and tabs too, since a spreadsheet may split at those.
  return field.find_first_of(",;\t\"\r\n") == std::string::npos ? field : csv_quote(field);
}

}  // namespace sweepq
