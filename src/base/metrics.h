#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace sweepq {

struct MetricSpec {
  std::string name;
  std::string pattern;  // An RE2 pattern with one group. Empty to find the metric by its name.

  bool operator==(const MetricSpec&) const = default;
};

/// A metric that is worked out from the reports of another: `max(NAME)`, `min(NAME)`, or
/// `mean(NAME, K)` of the last K.
struct Aggregate {
  enum class Kind : std::uint8_t { max, min, mean };
  static constexpr std::size_t longest_window = 1000;

  Kind kind = Kind::max;
  std::string metric;
  std::size_t window = 0;

  /// The one spelling that tables and JSON use.
  std::string name() const;
  /// For `max` and `min`. A value that is not finite never wins over one that is.
  bool prefers(double value, double other) const;
};

/// Nothing for any other name, and for a malformed one such as `mean(loss)`.
std::optional<Aggregate> parse_aggregate(std::string_view name);

/// `loss` for `min(loss)`, and any other name as it is.
std::string underlying_metric(std::string_view name);

/// A highest or lowest value, and where it was first reached.
struct Peak {
  double value = 0;
  /// What `step` counts, such as `epoch`. It is `report` if the script names no step.
  std::string counter;
  double step = 0;
};

/// One report on a learning curve.
struct CurveSample {
  double step = 0;
  double value = 0;

  bool operator==(const CurveSample&) const = default;
};

/// The first reports, ever fewer of the later ones, and the last: 11 of 50, and 19 of 1,000. All of
/// them are finite, and their steps rise.
std::vector<CurveSample> sample_curve(const std::vector<CurveSample>& reports);
/// Whether it keeps the report with this number, from 1, when more follow.
bool is_sampled(std::size_t number);

/// The last value of each metric, and the value of each aggregate. It may be NaN or infinite.
struct Metrics : std::map<std::string, double, std::less<>> {
  using map::map;

  /// By names such as `max(accuracy)`. The objective's is here even if nobody has asked for it,
  /// unless there was only one report.
  std::map<std::string, Peak, std::less<>> peaks;
  /// The objective's curve as `sample_curve` leaves it, if the step prunes or follows training. A
  /// search learns from it.
  std::vector<CurveSample> curve;

  /// The aggregates of `newer` must cover all that ours do.
  void update(const Metrics& newer);
  /// Adds those of an attempt that goes on from ours, and keeps the better of each `max` and `min`.
  void continue_with(const Metrics& later);
};
/// JSON has no NaN or infinity, so those are strings.
SWEEPQ_JSON(Metrics);

/// One report of a metric, with the step at which it was made.
struct SeriesPoint {
  std::optional<double> step;
  double value = 0;
};

/// What an attempt has reported of one metric since it was last asked.
struct SeriesUpdate {
  enum class Basis : std::uint8_t {
    /// The changing value on the only bar so far, which may span one epoch or the whole training.
    redraws,
    /// Lines without a step whose first values have come several times: from ranks, or on a
    /// plateau.
    repeats,
    /// One of each value, since several ranks have turned out to print it.
    distinct,
    printed,
    /// From a logger or $SWEEPQ_METRICS.
    recorded,
  };

  std::vector<SeriesPoint> points;
  Basis basis = Basis::recorded;
  /// A better series has turned up. These points start from the attempt's first report again.
  bool replaces_earlier = false;
  /// The script also prints the metric, but at other steps or on another scale.
  bool differs_from_printed = false;
  /// Of a printed series. It is higher the more closely the name fits.
  int fit = 0;
  /// What the steps count, if there are any.
  std::string counter;
};

}  // namespace sweepq
