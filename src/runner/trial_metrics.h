#pragma once

#include <cstddef>
#include <optional>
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

/// A name has its value from one printed series, but the user may have meant another.
struct DoubtfulName {
  FoundSeries taken;
  FoundSeries other;
  /// The other has the very name. If not, it is the only one of the two that a pruner could use.
  bool is_other_plain = false;
};

/// For the one of `metrics` that has this name, in an attempt that has ended.
std::optional<DoubtfulName> find_doubt(const Workspace& workspace, AttemptId attempt,
                                       std::span<const MetricSpec> metrics, std::string_view name);

}  // namespace sweepq
