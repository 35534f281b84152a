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
  Position latest;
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
  void add_redraw(const PrintedReport& report);
  bool is_on_new_bar(const PrintedReport& report, const BarProgress& progress) const;
  void append(Series& series, const PrintedReport& report, const Position& position) const;

  std::size_t length_;
  ReportArchive* archive_;
  /// Scripts often show a running value on a bar and then print the epoch's, so these stay apart.
  Series lines_;
  Series bars_;
  /// Each new value on the first bar. If there is no second, that bar spans the whole training.
  Series redraws_;
  std::optional<Bar> bar_;
  bool has_second_bar_ = false;
  bool is_bar_last_ = false;
  std::optional<double> last_line_step_;
  std::optional<int> rank_;
  DuplicateFinder duplicates_;
};

}  // namespace sweepq
