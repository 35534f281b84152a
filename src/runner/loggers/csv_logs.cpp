// Tables of metrics. Lightning's `metrics.csv` has a `step` column. Keras's CSVLogger, Ultralytics
// and many scripts write a row for each epoch, with `epoch` first. Any other table is left alone,
// since it may hold predictions, or the results of other trials.

#include <algorithm>

#include "base/characters.h"
#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "runner/loggers/csv_names.h"
#include "runner/loggers/history_source.h"

namespace sweepq {
namespace {

/// Such a column shows that there are several rows for each epoch.
bool counts_within_epoch(const std::string& column) {
  return is_listed(to_lower(column),
                   "batch batch_idx class fold global_step id idx index iter iteration label rank "
                   "run sample seed step trial");
}

class CsvLogParser final : public LogParser {
 public:
  explicit CsvLogParser(bool may_be_lightnings) : may_be_lightnings_(may_be_lightnings) {}

  bool parse(std::string_view& bytes, const RecordSink& sink) override {
    constexpr std::size_t longest_row = 1U << 20U;
    while (const std::optional<std::string_view> line = take_whole_line(bytes)) {
      if (!trim(*line).empty() &&
          !(columns_.empty() ? read_header(*line) : read_row(*line, sink))) {
        return false;
      }
    }
    return bytes.size() < longest_row;
  }

 private:
  std::vector<std::string> cells_of(std::string_view line) const {
    CsvRecord row;
    CsvReader(line, delimiter_).read(row);
    return row.fault == CsvRecord::Fault::none ? std::move(row.cells) : std::vector<std::string>();
  }

  bool read_header(std::string_view line) {
    constexpr std::string_view byte_order_mark = "\uFEFF";
    line.remove_prefix(line.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    const std::size_t first = line.find_first_of(",;\t|");
    if (first == std::string_view::npos) {
      return false;
    }
    delimiter_ = line[first];
    columns_ = cells_of(line);
    if (may_be_lightnings_ && std::ranges::count(columns_, "step") > 0) {
      return true;
    }
    // pandas puts its index first, with no name.
    const auto named =
        std::ranges::find_if_not(columns_, [](const std::string& name) { return name.empty(); });
    return named != columns_.end() && to_lower(*named) == "epoch" &&
           std::ranges::none_of(columns_, counts_within_epoch);
  }

  /// Returns false if the first has text, such as `train` in a column `split`, since rows then
  /// differ in meaning.
  bool read_row(std::string_view line, const RecordSink& sink) {
    const std::vector<std::string> cells = cells_of(line);
    if (!cells.empty() && cells.front() == columns_.front()) {
      return read_header(line);  // Each run that appends may begin with its own.
    }
    if (cells.size() != columns_.size()) {
      return true;
    }
    LoggedRecord record;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (columns_[i] == "step") {
        record.step = parse_integer(cells[i]);
      } else if (const std::optional<double> value = parse_logged_number(cells[i])) {
        record.values[columns_[i]] = *value;
      } else if (!has_rows_ && !is_missing_or_list(cells[i]) && !is_time(cells[i])) {
        return false;
      }
    }
    has_rows_ = true;
    record.values.erase("");
    sink(std::move(record));
    return true;
  }

  static bool is_missing_or_list(const std::string& cell) {
    return cell.empty() || is_listed(cell, "NA N/A None") || cell.ends_with(']') ||
           cell.ends_with("]\"");
  }

  /// Such as `0:01:12` or `2025-03-01 12:00:00`.
  static bool is_time(const std::string& cell) {
    const std::size_t colon = cell.find(':', 1);
    return colon != std::string::npos && is_digit(cell[colon - 1]) && is_digit(cell[colon + 1]);
  }

  bool may_be_lightnings_;
  bool has_rows_ = false;
  char delimiter_ = ',';
  std::vector<std::string> columns_;
};

class CsvLogSource final : public HistorySource {
 public:
  explicit CsvLogSource(SourceContext& context) : HistorySource("csv", context) {}

  void after(Access access, const Path& file) override {
    if (access != Access::read && access != Access::remove) {
      names_.add_file(file);
    }
    HistorySource::after(access, file);
  }

 protected:
  void report_new(LoggedRecord record) override {
    for (const auto& [column, value] : std::exchange(record.values, {})) {
      record.values[names_.name_of(*record.origin, column)] = value;
    }
    HistorySource::report_new(std::move(record));
  }

 private:
  std::unique_ptr<LogParser> history_parser_for(const Path& file) override {
    return std::make_unique<CsvLogParser>(file.filename() == "metrics.csv");
  }

  CsvNames names_{[this](std::string message) { warn(std::move(message)); }};
};

/// Keras's manual calls it `training.log`.
bool may_be_csv_log(const Path& file) {
  const std::string& name = file.native();
  return name.ends_with(".csv") || name.ends_with(".tsv") || name.ends_with(".log");
}

}  // namespace

const LoggerKind csv_logs{may_be_csv_log, make_source<CsvLogSource>};

}  // namespace sweepq
