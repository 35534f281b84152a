#pragma once

#include "spec/document.h"
#include "spec/experiment.h"

namespace sweepq {

/// Reads the keys that only `method: pbt` has, and refuses a step that it cannot train. The step's
/// space and search must have been read.
void read_population(const Node& document, Step& step);

}  // namespace sweepq
