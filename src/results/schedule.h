#pragma once

#include <string>
#include <vector>

#include "model/rows.h"
#include "spec/ancestry.h"

// The values that a trial's model was trained with, from its first step on.

namespace sweepq {

/// Oldest first, and the trial's own last. Empty unless it has a parent.
std::vector<ScheduleStage> schedule_of(const TrialRow& row);

/// The same, with only the parameters that change on the way.
std::vector<ScheduleStage> changes_of(const TrialRow& row);

/// The short id of its parent, or nothing.
std::string describe_parent(const TrialRow& row);

/// `from epoch 4: lr=0.1 (a1b2c3d4)` for each stage. `counter` says what the steps count.
std::vector<std::string> describe_schedule(const TrialRow& row, const std::string& counter);

/// `"parent": ID, "schedule": [{trial, first_step, params}]` after a comma, or nothing.
std::string schedule_as_json_members(const TrialRow& row);

}  // namespace sweepq
