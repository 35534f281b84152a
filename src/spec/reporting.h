#pragma once

#include "spec/document.h"
#include "spec/experiment.h"

namespace sweepq {

/// Reads the keys about what a script reports: its metrics, the objective, `progress` and `prune`.
void read_reporting(const Node& document, Step& step);

/// Adds the metrics that the step's `search.require` names to those that are read.
void add_required_metrics(Step& step);

/// The items of a list of metrics. YAML and flags split `mean(loss, 3)` at its comma, so this joins
/// it again.
std::vector<Node> listed_metrics(const Node& node);

}  // namespace sweepq
