#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runner/metric_names.h"

namespace re2 {
class RE2;
}

namespace sweepq {

class LineParser;

using MetricSink = std::function<void(std::string_view name, double value)>;

/// A metric to find in a script's output: by its name, or as the group of a pattern.
class MetricFinder {
 public:
  MetricFinder(std::string name, const std::string& pattern);

  const std::string& name() const { return name_; }
  /// Null if it is found by its name.
  const re2::RE2* pattern() const { return pattern_.get(); }

  /// Reports the values of every series in `lines` that the name fits best.
  void scan(std::string_view lines, const MetricSink& sink) const;

 private:
  std::string name_;
  std::shared_ptr<const re2::RE2> pattern_;
};

struct PrintedValue {
  /// The full name, such as `train acc` or `Test set: Accuracy`. Spellings of one series, such as
  /// `test acc` and `Final Test acc`, all come under the first. A pattern's series is its name.
  std::string_view series;
  double value = 0;
  /// The index of the finder that asked for it.
  std::size_t finder = 0;
  /// Go by this and not by `fit_of`, since the rest of the line can tell more.
  Fit fit = Fit::exact;
  /// Its only word besides the asked name is `best`.
  bool is_best = false;
};

/// What one line reports. Its views last until the sink returns.
struct PrintedLine {
  std::string_view text;
  std::span<const PrintedValue> values;
  /// Only what this line says. Keras, for one, prints `Epoch 3/10` on a line without values.
  std::optional<double> epoch;
  /// A step, iteration or boosting round. Some scripts count it from the start of each epoch.
  std::optional<double> step;
  /// From a prefix such as `[rank1]:`.
  std::optional<int> rank;
  /// It is one state of a progress bar, which may be the last.
  bool is_redraw = false;
};

/// Reads the metrics that a script prints, in linear time and constant memory. It remembers the
/// header of a table, so each log needs a scanner of its own.
class LogScanner {
 public:
  using Sink = std::function<void(const PrintedLine&)>;

  explicit LogScanner(std::vector<MetricFinder> finders);
  /// One that reports every series, with `finder` 0 and `fit` exact.
  static LogScanner of_all_series();

  LogScanner(LogScanner&&) noexcept;
  LogScanner& operator=(LogScanner&&) noexcept;
  ~LogScanner();

  /// Takes whole lines, as `LogReader` gives them. The sink hears of each line that has a wanted
  /// value, an epoch or a step. A line with hundreds of values comes in several parts.
  void scan(std::string_view lines, const Sink& sink);

 private:
  std::vector<MetricFinder> finders_;
  bool wants_all_ = false;
  /// It is made with the first text, since many attempts print nothing.
  std::unique_ptr<LineParser> parser_;
};

/// Compiles a user's pattern so that it matches within any one of many lines.
std::shared_ptr<const re2::RE2> compile_line_pattern(const std::string& pattern);

/// Reports the numbers in a JSON object, nested ones as `outer.inner`. It takes Python's bare NaN
/// and Infinity. Other text reports nothing.
void scan_json_metrics(std::string_view text, const MetricSink& sink);

}  // namespace sweepq
