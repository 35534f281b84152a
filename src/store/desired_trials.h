#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/workspace.h"
#include "engine/desired_trials.h"
#include "store/database.h"
#include "store/rows.h"

// The store's side of deferred steps: what the desired trials follow from, and how they are stored.

namespace sweepq {

/// In order. With `former_too`, the trials that the step ran and has since let go come after them.
std::vector<MemberRow> list_members(Database& db, ExperimentId step, bool former_too);

/// Nothing for a trial that was never fetched.
std::optional<MemberRow> find_as_member(Database& db, TrialId trial);

Member decode_member(const MemberRow& row, const Step& step);

/// Brings the step's members into line, unless `row` is out of date.
void apply_desired_trials(Database& db, const Workspace& workspace, const ExperimentRow& row,
                          const Experiment& experiment, const DesiredTrials& desired,
                          Duration time_passed, Changes& changes);

/// Ends a trial as `pruned` or `paused`, unless another experiment wants it. One that runs is asked
/// to stop.
void cut_off(Database& db, ExperimentId step, TrialId trial, TrialState state,
             const std::string& reason, Changes& changes);

}  // namespace sweepq
