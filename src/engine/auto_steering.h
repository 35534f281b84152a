#pragma once

#include "engine/desired_trials_draft.h"

namespace sweepq {

/// Tells `AutoSearch` how the draft's points stand, and turns its plan into entries and changes.
void steer_automatically(DesiredTrialsDraft& draft);

}  // namespace sweepq
