#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/workspace.h"
#include "results/ranking.h"

// `max(NAME)`, `min(NAME)` and `mean(NAME, K)` in tables and queries.

namespace sweepq {

/// Puts backquotes round each aggregate that is among the `known` names, so that an expression
/// takes it for a name and not for a call.
std::string quote_aggregates(const std::string& condition, const std::vector<std::string>& known);

/// The aggregates in a filter or an order that the step does not name.
std::vector<Aggregate> missing_aggregates(const ResultSet& set, std::string_view text);

/// Works them out from the logs of the set's trials.
void add_aggregates(ResultSet& set, const std::vector<Aggregate>& aggregates,
                    const Workspace& workspace);

/// Such as `max(accuracy)`, if the objective is a last value, and the trials that succeeded would
/// be in another order by their best. Otherwise empty.
std::string best_that_ranks_differently(const ResultSet& set);

/// Makes that a metric of the set, next to the objective.
void show_best_if_it_ranks_differently(ResultSet& set);

}  // namespace sweepq
