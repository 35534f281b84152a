#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/json_fwd.h"
#include "base/workspace.h"
#include "results/ranking.h"
#include "results/thinning.h"
#include "runner/metric_reader.h"
#include "web/query.h"

namespace sweepq::web {

/// Reads learning curves from attempts' files. It remembers how far it has read, so following a
/// running trial costs only what is new. Several threads may use it at once.
class Curves {
 public:
  explicit Curves(Workspace workspace) : workspace_(std::move(workspace)) {}

  /// The metric of each trial against the query's `x`, from `from` to `to`, thinned to `points`.
  /// For an aggregate, that is the metric which it is worked out from.
  Json draw(std::span<const TrialResult* const> trials, const Layout& layout,
            const std::string& name, const Query& query);

 private:
  /// A metric, and the one that counts its steps.
  struct Axes {
    MetricSpec metric;
    std::optional<MetricSpec> counter;
  };
  struct Reading {
    MetricReader reader;
    /// `--force` gives an attempt's name to a new folder.
    fs::file_time_type claimed;
    Series series;
  };
  using Reports = std::vector<std::span<const SeriesPoint>>;

  /// Those of each attempt.
  Reports read(const TrialRow& trial, const Axes& axes);
  int first_counted(const TrialRow& trial);
  std::optional<std::string> guess_counter(const TrialRow& trial, const std::string& metric) const;
  void forget_if_large();

  Workspace workspace_;
  std::mutex mutex_;
  std::map<std::pair<AttemptId, std::string>, Reading> readings_;
  /// By an attempt that has ended, and the time of its claim.
  std::map<std::pair<AttemptId, fs::file_time_type>, int> first_counted_;
};

/// `{x: [...], y: [...]}`.
Json curve_as_json(std::span<const CurvePoint> points);

}  // namespace sweepq::web
