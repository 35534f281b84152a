#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "runner/metric_text.h"
#include "runner/series.h"

// What the streams of an attempt's metrics have in common.

namespace sweepq {

/// What to read.
struct MetricQuery {
  MetricQuery() = default;
  MetricQuery(std::span<const MetricSpec> metrics, std::string its_counter);

  /// The place of that metric in `finders`.
  std::optional<std::size_t> find(std::string_view name) const;

  std::vector<MetricFinder> finders;
  std::vector<Aggregate> aggregates;
  /// One more, which is given only as a peak.
  std::optional<Aggregate> best;
  /// The metric whose curve is wanted, if any is.
  std::string curve_of;
  /// The metric that counts steps. If it is empty, an epoch or a step is looked for.
  std::string counter;
  /// How many reports are held of each series that a finder asks for, and of each other one.
  std::size_t length_of_asked = Series::usual_length;
  std::size_t length_of_others = 1;
  /// Where the earlier reports go, if they are wanted. It must outlive the reader.
  ReportArchive* archive = nullptr;
  /// Every printed series is read, in place of those of `finders`.
  bool wants_all_printed = false;
};

/// From the weakest to the strongest.
enum class MetricSource : std::uint8_t { printed, logged, reported, summary };

/// A series that a name may mean. It points into its stream, and lasts until that reads on.
struct Candidate {
  std::string_view name;
  MetricSource source = MetricSource::printed;
  std::string_view logger;
  Fit fit = Fit::exact;
  Series* series = nullptr;
  /// The line of its first report.
  std::string_view example;
  /// They give the order in which the first and last reports of printed series came.
  std::size_t first_line = 0;
  std::size_t last_line = 0;
  /// Its name is the asked one, with `best` before it.
  bool is_best = false;
  /// Its last report is on a bar that may still be drawn again.
  bool is_open = false;
  SeriesUpdate::Basis basis = SeriesUpdate::Basis::recorded;
  /// The query's counter is not in its source.
  bool lacks_counter = false;
  /// A value that was printed after the series, in another form.
  std::optional<SeriesPoint> closing;

  std::size_t settled_size() const { return series->size() - (is_open ? 1 : 0); }
};

/// How far a script says that it has come.
struct Position {
  std::optional<double> epoch;
  std::optional<double> step;

  explicit operator bool() const { return epoch || step; }
  bool operator==(const Position&) const = default;

  /// The number that goes with a report of that series. The first one decides what it counts.
  std::optional<double> step_for(Series& series) const;
};

/// Finds the reports that several ranks make alike, also where one rank is behind another.
class DuplicateFinder {
 public:
  /// Without a position it never is, since a value may well stay the same from epoch to epoch.
  bool is_duplicate(const Position& position, double value);

 private:
  struct Seen {
    Position position;
    double value = 0;
  };

  std::vector<Seen> recent_;
};

// A script that makes up a name for each step must not fill the controller's memory.
inline constexpr std::size_t most_metric_names = 1000;
inline constexpr std::size_t longest_metric_name = 200;
inline constexpr std::size_t longest_example = 300;

}  // namespace sweepq
