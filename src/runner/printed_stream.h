#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/metric_stream.h"
#include "runner/printed/preamble.h"
#include "runner/printed_series.h"

namespace sweepq {

/// The series in an attempt's log that a query asks for.
class PrintedStream {
 public:
  /// All reports of the finder `followed` are held, until the caller shortens its series.
  PrintedStream(const MetricQuery& query, std::optional<std::size_t> followed);

  /// `count` is the last value of the query's counter, which other streams may have set.
  void scan(std::string_view lines, std::optional<double>& count);
  /// A running value in the middle of a bar is no result if the attempt was cut short. Asking that
  /// reads a file, so it is put off until it matters.
  void note_end(const std::function<bool()>& was_cut_short);

  void add_candidates(std::size_t finder, std::vector<Candidate>& candidates);

 private:
  struct Track {
    PrintedSeries series;
    Fit fit = Fit::none;
    std::string example;
    bool is_best = false;
    std::size_t first_line = 0;
    std::size_t last_line = 0;
  };
  struct Finding {
    std::size_t length = 0;
    bool has_pattern = false;
    std::map<std::string, Track, std::less<>> tracks;
  };

  void take(const PrintedLine& line, std::optional<double>& count);
  void forget_settings(std::optional<double>& count);
  Track* track_of(const PrintedValue& value, std::string_view line);
  void note_epoch(double epoch, bool is_on_bar);

  LogScanner scanner_;
  Preamble preamble_;
  /// One for each finder.
  std::vector<Finding> findings_;
  ReportArchive* archive_;
  std::string counter_;
  std::optional<std::size_t> counter_finder_;
  Fit counter_fit_ = Fit::none;
  std::optional<double> own_count_;
  Position latest_;
  /// Of those that the scanner has reported.
  std::size_t lines_ = 0;
};

}  // namespace sweepq
