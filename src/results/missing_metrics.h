#pragma once

#include <string>
#include <vector>

#include "base/workspace.h"
#include "results/ranking.h"

namespace sweepq {

/// Whether a trial has succeeded, and yet none has an objective, or a metric that `require` names.
bool lacks_objective(const ResultSet& set);

/// A warning for each metric whose name fits several series, and for an objective that trials which
/// succeeded lack. Each gives the names to use, for which it reads the logs of one trial.
std::vector<std::string> warn_of_missing_metrics(const ResultSet& set, const Workspace& workspace);

}  // namespace sweepq
