#pragma once

#include <cstddef>
#include <cstdint>

#include "base/metrics.h"

namespace sweepq {

/// Says which live reports of a step's trials can be compared with each other.
///
/// A script may print a value before its logger records it, or a training loss before the test loss
/// that is meant. Once a trial has shown that, such reports of all trials are held back, so that
/// like is compared with like.
class ComparableReports {
 public:
  static constexpr std::size_t all = SIZE_MAX;

  /// Returns whether reports that were let through may now have to be taken back.
  bool learn_from(const SeriesUpdate& update);

  /// A trial whose series had this basis has run to its end.
  void note_success(SeriesUpdate::Basis basis);

  /// How many of the latest reports of such a series are not to be used yet.
  std::size_t count_to_hold_back(SeriesUpdate::Basis basis, int fit) const;

 private:
  int closest_fit_ = 0;
  bool records_objective_ = false;
  bool prints_other_values_ = false;
  bool has_ended_with_one_bar_ = false;
  bool has_had_second_bar_ = false;
  bool prints_from_each_rank_ = false;
};

}  // namespace sweepq
