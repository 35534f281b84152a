#include "runner/loggers/csv_parser.h"

#include <algorithm>

#include "base/characters.h"
#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "runner/loggers/split_names.h"

namespace sweepq {
namespace {

/// Such a column shows that there are several rows for each epoch.
bool counts_within_epoch(const std::string& column) {
  return is_listed(to_lower(column),
                   "batch batch_idx class fold global_step id idx index iter iteration label rank "
                   "run sample seed step trial");
}

bool is_missing_or_list(const std::string& cell) {
  return cell.empty() || is_listed(cell, "NA N/A None") || cell.ends_with(']') ||
         cell.ends_with("]\"");
}

/// Such as `0:01:12` or `2025-03-01 12:00:00`.
bool is_time_of_day(const std::string& cell) {
  const std::size_t colon = cell.find(':', 1);
  return colon != std::string::npos && is_digit(cell[colon - 1]) && is_digit(cell[colon + 1]);
}

/// `loss` becomes `val/loss` in a row that says `val`.
Metrics named_after_split(const Metrics& values, const std::string& split) {
  const std::string prefix = split + '/';
  Metrics named;
  for (const auto& [column, value] : values) {
    const bool stays = is_epoch_column(column) || !split_named_in(column).empty();
    named[stays ? column : prefix + column] = value;
  }
  return named;
}

}  // namespace

bool is_epoch_column(std::string_view column) {
  return to_lower(column) == "epoch";
}

bool CsvLogParser::parse(std::string_view& bytes, const RecordSink& sink) {
  constexpr std::string_view byte_order_mark = "\uFEFF";
  constexpr std::size_t longest_row = 1U << 20U;
  while (std::optional<std::string_view> line = take_whole_line(bytes)) {
    if (trim(*line).empty()) {
      continue;
    }
    line->remove_prefix(line->starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    if (columns_.empty()) {
      const std::size_t first = line->find_first_of(",;\t|");
      if (first == std::string_view::npos) {
        return false;
      }
      delimiter_ = (*line)[first];
    }
    std::vector<std::string> cells = cells_of(*line);
    // Each run that appends may begin with a header of its own.
    if (columns_.empty() || (!cells.empty() && cells.front() == columns_.front())) {
      if (!read_header(std::move(cells))) {
        return false;
      }
    } else if (cells.size() == columns_.size()) {
      sink(record_of(cells));
    }
  }
  return bytes.size() < longest_row;
}

std::vector<std::string> CsvLogParser::cells_of(std::string_view line) const {
  CsvRecord row;
  CsvReader(line, delimiter_).read(row);
  return row.fault == CsvRecord::Fault::none ? std::move(row.cells) : std::vector<std::string>();
}

bool CsvLogParser::read_header(std::vector<std::string> cells) {
  columns_ = std::move(cells);
  if (may_be_lightnings_ && std::ranges::count(columns_, "step") > 0) {
    return true;
  }
  // pandas puts its index first, with no name.
  const auto named =
      std::ranges::find_if_not(columns_, [](const std::string& name) { return name.empty(); });
  return named != columns_.end() && is_epoch_column(*named) &&
         std::ranges::none_of(columns_, counts_within_epoch);
}

LoggedRecord CsvLogParser::record_of(const std::vector<std::string>& cells) const {
  LoggedRecord record{.version = version_};
  std::string split;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string& cell = cells[i];
    if (columns_[i] == "step") {
      record.step = parse_integer(cell);
    } else if (const std::optional<double> value = parse_logged_number(cell)) {
      record.values[columns_[i]] = *value;
    } else if (is_missing_or_list(cell) || is_time_of_day(cell)) {
      continue;
    } else if (std::string word = to_lower(cell); split_named_in(word) == word) {
      split = std::move(word);
    } else {
      record.text += cell + '\n';
    }
  }
  record.values.erase("");
  if (!split.empty()) {
    record.values = named_after_split(record.values, split);
  }
  return record;
}

}  // namespace sweepq
