#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/metric_stream.h"

namespace sweepq {

/// A pruner that turned to a single test after the epochs would have nothing to judge the later
/// trials by. This leaves it the series of the epochs.
void leave_out_final_test(std::vector<Candidate>& candidates);

/// What one name means, of all the series that it fits.
///
/// The strongest source gives the reports. If it has only one where a weaker source has more, that
/// one is a final result, and follows those. A logger may lag behind, so where another logger or
/// the output has the same series and has got further, its later reports follow the logger's.
/// A single `test acc` after each epoch's `acc` is a final result too, and so is a single `best
/// acc`.
class MetricChoice {
 public:
  MetricChoice(std::string_view name, std::vector<Candidate> candidates);

  /// The series that the name fits equally well, if there are several. It then means none.
  const std::vector<Candidate>& rivals() const { return rivals_; }

  /// Null if the name means nothing.
  const Candidate* main() const { return main_ ? &ranked_[*main_] : nullptr; }

  /// All reports, with the value that a bar shows for now.
  Series merged() const;

  /// The reports from `first` on that will not change any more.
  std::vector<SeriesPoint> settled_from(std::size_t first, bool has_ended) const;

  bool differs_from_printed() const;

 private:
  std::vector<SeriesPoint> reports_after_logger(bool only_settled) const;

  /// The best of each source and each logger, strongest first.
  std::vector<Candidate> ranked_;
  std::vector<Candidate> rivals_;
  std::optional<std::size_t> main_;
  std::optional<double> result_;
};

}  // namespace sweepq
