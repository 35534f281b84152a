#pragma once

#include <cmath>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runner/metric_stream.h"

namespace sweepq {

/// The series in a file of JSON: that of the script's loggers, $SWEEPQ_METRICS, or metrics.json.
class RecordedStream {
 public:
  /// All reports of the finder `followed` are held, until the caller shortens its series.
  RecordedStream(MetricSource source, std::optional<std::size_t> followed)
      : source_(source), followed_(followed) {}

  /// `count` is the last value of the query's counter, which other streams may have set.
  void scan(std::string_view text, const MetricQuery& query, std::optional<double>& count);

  /// The last value of the counter that it has had, which need not be under that name.
  std::optional<double> count() const { return own_count_; }

  /// Whether reports of the finder `followed` have been taken back since the last call.
  bool was_followed_purged() { return std::exchange(is_followed_purged_, false); }

  /// Those that the finder's name fits.
  void add_candidates(std::size_t finder, std::vector<Candidate>& candidates);
  /// Those of exactly this name, or all if it is empty.
  void add_candidates(std::string_view name, std::vector<Candidate>& candidates);

 private:
  /// The values that were recorded together.
  struct Record {
    std::string logger;
    std::optional<double> step;
    std::vector<std::pair<std::string, double>> values;
    /// The names whose latest values it takes back, and the range of their steps.
    std::vector<std::string> purged;
    double from = -HUGE_VAL;
    double to = HUGE_VAL;
  };
  struct Track {
    Series series;
    /// The logger's own step of each report that the series holds, or -1.
    std::deque<double> steps;
    std::size_t length = 0;
    /// One for each finder.
    std::vector<Fit> fits;
    std::string example;
    DuplicateFinder duplicates;
    bool lacks_counter = false;
  };
  struct Logger {
    std::map<std::string, Track, std::less<>> tracks;
    std::optional<double> epoch;
    std::optional<double> count;
  };

  Record parse(std::string_view line) const;
  void take(const Record& record, const MetricQuery& query, std::optional<double>& count);
  void purge(const Record& record);
  Position position_of(const Record& record, const MetricQuery& query, Logger& logger) const;
  Track* track_of(Logger& logger, const std::string& name, const MetricQuery& query);
  Candidate candidate_for(const std::string& logger, const std::string& name, Track& track) const;

  MetricSource source_;
  std::optional<std::size_t> followed_;
  /// A file of the script's own has one, without a name.
  std::map<std::string, Logger> loggers_;
  std::size_t names_ = 0;
  std::optional<double> own_count_;
  bool is_followed_purged_ = false;
};

}  // namespace sweepq
