#pragma once

#include "engine/lineup_draft.h"

namespace sweepq {

/// Adds the step's trials for each trial or file that its `for_each` names.
void add_for_each(LineupDraft& draft);

}  // namespace sweepq
