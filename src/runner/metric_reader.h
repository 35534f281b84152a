#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "runner/folder.h"
#include "runner/log_reader.h"
#include "runner/metric_stream.h"
#include "runner/printed_stream.h"
#include "runner/recorded_stream.h"

namespace sweepq {

/// The `metrics.json` in a trial's folder, which all of its attempts share.
struct SummaryFile {
  /// Empty to read none.
  Path trial_dir;
  /// The stamp of one that an earlier attempt left, which is not this attempt's word.
  std::uint64_t old_stamp = 0;

  std::string read() const;
  /// It changes whenever the file is written.
  std::uint64_t stamp() const;
};

/// Reads one attempt's metrics as they appear: from its log, from what its loggers record, from
/// $SWEEPQ_METRICS, and at the end from metrics.json in the trial's folder. Where they disagree,
/// the later of these wins; runner/metric_choice.h has the details.
///
/// Its memory is bounded, but for the reports of the metric `followed` that are yet to be taken.
class MetricReader {
 public:
  MetricReader(AttemptFolder folder, SummaryFile summary, MetricQuery query,
               std::string followed = {});

  std::int64_t unread_bytes() const;

  /// Returns false, with the rest unread, at a file that has over `most_bytes` to read. A file that
  /// cannot be read just reports nothing.
  bool read(bool has_ended, std::int64_t most_bytes = INT64_MAX);

  /// With the aggregates of this attempt alone.
  Metrics latest();
  /// Empty if the name means no series, or several.
  Series series(std::string_view name);

  /// The reports of `followed` since the last call.
  SeriesUpdate take_series();

  /// Every series that the name fits, or that has been read at all if it is empty.
  std::vector<Candidate> candidates(std::string_view name);

 private:
  bool reads_log() const { return !query_.finders.empty() || query_.wants_all_printed; }
  bool was_cut_short() const;
  void read_summary();

  AttemptFolder folder_;
  MetricQuery query_;
  std::string followed_;
  SummaryFile summary_file_;
  LogReader log_;
  LogReader logged_file_;
  LogReader metrics_file_;
  PrintedStream printed_;
  RecordedStream logged_;
  RecordedStream reported_;
  RecordedStream summary_;
  /// The counter's last value in any stream, for those that lack it.
  std::optional<double> count_;
  bool has_ended_ = false;
  /// Only to be compared with.
  const Series* taken_from_ = nullptr;
  std::size_t taken_ = 0;
};

/// Puts in the values and peaks of the query's aggregates that are of this metric, and its curve.
void add_aggregates_of(std::string_view name, const Series& series, const MetricQuery& query,
                       Metrics& metrics);

}  // namespace sweepq
