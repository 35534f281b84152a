#pragma once

#include <string>

#include "engine/desired_trials_draft.h"

// Nothing in a spec shows whether a script can take up a copied checkpoint with other values. So
// `method: pbt` goes by what its trials do.

namespace sweepq {

/// A child that was trained with its parent's value has no result to show, and fails.
void withhold_if_overruled(const DesiredTrialsDraft& draft, DesiredTrial& entry);

/// A sentence for the user, or nothing while all is well.
std::string reason_to_stop_replacing(const DesiredTrialsDraft& draft);

/// Once all trials have ended: that sentence, or why no trial has been replaced.
std::string remark_on_population(const DesiredTrialsDraft& draft);

}  // namespace sweepq
