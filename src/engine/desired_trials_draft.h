#pragma once

#include <unordered_map>

#include "engine/desired_trials.h"
#include "engine/upstream.h"
#include "search/trials.h"

namespace sweepq {

/// The desired trials while they are being worked out, with all that they follow from.
struct DesiredTrialsDraft {
  DesiredTrialsDraft(const StepView& its_view, const Circumstances& its_circumstances,
                     ReconcilerFiles& its_files);

  DesiredTrial entry_for(const PlannedTrial& trial, const UpstreamValues& upstream_values) const;
  void add(const PlannedTrial& trial, const UpstreamValues& upstream_values);
  /// Each of the step's own trials.
  void add_all(const UpstreamValues& upstream_values);
  /// Each of its seeds.
  void add_point(const Params& point);

  /// The entry's trial, unless that is unknown or stale.
  const Member* member_for(const DesiredTrial& entry) const;
  /// As it will be once the entry is in the store.
  TrialState state_of(const DesiredTrial& entry) const;
  /// Whether the step, as it is now, would give the member's values this very trial.
  bool is_current(const Member& member) const;

  std::int64_t count_pending() const;
  /// How many more trials could start about now.
  std::int64_t count_places() const;
  /// Whether an entry cannot run, as any other would not either.
  bool lacks_input() const;
  /// Of `time_limit`.
  Duration time_used() const;
  /// As the spec says, unless most of the trials that were to go on have started from nothing.
  bool may_pause() const;

  const StepView& view;
  const Step& step;
  const Circumstances& circumstances;
  ReconcilerFiles& files;
  /// What all trials take from the steps that must have finished.
  UpstreamValues from_needs;
  std::unordered_map<TrialId, const Member*> members;

  DesiredTrials desired;
  /// More entries may come.
  bool may_grow = false;
};

}  // namespace sweepq
