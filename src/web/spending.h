#pragma once

#include <map>
#include <span>

#include "base/clock.h"
#include "results/ranking.h"

namespace sweepq::web {

/// What all attempts of a step's trials have used over time, whatever became of them. That is GPU
/// hours, in which a shared GPU counts by its share, or trial hours if none had a GPU.
class Spending {
 public:
  /// An attempt that is under way counts until `now`.
  Spending(const ResultSet& set, std::span<const AttemptEntry> attempts, TimePoint now);

  bool counts_gpus() const { return counts_gpus_; }
  double hours() const { return totals_.empty() ? 0 : totals_.rbegin()->second; }
  /// Up to the end of the trial's last attempt, with the part that running trials had used by then.
  double hours_until_end_of(TrialId trial) const;

 private:
  bool counts_gpus_ = false;
  /// At each start and end of an attempt.
  std::map<TimePoint, double> totals_;
  std::map<TrialId, TimePoint> ends_;
};

}  // namespace sweepq::web
