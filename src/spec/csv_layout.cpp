#include "spec/csv_layout.h"

#include <algorithm>
#include <compare>
#include <utility>
#include <vector>

#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/template.h"

namespace sweepq {
namespace {

constexpr std::string_view delimiters = ",;\t|";

std::string folded(std::string_view name) {
  std::string plain = to_lower(without_padding(name));
  std::ranges::replace(plain, ' ', '_');
  std::ranges::replace(plain, '-', '_');
  return plain;
}

/// What one record that is not blank says about its role.
struct Row {
  int line = 0;
  std::size_t cells = 0;
  std::size_t width = 0;
  std::size_t filled = 0;
  std::size_t known = 0;
  bool has_number = false;
  bool has_only_names = true;
  bool is_comment = false;
  bool is_faulty = false;
  bool follows_blank = false;
};

Row describe(const CsvRecord& record, std::span<const std::string> folded_names) {
  Row row{.line = record.line,
          .cells = record.cells.size(),
          .width = record.width(),
          .is_comment = record.cells.front().starts_with('#'),
          .is_faulty = record.fault != CsvRecord::Fault::none};
  for (const std::string& cell : record.cells) {
    if (!cell.empty()) {
      ++row.filled;
      row.known += std::ranges::binary_search(folded_names, folded(cell)) ? 1U : 0U;
      row.has_number = row.has_number || looks_numeric(cell);
      row.has_only_names = row.has_only_names && is_name(cell);
    }
  }
  return row;
}

std::vector<Row> first_rows(std::string_view text, char delimiter,
                            std::span<const std::string> folded_names) {
  constexpr std::size_t most_rows = 50;
  constexpr std::size_t most_bytes = 1 << 20;
  std::vector<Row> rows;
  CsvReader reader(text.substr(0, most_bytes), delimiter);
  bool follows_blank = false;
  for (CsvRecord record; rows.size() < most_rows && reader.read(record);) {
    if (!record.is_blank()) {
      rows.push_back(describe(record, folded_names));
      rows.back().follows_blank = follows_blank;
    }
    follows_blank = record.is_blank();
  }
  return rows;
}

/// Whether `above` is a title or a note, given that the first of `table` is the header.
bool is_title(const Row& above, std::span<const Row> table) {
  const Row& header = table.front();
  if (above.known > 0) {
    return above.known < header.known ||
           (above.filled == 1 && header.known > 0 && header.filled > 1);
  }
  if (above.is_comment || (header.known > 0 && header.known == header.filled)) {
    return true;
  }
  const bool has_numbers_below = std::ranges::any_of(table, &Row::has_number);
  const bool has_evidence = header.known > 0 || has_numbers_below;
  if (above.filled == 1 && header.filled > 1) {
    // A lone word may also be the header of one column whose cells hold this delimiter.
    return has_evidence || header.follows_blank || above.cells > 1 || !above.has_only_names;
  }
  const bool labels_groups = above.cells == header.cells && 2 * above.filled <= header.filled;
  const bool is_prose =
      !above.has_only_names && (header.follows_blank || above.filled < header.filled);
  return has_evidence && header.has_only_names && (labels_groups || is_prose);
}

/// The first row that nothing but titles stand above, and that is not a title itself.
std::size_t find_header(std::span<const Row> rows) {
  constexpr std::size_t most_titles = 20;
  std::size_t header = 0;
  for (std::size_t i = 1; i + 1 < rows.size() && i <= most_titles; ++i) {
    const auto table = rows.subspan(i);
    if (!rows[i].has_number && !rows[i].is_faulty && !rows[i].is_comment &&
        std::ranges::all_of(rows.first(i), [&](const Row& row) { return is_title(row, table); })) {
      header = i;
    }
  }
  return header;
}

/// A larger one means that the text looks more like a table.
struct Fit {
  std::size_t known_headers;
  bool has_plausible_header;
  double share_of_even_rows;
  std::size_t columns;

  auto operator<=>(const Fit&) const = default;
};

Fit fit_of(std::span<const Row> table) {
  const Row& header = table.front();
  const auto even_rows = std::ranges::count_if(
      table, [&header](const Row& row) { return !row.is_faulty && row.cells == header.cells; });
  return {.known_headers = header.known,
          .has_plausible_header = header.cells > 1 && !header.is_faulty && !header.has_number,
          .share_of_even_rows = static_cast<double>(even_rows) / static_cast<double>(table.size()),
          .columns = header.filled};
}

/// Excel reads and writes a first line such as `sep=;`.
std::optional<char> declared_delimiter(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  const bool declares = line.size() == 5 && to_lower(line).starts_with("sep=") &&
                        delimiters.find(line.back()) != std::string_view::npos;
  return declares ? std::optional(line.back()) : std::nullopt;
}

}  // namespace

CsvLayout find_layout(std::string_view text, std::optional<char> delimiter,
                      std::span<const std::string> known_names) {
  std::vector<std::string> folded_names(known_names.size());
  std::ranges::transform(known_names, folded_names.begin(), folded);
  std::ranges::sort(folded_names);
  const std::optional<char> declared = declared_delimiter(text);
  delimiter = delimiter ? delimiter : declared;

  CsvLayout best{.delimiter = delimiter.value_or(',')};
  std::optional<Fit> best_fit;
  for (const char candidate : delimiter ? std::string_view(&*delimiter, 1) : delimiters) {
    std::vector<Row> rows = first_rows(text, candidate, folded_names);
    if (declared && !rows.empty()) {
      rows.erase(rows.begin());
    }
    if (rows.empty()) {
      continue;
    }
    const std::size_t header = find_header(rows);
    const Fit fit = fit_of(std::span(rows).subspan(header));
    // Any delimiter that the file lacks fits one column, so only a header can speak for one.
    if (!best_fit || (rows[header].cells > 1 && fit > *best_fit)) {
      best_fit = fit;
      best = {candidate, rows[header].line,
              header > 0 ? std::optional(rows.front().line) : std::nullopt};
    }
  }
  return best;
}

std::optional<std::string> match_header(std::string_view header,
                                        std::span<const std::string> known_names) {
  auto found = std::ranges::find(known_names, header);
  if (found == known_names.end()) {
    found = std::ranges::find(known_names, folded(header), folded);
  }
  return found == known_names.end() ? std::nullopt : std::optional(*found);
}

bool looks_numeric(std::string_view cell) {
  std::string pointed(cell);
  std::ranges::replace(pointed, ',', '.');
  return parse_number(pointed).has_value();
}

}  // namespace sweepq
