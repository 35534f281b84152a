#pragma once

#include <functional>
#include <string>

#include "base/outcome.h"
#include "engine/ticket.h"
#include "store/database.h"

namespace sweepq {

/// Visits a step's pending trials in order, with their values encoded.
void for_each_pending_trial(Database& db, ExperimentId experiment,
                            const std::function<void(TrialId, const std::string& params)>& visit);

/// The values of any of a step's trials. Empty if it has none.
std::string any_params_of(Database& db, ExperimentId experiment);

/// What its ended attempts reported.
Metrics metrics_so_far(Database& db, TrialId trial);

}  // namespace sweepq
