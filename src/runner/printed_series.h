#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "runner/metric_stream.h"

namespace sweepq {

/// A printed value, with all that is known of where it stands.
struct PrintedReport {
  const PrintedLine& line;
  double value = 0;
  /// The last epoch and step in the log so far.
  const Position& latest;
  /// The query's counter, and its last value.
  const std::string& counter;
  std::optional<double> count;
};

/// How much of its work a progress bar shows as done.
struct BarProgress {
  double done = 0;
  /// Zero if the bar has none.
  double total = 0;
};

/// Finds out whether several ranks print each value, where the lines have no epoch or step to tell
/// by. The value then changes only after every so many lines.
class RankCounter {
 public:
  void add(double value);
  void rule_out() { ranks_ = 1; }
  bool is_ruled_out() const { return ranks_ == 1; }

  /// One, unless the lines so far show otherwise.
  std::size_t ranks() const { return changes_ < 2 ? 1 : ranks_; }
  SeriesUpdate::Basis basis() const;

 private:
  std::size_t lines_ = 0;
  std::size_t changes_ = 0;
  /// Zero until the value changes.
  std::size_t ranks_ = 0;
  double last_ = 0;
};

/// Turns the values that are printed under one name into reports. A bar is one report, with the
/// value of its last redraw, and so is a line that several ranks print.
class PrintedSeries {
 public:
  /// It holds `length` reports. The archive may be null.
  PrintedSeries(std::size_t length, ReportArchive* archive) : length_(length), archive_(archive) {}

  void add(const PrintedReport& report);
  /// A line of another epoch shows that a bar is over.
  void note_epoch(double epoch, bool is_on_bar);
  /// Whether the last report is on a bar that is not full.
  bool has_unfinished_bar() const { return bar_ && bar_->is_open && !bar_->is_complete(); }
  void note_end_of_log(bool was_cut_short);

  /// Sets `series`, and the members that describe it.
  void describe(Candidate& candidate);

 private:
  /// The bar that the value was last on.
  struct Bar {
    std::optional<double> epoch;
    /// The epoch is on the bar itself, and not on a line before it.
    bool names_epoch = false;
    BarProgress progress;
    bool is_open = true;
    bool has_changed = false;
    bool has_changed_since_advance = true;

    bool is_complete() const { return progress.total > 0 && progress.done >= progress.total; }
  };

  void add_line(const PrintedReport& report);
  void add_line_with_position(const PrintedReport& report);
  void leave_out_copies(std::size_t ranks_before);
  void add_redraw(const PrintedReport& report);
  bool is_on_new_bar(const PrintedReport& report, const BarProgress& progress) const;
  void append(Series& series, const PrintedReport& report, const Position& position) const;

  std::size_t length_;
  ReportArchive* archive_;
  /// Scripts often show a running value on a bar and then print the epoch's, so these stay apart.
  Series lines_;
  Series bars_;
  /// One of each value in `lines_`, if `copies_` finds several ranks.
  Series distinct_lines_;
  /// Each new value on the first bar. If there is no second, that bar spans the whole training.
  Series redraws_;
  std::optional<Bar> bar_;
  bool has_second_bar_ = false;
  bool is_bar_last_ = false;
  std::optional<double> last_line_step_;
  std::optional<int> rank_;
  DuplicateFinder duplicates_;
  RankCounter copies_;
};

}  // namespace sweepq
