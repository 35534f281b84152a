#pragma once

#include <unordered_map>

#include "engine/lineup.h"
#include "engine/upstream.h"
#include "search/trials.h"

namespace sweepq {

/// A lineup while it is being worked out, with all that it is worked out from.
struct LineupDraft {
  LineupDraft(const StepView& its_view, const Circumstances& its_circumstances,
              LineupFiles& its_files);

  LineupEntry entry_for(const PlannedTrial& trial, const Heritage& heritage) const;
  void add(const PlannedTrial& trial, const Heritage& heritage);
  /// Each of the step's own trials.
  void add_all(const Heritage& heritage);

  /// The entry's trial, unless that is unknown or stale.
  const Member* member_for(const LineupEntry& entry) const;
  /// As it will be once the entry is in the store.
  TrialState state_of(const LineupEntry& entry) const;

  const StepView& view;
  const Step& step;
  const Circumstances& circumstances;
  LineupFiles& files;
  /// What all trials take from the steps that must have finished.
  Heritage from_needs;
  std::unordered_map<TrialId, const Member*> members;

  Lineup lineup;
  /// More entries may come.
  bool may_grow = false;
};

}  // namespace sweepq
