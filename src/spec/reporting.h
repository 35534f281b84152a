#pragma once

#include "spec/document.h"
#include "spec/experiment.h"

namespace sweepq {

/// Reads the keys about what a script reports: its metrics, the objective, `progress` and `prune`.
void read_reporting(const Node& document, Step& step);

}  // namespace sweepq
