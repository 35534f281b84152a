#include "spec/csv_table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/csv_layout.h"
#include "spec/decimal_commas.h"
#include "spec/input_limits.h"
#include "spec/messages.h"
#include "spec/odd_cells.h"

namespace sweepq {
namespace {

/// A header that the spec does not know is kept, with `_` for its spaces.
std::string column_name(std::string_view header, std::span<const std::string> known_names) {
  std::string name;
  for (const char c : without_padding(header)) {
    if (c != ' ' && c != '\t' && c != '\n') {
      name += c;
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return match_header(name, known_names).value_or(name);
}

/// The header of one file, and the rows below it.
class Sheet {
 public:
  Sheet(std::string_view text, std::string source, const TableOptions& options)
      : source_(std::move(source)),
        layout_(find_layout(text, options.delimiter, options.known_names)),
        below_header_(text, layout_.delimiter) {
    while (header_.line < layout_.header_line || header_.is_blank()) {
      if (!below_header_.read(header_)) {
        throw Error({source_}, "the file is empty", "give it a header and a row for each trial");
      }
    }
    check_record(header_);
    header_.cells.resize(header_.width());
    name_columns(options.known_names);
  }

  const CsvLayout& layout() const { return layout_; }
  const std::vector<std::string>& columns() const { return columns_; }

  /// Each record that is visited has one cell for each named column.
  void for_each_row(const std::function<void(CsvRecord&)>& visit) const {
    CsvReader reader = below_header_;
    for (CsvRecord record; reader.read(record);) {
      check_record(record);
      if (record.is_blank()) {
        continue;
      }
      check_width(record);
      record.cells.resize(header_.cells.size());
      if (record.cells == header_.cells) {  // Files that were joined repeat their header.
        continue;
      }
      drop_unnamed_cells(record);
      if (!record.is_blank()) {
        visit(record);
      }
    }
  }

 private:
  void name_columns(std::span<const std::string> known_names) {
    const SourcePosition where{source_, header_.line};
    for (const std::string& cell : header_.cells) {
      if (looks_numeric(cell)) {
        throw Error(where, "the header holds the number " + in_quotes(cell),
                    "begin the table with a row that names the columns");
      }
      if (cell.empty()) {
        continue;
      }
      std::string name = column_name(cell, known_names);
      if (std::ranges::find(columns_, name) != columns_.end() &&
          std::ranges::count(header_.cells, cell) == 1) {
        name = column_name(cell, {});  // Two headers that differ only in case.
      }
      if (name.empty() || std::ranges::find(columns_, name) != columns_.end()) {
        throw Error(where, "two columns are called " + in_quotes(name), "rename one of them");
      }
      columns_.push_back(std::move(name));
    }
  }

  void check_record(const CsvRecord& record) const {
    const auto fail = [&](std::string_view problem, std::string_view advice) {
      throw Error({source_, record.line}, problem, advice);
    };
    constexpr std::string_view quoting = "put the whole cell in quotes, and double those inside it";
    if (record.fault == CsvRecord::Fault::unclosed_quote) {
      fail("a quote in this row is never closed", quoting);
    } else if (record.fault == CsvRecord::Fault::text_after_quote) {
      fail("a cell in this row goes on after its closing quote", quoting);
    } else if (record.fault == CsvRecord::Fault::too_many_cells) {
      fail(fmt::format("this row has more than {} cells", most_csv_cells), "remove some columns");
    }
    for (const std::string& cell : record.cells) {
      if (cell.size() > most_value_bytes) {
        fail("a cell in this row is longer than " + format_size(most_value_bytes),
             "put it in a file and pass the path");
      }
    }
  }

  void check_width(const CsvRecord& record) const {
    const std::size_t columns = header_.cells.size();
    // A lone cell is more likely a note, or another delimiter, than a row that was cut short.
    const bool is_lone_cell = record.cells.size() == 1 && columns > 1;
    if (record.width() <= columns && !is_lone_cell) {
      return;
    }
    const std::string delimiter = in_quotes({&layout_.delimiter, 1});
    throw Error({source_, record.line},
                fmt::format("this row has {}, but the header on line {} has {}",
                            count_of(static_cast<long long>(record.width()), "cell"), header_.line,
                            columns),
                is_lone_cell ? "remove it if it is a note, or put " + delimiter + " between cells"
                             : "put quotes around cells that hold " + delimiter +
                                   ", and write decimals with a point");
  }

  /// They must be empty, but for the row numbers that pandas and R write first.
  void drop_unnamed_cells(CsvRecord& record) const {
    for (std::size_t i = header_.cells.size(); i-- > 0;) {
      if (!header_.cells[i].empty()) {
        continue;
      }
      if (!record.cells[i].empty() && (i > 0 || !parse_integer(record.cells[i]))) {
        throw Error({source_, record.line},
                    in_quotes(record.cells[i]) + " is in a column that has no name",
                    fmt::format("name column {} on line {}", i + 1, header_.line));
      }
      record.cells.erase(record.cells.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  std::string source_;
  CsvLayout layout_;
  CsvReader below_header_;
  CsvRecord header_;
  std::vector<std::string> columns_;
};

}  // namespace

Table read_table(std::string_view text, const std::string& source, const TableOptions& options,
                 std::vector<std::string>& warnings) {
  const Sheet sheet(text, source, options);
  const CsvLayout& layout = sheet.layout();
  if (layout.title_line) {
    warnings.push_back(warning({source, *layout.title_line},
                               fmt::format("this is skipped as a title, since the header seems to "
                                           "be on line {}",
                                           layout.header_line),
                               {}));
  }

  DecimalCommas commas(source, sheet.columns());
  std::size_t rows = 0;
  std::size_t bytes = 0;
  const bool cells_may_hold_commas =
      text.find(layout.delimiter == ',' ? '"' : ',') != std::string_view::npos;
  sheet.for_each_row([&](const CsvRecord& record) {
    for (const std::string& cell : record.cells) {
      bytes += cell.size() + 1;
    }
    if (++rows > most_trials || bytes > most_csv_bytes + 1) {
      throw Error({source, record.line},
                  fmt::format("the table has more than {} rows, or {} with its empty cells",
                              most_trials, format_size(most_csv_bytes)),
                  "split it into several");
    }
    if (cells_may_hold_commas) {
      commas.survey(record);
    }
  });
  if (rows == 0) {
    throw Error({source, layout.header_line}, "there are no rows below the header",
                "add a row for each trial");
  }
  commas.decide(layout.delimiter, options.decimal_mark, warnings);

  Table table(source, sheet.columns(), bytes);
  sheet.for_each_row([&](CsvRecord& record) {
    commas.rewrite(record);
    table.add_row(record.cells, record.line);
  });
  warn_of_odd_cells(table, warnings);
  return table;
}

}  // namespace sweepq
