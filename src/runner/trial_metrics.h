#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/workspace.h"
#include "runner/metric_stream.h"

// The metrics of a whole trial: of its attempt `last`, and of those whose work that goes on with.

namespace sweepq {

Metrics read_trial_metrics(const Workspace& workspace, AttemptId last, const MetricQuery& query,
                           bool has_ended);

/// The same for an attempt that has just ended. It saves the series so far in that attempt's
/// folder, so that a trial which resumes many times has each log read only once more. Those that
/// were saved for another `query_key` are not used.
Metrics extend_trial_metrics(const Workspace& workspace, AttemptId last, const MetricQuery& query,
                             std::uint64_t query_key);

struct FoundSeries {
  /// The name to ask for.
  std::string name;
  /// `output`, `pattern`, the name of a logger, `SWEEPQ_METRICS` or `metrics.json`.
  std::string source;
  std::size_t reports = 0;
  SeriesPoint last;
  /// What the step of `last` counts.
  std::string counter;
  std::string example;
};

/// Every series that could be read, with those that the patterns among `metrics` find.
std::vector<FoundSeries> list_series(const Workspace& workspace, AttemptId last,
                                     std::span<const MetricSpec> metrics, bool has_ended);

/// The series that the metric's name fits equally well, if there are several.
std::vector<FoundSeries> list_rivals(const Workspace& workspace, AttemptId last,
                                     const MetricSpec& metric);

/// A name has its value from one series, but the user may have meant another.
struct DoubtfulName {
  std::string name;
  /// The first gives the result.
  std::vector<FoundSeries> series;
  /// The one that a pruner judges.
  std::string judged;
  /// Another has the very name, and so none of its own.
  bool hides_plain = false;
};

/// Among `metrics`, in an attempt that has ended.
std::vector<DoubtfulName> find_doubts(const Workspace& workspace, AttemptId attempt,
                                      std::span<const MetricSpec> metrics);

}  // namespace sweepq
