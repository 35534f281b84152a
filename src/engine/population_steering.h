#pragma once

#include "engine/desired_trials_draft.h"

// `method: pbt`. Each trial pauses at the next comparison. Once all have, the worst are pruned, the
// best get children, and the rest resume. So it does not matter how many fit at once, and no folder
// is copied while its trial runs.

namespace sweepq {

/// Adds the trials that this step's population has had, and that still lie in its space.
void add_known_population(DesiredTrialsDraft& draft);

void steer_population(DesiredTrialsDraft& draft);

}  // namespace sweepq
