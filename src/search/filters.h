#pragma once

#include <vector>

#include "spec/space.h"
#include "spec/value.h"

namespace sweepq {

/// Whether every `--only` lets these values through.
bool passes(const Params& params, const std::vector<Filter>& filters);

}  // namespace sweepq
