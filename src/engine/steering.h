#pragma once

#include "engine/lineup_draft.h"

// The lineup of a search that goes by its results, its `target` or its `time_limit`.

namespace sweepq {

/// Adds the points that this very step has tried, and that still lie in its space.
void add_known_points(LineupDraft& draft);

/// Chooses more points, holds some back, or ends the search. The draft must have its basis.
void steer(LineupDraft& draft);

}  // namespace sweepq
