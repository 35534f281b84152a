#pragma once

#include "base/json_fwd.h"
#include "web/query.h"
#include "web/spending.h"
#include "web/trial_table.h"

// How a metric depends on the parameters. Each of these goes by the trials that the query's `where`
// keeps and that succeeded or were pruned, and with `seeds`, by each point's mean.

namespace sweepq::web {

Json parallel_coordinates(const TrialTable& table, const Query& query);
Json best_so_far(const TrialTable& table, const Query& query);
/// The same against what had been spent when each point ended. `where` does not lessen that.
Json best_by_cost(const TrialTable& table, const Query& query, const Spending& spending);
/// Each point's place on the axis of each objective.
Json objective_space(const TrialTable& table, const Query& query);
Json parameter_importance(const TrialTable& table, const Query& query);

}  // namespace sweepq::web
