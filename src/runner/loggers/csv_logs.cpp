// Tables of metrics, which a script may append to, write anew, or share with other trials.

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

#include "base/hash.h"
#include "runner/isolation/file_names.h"
#include "runner/loggers/csv_names.h"
#include "runner/loggers/csv_parser.h"
#include "runner/loggers/history_source.h"

namespace sweepq {
namespace {

/// A hash of its step and its epoch.
std::uint64_t position_of_row(const LoggedRecord& row) {
  LoggedRecord position{.step = row.step};
  std::ranges::copy_if(row.values, std::inserter(position.values, position.values.end()),
                       [](const auto& cell) { return is_epoch_column(cell.first); });
  return Hasher().add(rounded_text_of(position)).digest();
}

/// What has been reported from one table, in all of its versions.
class ReportedTable {
 public:
  /// Whether the row is the second of the first epoch, and has other text. The rows are then about
  /// different things, such as models or samples.
  bool is_second_of_its_epoch(const LoggedRecord& row) {
    if (++rows_ == 1) {
      first_ = row;
    }
    return rows_ == 2 && row.version == first_.version && row.text != first_.text &&
           position_of_row(row) == position_of_row(first_) &&
           std::ranges::equal(std::views::keys(row.values), std::views::keys(first_.values));
  }

  const LoggedRecord& first_row() const { return first_; }

  /// A script may sort its rows, or work a column out anew, each time that it writes the table.
  /// This takes out the cells that an earlier version had. A column that has changed is left in
  /// from there on, since it may be the next fold's.
  void drop_repeated_cells(LoggedRecord& row) {
    constexpr std::size_t most_cells = 200'000;
    if (std::exchange(version_, row.version) != row.version) {
      changed_columns_.clear();
    }
    const std::uint64_t position = position_of_row(row);
    const std::size_t dropped = std::erase_if(row.values, [&](const auto& cell) {
      const auto& [column, value] = cell;
      const std::uint64_t place = hash_bytes(column, position);
      if (is_epoch_column(column) || (cells_.size() >= most_cells && !cells_.contains(place))) {
        return false;
      }
      const Cell now{hash_bytes(rounded_text_of(value)), version_};
      const Cell before = std::exchange(cells_.try_emplace(place, now).first->second, now);
      if (before.value != now.value) {
        changed_columns_.insert(column);
      }
      return before.version != version_ && !changed_columns_.contains(column);
    });
    if (dropped > 0 && row.values.size() == 1 && is_epoch_column(row.values.begin()->first)) {
      row.values.clear();
    }
  }

 private:
  struct Cell {
    std::uint64_t value;
    std::uint64_t version;
  };

  std::size_t rows_ = 0;
  LoggedRecord first_;
  std::uint64_t version_ = 0;
  std::unordered_map<std::uint64_t, Cell> cells_;
  std::set<std::string> changed_columns_;
};

class CsvLogSource final : public HistorySource {
 public:
  explicit CsvLogSource(SourceContext& context)
      : HistorySource("csv", context), locks_(context.locks) {}

  void before(Access access, const Path& file) override {
    HistorySource::before(access, file);
    if (access == Access::update) {
      opening_ = lock_opening_of(file, locks_);
      take_turn_at(file);
    }
  }

  void after(Access access, const Path& file) override {
    const Fd opening = std::move(opening_);
    if (access != Access::read && access != Access::remove) {
      names_.add_file(file);
    }
    HistorySource::after(access, file);
  }

 protected:
  void report_new(LoggedRecord row) override {
    if (left_alone_.contains(row.origin)) {
      return;
    }
    ReportedTable& table = tables_[row.origin];
    if (table.is_second_of_its_epoch(row)) {
      leave_alone(table.first_row());
      return;
    }
    table.drop_repeated_cells(row);
    for (const auto& [column, value] : std::exchange(row.values, {})) {
      row.values[names_.name_of(*row.origin, column)] = value;
    }
    HistorySource::report_new(std::move(row));
  }

 private:
  std::unique_ptr<LogParser> history_parser_for(const Path& file) override {
    return std::make_unique<CsvLogParser>(file, ++versions_);
  }

  void leave_alone(const LoggedRecord& first_row) {
    Purge purge;
    for (const auto& [column, value] : first_row.values) {
      if (!is_epoch_column(column)) {
        purge.names.insert(names_.name_of(*first_row.origin, column));
      }
    }
    HistorySource::report_new({.purge = std::move(purge)});
    left_alone_.insert(first_row.origin);
  }

  Path locks_;
  /// Held during a call that opens a table to append.
  Fd opening_;
  CsvNames names_{[this](std::string message) { warn(std::move(message)); }};
  std::map<const Path*, ReportedTable> tables_;
  std::set<const Path*> left_alone_;
  std::uint64_t versions_ = 0;
};

}  // namespace

const LoggerKind csv_logs{may_be_csv_log, make_source<CsvLogSource>};

}  // namespace sweepq
