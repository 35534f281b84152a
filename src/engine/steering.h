#pragma once

#include "engine/desired_trials_draft.h"

// The desired trials of a search that goes by its results, its `target`, `time_limit` or `budget`.

namespace sweepq {

/// Adds the points that this very step has tried, and that still lie in its space.
void add_known_points(DesiredTrialsDraft& draft);

/// Chooses more points, stops or resumes trials, or ends the search. The draft must have its basis.
void steer(DesiredTrialsDraft& draft);

}  // namespace sweepq
