#include "web/spending.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

namespace sweepq::web {
namespace {

/// A queue does not say which GPUs it gave, so there it is what the step asks for.
double gpus_held_by(const AttemptEntry& attempt, const Layout& layout) {
  if (!attempt.placement.job.empty() && attempt.placement.gpus.empty()) {
    return layout.gpus * layout.nodes;
  }
  double gpus = 0;
  for (const GpuGrant& grant : attempt.placement.gpus) {
    gpus += static_cast<double>(grant.share) / whole_gpu;
  }
  return gpus * layout.nodes;  // A placement has only those of the first node.
}

}  // namespace

Spending::Spending(const ResultSet& set, std::span<const AttemptEntry> attempts, TimePoint now) {
  std::unordered_set<TrialId> trials;
  for (const TrialResult& result : set.results) {
    trials.insert(result.row.trial);
  }
  std::vector<const AttemptEntry*> ours;
  for (const AttemptEntry& attempt : attempts) {
    if (trials.contains(attempt.attempt.trial)) {
      ours.push_back(&attempt);
      counts_gpus_ = counts_gpus_ || gpus_held_by(attempt, set.layout) > 0;
    }
  }

  std::map<TimePoint, double> changes_of_rate;
  for (const AttemptEntry* attempt : ours) {
    const TimePoint end = std::max(attempt->ended.value_or(now), attempt->started);
    const double rate = counts_gpus_ ? gpus_held_by(*attempt, set.layout) : 1;
    changes_of_rate[attempt->started] += rate;
    changes_of_rate[end] -= rate;
    TimePoint& last_end = ends_[attempt->attempt.trial];
    last_end = std::max(last_end, end);
  }
  double rate = 0;
  TimePoint before;
  for (const auto& [time, change] : changes_of_rate) {
    // Shares leave a rounding error in the rate, which must not run on through an idle month.
    const double more = rate > 1e-6 ? rate * to_seconds(time - before) / 3600 : 0;
    totals_.emplace(time, hours() + more);
    rate += change;
    before = time;
  }
}

double Spending::hours_until_end_of(TrialId trial) const {
  const auto end = ends_.find(trial);
  return end == ends_.end() ? 0 : totals_.at(end->second);
}

}  // namespace sweepq::web
