#pragma once

#include <cstdint>
#include <vector>

#include "attempt/folder.h"
#include "attempt/log_reader.h"
#include "attempt/metric_text.h"
#include "base/outcome.h"

namespace sweepq {

/// Reads one attempt's metrics as they appear: from its log, from $SWEEPQ_METRICS, and at the end
/// from metrics.json in the trial's folder. Where they disagree, the later of these wins.
///
/// It keeps only the last values. The series stays in those files, and `on_report` sees it go by.
class MetricReader {
 public:
  MetricReader(AttemptFolder folder, const Path& trial_dir, std::vector<MetricFinder> finders,
               MetricSink on_report = {});

  std::int64_t unread_bytes() const;

  /// A file that cannot be read just reports nothing.
  void read(bool has_ended);

  Metrics latest() const;

 private:
  void read_summary();
  MetricSink sink_into(Metrics& metrics) const;

  AttemptFolder folder_;
  Path summary_;
  std::vector<MetricFinder> finders_;
  MetricSink on_report_;
  LogReader log_;
  LogReader json_lines_;
  Metrics printed_;
  Metrics reported_;
};

}  // namespace sweepq
